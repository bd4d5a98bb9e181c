/* A Cluster's replica counters, for its control plane and its workers. */
#include "control/clusterapi/cluster_steps.h"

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

/* A counter that nothing reports is left out, which differs from zero. */
struct tally {
    int64_t sum[COUNTER_COUNT];
    bool reported[COUNTER_COUNT];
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

static void add_machine(struct tally *tally, const struct json *machine)
{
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

static void store(struct capi_pass *pass, struct capi_field field, const struct tally *tally)
{
    struct json *counters = json_new_object();

    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        if (tally->reported[i])
            json_set_int(counters, COUNTERS[i].name, MIN(tally->sum[i], INT32_MAX));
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
