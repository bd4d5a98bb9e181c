/* A Cluster's replica counters and versions, for its control plane and its workers. */
#include <string.h>

#include "base/text.h"
#include "control/clusterapi/cluster_steps.h"

/* The limits of a Cluster's schema. Before Cluster API 1.14 it has no versions, and drops them. */
enum {
    VERSION_COUNT = 32,
    VERSION_LENGTH = 256,
};

enum counter {
    DESIRED,
    CURRENT,
    READY,
    AVAILABLE,
    UP_TO_DATE,
    COUNTER_COUNT
};

static const struct {
    const char *name;      /* in the Cluster */
    const char *condition; /* that makes a Machine count; NULL if each does */
} COUNTERS[COUNTER_COUNT] = {
    [DESIRED] = {"desiredReplicas", NULL},
    [CURRENT] = {"replicas", NULL},
    [READY] = {"readyReplicas", "Ready"},
    [AVAILABLE] = {"availableReplicas", "Available"},
    [UP_TO_DATE] = {"upToDateReplicas", "UpToDate"},
};

struct version {
    const char *name;
    int64_t replicas;
};

/* A counter that nothing reports is left out, which differs from zero. */
struct tally {
    int64_t sum[COUNTER_COUNT];
    bool reported[COUNTER_COUNT];
    struct version versions[VERSION_COUNT];
    size_t version_count;
};

static void add(struct tally *tally, enum counter counter, int64_t amount)
{
    if (amount < 0)
        return;
    tally->sum[counter] = add_saturating(tally->sum[counter], amount);
    tally->reported[counter] = true;
}

/* Negative if it is not there. */
static int64_t number(const struct json *value)
{
    return json_int_or(value, -1);
}

static void add_version(struct tally *tally, const char *name, int64_t replicas)
{
    size_t i = 0;

    if (text_empty(name) || strlen(name) > VERSION_LENGTH)
        return;
    while (i < tally->version_count && !text_equal(tally->versions[i].name, name))
        i++;
    if (i == VERSION_COUNT)
        return;
    tally->version_count = MAX(tally->version_count, i + 1);
    tally->versions[i].name = name;
    tally->versions[i].replicas = add_saturating(tally->versions[i].replicas, MAX(replicas, 0));
}

static void add_versions(struct tally *tally, const struct json *object)
{
    JSON_EACH(entry, json_at(object, "status.versions"))
        add_version(tally, json_string(json_get(entry, "version")),
                    number(json_get(entry, "replicas")));
}

static void add_machine(struct tally *tally, const struct json *machine)
{
    const char *running = json_string(json_at(machine, "status.nodeInfo.kubeletVersion"));

    add_version(tally,
                text_empty(running) ? json_string(json_at(machine, "spec.version")) : running, 1);
    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        if (!COUNTERS[i].condition || capi_is_true(machine, COUNTERS[i].condition))
            add(tally, i, 1);
}

static void add_group(struct tally *tally, const struct json *group)
{
    add(tally, DESIRED, number(json_at(group, "spec.replicas")));
    add(tally, CURRENT, number(json_at(group, "status.replicas")));
    add(tally, READY, number(capi_field(group, CAPI_READY_REPLICAS)));
    add(tally, AVAILABLE, number(capi_field(group, CAPI_AVAILABLE_REPLICAS)));
    add(tally, UP_TO_DATE, number(capi_field(group, CAPI_UP_TO_DATE_REPLICAS)));
    add_versions(tally, group);
}

static void add_control_plane(struct tally *tally, const struct capi_pass *pass,
                              const struct cluster_provider *provider)
{
    const struct json *object = provider_usable(provider);
    const struct json *status = json_get(object, "status");
    enum capi_version contract = provider->found.contract;
    int64_t desired = number(json_at(object, "spec.replicas"));
    int64_t unavailable = number(json_get(status, "unavailableReplicas"));

    add(tally, DESIRED, desired);
    add(tally, CURRENT, number(json_get(status, "replicas")));
    add_versions(tally, object);

    /* Providers of the v1beta1 generation may report the newer counters on the side. */
    if (pass->version == CAPI_V1BETA1)
        for (enum counter i = READY; i < COUNTER_COUNT; i++)
            add(tally, i, number(json_get(json_get(status, "v1beta2"), COUNTERS[i].name)));
    if (!tally->reported[READY])
        add(tally, READY, number(json_get(status, "readyReplicas")));
    if (!tally->reported[UP_TO_DATE])
        add(tally, UP_TO_DATE,
            number(capi_contract_field(object, contract, CONTRACT_UP_TO_DATE_REPLICAS)));
    if (tally->reported[AVAILABLE])
        return;
    if (contract == CAPI_V1BETA1 && desired >= 0 && unavailable >= 0)
        add(tally, AVAILABLE, MAX(0, desired - unavailable));
    else
        add(tally, AVAILABLE, number(json_get(status, "availableReplicas")));
}

static int compare_versions(const void *a, const void *b)
{
    return text_compare_natural(((const struct version *)a)->name,
                                ((const struct version *)b)->name);
}

static void store_versions(struct json *counters, struct tally *tally)
{
    sort_array(tally->versions, tally->version_count, sizeof(tally->versions[0]), compare_versions);
    for (size_t i = 0; i < tally->version_count; i++) {
        struct json *entry =
            json_append(json_ensure_array(counters, "versions"), json_new_object());

        json_set_string(entry, "version", tally->versions[i].name);
        if (tally->versions[i].replicas > 0)
            json_set_int(entry, "replicas", MIN(tally->versions[i].replicas, INT32_MAX));
    }
}

static void store(struct capi_pass *pass, struct capi_field field, struct tally *tally)
{
    struct json *counters = json_new_object();

    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        if (tally->reported[i])
            json_set_int(counters, COUNTERS[i].name, MIN(tally->sum[i], INT32_MAX));
    store_versions(counters, tally);
    capi_set_field_take(pass->object, field, counters);
}

void cluster_count(struct capi_pass *pass, const struct cluster_family *family)
{
    struct tally control_plane = {0};
    struct tally workers = {0};

    if (family->control_plane.referenced)
        add_control_plane(&control_plane, pass, &family->control_plane);
    else
        VEC_EACH(machine, &family->control_plane_machines)
            add_machine(&control_plane, *machine);
    VEC_EACH(pool, &family->pools)
        add_group(&workers, *pool);
    VEC_EACH(deployment, &family->deployments)
        add_group(&workers, *deployment);
    VEC_EACH(set, &family->sets)
        if (capi_is_owned_by(*set, pass->original))
            add_group(&workers, *set);
    VEC_EACH(machine, &family->workers)
        if (capi_is_owned_by(*machine, pass->original))
            add_machine(&workers, *machine);
    store(pass, CAPI_CONTROL_PLANE_COUNTERS, &control_plane);
    store(pass, CAPI_WORKER_COUNTERS, &workers);
}
