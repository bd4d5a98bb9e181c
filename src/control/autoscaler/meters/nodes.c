/* What each Node has, and what its pods ask for. */
#include <string.h>

#include "base/text.h"
#include "control/autoscaler/meters/scrape.h"

enum {
    OF_LIMITS = 1,
    OF_DAEMONS = 2,
};

/* A label's name in a series is what follows the slash, with underscores for dashes. */
static const char *const USUAL_KEYS[] = {
    LABEL_ARCH, LABEL_CAPACITY_TYPE, LABEL_INSTANCE_TYPE, LABEL_NODE_POOL,
    LABEL_OS,   LABEL_REGION,        LABEL_ZONE,          "node.kubernetes.io/windows-build",
};

/* The providers' labels appear only where a node has them. The list is closed, since a name that
 * came twice would spoil the whole scrape. */
static const char *const PROVIDER_PREFIXES[] = {"karpenter.k8s.aws/", "topology.k8s.aws/",
                                                "karpenter.kwok.sh/"};
static const char *const PROVIDER_NAMES[] = {
    "capacity-reservation-id",
    "capacity-reservation-interruptible",
    "capacity-reservation-type",
    "instance-accelerator-count",
    "instance-accelerator-manufacturer",
    "instance-accelerator-name",
    "instance-capability-flex",
    "instance-category",
    "instance-cpu",
    "instance-cpu-manufacturer",
    "instance-cpu-sustained-clock-speed-mhz",
    "instance-ebs-bandwidth",
    "instance-encryption-in-transit-supported",
    "instance-family",
    "instance-generation",
    "instance-gpu-count",
    "instance-gpu-manufacturer",
    "instance-gpu-memory",
    "instance-gpu-name",
    "instance-hypervisor",
    "instance-local-nvme",
    "instance-memory",
    "instance-network-bandwidth",
    "instance-size",
    "instance-tenancy",
    "placement-group-id",
    "placement-group-partition",
    "zone-id",
};

static void add_label(struct buf *labels, const char *key, const char *value)
{
    size_t start = labels->length;

    exposition_label(labels, strchr(key, '/') + 1, value ? value : "");
    for (char *at = labels->data + start; *at != '='; at++)
        if (*at == '-')
            *at = '_';
}

/* The key's bit among PROVIDER_NAMES, or 0. */
static uint32_t provider_bit(const char *key)
{
    for (size_t i = 0; i < LENGTH(PROVIDER_PREFIXES); i++) {
        if (!text_starts_with(key, PROVIDER_PREFIXES[i]))
            continue;

        const char *name = key + strlen(PROVIDER_PREFIXES[i]);

        for (size_t j = 0; j < LENGTH(PROVIDER_NAMES); j++)
            if (strcmp(name, PROVIDER_NAMES[j]) == 0)
                return 1U << j;
    }
    return 0;
}

static void describe_labels(struct scrape *scrape, const void *object)
{
    const struct node *node = object;
    uint32_t seen = 0;

    exposition_label(&scrape->labels, "phase", ""); /* no kubelet sets it */
    for (size_t i = 0; i < LENGTH(USUAL_KEYS); i++)
        add_label(&scrape->labels, USUAL_KEYS[i],
                  labels_get_text(node->meta.labels, USUAL_KEYS[i]));
    VEC_EACH(label, node->meta.labels) {
        uint32_t bit = provider_bit(label->key->text);

        if (bit & ~seen)
            add_label(&scrape->labels, label->key->text, label->value->text);
        seen |= bit;
    }
}

/* Returns the node's host, or NULL if it has gone since the scrape began. */
static const struct host *describe(struct scrape *scrape, const struct node *node)
{
    const struct host *host = state_host_of_node(scrape->control->state, node->meta.name);

    exposition_label(&scrape->labels, "node_name", node->meta.name);
    exposition_label(&scrape->labels, "managed", host && host->claim ? "true" : "false");
    scrape_describe(scrape, describe_labels, node);
    return host;
}

static void write_allocatable(struct scrape *scrape, const void *object)
{
    const struct node *node = object;

    if (describe(scrape, node))
        scrape_resources(scrape, node->allocatable);
}

static void write_overhead(struct scrape *scrape, const void *object)
{
    SCOPED_ARENA(arena);
    const struct node *node = object;

    if (describe(scrape, node))
        scrape_resources(scrape, resources_subtract(&arena, node->capacity, node->allocatable));
}

static void write_age(struct scrape *scrape, const void *object)
{
    const struct node *node = object;

    if (describe(scrape, node))
        scrape_sample(scrape, scrape_seconds_since(scrape, node->meta.created_ms));
}

/* Sums that take no more memory for many terms than for one. */
struct totals {
    const struct node *node; /* that the next terms are about */
    struct arena arena;
    VEC(struct resource) amounts;
};

/* A pod may make up any number of names, and each would be a series. */
static bool is_reported(const struct node *node, const struct atom *name)
{
    return name == KNOWN(RESOURCE_CPU) || name == KNOWN(RESOURCE_MEMORY) ||
           name == KNOWN(RESOURCE_PODS) || resources_find(node->capacity, name) ||
           resources_find(node->allocatable, name);
}

static void totals_add(struct totals *totals, struct resources resources)
{
    VEC_EACH(resource, &resources) {
        uint32_t i = 0;

        if (!is_reported(totals->node, resource->name))
            continue;
        while (i < totals->amounts.count && totals->amounts.items[i].name != resource->name)
            i++;
        if (i == totals->amounts.count)
            vec_push_in(&totals->arena, &totals->amounts, (struct resource){resource->name});
        totals->amounts.items[i].amount =
            add_saturating(totals->amounts.items[i].amount, resource->amount);
    }
}

static struct resources totals_result(struct totals *totals)
{
    return resources_make(&totals->arena, totals->amounts.items, totals->amounts.count);
}

static void add_pods(struct totals *totals, const struct host *host, int variant)
{
    static const struct resource one_pod = {KNOWN(RESOURCE_PODS), 1};

    VEC_EACH(pod, &host->pods)
        __builtin_prefetch((const void *)&(*pod)->makeup);
    VEC_EACH(pod, &host->pods) {
        if ((variant & OF_DAEMONS) && !pod_is_daemon(*pod))
            continue;
        totals_add(totals, variant & OF_LIMITS ? (*pod)->makeup->limits : (*pod)->class->requests);
        if (variant & OF_LIMITS)
            totals_add(totals, (struct resources){&one_pod, 1});
    }
}

static void write_pod_totals(struct scrape *scrape, const void *node)
{
    const struct host *host = describe(scrape, node);
    struct totals totals = {node};

    if (host)
        add_pods(&totals, host, scrape->gauge->variant);
    scrape_resources(scrape, totals_result(&totals));
    arena_done(&totals.arena);
}

static void write_utilization(struct scrape *scrape, const void *none)
{
    const struct state *state = scrape->control->state;
    struct totals offered = {0};
    struct totals requested = {0};
    uint32_t cursor = 0;

    (void)none;
    for (const struct host *host; (host = state_next_host(state, &cursor));) {
        if (!host->node)
            continue;
        offered.node = requested.node = host->node;
        totals_add(&offered, host->node->allocatable);
        add_pods(&requested, host, 0);
    }

    struct resources used = totals_result(&requested);

    VEC_EACH(resource, &offered.amounts) {
        SCOPED_BUF(type);

        if (!resource->amount)
            continue;
        resource_type_add(&type, resource->name);
        buf_truncate(&scrape->labels, 0);
        exposition_label(&scrape->labels, "resource_type", buf_text(&type));
        scrape_sample(scrape,
                      100 * (double)resources_get(used, resource->name) / (double)resource->amount);
    }
    arena_done(&offered.arena);
    arena_done(&requested.arena);
}

const struct gauge NODE_GAUGES[] = {
    {"karpenter_cluster_utilization_percent", "Pods' requests over all Nodes' allocatable.",
     WHOLE_CACHE, write_utilization},
    {"karpenter_nodes_allocatable", "What a Node offers to pods.", KIND_NODE, write_allocatable},
    {"karpenter_nodes_current_lifetime_seconds", "A Node's age.", KIND_NODE, write_age},
    {"karpenter_nodes_system_overhead", "A Node's capacity less its allocatable.", KIND_NODE,
     write_overhead},
    {"karpenter_nodes_total_daemon_limits", "The limits of a Node's DaemonSet pods.", KIND_NODE,
     write_pod_totals, OF_DAEMONS | OF_LIMITS},
    {"karpenter_nodes_total_daemon_requests", "The requests of a Node's DaemonSet pods.", KIND_NODE,
     write_pod_totals, OF_DAEMONS},
    {"karpenter_nodes_total_pod_limits", "The limits of all a Node's pods.", KIND_NODE,
     write_pod_totals, OF_LIMITS},
    {"karpenter_nodes_total_pod_requests", "The requests of all a Node's pods.", KIND_NODE,
     write_pod_totals},
    {0},
};
