/* Which Leases count as another autoscaler's, and when they are active. */
#include <string.h>

#include "control/rivals.h"
#include "kube/script.h"
#include "support/scenario.h"
#include "sync/leaders.h"

#define LIST "GET /apis/coordination.k8s.io/v1/leases?"
#define POD(name, app)                                                           \
    "--- {apiVersion: v1, kind: Pod, metadata: {name: " name ", namespace: ops," \
    " labels: {app.kubernetes.io/name: " app "}}, spec: {containers: [{name: c}]}}\n"
#define CLUSTER                                 \
    POD("scaler-1", "karpenter")                \
    POD("karpenter-costs-1", "karpenter-costs") \
    "--- {apiVersion: v1, kind: Node, metadata: {name: karpenter-dev}}\n"

struct lease {
    const char *name;
    const char *holder;
    const char *writer;
    int seconds;
    int64_t renewed_ms;
};

static const struct kube_election_options OWN = {"kube-system", DEFAULT_AUTOSCALER_LEASE};

static const char *list_of(struct arena *arena, struct lease lease)
{
    return arena_printf(
        arena,
        "{\"items\":[{\"metadata\":{\"namespace\":\"ops\",\"name\":\"%s\",\"managedFields\":["
        "{\"manager\":\"earlier\",\"fieldsV1\":{\"f:spec\":{\"f:leaseDurationSeconds\":{}}}},"
        "{\"manager\":\"%s\",\"fieldsV1\":{\"f:spec\":{\"f:holderIdentity\":{}}}}]},"
        "\"spec\":{\"holderIdentity\":\"%s\",\"leaseDurationSeconds\":%d,\"renewTime\":\"%s\"}}]}",
        lease.name, lease.writer, lease.holder, lease.seconds,
        time_format_micro(lease.renewed_ms).text);
}

static void autoscalers_are_told_from_other_programs(void **state)
{
    static const struct {
        struct lease lease;
        const char *program;
    } cases[] = {
        {{DEFAULT_AUTOSCALER_LEASE, "a_1", "controller"}, "Karpenter"},
        {{DEFAULT_AUTOSCALER_LEASE, "", "controller"}},
        {{DEFAULT_AUTOSCALER_LEASE, "a_1", "tenon"}, "tenon"},
        {{"lock", "a_tenon-autoscaler-1", "tenon"}, "tenon"},
        {{"lock", "scaler-1_1", "controller"}, "Karpenter"},
        {{"lock", "karpenter-5d9-x_1", "controller"}, "Karpenter"},
        {{"lock", "laptop_1", "karpenter-kwok"}, "Karpenter"},
        {{"my-karpenter", "a_1", "controller"}, "Karpenter"},
        {{"lock", "a_1", "controller"}},
        {{"karpenter-costs", "karpenter-costs-1_1", "manager"}},
        {{"karpenter-scheduler", "scaler-1_1", "tenon"}},
        {{"cilium-operator", "karpenter-dev_1", "cilium"}},
        {{"kube-scheduler", "karpenter-control-plane_1", "kube-scheduler"}},
    };
    AUTO_SCENARIO struct scenario *s = scenario_new(CLUSTER);
    struct error err;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const char *text = list_of(&s->arena, cases[i].lease);
        AUTO_JSON struct json *list = json_parse(text, strlen(text), &err);
        struct leaders found = leaders_find(list, s->state, &s->arena);

        assert_ok(list, &err);
        if (found.count != (cases[i].program != NULL))
            fail_msg("found %u in %s", found.count, text);
        if (found.count)
            assert_string_equal(leader_program(found.items), cases[i].program);
    }
}

struct watch {
    struct script *script;
    struct scenario *scenario;
    struct rivals *rivals;
};

static void on_clear(void *context)
{
    buf_add_text(&((struct script *)context)->trace, "clear ");
}

static void on_found(void *context, const struct error *why)
{
    buf_add_text(&((struct script *)context)->trace, why->text);
}

static struct watch watch_new(struct script *script, const struct kube_election_options *own)
{
    static const char *const ignored[] = {"ops/karpenter-gpu"};
    struct scenario *scenario = scenario_new(CLUSTER);

    return (struct watch){script, scenario,
                          rivals_new(script->cluster, scenario->state, own,
                                     &(struct rival_options){{ignored, 1}},
                                     &(struct rival_handler){on_clear, on_found}, script)};
}

static void watch_done(struct watch *watch)
{
    rivals_free(watch->rivals);
    scenario_free(watch->scenario);
}

static int64_t now_ms(const struct watch *watch)
{
    return platform_now_ms(&watch->script->fake->platform);
}

/* Answers the next list, and returns all that has been reported. */
static const char *show(struct watch *watch, const char *name, int seconds, int64_t renewed_ms)
{
    script_answer(watch->script, script_expect(watch->script, LIST), 200,
                  list_of(&watch->scenario->arena,
                          (struct lease){name, "scaler-1_1", "controller", seconds, renewed_ms}));
    return buf_text(&watch->script->trace);
}

static void a_renewed_lease_prevents_the_start(void **state)
{
    CLEANUP(watch_done) struct watch w = watch_new(*state, &OWN);

    assert_string_equal(show(&w, "lock", 15, now_ms(&w)), "");
    assert_contains(rivals_delay(w.rivals), "Karpenter may still hold the Lease ops/lock");
    assert_contains(show(&w, "lock", 15, now_ms(&w)),
                    "with --leader-election-namespace=ops --leader-election-name=lock (");
    script_expect_silence(w.script, MINUTE_MS);
}

static void the_lease_of_a_killed_leader_is_waited_out_even_if_its_clock_ran_ahead(void **state)
{
    CLEANUP(watch_done) struct watch w = watch_new(*state, &OWN);
    int64_t began_ms = now_ms(&w);

    while (!*show(&w, "lock", 15, began_ms + HOUR_MS))
        assert_true(now_ms(&w) - began_ms < 17 * SECOND_MS);
    assert_true(now_ms(&w) - began_ms >= 15 * SECOND_MS);
    assert_string_equal(buf_text(&w.script->trace), "clear ");
}

static void a_stale_lease_holds_nothing_up_until_it_is_renewed(void **state)
{
    CLEANUP(watch_done) struct watch w = watch_new(*state, NULL);
    int64_t old_ms = now_ms(&w) - HOUR_MS;

    assert_string_equal(show(&w, "lock", 15, old_ms), "clear ");
    assert_null(rivals_delay(w.rivals));
    assert_string_equal(show(&w, "lock", 15, old_ms - SECOND_MS), "clear ");
    assert_contains(show(&w, "lock", 15, old_ms + SECOND_MS), "--disable-leader-election=false");
}

static void a_long_lease_is_taken_at_its_word(void **state)
{
    CLEANUP(watch_done) struct watch w = watch_new(*state, &OWN);

    assert_contains(show(&w, "lock", 3600, now_ms(&w)), "Karpenter is active under the Lease");
}

static void its_own_lease_and_ignored_ones_do_not_count(void **state)
{
    static const struct kube_election_options own = {"ops", "lock"};
    CLEANUP(watch_done) struct watch w = watch_new(*state, &own);

    for (int i = 0; i < 6; i++)
        assert_string_equal(show(&w, i < 3 ? "lock" : "karpenter-gpu", 15, now_ms(&w)), "clear ");
}

static void an_outage_delays_the_start_and_a_missing_permission_does_not(void **state)
{
    CLEANUP(watch_done) struct watch w = watch_new(*state, &OWN);

    for (int i = 0; i < 10; i++)
        script_answer(w.script, script_expect(w.script, LIST), 500, "{}");
    assert_non_null(rivals_delay(w.rivals));
    script_answer(w.script, script_expect(w.script, LIST), 403, "{}");
    assert_string_equal(buf_text(&w.script->trace), "clear ");
    assert_contains(show(&w, "lock", 3600, now_ms(&w)), "is active");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(autoscalers_are_told_from_other_programs),
        SCRIPTED_TEST(a_renewed_lease_prevents_the_start),
        SCRIPTED_TEST(the_lease_of_a_killed_leader_is_waited_out_even_if_its_clock_ran_ahead),
        SCRIPTED_TEST(a_stale_lease_holds_nothing_up_until_it_is_renewed),
        SCRIPTED_TEST(a_long_lease_is_taken_at_its_word),
        SCRIPTED_TEST(its_own_lease_and_ignored_ones_do_not_count),
        SCRIPTED_TEST(an_outage_delays_the_start_and_a_missing_permission_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
