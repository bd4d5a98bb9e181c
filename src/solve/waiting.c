#include "solve/waiting.h"

#include "base/map.h"
#include "solve/pdb_index.h"

/* A pod that cannot be evicted yet needs no other node yet. */
static bool is_held(struct pdb_index *pdbs, const struct pod *pod, int64_t now_ms)
{
    struct pdb_list budgets = pdb_index_covering(pdbs, pod);

    return pod_is_active(pod) && (pod_protected_until(pod) > now_ms || budgets.count > 1 ||
                                  (budgets.count && budgets.items[0]->blocks_all));
}

static int compare_pods(const void *a, const void *b)
{
    return object_compare(*(const struct object *const *)a, *(const struct object *const *)b);
}

void pods_sort(const struct pod **pods, uint32_t count)
{
    sort_array((void *)pods, count, sizeof(void *), compare_pods);
}

static struct map_entry *kin_of(struct map *families, const struct pod *pod)
{
    return map_entry_for(families, &pod->class->fingerprint, sizeof(pod->class->fingerprint));
}

/* The scheduler can take minutes to refuse thousands of pods one by one, so its word on one
 * counts for the controllers' pods of that class which it has yet to try. */
static struct pod_vector pending_pods(const struct snapshot *snapshot, struct arena *arena)
{
    struct map *refused = map_new_in(arena);
    struct pod_vector pods = {0};

    VEC_EACH(object, &snapshot->objects[KIND_POD]) {
        const struct pod *pod = (const struct pod *)*object;

        if (pod_is_provisionable(pod))
            kin_of(refused, pod)->value = refused;
    }
    VEC_EACH(object, &snapshot->objects[KIND_POD]) {
        const struct pod *pod = (const struct pod *)*object;

        if (pod_awaits_node(pod) &&
            (pod->unschedulable || (pod->owner && kin_of(refused, pod)->value)))
            vec_push_in(arena, &pods, pod);
    }
    return pods;
}

struct pod_vector pods_waiting(const struct snapshot *snapshot, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct pdb_index *pdbs = pdb_index_new(snapshot, &scratch);
    struct pod_vector pods = pending_pods(snapshot, arena);
    uint32_t pending = pods.count;

    VEC_EACH(host, &snapshot->hosts)
        if (host_is_leaving(*host))
            VEC_EACH(pod, &(*host)->pods)
                if (pod_is_reschedulable(*pod) && !is_held(pdbs, *pod, snapshot->now_ms))
                    vec_push_in(arena, &pods, *pod);
    if (pods.count > pending)
        pods_sort(pods.items + pending, pods.count - pending);
    return pods;
}
