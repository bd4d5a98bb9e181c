#include "solve/waiting.h"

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

struct pod_vector pods_waiting(const struct snapshot *snapshot, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct pdb_index *pdbs = pdb_index_new(snapshot, &scratch);
    struct pod_vector pods = {0};

    VEC_EACH(object, &snapshot->objects[KIND_POD])
        if (pod_is_provisionable((const struct pod *)*object))
            vec_push_in(arena, &pods, (const struct pod *)*object);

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
