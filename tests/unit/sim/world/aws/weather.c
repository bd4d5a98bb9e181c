/* The account's faults. Any one is left out of half the seeds, so that it cannot always mask the
 * others. */
#include "model/names.h"
#include "sim/world/aws/account.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"

#define SPOT_WARNING_MS (2 * MINUTE_MS)

/* One whose end is not yet known. There always is a foreign one, which is seldom picked. */
static struct machine *pick_machine(struct account *account)
{
    struct machine *machine = NULL;

    for (int tries = 0; tries < 4 && (!machine || machine->foreign); tries++) {
        struct machine *drawn =
            account->machines.items[rng_below(&account->world->rng, account->machines.count)];

        if (drawn->ending_ms == NEVER_MS)
            machine = drawn;
    }
    return machine;
}

static bool warn_of_reclaim(struct sim_world *world, void *account)
{
    struct machine *machine = pick_machine(account);

    if (!machine || !(machine->spot || machine->foreign))
        return false;
    queue_send(account, machine, "EC2 Spot Instance Interruption Warning", NULL);
    if (!machine->foreign) {
        machine_interrupted(world, machine->provider_id, false);
        machine_end(account, machine, account_now_ms(account) + SPOT_WARNING_MS);
    }
    return true;
}

static bool lose_instance(struct sim_world *world, void *account)
{
    struct machine *machine = pick_machine(account);

    if (!machine || machine->foreign)
        return false;
    machine->ends_silently = world_chance(world, 0.5);
    machine_end(account, machine, account_now_ms(account));
    return true;
}

static bool recommend_rebalance(struct sim_world *world, void *account)
{
    const struct machine *machine = pick_machine(account);

    if (machine)
        queue_send(account, machine, "EC2 Instance Rebalance Recommendation", NULL);
    return machine != NULL;
}

static bool impair_instance(struct sim_world *world, void *account)
{
    struct machine *machine = pick_machine(account);

    if (!machine || machine->impaired_ms != NEVER_MS)
        return false;
    machine->impaired_ms = account_now_ms(account) - world_between(world, 0, 2 * MINUTE_MS);
    machine_interrupted(world, machine->provider_id, true);
    return true;
}

static bool run_short(struct sim_world *world, void *state)
{
    struct account *account = state;
    double scarce = rng_fraction(&world->rng) + 0.3;

    for (size_t i = 0; i < ACCOUNT_OFFERINGS; i++)
        account->stock[i] = world_chance(world, scarce) ? world_chance(world, 0.15) : -1;
    return true;
}

static bool go_blind(struct sim_world *world, void *state)
{
    struct account *account = state;

    account->blind_until_ms = account_now_ms(account) + world_between(world, 0, 3 * MINUTE_MS);
    return true;
}

static bool start_outage(struct sim_world *world, void *state)
{
    struct account *account = state;

    account->outage = (enum call_fate)world_between(world, CALL_SERVED + 1, CALL_FATE_COUNT - 1);
    account->outage_until_ms = account_now_ms(account) + world_between(world, 0, 2 * MINUTE_MS);
    return true;
}

static bool lose_templates(struct sim_world *world, void *account)
{
    VEC_EACH(template, &((struct account *)account)->templates)
        (*template)->deleted |= !(*template)->foreign;
    return true;
}

static bool release_image(struct sim_world *world, void *account)
{
    ((struct account *)account)->release++;
    return true;
}

static bool edit_class(struct sim_world *world, void *account)
{
    world_patch(world, "ec2nodeclasses", world_get(world, "ec2nodeclasses", "main"),
                "{'spec': {'tags': {'edition': '%d'}}}", (int)world_between(world, 1, 2));
    return true;
}

/* Each pod needs a node of its own, so that their claims share a fleet. */
static bool burst(struct sim_world *world, void *account)
{
    testbed_apply(world->bed, "replicasets",
                  "{metadata: {name: burst, namespace: default}, spec: {replicas: %d, template: {"
                  " metadata: {labels: {app: burst}}, spec: {schedulerName: default-scheduler,"
                  " terminationGracePeriodSeconds: 5, nodeSelector: {%s: c5.large, %s: %s},"
                  " containers: [{name: main, resources: {requests: {cpu: 1600m}}}]}}}}",
                  (int)world_between(world, 2, 3), LABEL_INSTANCE_TYPE, LABEL_ZONE,
                  MACHINE_ZONES[0]);
    return true;
}

static bool doom(struct sim_world *world, void *account)
{
    ((struct account *)account)->writes_left = world_between(world, 1, 4);
    return true;
}

const struct deed WEATHER_DEEDS[] = {
    {"AWS: spot warnings", 6, warn_of_reclaim},
    {"AWS: instances that die", 6, lose_instance},
    {"AWS: rebalance recommendations", 2, recommend_rebalance},
    {"AWS: failed status checks", 3, impair_instance},
    {"AWS: shortages", 8, run_short},
    {"AWS: spells of empty descriptions", 8, go_blind},
    {"AWS: outages", 6, start_outage},
    {"AWS: launch templates deleted", 3, lose_templates},
    {"AWS: new images", 2, release_image},
    {"user: bursts of like nodes", 8, burst},
    {"user: class edits", 4, edit_class},
    {"process: set to die at a write to AWS", 15, doom},
    {0},
};

static double maybe(struct sim_world *world, double most)
{
    return world_chance(world, 0.5) ? most * rng_fraction(&world->rng) : 0;
}

void weather_draw(struct account *account)
{
    /* AWS advises waiting up to five minutes for a new thing to show. */
    static const int64_t lags_ms[] = {0, 5 * SECOND_MS, 45 * SECOND_MS, 4 * MINUTE_MS};
    struct sim_world *world = account->world;
    struct weather *weather = &account->weather;

    weather->writes_only = world_chance(world, 0.5);
    for (enum call_fate fate = CALL_SERVED + 1; fate < CALL_FATE_COUNT; fate++)
        weather->fates[fate] = maybe(world, weather->writes_only ? 0.25 : 0.1);
    weather->lag_ms = WORLD_PICK(world, lags_ms);
    weather->staleness_ms = (int64_t)maybe(world, 20 * SECOND_MS);
    weather->omissions = maybe(world, 0.3);
    weather->short_lists = maybe(world, 0.4);
    weather->duds = world_chance(world, 0.05) ? 0.3 : 0;
    weather->page_size = (uint32_t)maybe(world, 5);
    account->writes_left = (int64_t)maybe(world, 12);
    if (world_chance(world, 0.3))
        run_short(world, account);
    if (world_chance(world, 0.25))
        burst(world, account);
}

void weather_clear(struct account *account)
{
    account->weather = (struct weather){0};
    account->blind_until_ms = account->outage_until_ms = account->writes_left = 0;
    for (size_t i = 0; i < ACCOUNT_OFFERINGS; i++)
        account->stock[i] = -1;
}
