/* The estimate of what holding Karpenter's nodes back forgoes, and when it is made anew. */
#include <string.h>

#include "control/autoscaler/disruption/survey.h"
#include "solve/held.h"
#include "support/generated.h"
#include "support/scenario.h"
#include "support/test.h"

static const struct disruption_options RUN = {.min_saving = DEFAULT_MIN_SAVING,
                                              .hold_adopted = HOLD_UNLESS_ALLOWED};

/* One oversized node of Karpenter's, in a pool with these budgets. */
static struct scenario *load(const char *budgets)
{
    SCOPED_BUF(original);
    SCOPED_BUF(yaml);

    test_read_file(&original, TENON_SOURCE_DIR "/tests/cases/split-big-node.yaml");

    const char *text = buf_text(&original);
    const char *old = strstr(text, "budgets:");
    const char *rest = strchr(strstr(old, "nodes:"), '\n');

    buf_printf(&yaml, "%.*sbudgets: %s%s", (int)(old - text), text, budgets, rest);
    return scenario_new(buf_text(&yaml));
}

static double savings_under(const char *budgets)
{
    AUTO_SCENARIO struct scenario *s = load(budgets);
    struct held_back held = held_back_find(s->snapshot, &RUN, &s->arena);

    assert_int_equal(disruption_plan(s->snapshot, &RUN, &s->arena)->commands.count, 0);
    return held.pools.count ? held.pools.items->savings : 0;
}

static void a_budget_hides_the_saving_only_if_it_never_opens(void **state)
{
    double savings = savings_under("[{nodes: '1'}]");

    assert_true(savings > 0);
    assert_true(savings_under("[{nodes: '0', schedule: '0 9 * * *', duration: 8h}]") == savings);
    assert_true(savings_under("[{nodes: '0'}]") == 0);
}

static void a_search_is_due_when_only_the_hold_is_left(void **state)
{
    AUTO_SCENARIO struct scenario *s = load("[{nodes: '1'}]");

    state_nominate(s->state, s->snapshot->hosts.items[0], (struct seats){0},
                   SCENARIO_NOW_MS + MINUTE_MS);
    scenario_refresh(s);
    assert_int_equal(held_back_find(s->snapshot, &RUN, &s->arena).pools.count, 0);
    assert_int_equal(
        survey_take(s->snapshot, &(struct disruption_plan){0}, RUN.hold_adopted, &s->arena)
            ->lapse_ms,
        SCENARIO_NOW_MS + MINUTE_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_hides_the_saving_only_if_it_never_opens),
        cmocka_unit_test(a_search_is_due_when_only_the_hold_is_left),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
