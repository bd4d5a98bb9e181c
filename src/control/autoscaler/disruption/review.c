/* Asks candidacy again, on the loop's thread, so that nothing can change before the answer is used.
 */
#include "control/autoscaler/disruption/review.h"

#include "base/text.h"
#include "control/autoscaler/disruption/pace.h"

/* The rows of candidacy that are reasons not to start, but none to turn back. */
static const char *const WAIVED[] = {"Nominated", "NotConsolidatable", "Empty", "UnknownPrice"};

enum disruption_method reason_method(enum disruption_reason reason)
{
    return reason == REASON_EMPTY     ? METHOD_EMPTINESS
           : reason == REASON_DRIFTED ? METHOD_DRIFT
                                      : METHOD_CONSOLIDATION;
}

void review_init(struct review *review, struct disrupter *disrupter)
{
    review->disrupter = disrupter;
    review->snapshot = snapshot_take(disrupter->control->state, control_now_ms(disrupter->control));
    review->candidacy = candidacy_new(review->snapshot, &review->arena);
    candidacy_hold_adopted(review->candidacy, disrupter->settings->disruption.hold_adopted);
    review->hosts = map_new_in(&review->arena);
    review->spent = map_new_in(&review->arena);
    VEC_EACH(host, &review->snapshot->hosts)
        if ((*host)->claim)
            map_put(review->hosts, (*host)->claim->meta.name, (void *)*host);
}

void review_done(struct review *review)
{
    arena_done(&review->arena);
    snapshot_free(review->snapshot);
}

bool destination_stands(const struct state *state, const char *name)
{
    const struct host *host = state_host_of_node(state, name);

    if (!host)
        host = state_host_of_claim(state, name);
    return host && !host_is_leaving(host);
}

static uint32_t *spent_by(struct review *review, const struct node_pool *pool)
{
    uint32_t *spent = map_get(review->spent, pool->meta.name);

    if (!spent) {
        spent = ARENA_NEW(&review->arena, uint32_t);
        map_put(review->spent, pool->meta.name, spent);
    }
    return spent;
}

/* Takes all the hosts from their pools' budgets and their groups' slack, or none and says why. */
static const char *spend(struct review *review, struct host_list hosts,
                         enum disruption_reason reason)
{
    const struct node_pool *short_pool = NULL;
    const struct node_group *short_group = NULL;

    VEC_EACH(host, &hosts) {
        const struct node_pool *pool = candidacy_pool(review->candidacy, *host);
        struct group_slack *slack = candidacy_slack(review->candidacy, *host);

        if (slack && ++slack->taken > slack->spare)
            short_group = slack->group;
        if (++*spent_by(review, pool) > candidacy_budget(review->candidacy, pool, reason))
            short_pool = pool;
    }
    if (!short_pool && !short_group)
        return NULL;
    VEC_EACH(host, &hosts) {
        struct group_slack *slack = candidacy_slack(review->candidacy, *host);

        if (slack)
            slack->taken--;
        --*spent_by(review, candidacy_pool(review->candidacy, *host));
    }
    if (!short_pool)
        return arena_printf(&review->arena, "node group %s may not shrink: %s",
                            short_group->name->text, short_group->floor);
    return arena_printf(&review->arena, "the budget of NodePool %s no longer has room",
                        short_pool->meta.name);
}

static bool has_pod(const struct host *host, const struct pod *pod)
{
    VEC_EACH(other, &host->pods)
        if (text_equal((*other)->meta.uid, pod->meta.uid))
            return true;
    return false;
}

static const char *host_objection(struct review *review, const struct host *planned,
                                  enum disruption_reason reason)
{
    const struct host *host = map_get(review->hosts, planned->claim->meta.name);

    if (!host || !text_equal(host->claim->meta.uid, planned->claim->meta.uid))
        return "one of its nodes has gone";
    if (!fleet_serves(review->disrupter->control, &host->claim->spec.class_ref))
        return "one of its nodes is another provider's";
    if (!candidacy_allows(review->candidacy, host, reason_method(reason)))
        return "one of its nodes is no longer a candidate";
    if (reason == REASON_DRIFTED && pace_is_halted(review->disrupter, pool_name_of(host->claim)))
        return "its pool's drift has halted";
    VEC_EACH(pod, &host->pods)
        if (host != planned && pod_is_reschedulable(*pod) && !has_pod(planned, *pod))
            return "one of its nodes has a new pod";
    return NULL;
}

const char *review_planned(struct review *review, const struct disruption *planned)
{
    VEC_EACH(host, &planned->hosts) {
        const char *objection = host_objection(review, *host, planned->reason);

        if (objection)
            return objection;
    }
    VEC_EACH(placement, &planned->placements)
        if (!destination_stands(review->disrupter->control->state, host_name(placement->host)))
            return "a node that was to take its pods is leaving";
    return spend(review, planned->hosts, planned->reason);
}

static void weigh_blockers(struct review *review, const struct host *host,
                           enum disruption_reason reason, struct objection *objection)
{
    struct blockers blockers =
        candidacy_blockers(review->candidacy, host, reason_method(reason), &review->arena);

    VEC_EACH(blocker, &blockers) {
        if (texts_contain((struct texts){WAIVED, LENGTH(WAIVED)}, blocker->code) ||
            (objection->text && !objection->passing))
            continue;
        objection->text = arena_printf(&review->arena, "%s: %s", host_name(host), blocker->message);
        objection->passing = blocker->object && blocker->object->kind == KIND_DISRUPTION_BUDGET;
    }
}

struct objection review_command(struct review *review, const struct command *command)
{
    struct objection objection = {0};
    VEC(const struct host *) hosts = {0};

    VEC_EACH(target, &command->targets) {
        const struct host *host = map_get(review->hosts, target->claim->meta.name);

        if (target_is_going(target))
            continue;
        if (!host)
            return (struct objection){"one of its nodes is no longer counted"};
        weigh_blockers(review, host, command->reason, &objection);
        vec_push_in(&review->arena, &hosts, host);
    }
    if (objection.text && !objection.passing)
        return objection;

    /* A command that waits keeps its part of the budget. */
    const char *overdrawn =
        spend(review, (struct host_list){hosts.items, hosts.count}, command->reason);

    return overdrawn ? (struct objection){overdrawn} : objection;
}
