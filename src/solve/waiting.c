#include "solve/waiting.h"

/* A pod that cannot be evicted yet needs no other node yet. */
static bool is_held(const struct snapshot *snapshot, const struct pod *pod)
{
    uint32_t budgets = 0;

    if (pod_protected_until(pod) > snapshot->now_ms && pod_is_active(pod))
        return true;
    VEC_EACH(object, &snapshot->objects[KIND_DISRUPTION_BUDGET]) {
        const struct disruption_budget *budget = (const struct disruption_budget *)*object;

        if (disruption_budget_covers(budget, pod) && (budget->blocks_all || ++budgets > 1))
            return pod_is_active(pod);
    }
    return false;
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
    struct pod_vector pods = {0};

    VEC_EACH(object, &snapshot->objects[KIND_POD])
        if (pod_is_provisionable((const struct pod *)*object))
            vec_push_in(arena, &pods, (const struct pod *)*object);

    uint32_t pending = pods.count;

    VEC_EACH(host, &snapshot->hosts)
        if (host_is_leaving(*host))
            VEC_EACH(pod, &(*host)->pods)
                if (pod_is_reschedulable(*pod) && !is_held(snapshot, *pod))
                    vec_push_in(arena, &pods, *pod);
    if (pods.count > pending)
        pods_sort(pods.items + pending, pods.count - pending);
    return pods;
}
