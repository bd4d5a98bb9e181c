/* Faults of the API server and its network, and the deaths and pauses of processes. */
#include "kube/admission.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"

#define SHORT_PAUSE_MAX_MS (5 * SECOND_MS)

/* A solve may take 2 s, and a reply 10 ms. */
#define USUAL_LAG_MS (3 * SECOND_MS)

/* A watch that is cut loses what was on its way, and may be cut again as it backs off. */
#define CUT_WATCH_LAG_MS (30 * SECOND_MS)

static void setup(struct sim_world *world, void *state)
{
    static const double shares[] = {0.01, 0.03, 0.1};
    static const int64_t lags_ms[] = {100, 2 * SECOND_MS, 8 * SECOND_MS};
    struct fault_rates *rates = &world->bed->faults->rates;

    world->bed->server->page_limit = world_chance(world, 0.2) ? 3 : 500;
    world->view_lag_ms = USUAL_LAG_MS;
    rates->spare_leases = world_chance(world, 0.7);
    for (enum fate fate = FATE_SERVED + 1; fate < FATE_COUNT; fate++)
        if (world_chance(world, fate == FATE_APPLIED_LATE ? 0.35 : 0.17))
            rates->fates[fate] = WORLD_PICK(world, shares);
    if (rates->fates[FATE_REPLY_SLOW] > 0)
        world->view_lag_ms += 10 * SECOND_MS;
    if (world_chance(world, 0.4)) {
        world_count(world, "seeds whose watches lag", 1);
        rates->watch_lag_max_ms = WORLD_PICK(world, lags_ms);
        world->view_lag_ms += rates->watch_lag_max_ms;
    }
    if (world_chance(world, 0.25)) {
        world_count(world, "seeds whose watches drop", 1);
        rates->watch_drops = 0.01;
        rates->compactions = world_chance(world, 0.5) ? 0.1 : 0;
        world_count(world, "seeds whose watches expire", rates->compactions > 0);
        world->view_lag_ms += CUT_WATCH_LAG_MS;
    }
}

static bool crash(struct sim_world *world, void *state)
{
    struct replica *replica = replicas_pick(world);

    if (replica)
        replica_crash(replica);
    return replica != NULL;
}

static bool doom(struct sim_world *world, void *state)
{
    static const enum fate fates[] = {FATE_REQUEST_LOST, FATE_REPLY_LOST, FATE_APPLIED_LATE};
    struct replica *replica = replicas_pick(world);

    if (!replica)
        return false;
    replica->writes_left = world_between(world, 1, 20);
    replica->last_write = WORLD_PICK(world, fates);
    return true;
}

static bool terminate(struct sim_world *world, void *state)
{
    struct replica *replica = replicas_pick(world);

    if (replica)
        replica_terminate(replica);
    return replica != NULL;
}

static bool pause_past_lease(struct sim_world *world, void *state)
{
    struct replica *replica = replicas_pick(world);
    int64_t lease_ms = replicas_lease_ms(world);

    if (replica)
        replica_pause(replica, world_between(world, lease_ms, 2 * lease_ms));
    return replica != NULL;
}

static bool pause_briefly(struct sim_world *world, void *state)
{
    struct replica *replica = replicas_pick(world);
    int64_t pause_ms = world_between(world, 1, SHORT_PAUSE_MAX_MS);

    if (!replica)
        return false;
    replica_pause(replica, pause_ms);
    world->view_lag_ms += pause_ms;
    return true;
}

static bool cut_off(struct sim_world *world, void *state)
{
    struct replica *replica = replicas_pick(world);
    int64_t duration_ms = world_between(world, SECOND_MS, 2 * replicas_lease_ms(world));

    if (!replica)
        return false;
    VEC_EACH(cluster, &replica->clusters)
        faults_partition(world->bed->faults, kube_cluster_options(*cluster)->user_agent,
                         duration_ms);
    return true;
}

static void calm(struct sim_world *world, void *state)
{
    static const char *const names[FATE_COUNT] = {
        [FATE_SERVED] = "API requests served",
        [FATE_REPLY_LOST] = "API fault: replies lost",
        [FATE_REPLY_SLOW] = "API fault: replies later than the watch",
        [FATE_REQUEST_LOST] = "API fault: requests lost",
        [FATE_APPLIED_LATE] = "API fault: requests stalled, then applied",
        [FATE_DENIED] = "API fault: requests denied",
        [FATE_FAILED] = "API fault: 500s",
        [FATE_TIMED_OUT] = "API fault: 500s, though applied",
        [FATE_THROTTLED] = "API fault: 429s",
        [FATE_UNAVAILABLE] = "API fault: 503s",
        [FATE_REFUSED] = "API fault: connections refused",
        [FATE_OVERTAKEN] = "API fault: writes overtaken by another",
    };
    struct faults *faults = world->bed->faults;

    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        world_count(world, names[fate], faults->met[fate]);
    faults->rates = (struct fault_rates){0};
    faults_lag_watches(faults, 0, 0);
}

static const struct deed deeds[] = {
    {"process: crashes", 5, crash},
    {"process: set to die at a write", 15, doom},
    {"process: SIGTERMs", 5, terminate},
    {"process: pauses past the Lease", 5, pause_past_lease},
    {"process: short pauses", 3, pause_briefly},
    {"process: partitions", 4, cut_off},
    {0},
};

const struct part TROUBLES = {.setup = setup, .deeds = deeds, .calm = calm};
