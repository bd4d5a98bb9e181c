/* A change to a MachineDeployment's spec.template.spec.version rolls it, with a surge of one. */
#include "sim/cluster_api.h"

#include "base/text.h"
#include "kube/capi/object.h"
#include "sim/api_verbs.h"
#include "support/test.h"

#define ROUND_MS 700
#define TEARDOWN_MS (3 * SECOND_MS)

static int64_t age_ms(const struct cluster_api *api, const struct json *object, const char *since)
{
    return platform_now_ms(api->bed->store->platform) -
           capi_time_ms(json_get(json_get(object, "metadata"), since));
}

static void delete_machine(struct cluster_api *api, const struct json *machine)
{
    api_succeeded(api_store_delete(api->bed->store, api_key_of("machines", machine), NULL));
}

static const char *version_of(const struct json *deployment)
{
    return json_string_or(json_at(deployment, "spec.template.spec.version"), "");
}

static void create_machine(struct cluster_api *api, const struct json *deployment)
{
    const char *name = capi_name(deployment);

    testbed_apply(api->bed, "machines",
                  "{apiVersion: %s, kind: Machine, metadata: {name: %s-%u, namespace: default,"
                  " finalizers: [machine], labels: {" CAPI_DEPLOYMENT_NAME_LABEL
                  ": %s, " CAPI_CLUSTER_NAME_LABEL ": %s},"
                  " ownerReferences: [{apiVersion: " CAPI_GROUP
                  "/v1beta2, kind: MachineSet, name: %s-%s, uid: '%s'}]},"
                  " spec: {clusterName: %s, version: %s}}",
                  json_string(json_get(deployment, "apiVersion")), name,
                  api->bed->store->history.count, name, capi_cluster_name(deployment), name,
                  version_of(deployment), capi_uid(deployment), capi_cluster_name(deployment),
                  version_of(deployment));
}

static int doom(const struct json *machine)
{
    return capi_is_deleting(machine)
               ? 2
               : capi_annotation(machine, CAPI_DELETE_MACHINE_ANNOTATION) != NULL;
}

static int by_doom(const void *left, const void *right)
{
    const struct json *a = *(const struct json *const *)left;
    const struct json *b = *(const struct json *const *)right;

    return doom(a) != doom(b) ? doom(b) - doom(a) : text_compare_natural(capi_uid(a), capi_uid(b));
}

static void tend_deployment(struct cluster_api *api, const struct json *deployment)
{
    SCOPED_ARENA(arena);
    struct api_list all = api_store_list(api->bed->store, "machines", &arena);
    int64_t replicas = json_int_or(json_at(deployment, "spec.replicas"), 0);
    VEC(const struct json *) machines = {0};
    const struct json *outdated = NULL;
    bool steady = true;

    VEC_EACH(revision, &all) {
        const struct json *machine = (*revision)->object;

        if (!text_equal(capi_label(machine, CAPI_DEPLOYMENT_NAME_LABEL), capi_name(deployment)))
            continue;
        vec_push_in(&arena, &machines, machine);
        steady &= json_at(machine, "spec.providerID") && !capi_is_deleting(machine);
        if (!text_equal(json_string(json_at(machine, "spec.version")), version_of(deployment)))
            outdated = machine;
    }
    if (outdated) {
        if (steady && machines.count > replicas)
            delete_machine(api, outdated);
        else if (machines.count <= replicas)
            create_machine(api, deployment);
        return;
    }
    for (int64_t count = machines.count; count < replicas && !api->barren; count++)
        create_machine(api, deployment);
    vec_sort(&machines, by_doom);
    for (int64_t i = 0; i < machines.count - replicas; i++) {
        api->unasked += !doom(machines.items[i]);
        delete_machine(api, machines.items[i]);
    }
}

static void boot(struct cluster_api *api, const struct json *machine)
{
    const char *name = capi_name(machine);

    testbed_apply(api->bed, "machines",
                  "{metadata: {name: %s, namespace: default}, spec: {providerID: 'metal://%s'}}",
                  name, name);
    if (text_equal(capi_cluster_name(machine), "main"))
        testbed_apply(api->bed, "nodes",
                      "{apiVersion: v1, kind: Node, metadata: {name: %s, labels: "
                      "{kubernetes.io/hostname: %s}},"
                      " spec: {providerID: 'metal://%s'},"
                      " status: {capacity: {cpu: 2, memory: 4Gi, pods: 110}, allocatable: {cpu: "
                      "1900m, memory: 3Gi, pods: 110},"
                      " conditions: [{type: Ready, status: 'True'}]}}",
                      name, name, name);
}

static void tend_machine(struct cluster_api *api, const struct json *machine)
{
    if (!capi_is_deleting(machine)) {
        if (!json_at(machine, "spec.providerID") &&
            age_ms(api, machine, "creationTimestamp") >= api->boot_ms)
            boot(api, machine);
    } else if (age_ms(api, machine, "deletionTimestamp") >= TEARDOWN_MS) {
        AUTO_JSON struct json *patch = json_new_object();

        json_ensure_array(patch, "metadata.finalizers");
        api_succeeded(api_store_delete(api->bed->store,
                                       (struct api_key){"nodes", NULL, capi_name(machine)}, NULL));
        api_succeeded(
            api_patch(api->bed->store, api_key_of("machines", machine), patch, false, API_WHOLE));
    }
}

static void tend_pod(struct cluster_api *api, const struct json *pod)
{
    AUTO_JSON struct json *at_once = json_new_object();

    json_set_int(at_once, "gracePeriodSeconds", 0);
    if (capi_is_deleting(pod))
        api_succeeded(api_store_delete(api->bed->store, api_key_of("pods", pod), at_once));
    else if (json_at(pod, "spec.nodeName") &&
             !text_equal(json_string(json_at(pod, "status.phase")), "Running"))
        testbed_apply(api->bed, "pods",
                      "{metadata: {name: %s, namespace: default}, status: {phase: Running, "
                      "conditions: [{type: Ready, status: 'True'}]}}",
                      capi_name(pod));
}

static void run_round(void *context)
{
    static const struct {
        const char *plural;
        void (*tend)(struct cluster_api *api, const struct json *object);
    } roles[] = {
        {"machinedeployments", tend_deployment}, {"machines", tend_machine}, {"pods", tend_pod}};
    struct cluster_api *api = context;
    SCOPED_ARENA(arena);

    for (size_t i = 0; i < LENGTH(roles); i++) {
        struct api_list objects = api_store_list(api->bed->store, roles[i].plural, &arena);

        VEC_EACH(revision, &objects)
            roles[i].tend(api, (*revision)->object);
    }
    timer_after(&api->round, ROUND_MS);
}

void cluster_api_define(struct testbed *bed, const char *group, const char *plural,
                        const char *kind, const char *version)
{
    testbed_apply(bed, "customresourcedefinitions",
                  "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,"
                  " metadata: {name: %s.%s, labels: {" CAPI_GROUP "/%s: %s}},"
                  " spec: {group: %s, scope: Namespaced, names: {plural: %s, kind: %s},"
                  " versions: [{name: %s, served: true, storage: true}]}}",
                  plural, group, version, version, group, plural, kind, version);
}

void cluster_api_init(struct cluster_api *api, struct testbed *bed, const char *version)
{
    *api = (struct cluster_api){bed, .boot_ms = 4 * SECOND_MS};
    cluster_api_define(bed, CAPI_GROUP, "clusters", "Cluster", version);
    cluster_api_define(bed, CAPI_GROUP, "machinedeployments", "MachineDeployment", version);
    cluster_api_define(bed, CAPI_GROUP, "machines", "Machine", version);
    cluster_api_define(bed, "infrastructure." CAPI_GROUP, "metalmachinetemplates",
                       "MetalMachineTemplate", version);
    testbed_apply(bed, "clusters",
                  "{apiVersion: " CAPI_GROUP
                  "/%s, kind: Cluster, metadata: {name: main, namespace: default}}",
                  version);
    testbed_apply(
        bed, "metalmachinetemplates",
        "{apiVersion: infrastructure." CAPI_GROUP "/%s, kind: MetalMachineTemplate,"
        " metadata: {name: metal, namespace: default}, status: {capacity: {cpu: 2, memory: 4Gi}}}",
        version);
    timer_init(&api->round, bed->store->platform, run_round, api);
    timer_after(&api->round, ROUND_MS);
}

void cluster_api_done(struct cluster_api *api)
{
    timer_stop(&api->round);
}
