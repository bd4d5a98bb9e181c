/* What Kubernetes does, without faults: sim/actors.h, the kubelets' care of pods, the verdict on a
 * dead machine's Node, and the status of PodDisruptionBudgets. */
#include <string.h>

#include "base/text.h"
#include "sim/actors.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/protection.h"

#define REACTION_MS 300
#define SILENCE_MS (40 * SECOND_MS)

struct control_plane {
    struct sim_world *world;
    struct actors *actors;
    struct timer *round;
    struct timer *verdict;
};

static const struct machine_entry *machine_of(const struct sim_world *world,
                                              const struct json *node)
{
    return machine_find(world, text_at(node, "spec.providerID"));
}

static void tend_pod(struct sim_world *world, const struct json *pod)
{
    const struct json *node = world_get(world, "nodes", text_at(pod, "spec.nodeName"));
    const struct machine_entry *machine = machine_of(world, node);
    bool has_own_kubelet = machine && machine->claim && world->scene->cloud->runs_pods;
    struct time_text now = time_format(world_now_ms(world));

    if (!node || has_own_kubelet || (machine && machine->ended_ms))
        return;
    if (is_deleting(pod))
        world_delete_now(world, pod);
    else if (text_equal(text_at(pod, "status.phase"), "Pending"))
        world_patch(world, "pods", pod,
                    "{'status': {'phase': 'Running', 'startTime': '%s', 'conditions':"
                    " [{'type': 'Ready', 'status': 'True', 'lastTransitionTime': '%s'}]}}",
                    now.text, now.text);
}

static void tend_pdb(struct sim_world *world, const struct json *pdb)
{
    struct pdb_status status = pdb_status(world, pdb);

    world_patch(world, "poddisruptionbudgets", pdb,
                "{'status': {'observedGeneration': %d, 'expectedPods': %d, 'currentHealthy': %d,"
                " 'desiredHealthy': %d, 'disruptionsAllowed': %d}}",
                (int)json_int_or(json_at(pdb, "metadata.generation"), 1), status.expected,
                status.healthy, status.desired, MAX(status.healthy - status.desired, 0));
}

static void run_round(void *context)
{
    struct sim_world *world = ((struct control_plane *)context)->world;
    SCOPED_ARENA(arena);

    EACH_OBJECT(pod, world, "pods", &arena)
        tend_pod(world, pod);
    EACH_OBJECT(pdb, world, "poddisruptionbudgets", &arena)
        tend_pdb(world, pdb);
}

static void judge_nodes(void *context)
{
    struct control_plane *plane = context;
    struct sim_world *world = plane->world;
    SCOPED_ARENA(arena);

    EACH_OBJECT(node, world, "nodes", &arena) {
        const struct machine_entry *machine = machine_of(world, node);

        if (machine && machine->ended_ms && has_condition(node, "Ready"))
            world_patch(world, "nodes", node,
                        "{'status': {'conditions': [{'type': 'Ready', 'status': 'Unknown',"
                        " 'lastTransitionTime': '%s'}]}}",
                        time_format(world_now_ms(world)).text);
    }
}

void control_plane_wake(struct sim_world *world)
{
    struct control_plane *plane = world_state(world, &CONTROL_PLANE);

    if (!timer_is_set(plane->verdict))
        timer_after(plane->verdict, SILENCE_MS);
}

void control_plane_stop_scheduling(struct sim_world *world)
{
    actors_stop_scheduling(((struct control_plane *)world_state(world, &CONTROL_PLANE))->actors);
}

static void setup(struct sim_world *world, void *state)
{
    struct control_plane *plane = state;

    *plane = (struct control_plane){world, actors_new(world->store),
                                    world_timer(world, run_round, plane),
                                    world_timer(world, judge_nodes, plane)};
}

/* Nothing reads Events or the kubelets' Leases, and storing them would take most of the time. */
static bool serve(struct sim_world *world, void *state, struct fake_exchange *exchange)
{
    if (!text_starts_with(exchange->request.url, TESTBED_SERVER) ||
        (!strstr(exchange->path, "/events") && !strstr(exchange->path, "/kube-node-lease/")))
        return false;
    fake_reply(exchange, 200, "{}");
    return true;
}

static void on_write(struct sim_world *world, void *state, const struct revision *revision)
{
    struct control_plane *plane = state;
    const struct machine_entry *machine =
        is_of(revision, "nodes") ? machine_of(world, revision->object) : NULL;

    if (machine && machine->ended_ms)
        control_plane_wake(world);
    if ((is_of(revision, "pods") || is_of(revision, "poddisruptionbudgets") ||
         is_of(revision, "replicasets")) &&
        !timer_is_set(plane->round))
        timer_after(plane->round, REACTION_MS);
}

static void done(struct sim_world *world, void *state)
{
    actors_free(((struct control_plane *)state)->actors);
}

const struct part CONTROL_PLANE = {sizeof(struct control_plane), setup, .serve = serve,
                                   .check = on_write, .done = done};
