/* Winning, keeping, losing and releasing a Lease. */
#include "kube/election.h"
#include "kube/script.h"

#define LEASE(holder)                                                       \
    "{'metadata':{'resourceVersion':'4'},'spec':{'holderIdentity':'" holder \
    "','leaseDurationSeconds':15,'leaseTransitions':2}}"

static void on_elected(void *context)
{
    buf_add_text(&((struct script *)context)->trace, "elected ");
}

static void on_lost(void *context, const struct error *why)
{
    buf_add_text(&((struct script *)context)->trace, why->text);
}

static void on_released(void *context)
{
    buf_add_text(&((struct script *)context)->trace, "released");
}

static struct kube_election *campaign(struct script *script)
{
    return kube_election_new(script->cluster, &(struct kube_election_options){"ns", "l", "me"},
                             &(struct kube_election_handler){on_elected, on_lost}, script);
}

static struct kube_election *win(struct script *script)
{
    struct kube_election *election = campaign(script);

    script_answer(script, script_expect(script, "GET"), 404, "{'details':{'name':'l'}}");
    assert_false(kube_cluster_may_write(script->cluster));
    script_answer(script, script_expect(script, "POST"), 201, LEASE("me"));
    assert_true(kube_cluster_may_write(script->cluster));
    return election;
}

static void a_standby_waits_out_the_holder(void **state)
{
    struct script *script = *state;
    struct kube_election *election = campaign(script);
    int64_t began_ms = script->fake->monotonic_ms;

    while (script->fake->monotonic_ms - began_ms <= 15 * SECOND_MS)
        script_answer(script, script_expect(script, "GET"), 200, LEASE("other"));

    struct fake_exchange *write = script_expect(script, "PUT");

    assert_body_has(write, "'resourceVersion':'4'");
    assert_body_has(write, "'leaseTransitions':3");
    script_answer(script, write, 200, LEASE("me"));
    assert_true(kube_election_is_leader(election));
    kube_election_free(election);
}

static void a_lost_reply_does_not_cost_the_lease(void **state)
{
    struct script *script = *state;
    struct kube_election *election = win(script);

    script_expect(script, "PUT");
    script_answer(script, script_expect(script, "GET"), 200, LEASE("me"));
    for (int i = 0; i < 10; i++)
        script_answer(script, script_expect(script, "PUT"), 200, LEASE("me"));
    assert_string_equal(buf_text(&script->trace), "elected ");
    kube_election_free(election);
}

static void a_leader_that_cannot_renew_stops_writing(void **state)
{
    struct script *script = *state;
    struct kube_election *election = win(script);

    script->fake->serve = NULL;
    fake_platform_run(script->fake, 9900);
    assert_true(kube_cluster_may_write(script->cluster));
    fake_platform_run(script->fake, 100);
    assert_false(kube_cluster_may_write(script->cluster));
    assert_contains(buf_text(&script->trace), "lost the lease ns/l: not renewed within 10s");
    kube_election_free(election);
}

static void a_late_reply_does_not_revive_a_paused_leader(void **state)
{
    struct script *script = *state;
    struct kube_election *election = win(script);

    fake_reply(script_expect(script, "PUT"), 200, "{}");
    script->fake->monotonic_ms += 9 * SECOND_MS;
    assert_false(kube_cluster_may_write(script->cluster));
    script_expect_silence(script, MINUTE_MS);
    assert_contains(buf_text(&script->trace), "lost the lease");
    kube_election_free(election);
}

static void a_paused_leader_does_not_renew_on_waking(void **state)
{
    struct script *script = *state;
    struct kube_election *election = win(script);

    script->fake->monotonic_ms += 11 * SECOND_MS;
    script_expect_silence(script, MINUTE_MS);
    assert_contains(buf_text(&script->trace), "lost the lease");
    kube_election_free(election);
}

static void a_replaced_leader_stops_at_once(void **state)
{
    struct script *script = *state;
    struct kube_election *election = win(script);

    script_answer(script, script_expect(script, "PUT"), 409, "{}");
    script_answer(script, script_expect(script, "GET"), 200, LEASE("other"));
    assert_false(kube_cluster_may_write(script->cluster));
    assert_contains(buf_text(&script->trace), "its holder is now \"other\"");
    kube_election_free(election);
}

static void release_clears_the_holder_and_ends_without_a_reply(void **state)
{
    struct script *script = *state;
    struct kube_election *election = win(script);

    kube_election_release(election, on_released);
    assert_false(kube_cluster_may_write(script->cluster));
    script_answer(script, script_expect(script, "GET"), 200, LEASE("me"));
    assert_body_has(script_expect(script, "PUT"), "'holderIdentity':''");
    script_expect_silence(script, 3 * SECOND_MS);
    assert_string_equal(buf_text(&script->trace), "elected released");
    kube_election_free(election);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(a_standby_waits_out_the_holder),
        SCRIPTED_TEST(a_lost_reply_does_not_cost_the_lease),
        SCRIPTED_TEST(a_leader_that_cannot_renew_stops_writing),
        SCRIPTED_TEST(a_late_reply_does_not_revive_a_paused_leader),
        SCRIPTED_TEST(a_paused_leader_does_not_renew_on_waking),
        SCRIPTED_TEST(a_replaced_leader_stops_at_once),
        SCRIPTED_TEST(release_clears_the_holder_and_ends_without_a_reply),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
