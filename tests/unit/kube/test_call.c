/* Calls: their form, errors, retries, pacing, gate and credentials; and Events on top of them. */
#include <string.h>

#include "base/alloc.h"
#include "kube/events.h"
#include "kube/script.h"

#define AUTO_CALL CLEANUP(operation_clear) struct operation *

static const struct kube_request GET_NODE = {KUBE_GET, &KUBE_NODES, NULL, "n"};
static const struct kube_request DELETE_NODE = {KUBE_DELETE, &KUBE_NODES, NULL, "n", .uid = "u"};

static struct operation *start(struct script *script, const struct kube_request *request)
{
    return kube_call(script->cluster, request, script_note_reply, script);
}

static void writes_carry_their_preconditions(void **state)
{
    static const struct {
        enum kube_verb verb;
        const char *body;
    } CASES[] = {
        {KUBE_DELETE, "{'preconditions':{'uid':'u','resourceVersion':'7'}}"},
        {KUBE_MERGE_PATCH, "{'metadata':{'uid':'u','resourceVersion':'7'}}"},
        {KUBE_JSON_PATCH, "[{'op':'test','path':'/metadata/uid','value':'u'},{'op':'replace',"},
    };

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        AUTO_CALL call = start(*state, &(struct kube_request){CASES[i].verb, &KUBE_PODS, "a", "b",
                                                              .uid = "u", .resource_version = "7"});

        assert_body_has(script_expect(*state, ""), CASES[i].body);
    }
}

static void a_name_cannot_address_something_else(void **state)
{
    static const char *const NAMES[] = {"", NULL, "..", "a/b"};
    struct script *script = *state;

    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        AUTO_CALL call =
            start(script, &(struct kube_request){KUBE_DELETE, &KUBE_NODES, NULL, NAMES[i]});

        assert_int_equal(script->replies, i);
        script_expect_silence(script, SECOND_MS);
        assert_int_equal(script->reply.error.kind, ERROR_INVALID);
    }
}

static void refusals_have_kinds_and_advice(void **state)
{
    static const struct {
        int status;
        enum error_kind kind;
        const char *body, *text;
    } CASES[] = {
        {404, ERROR_NOT_FOUND, "404 page not found", "kubectl apply -f deploy/crds"},
        {404, ERROR_NOT_FOUND, "{'message':'gone','details':{'name':'c'}}", "c: gone"},
        {403, ERROR_DENIED, "{'message':'forbidden: User u cannot patch'}",
         "\"patch\" on the resource \"nodeclaims/status\" in the API group \"karpenter.sh\""},
        {401, ERROR_DENIED, "{}", "rejected the credentials"},
        {409, ERROR_EXISTS, "{'reason':'AlreadyExists'}", "409"},
        {409, ERROR_CONFLICT, "{'reason':'Conflict'}", "409"},
        {422, ERROR_CONFLICT, "{'details':{'causes':[{'field':'metadata.uid'}]}}", "422"},
        {422, ERROR_INVALID, "{'details':{'causes':[{'field':'spec'}]}}", "422"},
        {503, ERROR_UNKNOWN, "<html>", "503"},
        {200, ERROR_UNKNOWN, "<html>", "not a JSON object"},
    };
    struct script *script = *state;

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        AUTO_CALL call = start(script, &(struct kube_request){KUBE_MERGE_PATCH, &KUBE_NODE_CLAIMS,
                                                              NULL, "c", "status"});

        script_answer(script,
                      script_expect(script, "PATCH /apis/karpenter.sh/v1/nodeclaims/c/status"),
                      CASES[i].status, CASES[i].body);
        assert_int_equal(script->reply.error.kind, CASES[i].kind);
        assert_int_equal(script->reply.unserved, i == 0);
        assert_contains(script->reply.error.text, CASES[i].text);
    }
}

static void a_cut_read_is_repeated_and_a_cut_write_is_not(void **state)
{
    struct script *script = *state;
    AUTO_CALL read = start(script, &GET_NODE);

    fake_fail(script_expect(script, "GET"), ERROR_UNKNOWN);
    script_answer(script, script_expect(script, "GET"), 200, "{}");
    assert_true(kube_reply_ok(&script->reply));

    AUTO_CALL write = start(script, &DELETE_NODE);

    fake_fail(script_expect(script, "DELETE"), ERROR_UNKNOWN);
    script_expect_silence(script, HOUR_MS);
    assert_int_equal(script->reply.error.kind, ERROR_UNKNOWN);
}

static void throttle(struct fake_exchange *exchange)
{
    fake_begin(exchange, 429, "retry-after: 5\n");
    fake_finish(exchange);
}

static void throttling_is_waited_out_except_by_evictions(void **state)
{
    struct script *script = *state;
    AUTO_CALL call = start(script, &DELETE_NODE);

    throttle(script_expect(script, "DELETE"));
    script_expect_silence(script, 5 * SECOND_MS);
    script_answer(script, script_expect(script, "DELETE"), 200, "{}");

    AUTO_CALL eviction = kube_evict(script->cluster, "a", "p", "u", script_note_reply, script);

    throttle(script_expect(script, "POST /api/v1/namespaces/a/pods/p/eviction"));
    script_expect_silence(script, 0);
    assert_int_equal(script->reply.error.kind, ERROR_THROTTLED);
    assert_int_equal(script->reply.retry_after_ms, 5 * SECOND_MS);
}

static void leases_skip_the_rate_limit_and_events_come_last(void **state)
{
    struct script *script = *state;

    script_connect(script, NULL, (struct kube_cluster_options){.qps = 1, .burst = 1});

    AUTO_CALL event =
        start(script, &(struct kube_request){KUBE_CREATE, &KUBE_EVENTS, .lane = KUBE_LANE_SPARE});
    AUTO_CALL first = start(script, &GET_NODE);
    AUTO_CALL second = start(script, &DELETE_NODE);

    script_expect(script, "GET /api/v1/nodes");

    AUTO_CALL lease =
        start(script, &(struct kube_request){KUBE_LIST, &KUBE_LEASES, .lane = KUBE_LANE_LEASE});

    script_expect(script, "GET /apis/coordination");
    script_expect_silence(script, 990);
    script_expect(script, "DELETE");
    script_expect_silence(script, 990);
    script_expect(script, "POST /api/v1/events");
}

static void the_gate_is_checked_as_a_write_leaves(void **state)
{
    struct script *script = *state;
    AUTO_CALL call = start(script, &DELETE_NODE);

    kube_cluster_allow_writes_until(script->cluster, script->fake->monotonic_ms + SECOND_MS);
    fake_platform_run(script->fake, 0);      /* it is connecting */
    script->fake->monotonic_ms += SECOND_MS; /* and the process is paused */
    script_expect_silence(script, SECOND_MS);
    assert_int_equal(script->reply.error.kind, ERROR_READ_ONLY);
}

/* Prints token-1, token-2, ..., each good for ten minutes. */
static bool run_plugin(void *context, const struct process_request *request, struct buf *output,
                       struct error *err)
{
    struct script *script = context;

    buf_add_char(&script->trace, '.');
    buf_printf(output,
               "{\"apiVersion\":\"v\",\"kind\":\"ExecCredential\",\"status\":{\"token\":\"token-%"
               "zu\",\"expirationTimestamp\":\"%s\"}}",
               script->trace.length,
               time_format(platform_now_ms(&script->fake->platform) + 10 * MINUTE_MS).text);
    return true;
}

static void connect_with_plugin(struct script *script)
{
    static const char *const ARGUMENTS[] = {"login", NULL};
    static const struct kube_exec EXEC = {"v", ARGUMENTS, NULL, "install login"};
    struct kube_config *config = kube_config_new("https://api.test");

    config->exec = &EXEC;
    script_connect(script, config, (struct kube_cluster_options){0});
}

static void expect_token(struct script *script, const char *token, int status)
{
    struct fake_exchange *exchange = script_expect(script, "");

    assert_contains(fake_header(exchange, "Authorization"), token);
    script_answer(script, exchange, status, "{}");
}

static void a_plugin_runs_again_after_a_401_and_on_expiry(void **state)
{
    struct script *script = *state;

    connect_with_plugin(script);
    script->fake->process = run_plugin;
    script->fake->process_context = script;

    AUTO_CALL first = start(script, &DELETE_NODE);

    expect_token(script, "token-1", 401);
    expect_token(script, "token-2", 401);
    assert_int_equal(script->reply.error.kind, ERROR_DENIED);
    script_expect_silence(script, 11 * MINUTE_MS);

    AUTO_CALL second = start(script, &GET_NODE);

    expect_token(script, "token-3", 200);
}

static void a_missing_plugin_gives_its_hint(void **state)
{
    struct script *script = *state;

    connect_with_plugin(script);

    AUTO_CALL call = start(script, &GET_NODE);

    script_expect_silence(script, SECOND_MS);
    assert_contains(script->reply.error.text, "exec plugin login: no such program; install login");
}

static void repeated_events_are_folded(void **state)
{
    struct script *script = *state;
    struct kube_recorder *recorder = kube_recorder_new(script->cluster, "test");
    struct kube_event event = {&KUBE_NODES, NULL, "n", "u", true, "Reason", "text"};

    kube_record(recorder, &event);
    script_answer(script, script_expect(script, "POST /api/v1/namespaces/default/events"), 201,
                  "{}");
    kube_record(recorder, &event);
    kube_record(recorder, &event);
    script_expect_silence(script, 2 * MINUTE_MS - 1);

    struct fake_exchange *patch =
        script_expect(script, "PATCH /api/v1/namespaces/default/events/n.");

    assert_body_has(patch, "'count':3");
    script_answer(script, patch, 404, "{'details':{'name':'n'}}");
    script_answer(script, script_expect(script, "POST"), 201, "{}");
    script_expect_silence(script, HOUR_MS);
    kube_recorder_free(recorder);
}

static void accept_all(void *context, struct fake_exchange *exchange)
{
    ++*(int *)context;
    fake_reply(exchange, 201, "{}");
}

static void a_flood_of_events_is_bounded(void **state)
{
    struct script *script = *state;
    struct kube_recorder *recorder = kube_recorder_new(script->cluster, "test");
    int written = 0;

    script->fake->serve = accept_all;
    script->fake->serve_context = &written;
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *name = xprintf("n%d", i);

        kube_record(recorder, &(struct kube_event){&KUBE_NODES, NULL, name, "u", false, "R", "m"});
    }
    fake_platform_run(script->fake, 10 * SECOND_MS);
    assert_in_range(written, 500, 600);
    fake_platform_run(script->fake, 2 * MINUTE_MS);
    assert_int_equal(written, 4096);
    kube_recorder_free(recorder);
}

static void a_slow_reply_does_not_hold_up_other_events(void **state)
{
    struct script *script = *state;
    struct kube_recorder *recorder = kube_recorder_new(script->cluster, "test");
    const char *const names[] = {"a", "b", "c", "d", "e"};

    for (size_t i = 0; i < LENGTH(names); i++)
        kube_record(recorder,
                    &(struct kube_event){&KUBE_NODES, NULL, names[i], "u", false, "R", "m"});
    for (int i = 0; i < 4; i++)
        script_expect(script, "POST");
    script_expect_silence(script, SECOND_MS);
    kube_recorder_free(recorder);
}

static void bulk_events_have_the_newer_form_and_become_a_series(void **state)
{
    struct script *script = *state;
    struct kube_recorder *recorder = kube_recorder_new_bulk(script->cluster, "host");
    AUTO_FREE char *note = xprintf("%01023d\u00e9", 0);
    struct kube_event event = {&KUBE_PODS,
                               "ns",
                               "low",
                               "u",
                               false,
                               "Preempted",
                               note,
                               .controller = "mine",
                               .action = "Preempting",
                               .related = {"ns", "high", "v"}};

    kube_record(recorder, &event);

    struct fake_exchange *write =
        script_expect(script, "POST /apis/events.k8s.io/v1/namespaces/ns/events");

    assert_body_has(write, "'related':{'apiVersion':'v1','kind':'Pod','name':'high'");
    assert_body_has(write, "000','action':'Preempting'");
    assert_body_has(write, "'reportingController':'mine','reportingInstance':'mine-host'");
    assert_null(strstr(write->request.body, "series"));
    script_answer(script, write, 201, "{}");
    kube_record(recorder, &event);
    write = script_expect(script, "PATCH /apis/events.k8s.io/v1/namespaces/ns/events/low.");
    assert_body_has(write, "{'series':{'count':2,'lastObservedTime':'2026-06-01T12:00:00.");
    kube_recorder_free(recorder);
}

static void a_burst_of_bulk_events_waits_for_the_rate_limit(void **state)
{
    struct script *script = *state;
    int written = 0;

    script_connect(script, NULL, (struct kube_cluster_options){.qps = 1000, .burst = 100});
    script->fake->serve = accept_all;
    script->fake->serve_context = &written;

    struct kube_recorder *recorder = kube_recorder_new_bulk(script->cluster, "host");

    for (int i = 0; i < 6000; i++) {
        AUTO_FREE char *name = xprintf("p%d", i);

        kube_record(recorder, &(struct kube_event){&KUBE_PODS, "ns", name, "u", false, "R", "m",
                                                   .controller = "c", .action = "A"});
    }
    fake_platform_run(script->fake, 3 * SECOND_MS);
    assert_in_range(written, 2900, 3100);
    fake_platform_run(script->fake, 4 * SECOND_MS);
    assert_int_equal(written, 6000);
    kube_recorder_free(recorder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(writes_carry_their_preconditions),
        SCRIPTED_TEST(a_name_cannot_address_something_else),
        SCRIPTED_TEST(refusals_have_kinds_and_advice),
        SCRIPTED_TEST(a_cut_read_is_repeated_and_a_cut_write_is_not),
        SCRIPTED_TEST(throttling_is_waited_out_except_by_evictions),
        SCRIPTED_TEST(leases_skip_the_rate_limit_and_events_come_last),
        SCRIPTED_TEST(the_gate_is_checked_as_a_write_leaves),
        SCRIPTED_TEST(a_plugin_runs_again_after_a_401_and_on_expiry),
        SCRIPTED_TEST(a_missing_plugin_gives_its_hint),
        SCRIPTED_TEST(repeated_events_are_folded),
        SCRIPTED_TEST(a_flood_of_events_is_bounded),
        SCRIPTED_TEST(a_slow_reply_does_not_hold_up_other_events),
        SCRIPTED_TEST(bulk_events_have_the_newer_form_and_become_a_series),
        SCRIPTED_TEST(a_burst_of_bulk_events_waits_for_the_rate_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
