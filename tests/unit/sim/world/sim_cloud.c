/* The cloud of `--provider sim`, whose machines are ConfigMaps and so meet the API's faults.
 * Its class is KWOK's, since building the EC2 catalog would take a third of the time. */
#include <string.h>

#include "base/text.h"
#include "cloud/sim/sim.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"
#include "support/test.h"

#define CLASSES "kwoknodeclasses"
#define RECORDS "configmaps"

static struct provider *open_provider(struct replica *replica, struct kube_cluster *cluster)
{
    static const struct sim_options options = {.instance_types_path = TENON_SOURCE_DIR
                                               "/tests/unit/sim/world/catalog.json"};
    struct error err;
    struct provider *provider = sim_provider_new_take(cluster, kube_config_new(TESTBED_SERVER),
                                                      &replica->interner, &options, &err);

    assert_ok(provider, &err);
    return provider;
}

const struct cloud SIM_CLOUD = {
    .class_ref = "{group: karpenter.kwok.sh, kind: KWOKNodeClass, name: main}",
    .types = {"small", "roomy", "large"},
    .tolerated_ms = 10 * MINUTE_MS,
    .runs_pods = true,
    .open = open_provider,
};

/* A stalled launch creates the ConfigMap of a machine that has died since. No real machine returns
 * from the dead, so it goes again at once. */
struct graveyard {
    struct sim_world *world;
    const struct json *revived;
    struct timer *burial;
};

static void bury(void *context)
{
    struct graveyard *graveyard = context;

    world_delete(graveyard->world, RECORDS, graveyard->revived);
}

static void setup(struct sim_world *world, void *state)
{
    struct graveyard *graveyard = state;

    *graveyard = (struct graveyard){world, .burial = world_timer(world, bury, graveyard)};
    testbed_apply(
        world->bed, CLASSES,
        "{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: main,"
        " annotations: {tenon.sh/sim-boot-time: %ds, tenon.sh/sim-never-join-rate: '%s'}},"
        " spec: {}}",
        (int)world_between(world, 1, 20), world_chance(world, 0.02) ? "0.3" : "0");
}

static void annotate(struct sim_world *world, const char *plural, const struct json *object,
                     const char *setting, const char *value)
{
    world_patch(world, plural, object, "{'metadata': {'annotations': {'tenon.sh/sim-%s': '%s'}}}",
                setting, value);
}

static bool run_short(struct sim_world *world, void *state)
{
    static const char *const patterns[] = {"*", "small", "large", "*/a", "*/*/spot"};

    annotate(world, CLASSES, world_get(world, CLASSES, "main"), "no-capacity",
             WORLD_PICK(world, patterns));
    return true;
}

static bool is_any(const struct json *object)
{
    return true;
}

static bool lose_machine(struct sim_world *world, void *state)
{
    const struct json *record = world_pick_object(world, RECORDS, is_any);

    if (record)
        world_delete(world, RECORDS, record);
    return record != NULL;
}

static bool hide_machine(struct sim_world *world, void *state)
{
    const struct json *node = world_pick_object(world, "nodes", is_working);

    if (!node)
        return false;
    machine_denied(world, text_at(node, "spec.providerID"));
    annotate(world, "nodes", node, "hidden", "true");
    return true;
}

static bool interrupt(struct sim_world *world, void *state)
{
    const struct json *node = world_pick_object(world, "nodes", is_working);
    bool failed = world_chance(world, 0.3);

    if (!node)
        return false;
    machine_interrupted(world, text_at(node, "spec.providerID"), failed);
    annotate(world, "nodes", node, "interrupt", failed ? "system_status" : "scheduled_change");
    return true;
}

static void keep_ledger(struct sim_world *world, void *state, const struct revision *revision)
{
    if (!is_of(revision, RECORDS) || (revision->before && !revision->deleted))
        return;

    struct error err;
    const char *text = text_at(revision->object, "data.node");
    AUTO_JSON struct json *node = json_parse(text, strlen(text), &err);
    const char *provider_id = text_at(node, "spec.providerID");
    const struct machine_entry *machine = machine_find(world, provider_id);
    struct graveyard *graveyard = state;

    if (machine && machine->died && revives(world, revision)) {
        graveyard->revived = revision->object;
        timer_after(graveyard->burial, 0);
    } else if (revision->deleted) {
        machine_ended(world, provider_id, written_by(world, NULL));
    } else {
        machine_launched(world, provider_id, label_of(revision->object, "tenon.sh/sim-instance"));
    }
}

static void calm(struct sim_world *world, void *state)
{
    SCOPED_ARENA(arena);

    world_patch(world, CLASSES, world_get(world, CLASSES, "main"),
                "{'metadata': {'annotations': {'tenon.sh/sim-no-capacity': null,"
                " 'tenon.sh/sim-never-join-rate': '0'}}}");
    EACH_OBJECT(node, world, "nodes", &arena)
        if (*annotation_of(node, "tenon.sh/sim-hidden"))
            annotate(world, "nodes", node, "hidden", "false");
}

static const struct deed deeds[] = {
    {"cloud: shortages", 6, run_short},
    {"cloud: machines that die", 4, lose_machine},
    {"cloud: machines denied", 3, hide_machine},
    {"cloud: interruptions", 4, interrupt},
    {0},
};

const struct part SIM_CLOUD_PART = {sizeof(struct graveyard), .setup = setup, .deeds = deeds,
                                    .check = keep_ledger, .calm = calm};
