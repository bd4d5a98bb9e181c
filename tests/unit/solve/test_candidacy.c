/* What the command line cannot show of candidacy, and its table in the manual. */
#include "support/generated.h"

#include "solve/candidacy.h"
#include "support/scenario.h"

static void the_manual_shows_the_table(void **state)
{
    SCOPED_BUF(out);

    (void)state;
    buf_add_text(&out, "| Blocker | When |");
    for (enum disruption_method method = 0; method < METHOD_COUNT; method++)
        buf_printf(&out, " %s |", disruption_method_name(method));
    buf_add_text(&out, "\n|---|---|");
    for (enum disruption_method method = 0; method < METHOD_COUNT; method++)
        buf_add_text(&out, ":-:|");
    for (size_t i = 0; candidacy_rule_at(i); i++) {
        const struct candidacy_rule *rule = candidacy_rule_at(i);

        buf_printf(&out, "\n| `%s` | %s |", rule->code, rule->summary);
        for (enum disruption_method method = 0; method < METHOD_COUNT; method++) {
            const char *mark = rule->lifted >> method & 1 ? " ○ |" : " ● |";

            buf_add_text(&out, rule->methods >> method & 1 ? mark : " |");
        }
    }
    buf_add_text(&out, "\n\n");
    expect_generated("src/solve/candidacy.c", "docs/disruption.md", buf_text(&out));
}

static void an_obstacle_makes_an_event_and_an_ordinary_state_does_not(void **state)
{
    AUTO_SCENARIO struct scenario *s =
        scenario_load(TENON_SOURCE_DIR "/tests/cases/two-pdbs-one-pod.yaml");
    struct candidacy *candidacy = candidacy_new(s->snapshot, &s->arena);

    (void)state;
    assert_contains(candidacy_event(candidacy, s->snapshot->hosts.items[0], &s->arena),
                    "PodDisruptionBudget blocks consolidation: default/first is one of 2");
    assert_null(candidacy_event(candidacy, s->snapshot->hosts.items[1], &s->arena));
}

static void a_nomination_blocks_until_it_ends(void **state)
{
    AUTO_SCENARIO struct scenario *s =
        scenario_load(TENON_SOURCE_DIR "/tests/cases/packed-node.yaml");

    (void)state;
    state_nominate(s->state, s->snapshot->hosts.items[0], (struct seats){0},
                   SCENARIO_NOW_MS + MINUTE_MS);
    scenario_refresh(s);

    struct blockers blockers =
        candidacy_blockers(candidacy_new(s->snapshot, &s->arena), s->snapshot->hosts.items[0],
                           METHOD_CONSOLIDATION, &s->arena);

    assert_int_equal(blockers.count, 1);
    assert_string_equal(blockers.items->code, "Nominated");
    assert_int_equal(blockers.items->lapses_ms, SCENARIO_NOW_MS + MINUTE_MS);
}

static void the_index_finds_what_trying_every_budget_finds(void **state)
{
    static const char *const selectors[] = {
        "null",
        "{}",
        "{matchLabels: {a: v0}}",
        "{matchLabels: {a: v0, b: v1}}",
        "{matchExpressions: [{key: a, operator: In, values: [v1, v2]}]}",
        "{matchExpressions: [{key: a, operator: NotIn, values: [v1]}]}",
        "{matchExpressions: [{key: b, operator: Exists}]}",
        "{matchLabels: {a: v2}, matchExpressions: [{key: b, operator: DoesNotExist}]}",
    };
    SCOPED_BUF(yaml);

    (void)state;
    for (size_t i = 0; i < LENGTH(selectors); i++)
        buf_printf(&yaml,
                   "--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b%zu, "
                   "namespace: ns0}, spec: {selector: %s}}\n",
                   i, selectors[i]);
    for (int i = 0; i < 60; i++)
        buf_printf(&yaml,
                   "--- {apiVersion: v1, kind: Pod, metadata: {name: p%d, namespace: ns%d, labels: "
                   "{a: v%d, %s: v%d}}, spec: {containers: [{name: c}]}}\n",
                   i, i % 7 == 0, i % 3, i % 5 ? "b" : "c", i % 2);

    AUTO_SCENARIO struct scenario *s = scenario_new(buf_text(&yaml));
    struct pdb_index *index = pdb_index_new(s->snapshot, &s->arena);

    assert_int_equal(s->snapshot->objects[KIND_POD].count, 60);
    VEC_EACH(object, &s->snapshot->objects[KIND_POD]) {
        const struct pod *pod = (const struct pod *)*object;
        struct pdb_list found = pdb_index_covering(index, pod);
        uint32_t count = 0;

        VEC_EACH(budget, &s->snapshot->objects[KIND_DISRUPTION_BUDGET])
            if (disruption_budget_covers((const struct disruption_budget *)*budget, pod))
                assert_true(count < found.count && &found.items[count++]->meta == *budget);
        assert_int_equal(count, found.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_shows_the_table),
        cmocka_unit_test(an_obstacle_makes_an_event_and_an_ordinary_state_does_not),
        cmocka_unit_test(a_nomination_blocks_until_it_ends),
        cmocka_unit_test(the_index_finds_what_trying_every_budget_finds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
