/* The autoscaler adds one replica for each claim, no Machine has two claims nor any claim two
 * Machines, and lowering replicas never costs another claim its Machine. */
#include <string.h>

#include "base/text.h"
#include "catalog/cluster_api.h"
#include "sim/world/capi.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"

static const struct json *ledger_of(const struct json *deployment, struct arena *arena)
{
    const char *text = annotation_of(deployment, ANNOTATION_CLAIMS);
    struct error err;
    struct json *entries = *text ? json_parse(text, strlen(text), &err) : json_new_object();

    json_give(arena, entries);
    return entries;
}

static void check_ledgers(struct sim_world *world)
{
    SCOPED_ARENA(arena);
    struct map *claims = map_new_in(&arena);
    struct map *machines = map_new_in(&arena);

    EACH_OBJECT(deployment, world, DEPLOYMENTS, &arena) {
        int64_t standing = 0;

        JSON_EACH(entry, ledger_of(deployment, &arena)) {
            standing += !json_get(entry, "released");
            if (map_put(claims, json_key(entry), entry) ||
                (*text_at(entry, "machine") && map_put(machines, text_at(entry, "machine"), entry)))
                world_fail(world, "one-machine", "claim %s, or its Machine, is entered twice",
                           json_key(entry));
        }
        if (replicas_of(deployment) > standing)
            world_fail(world, "one-machine", "%s has %d replicas for %d claims",
                       name_of(deployment), (int)replicas_of(deployment), (int)standing);
    }
}

/* A rollout deletes what it likes, and may do so after the template has been changed back. */
static bool has_rolled(const struct sim_world *world, const struct json *machine)
{
    const char *name = label_of(machine, CAPI_DEPLOYMENT_NAME_LABEL);

    for (const struct json *deployment = world_get_capi(world, DEPLOYMENTS, name); deployment;
         deployment = version_before(world, deployment, 0))
        if (!text_equal(text_at(deployment, "spec.template.spec.version"),
                        text_at(machine, "spec.version")))
            return true;
    return false;
}

static bool is_in_service(const struct json *object)
{
    return is_working(object) && !is_deleting(object);
}

static void check_deletion(struct sim_world *world, const struct json *machine)
{
    const struct json *node = world_get(world, "nodes", name_of(machine));

    if (!lately_been(world, machine, machine_is_condemned) && !has_rolled(world, machine) &&
        long_been(world, claim_of_node(world, node), is_in_service) &&
        long_been(world, node, is_in_service))
        world_fail(world, "right-machine", "Machine %s was deleted under a claim that stays",
                   name_of(machine));
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    if (is_of(revision, DEPLOYMENTS) && written_by(world, ROLE_AUTOSCALER))
        check_ledgers(world);
    if (is_of(revision, "machines") && begins_deletion(revision) && written_by(world, NULL))
        check_deletion(world, revision->object);
}

const struct part CAPI_CLAIM_CHECKS = {.check = check};
