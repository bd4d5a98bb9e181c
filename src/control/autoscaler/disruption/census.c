/* Counting pods by controller. */
#include "control/autoscaler/disruption/census.h"

static void count_pod(struct census *census, const struct pod *pod)
{
    struct headcount *count = map_get(census->counts, pod->owner->uid->text);

    if (!count) {
        count = ARENA_NEW(census->arena, struct headcount);
        map_put(census->counts, pod->owner->uid->text, count);
    }
    count->ready += pod->ready;
    count->unready += !pod->ready;
    count->unplaced += !pod->node_name;
}

struct headcount census_count(struct census *census, const char *owner_uid)
{
    if (!census->counts) {
        census->counts = map_new_in(census->arena);
        STATE_EACH(struct pod, pod, census->state, KIND_POD)
            if (pod->owner && pod_is_active(pod) && !pod_is_daemon(pod))
                count_pod(census, pod);
    }

    const struct headcount *count = map_get(census->counts, owner_uid);

    return count ? *count : (struct headcount){0};
}

bool workload_is_ailing(const struct workload *workload, struct census *census)
{
    struct headcount count = census_count(census, workload->uid);

    return count.ready < workload->ready && count.unready > 0;
}
