/* A set counts against maxSurge with the larger of its size and its Machines, and towards
 * availability with only the Machines that its size will keep. So decisions that are still being
 * carried out are never spent twice. */
#include "control/clusterapi/machine_deployment_rollout.h"

#include "base/vec.h"

static int64_t available_kept(const struct rollout_set *set)
{
    int64_t count = 0;

    for (int64_t i = 0; i < MIN(set->target, set->machines); i++)
        count += set->available[i];
    return count;
}

static int64_t total_target(const struct rollout *rollout)
{
    int64_t total = 0;

    VEC_EACH(set, rollout)
        total += set->target;
    return total;
}

static void size_current(const struct rollout *rollout, struct rollout_set *current)
{
    int64_t room = rollout->replicas + rollout->max_surge;
    bool unsure = false;

    VEC_EACH(set, rollout) {
        room -= MAX(set->replicas, set->machines);
        unsure |= set->unsure && set != current;
    }
    if (room > 0 && !unsure)
        current->target += room;
    current->target = MIN(current->target, rollout->replicas);
}

/* Lowers old sets by up to `*allowance`, giving up at most `*spare` available Machines. */
static void shrink_old(struct rollout *rollout, int64_t *allowance, int64_t *spare)
{
    VEC_EACH(set, rollout) {
        if (set->current)
            continue;

        int64_t unfilled = MIN(MAX(set->target - set->machines, 0), *allowance);

        set->target -= unfilled;
        *allowance -= unfilled;
        while (set->target > 0 && *allowance > 0) {
            if (set->available[set->target - 1]) {
                if (*spare <= 0)
                    break;
                --*spare;
            }
            set->target--;
            --*allowance;
        }
    }
}

/* An available Machine that is marked for deletion can stand before a broken one for ever. When
 * nothing else can move, the mark wins. */
static void break_deadlock(struct rollout *rollout, const struct rollout_set *current)
{
    if (available_kept(current) < current->target)
        return;
    VEC_EACH(set, rollout)
        if (set->target != set->replicas || set->machines != set->replicas || set->unsure)
            return;
    VEC_EACH(set, rollout) {
        if (available_kept(set) < set->target) {
            set->target--;
            return;
        }
    }
}

static void roll(struct rollout *rollout, const struct rollout_set *current)
{
    int64_t needed = MAX(rollout->replicas - rollout->max_unavailable, 0);
    int64_t spare = -needed;
    int64_t none = 0;

    /* Even broken old Machines stay while their successors are not available: they may recover. */
    int64_t allowance = available_kept(current) - needed;

    VEC_EACH(set, rollout) {
        spare += available_kept(set);
        allowance -= MAX(set->machines - set->target, 0);
        if (!set->current)
            allowance += set->target;
    }
    if (allowance <= 0)
        return;
    shrink_old(rollout, &allowance, &none);
    shrink_old(rollout, &allowance, &spare);
    break_deadlock(rollout, current);
}

static void follow_deletions(struct rollout *rollout)
{
    VEC_EACH(set, rollout)
        if (!set->current)
            set->target = MIN(set->target, set->machines);

    int64_t excess = total_target(rollout) - rollout->replicas;

    VEC_EACH(set, rollout) {
        int64_t cut = set->current ? 0 : MIN(set->target, MAX(excess, 0));

        set->target -= cut;
        excess -= cut;
    }
}

/* Brings the total within its bounds, and keeps the sets' proportions. */
static void scale_in_proportion(struct rollout *rollout)
{
    int64_t total = total_target(rollout);
    int64_t most = rollout->replicas ? rollout->replicas + rollout->max_surge : 0;
    int64_t wanted = MIN(MAX(total, rollout->replicas), most);

    VEC_EACH(set, rollout) {
        if (total == 0)
            return;
        set->target = multiply_saturating(set->replicas, wanted) / total;
        wanted -= set->target;
        total -= set->replicas;
    }
}

static void scale_only(struct rollout *rollout, struct rollout_set *current)
{
    struct rollout_set *chosen = current ? current : &vec_last(rollout);
    uint32_t active = 0;

    VEC_EACH(set, rollout) {
        if (set->replicas > 0) {
            chosen = set;
            active++;
        }
    }
    if (active <= 1) {
        chosen->target = rollout->replicas;
    } else if (current && current->replicas == rollout->replicas &&
               available_kept(current) == rollout->replicas) {
        VEC_EACH(set, rollout)
            set->target = set->current ? set->replicas : 0;
    } else if (!rollout->on_delete) {
        scale_in_proportion(rollout);
    }
}

void rollout_plan(struct rollout *rollout)
{
    struct rollout_set *current = NULL;

    if (rollout->count == 0)
        return;
    VEC_EACH(set, rollout) {
        set->target = set->replicas;
        if (set->current)
            current = set;
    }
    if (rollout->paused || !current) {
        scale_only(rollout, current);
        return;
    }
    size_current(rollout, current);
    if (rollout->on_delete)
        follow_deletions(rollout);
    else
        roll(rollout, current);
}
