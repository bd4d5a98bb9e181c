/* No claim has two machines, and in the end claims, machines and Nodes match one to one. */
#include "sim/world/machines.h"

#include "base/text.h"
#include "model/names.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/protection.h"

struct ledger {
    VEC(struct machine_entry *) entries;
};

static struct machine_entry *find(const struct sim_world *world, const char *provider_id)
{
    const struct ledger *ledger = world_state(world, &MACHINES);

    if (!ledger)
        return NULL;
    VEC_EACH(entry, &ledger->entries)
        if (text_equal((*entry)->provider_id, provider_id))
            return *entry;
    return NULL;
}

const struct machine_entry *machine_find(const struct sim_world *world, const char *provider_id)
{
    return find(world, provider_id);
}

void machine_launched(struct sim_world *world, const char *provider_id, const char *claim)
{
    struct ledger *ledger = world_state(world, &MACHINES);
    struct machine_entry *entry = find(world, provider_id);

    VEC_EACH(other, &ledger->entries)
        if (claim && !(*other)->ended_ms && text_equal((*other)->claim, claim))
            world_fail(world, "one-instance", "claim %s has both %s and %s", claim,
                       (*other)->provider_id, provider_id);
    if (!entry) {
        entry = ARENA_NEW(&world->arena, struct machine_entry);
        vec_push_in(&world->arena, &ledger->entries, entry);
    }
    *entry = (struct machine_entry){arena_strdup(&world->arena, provider_id),
                                    arena_strdup_or_null(&world->arena, claim)};
    if (claim)
        world_count(world, "machines launched", 1);
    world_stir(world);
}

void machine_ended(struct sim_world *world, const char *provider_id, bool asked)
{
    struct machine_entry *entry = find(world, provider_id);

    if (!entry || entry->ended_ms)
        return;
    if (asked && !entry->claim)
        world_fail(world, "ownership", "someone else's machine %s was terminated", provider_id);
    if (asked) {
        check_termination(world, provider_id);
        world_count(world, "machines terminated", 1);
    }
    entry->died = !asked;
    entry->ended_ms = world_now_ms(world);
    control_plane_wake(world);
    world_stir(world);
}

void machine_denied(struct sim_world *world, const char *provider_id)
{
    struct machine_entry *entry = find(world, provider_id);

    if (entry)
        entry->denied = true;
}

void machine_interrupted(struct sim_world *world, const char *provider_id, bool pods_may_drop)
{
    struct machine_entry *entry = find(world, provider_id);

    if (!entry)
        return;
    entry->interrupted = true;
    entry->pods_may_drop |= pods_may_drop;
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    const char *before = text_at(revision->before, "status.providerID");

    if (is_of(revision, "nodeclaims") && *before &&
        !text_equal(before, text_at(revision->object, "status.providerID")))
        world_fail(world, "one-instance", "claim %s has let go of %s", name_of(revision->object),
                   before);
}

bool is_working(const struct json *object)
{
    return !*label_of(object, LABEL_FOREIGN) &&
           (*label_of(object, LABEL_INITIALIZED) || has_condition(object, "Initialized"));
}

static bool claim_is_up(const struct sim_world *world, const struct json *claim, struct error *err)
{
    const struct json *node = node_of_claim(world, claim);
    const struct machine_entry *machine = find(world, text_at(claim, "status.providerID"));

    if (is_deleting(claim) || is_deleting(node))
        return error_set(err, ERROR_FAILED, "claim %s is still being deleted", name_of(claim));
    if (!machine || machine->ended_ms || machine->interrupted || !is_working(claim) ||
        !is_working(node))
        return error_set(err, ERROR_FAILED, "claim %s has no working machine", name_of(claim));
    if (has_taint(node, TAINT_DISRUPTED) || has_taint(node, TAINT_STEERING) ||
        has_condition(claim, "DisruptionReason"))
        return error_set(err, ERROR_FAILED, "a mark is left on %s", name_of(node));
    return true;
}

static bool settled(struct sim_world *world, void *state, struct error *err)
{
    const struct ledger *ledger = state;
    SCOPED_ARENA(arena);
    struct map *claimed = map_new_in(&arena);

    EACH_OBJECT(claim, world, "nodeclaims", &arena) {
        if (!*label_of(claim, LABEL_FOREIGN) && !claim_is_up(world, claim, err))
            return false;
        map_put(claimed, text_at(claim, "status.providerID"), (void *)claim);
    }
    VEC_EACH(entry, &ledger->entries)
        if ((*entry)->claim && !(*entry)->ended_ms && !map_get(claimed, (*entry)->provider_id))
            return error_set(err, ERROR_FAILED, "machine %s has leaked", (*entry)->provider_id);
    EACH_OBJECT(node, world, "nodes", &arena)
        if (!*label_of(node, LABEL_FOREIGN) && !map_get(claimed, text_at(node, "spec.providerID")))
            return error_set(err, ERROR_FAILED, "Node %s has leaked", name_of(node));
    return true;
}

const struct part MACHINES = {sizeof(struct ledger), .check = check, .settled = settled};
