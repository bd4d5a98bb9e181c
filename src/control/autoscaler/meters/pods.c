/* Each pod's state, and the times that pods take. */
#include "control/autoscaler/meters/pods.h"

#include <ctype.h>

#include "base/text.h"
#include "control/autoscaler/meters/scrape.h"

#define LONGEST_NAME 253

static bool pod_is_starting(const struct map *warming, const struct pod *pod)
{
    return pod->phase == POD_PENDING || (!pod->ready && map_get(warming, pod->meta.uid));
}

void pod_meters_init(struct pod_meters *meters, const struct control *control)
{
    *meters = (struct pod_meters){
        .bound_seconds =
            metrics_histogram(control->metrics, "karpenter_pods_bound_duration_seconds",
                              "Time from a pod's creation until it has a node.", NULL, NULL, 0),
        .startup_seconds = metrics_summary(
            control->metrics, "karpenter_pods_startup_duration_seconds",
            "Time from a pod's creation until it is first Ready.", NULL, control->platform),
    };
}

void pod_meters_done(struct pod_meters *meters)
{
    map_done(&meters->warming);
}

void pod_meters_observe(struct pod_meters *meters, const struct pod *before,
                        const struct pod *after, int64_t now_ms)
{
    double age = (double)MAX(0, now_ms - before->meta.created_ms) / SECOND_MS;

    if (after && after->node_name && !before->node_name)
        metric_observe(meters->bound_seconds, NULL, age);
    if (!pod_is_starting(&meters->warming, before) || (after && after->phase == POD_PENDING))
        return;
    if (after && after->ready)
        metric_observe(meters->startup_seconds, NULL, age);
    if (after && !after->ready && !pod_is_terminal(after))
        map_put(&meters->warming, before->meta.uid, meters);
    else
        map_remove(&meters->warming, before->meta.uid);
}

static void name_pod(struct scrape *scrape, const struct pod *pod)
{
    exposition_label(&scrape->labels, "name", pod->meta.name);
    exposition_label(&scrape->labels, "namespace", atom_text(pod->meta.namespace));
}

/* The cache keeps an owner's kind but not its group, so that is known only for built-in kinds. */
static const char *owner_api_version(const struct owner *owner)
{
    switch (owner->kind) {
    case OWNER_REPLICA_SET:
    case OWNER_STATEFUL_SET:
    case OWNER_DAEMON_SET:
        return "apps/v1";
    case OWNER_JOB:
        return "batch/v1";
    case OWNER_NODE:
        return "v1";
    case OWNER_CAPACITY_BUFFER: /* its pods are not in the cache */
    case OWNER_OTHER:
        break;
    }
    return text_equal(owner->kind_name->text, "ReplicationController") ? "v1" : "";
}

static void add_owner_path(struct buf *path, const struct owner *owner, const char *namespace)
{
    buf_add_text(path, "/apis/");
    buf_add_text(path, owner_api_version(owner));
    buf_add_text(path, "/namespaces/");
    buf_add_text(path, namespace);
    buf_add_char(path, '/');
    buf_add(path, owner->kind_name->text, owner->kind_name->length);
    for (char *at = path->data + path->length - owner->kind_name->length; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    buf_add_text(path, "s/");
    buf_add_text(path, atom_text(owner->name));
}

/* The API server takes a reference of any length. */
static bool could_exist(const struct owner *owner)
{
    return owner->kind_name->length <= LONGEST_NAME && owner->name->length <= LONGEST_NAME;
}

static void add_owner(struct scrape *scrape, const struct pod *pod)
{
    buf_truncate(&scrape->text, 0);
    if (pod->owner && could_exist(pod->owner))
        add_owner_path(&scrape->text, pod->owner, atom_text(pod->meta.namespace));
    exposition_label(&scrape->labels, "owner", buf_text(&scrape->text));
}

/* `node_name` is an atom, or NULL. */
static void describe_node(struct scrape *scrape, const void *node_name)
{
    static const struct {
        const char *name;
        const struct atom *key;
    } of_node[] = {
        {"nodepool", KNOWN(LABEL_NODE_POOL)},
        {"zone", KNOWN(LABEL_ZONE)},
        {"arch", KNOWN(LABEL_ARCH)},
        {"capacity_type", KNOWN(LABEL_CAPACITY_TYPE)},
        {"instance_type", KNOWN(LABEL_INSTANCE_TYPE)},
    };
    const struct object *node =
        node_name ? state_get(scrape->control->state, KIND_NODE, NULL, atom_text(node_name)) : NULL;
    struct buf *labels = &scrape->labels;

    exposition_label(labels, "node", atom_text(node_name));
    for (size_t i = 0; i < LENGTH(of_node); i++)
        exposition_label(labels, of_node[i].name,
                         node ? atom_text(labels_get(node->labels, of_node[i].key)) : "");
    exposition_label(labels, "managed", node && *pool_name_of(node) ? "true" : "false");
    exposition_label(labels, "scheduled", node_name ? "true" : "false");
}

static void write_state(struct scrape *scrape, const void *object)
{
    static const char *const phases[] = {
        [POD_PENDING] = "Pending", [POD_RUNNING] = "Running", [POD_SUCCEEDED] = "Succeeded",
        [POD_FAILED] = "Failed",   [POD_UNKNOWN] = "Unknown",
    };
    const struct pod *pod = object;

    name_pod(scrape, pod);
    add_owner(scrape, pod);
    scrape_describe(scrape, describe_node, pod->node_name);
    exposition_label(&scrape->labels, "phase", phases[pod->phase]);
    exposition_label(&scrape->labels, "ready", pod->ready ? "true" : "false");
    scrape_sample(scrape, 1);
}

static bool may_be_starting(const void *object)
{
    const struct pod *pod = object;

    return pod->phase == POD_PENDING || !pod->ready;
}

static void write_age(struct scrape *scrape, const struct pod *pod)
{
    name_pod(scrape, pod);
    scrape_sample(scrape, scrape_seconds_since(scrape, pod->meta.created_ms));
}

static void write_unbound(struct scrape *scrape, const void *object)
{
    const struct pod *pod = object;

    if (pod->phase == POD_PENDING && !pod->node_name)
        write_age(scrape, pod);
}

static void write_unstarted(struct scrape *scrape, const void *pod)
{
    if (pod_is_starting(scrape->warming, pod))
        write_age(scrape, pod);
}

const struct gauge POD_GAUGES[] = {
    {"karpenter_pods_state", "1 for each pod; the labels say where it is and how it does.",
     KIND_POD, write_state, .passes_on = may_be_starting},
    {"karpenter_pods_unbound_time_seconds", "The age of a pod that has no node.", KIND_POD,
     write_unbound},
    {"karpenter_pods_unstarted_time_seconds", "The age of a pod that has yet to be Ready.",
     KIND_POD, write_unstarted},
    {0},
};
