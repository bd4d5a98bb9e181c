/* Deeds that follow one of tenon's writes at once. Deeds at random times seldom fall in the few
 * seconds between a decision and its end. */
#include <string.h>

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
    struct replica *writer;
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
    struct ambushes *ambushes = context;
    struct sim_world *world = ambushes->world;

    if (world->calm || !replica_is_up(ambushes->writer))
        return;
    replica_terminate(ambushes->writer);
    world_count(world, "ambush: SIGTERMs after a taint or a binding", 1);
}

/* Long enough for a standby to take over. */
static int64_t hold_ms(const struct sim_world *world)
{
    return replicas_lease_ms(world) / 3;
}

static void setup(struct sim_world *world, void *state)
{
    struct ambushes *ambushes = state;

    ambushes->world = world;
    ambushes->left = world_between(world, 1, MOST_AMBUSHES);
    ambushes->at_marks = world_chance(world, 0.4);
    ambushes->at_bindings = world_chance(world, 0.15);
    if (ambushes->at_bindings)
        world->view_lag_ms += hold_ms(world);
    ambushes->protect = world_timer(world, protect, ambushes);
    ambushes->hand_over = world_timer(world, hand_over, ambushes);
}

/* The next leader is not to hear of this binding from its watch. */
static bool serve(struct sim_world *world, void *state, struct fake_exchange *exchange)
{
    const struct ambushes *ambushes = state;

    if (!world->calm && ambushes->left && ambushes->at_bindings &&
        strstr(exchange->path, "/binding"))
        faults_hold_watches(world->bed->faults, "pods", hold_ms(world));
    return false;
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
        ambushes->writer = replica_of_write(world);
        ambushes->node = arena_strdup(&world->arena, name_of(revision->object));
        timer_after(ambushes->protect, world_between(world, 0, SECOND_MS));
        if (world_chance(world, 0.3))
            timer_after(ambushes->hand_over, world_between(world, 0, 2 * SECOND_MS));
    } else if (ambushes->at_bindings && binds_pod(revision) && !timer_is_set(ambushes->hand_over)) {
        ambushes->left--;
        ambushes->writer = replica_of_write(world);
        timer_after(ambushes->hand_over, 0);
    }
}

const struct part AMBUSHES = {sizeof(struct ambushes), setup, .serve = serve, .check = on_write};
