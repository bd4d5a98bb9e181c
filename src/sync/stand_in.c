/* A stand-in is decoded from a few fields of the original, laid over cautious defaults. */
#include "sync/stand_in.h"

#include <string.h>

#include "base/alloc.h"
#include "codec/decode.h"
#include "model/names.h"

#define PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PROTECTED "\"metadata\":{\"annotations\":{\"" ANNOTATION_DO_NOT_DISRUPT "\":\"true\"}}"
#define TEMPLATE "spec.template.spec."

/* It selects, offers and asks for nothing. */
#define BLANK                                                                   \
    {                                                                           \
        "{\"spec\":{}}", PATHS("metadata.labels"), PATHS("metadata.generation") \
    }

struct recipe {
    const char *caution;
    const char *const *required; /* with the lists that tenon's patches replace */
    const char *const *optional; /* kept where they can be read */
};

static const char *const *const identity =
    PATHS("metadata.name", "metadata.namespace", "metadata.uid", "metadata.resourceVersion",
          "metadata.creationTimestamp", "metadata.deletionTimestamp");

static const struct recipe recipes[KIND_COUNT] = {
    [KIND_POD] = {"{" PROTECTED ",\"spec\":{\"containers\":[{\"name\":\"unreadable\"}],"
                  "\"schedulingGates\":[{\"name\":\"tenon.sh/unreadable\"}]}}",
                  PATHS("spec.nodeName"),
                  PATHS("metadata.labels", "metadata.ownerReferences", "status.phase",
                        "spec.containers", "spec.initContainers", "spec.overhead", "spec.resources",
                        "spec.tolerations", "spec.volumes", "spec.affinity", "spec.priority",
                        "spec.terminationGracePeriodSeconds")},
    [KIND_NODE] = {"{" PROTECTED ",\"spec\":{\"unschedulable\":true}}",
                   PATHS("metadata.labels", "metadata.finalizers", "spec.providerID", "spec.taints",
                         "status.conditions"),
                   PATHS("status.capacity", "status.allocatable")},
    [KIND_DISRUPTION_BUDGET] = {"{\"spec\":{\"selector\":{},\"maxUnavailable\":0},"
                                "\"status\":{\"disruptionsAllowed\":0}}",
                                PATHS("metadata.labels"), PATHS("spec.selector")},

    /* Whatever a namespace's user can write has a stand-in, so that none holds up the cluster. */
    [KIND_DAEMON_SET] = {"{\"spec\":{\"template\":{\"spec\":{}}}}", PATHS("metadata.labels"),
                         PATHS(TEMPLATE "containers", TEMPLATE "initContainers",
                               TEMPLATE "overhead", TEMPLATE "resources", TEMPLATE "tolerations",
                               TEMPLATE "nodeSelector", TEMPLATE "affinity", TEMPLATE "hostNetwork",
                               TEMPLATE "priorityClassName", "spec.template.metadata.labels")},
    [KIND_VOLUME_CLAIM] = {"{\"status\":{\"phase\":\"Lost\"}}", PATHS("spec.volumeName"),
                           PATHS("spec.storageClassName", "spec.accessModes")},
    [KIND_SERVICE] = BLANK,
    [KIND_REPLICA_SET] = BLANK,
    [KIND_REPLICATION_CONTROLLER] = BLANK,
    [KIND_STATEFUL_SET] = BLANK,
    [KIND_STORAGE_CAPACITY] = BLANK,
    [KIND_CAPACITY_BUFFER] = BLANK,
    [KIND_POD_TEMPLATE] = BLANK,
    [KIND_SCALABLE_DEPLOYMENT] = BLANK,
    [KIND_SCALABLE_REPLICA_SET] = BLANK,
    [KIND_SCALABLE_STATEFUL_SET] = BLANK,
};

static void copy_field(struct json *to, const struct json *from, const char *path)
{
    const struct json *value = json_at(from, path);
    const char *key = strrchr(path, '.') + 1;
    AUTO_FREE char *parent = xstrndup(path, (size_t)(key - 1 - path));

    if (value)
        json_set(json_ensure_object(to, parent), key, json_copy(value));
}

struct object *stand_in_decode(struct interner *interner, enum kind kind, const struct json *json)
{
    const struct recipe *recipe = &recipes[kind];
    struct object *best = NULL;
    struct error err;

    if (!recipe->caution)
        return NULL;

    AUTO_JSON struct json *form = json_parse(recipe->caution, strlen(recipe->caution), &err);

    for (const char *const *path = identity; *path; path++)
        copy_field(form, json, *path);
    for (const char *const *path = recipe->required; *path; path++)
        copy_field(form, json, *path);
    if (!object_decode(interner, kind, form, &best, &err))
        return NULL;

    for (const char *const *path = recipe->optional; *path; path++) {
        AUTO_JSON struct json *fuller = json_copy(form);
        struct object *better = NULL;

        copy_field(fuller, json, *path);
        if (object_decode(interner, kind, fuller, &better, &err)) {
            copy_field(form, json, *path);
            object_release(best);
            best = better;
        }
    }
    return best;
}
