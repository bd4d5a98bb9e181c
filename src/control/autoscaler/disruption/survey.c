/* Puts candidacy's answers and the search's outcomes together, node by node. */
#include "control/autoscaler/disruption/survey.h"

#include "base/text.h"
#include "control/autoscaler/disruption/review.h"

/* When the last of the method's blockers lapses; NEVER_MS if there is none, or one will stay. */
static int64_t unblocked_ms(struct candidacy *candidacy, const struct host *host,
                            enum disruption_method method)
{
    SCOPED_ARENA(arena);
    struct blockers blockers = candidacy_blockers(candidacy, host, method, &arena);
    int64_t last_ms = 0;

    /* What holding a node back forgoes is reported, so that changes when the others lapse. */
    VEC_EACH(blocker, &blockers)
        if (!text_equal(blocker->code, "Adopted"))
            last_ms = MAX(last_ms, blocker->lapses_ms ? blocker->lapses_ms : NEVER_MS);
    return last_ms ? last_ms : NEVER_MS;
}

static void survey_host(struct survey *survey, struct candidacy *candidacy, const struct host *host)
{
    for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++) {
        if (candidacy_allows(candidacy, host, reason_method(reason))) {
            survey->eligible[reason]++;
            continue;
        }

        int64_t at_ms = unblocked_ms(candidacy, host, reason_method(reason));

        survey->lapse_ms = MIN(survey->lapse_ms, at_ms);
    }
}

/* Whether nothing has been said of the host yet, nor is it about to go. */
static bool first_mention(struct map *mentioned, const struct host *host)
{
    return !map_put(mentioned, host_name(host), mentioned);
}

static void remark_on_outcomes(struct survey *survey, const struct disruption_plan *plan,
                               struct map *mentioned, struct arena *arena)
{
    VEC_EACH(command, &plan->commands)
        VEC_EACH(host, &command->hosts)
            first_mention(mentioned, *host);
    VEC_EACH(outcome, &plan->outcomes)
        if (outcome->method == METHOD_DRIFT && outcome->stuck &&
            first_mention(mentioned, outcome->host))
            vec_push_in(arena, &survey->remarks,
                        (struct remark){outcome->host, "DisruptionBlocked", outcome->text});
    VEC_EACH(outcome, &plan->outcomes)
        if (outcome->method == METHOD_CONSOLIDATION && first_mention(mentioned, outcome->host))
            vec_push_in(arena, &survey->remarks,
                        (struct remark){outcome->host, "Unconsolidatable", outcome->text});
}

struct survey *survey_take(const struct snapshot *snapshot, const struct disruption_plan *plan,
                           enum adopted_hold hold, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct candidacy *candidacy = candidacy_new(snapshot, &scratch);
    struct survey *survey = ARENA_NEW(arena, struct survey);
    struct map *mentioned = map_new_in(&scratch);

    candidacy_hold_adopted(candidacy, hold);
    survey->lapse_ms = NEVER_MS;
    VEC_EACH(object, &snapshot->objects[KIND_NODE_POOL]) {
        const struct node_pool *pool = (const struct node_pool *)*object;
        int64_t change_ms = budgets_next_change_ms(&pool->disruption, snapshot->now_ms);

        survey->lapse_ms = MIN(survey->lapse_ms, change_ms);
    }
    VEC_EACH(host, &snapshot->hosts) {
        if (!(*host)->claim || host_is_leaving(*host))
            continue;
        survey_host(survey, candidacy, *host);

        const char *text = candidacy_event(candidacy, *host, arena);

        if (text && first_mention(mentioned, *host))
            vec_push_in(arena, &survey->remarks, (struct remark){*host, "DisruptionBlocked", text});
    }
    remark_on_outcomes(survey, plan, mentioned, arena);
    return survey;
}
