/* Deeds that follow one of tenon's writes at once. Deeds at random times seldom fall in the few
 * seconds between a decision and its end. */
#include "base/text.h"
#include "model/names.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/protection.h"
#include "sim/world/replicas.h"

#define MOST_AMBUSHES 3

struct ambushes {
    struct sim_world *world;
    int64_t left;
    bool at_marks;
    bool at_bindings;
    const char *node; /* that was marked */
    struct timer *protect;
    struct timer *hand_over;
};

static void protect(void *context)
{
    struct ambushes *ambushes = context;
    struct sim_world *world = ambushes->world;
    const char *plural = "nodes";
    const struct json *object = world_get(world, plural, ambushes->node);
    SCOPED_ARENA(arena);

    if (world->calm || !object)
        return;
    if (world_chance(world, 0.4)) {
        EACH_OBJECT(pod, world, "pods", &arena) {
            if (text_equal(text_at(pod, "spec.nodeName"), ambushes->node)) {
                plural = "pods";
                object = pod;
            }
        }
    }
    protect_object(world, plural, object, true);
    world_count(world, "ambush: do-not-disrupt after a taint", 1);
}

static void hand_over(void *context)
{
    struct sim_world *world = ((struct ambushes *)context)->world;
    struct replica *replica = world->calm ? NULL : replicas_pick(world);

    if (!replica)
        return;
    replica_terminate(replica);
    world_count(world, "ambush: SIGTERMs after a taint or a binding", 1);
}

static void setup(struct sim_world *world, void *state)
{
    struct ambushes *ambushes = state;

    ambushes->world = world;
    ambushes->left = world_between(world, 1, MOST_AMBUSHES);
    ambushes->at_marks = world_chance(world, 0.4);
    ambushes->at_bindings = world_chance(world, 0.15);
    ambushes->protect = world_timer(world, protect, ambushes);
    ambushes->hand_over = world_timer(world, hand_over, ambushes);
}

static bool marks_node(const struct revision *revision)
{
    return is_of(revision, "nodes") && !is_deleting(revision->object) &&
           has_taint(revision->object, TAINT_DISRUPTED) &&
           !has_taint(revision->before, TAINT_DISRUPTED);
}

static void on_write(struct sim_world *world, void *state, const struct revision *revision)
{
    struct ambushes *ambushes = state;

    if (world->calm || !ambushes->left || !written_by(world, NULL))
        return;
    if (ambushes->at_marks && marks_node(revision)) {
        ambushes->left--;
        ambushes->node = arena_strdup(&world->arena, name_of(revision->object));
        timer_after(ambushes->protect, world_between(world, 0, SECOND_MS));
        if (world_chance(world, 0.3))
            timer_after(ambushes->hand_over, world_between(world, 0, 2 * SECOND_MS));
    } else if (ambushes->at_bindings && binds_pod(revision) && !timer_is_set(ambushes->hand_over)) {
        ambushes->left--;
        timer_after(ambushes->hand_over, 0);
    }
}

const struct part AMBUSHES = {sizeof(struct ambushes), setup, .check = on_write};
