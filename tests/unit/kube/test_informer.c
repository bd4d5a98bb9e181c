/* Listing and watching, seen through a store; and the splitter beneath them. */
#include <string.h>

#include "kube/script.h"
#include "kube/splitter.h"
#include "kube/store.h"

#define POD(name, version) \
    "{'metadata':{'name':'" name "','uid':'u','resourceVersion':'" version "'}}"
#define LIST(metadata, items) "{'metadata':{" metadata "},'items':[" items "]}"
#define FIRST_PAGE "GET /api/v1/pods?limit=500"

static void on_changed(void *context, const char *key, const struct json *before,
                       const struct json *after)
{
    struct script *script = context;

    buf_printf(&script->trace, "%s%s ", !before ? "+" : !after ? "-" : "~", key);
}

/* Returns a store that has listed a and b at version 5. */
static struct kube_store *synced_store(struct script *script)
{
    struct kube_store *store =
        kube_store_new(script->cluster, &(struct kube_selection){&KUBE_PODS},
                       &(struct kube_store_handler){.changed = on_changed}, script);

    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  LIST("'resourceVersion':'5','continue':'x='", POD("a", "1")));
    assert_false(kube_informer_synced(kube_store_informer(store)));
    script_answer(script, script_expect(script, FIRST_PAGE "&continue=x%3D"), 200,
                  LIST("'resourceVersion':'5'", POD("b", "2")));
    assert_true(kube_informer_synced(kube_store_informer(store)));
    return store;
}

static struct fake_exchange *expect_watch(struct script *script, const char *version)
{
    struct fake_exchange *watch = script_expect(script, "GET /api/v1/pods?watch=true");

    assert_string_equal(strrchr(watch->query, '=') + 1, version);
    fake_begin(watch, 200, NULL);
    fake_platform_run(script->fake, 0);
    return watch;
}

static void a_watch_resumes_from_its_last_whole_event(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);
    struct fake_exchange *watch = expect_watch(script, "5");

    assert_string_equal(json_string(json_get(kube_store_get(store, "a"), "kind")), "Pod");
    script_send(script, watch, "{'type':'MODIFIED','object':" POD("a", "6") "}\n{'type':'BOOK");
    script_send(script, watch, "MARK','object':{'metadata':{'resourceVersion':'9'}}}\n{'type':");
    fake_fail(watch, ERROR_UNKNOWN);
    fake_platform_run(script->fake, 0);
    assert_false(kube_informer_healthy(kube_store_informer(store)));
    script_send(script, expect_watch(script, "9"),
                "{'type':'DELETED','object':" POD("b", "10") "}");
    assert_true(kube_informer_healthy(kube_store_informer(store)));
    assert_string_equal(buf_text(&script->trace), "+a +b ~a -b ");
    kube_store_free(store);
}

static void a_relist_notices_deletions_only_when_it_is_whole(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);

    script_send(script, expect_watch(script, "5"), "{'type':'ERROR','object':{'code':410}}");
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  "{'metadata':{'resourceVersion':'7'}}");
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  "{'metadata':{'resourceVersion':'7'},'items':[");
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  LIST("'resourceVersion':'7','continue':'x'", POD("a", "1")));
    script_answer(script, script_expect(script, FIRST_PAGE "&continue"), 410, "{}");
    assert_int_equal(kube_store_count(store), 2);

    struct fake_exchange *list = script_expect(script, FIRST_PAGE);

    assert_string_equal(list->query, "limit=500");
    script_answer(script, list, 200, LIST("'resourceVersion':'8'", POD("b", "2")));
    expect_watch(script, "8");
    assert_string_equal(buf_text(&script->trace), "+a +b -a ");
    kube_store_free(store);
}

static void a_list_that_lacks_most_objects_is_believed_the_second_time(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);
    struct fake_exchange *watch = expect_watch(script, "5");

    script_send(script, watch, "{'type':'ADDED','object':" POD("c", "6") "}");
    script_send(script, watch, "{'type':'ERROR','object':{'code':410}}");
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  LIST("'resourceVersion':'7'", ""));
    script_expect_silence(script, 2 * SECOND_MS);
    assert_int_equal(kube_store_count(store), 3);
    assert_false(kube_informer_healthy(kube_store_informer(store)));
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  LIST("'resourceVersion':'7'", ""));
    expect_watch(script, "7");
    assert_int_equal(kube_store_count(store), 0);
    kube_store_free(store);
}

static void a_list_from_a_lagging_replica_sweeps_nothing(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);

    script_send(script, expect_watch(script, "5"), "{'type':'ERROR','object':{'code':410}}");
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  LIST("'resourceVersion':'1'", POD("a", "1")));
    script_answer(script, script_expect(script, FIRST_PAGE), 200,
                  LIST("'resourceVersion':'6'", POD("a", "1") "," POD("b", "2")));
    expect_watch(script, "6");
    assert_string_equal(buf_text(&script->trace), "+a +b ");
    kube_store_free(store);
}

/* Refuses a watch, as a server that is away, and then tells the informer its version. */
static void come_back_at(struct script *script, const char *list)
{
    fake_fail(script_expect(script, "GET /api/v1/pods?watch=true"), ERROR_UNREACHABLE);

    struct fake_exchange *probe = script_expect(script, "GET /api/v1/pods?limit=1");

    script_answer(script, probe, 200, list);
}

static void a_server_that_comes_back_from_a_backup_is_listed_again(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);

    come_back_at(script, LIST("'resourceVersion':'5'", ""));
    come_back_at(script, LIST("'resourceVersion':'1'", ""));
    for (int i = 0; i < 2; i++)
        script_answer(script, script_expect(script, FIRST_PAGE), 200,
                      LIST("'resourceVersion':'1'", POD("a", "1")));
    expect_watch(script, "1");
    assert_string_equal(buf_text(&script->trace), "+a +b -b ");
    kube_store_free(store);
}

static void a_reply_without_items_is_no_empty_list(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);

    come_back_at(script, "{'metadata':{'resourceVersion':'5'}}");
    script_expect(script, "GET /api/v1/pods?limit=1");
    kube_store_free(store);
}

static void a_silent_watch_is_replaced(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);
    struct fake_exchange *watch = expect_watch(script, "5");
    int64_t began_ms = script->fake->monotonic_ms;

    expect_watch(script, "5");
    assert_true(watch->abandoned);
    assert_in_range(script->fake->monotonic_ms - began_ms, 50 * SECOND_MS, 71 * SECOND_MS);
    assert_true(kube_informer_current_at_ms(kube_store_informer(store)) <= began_ms);
    kube_store_free(store);
}

static void watches_that_end_at_once_back_off(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);

    for (int i = 0; i < 8; i++)
        fake_finish(expect_watch(script, "5"));
    script_expect_silence(script, 5 * SECOND_MS - 1);
    kube_store_free(store);
}

static void a_short_watch_that_brought_news_resumes_at_once(void **state)
{
    struct script *script = *state;
    struct kube_store *store = synced_store(script);
    struct fake_exchange *watch = expect_watch(script, "5");
    int64_t began_ms = script->fake->monotonic_ms;

    script_send(script, watch, "{'type':'ADDED','object':" POD("c", "6") "}");
    fake_finish(watch);
    expect_watch(script, "6");
    assert_int_equal(script->fake->monotonic_ms - began_ms, script->fake->latency_ms);
    kube_store_free(store);
}

static void free_informer(void *context, enum kube_change change, struct json *object)
{
    struct kube_informer **informer = context;

    assert_non_null(*informer);
    kube_informer_free(*informer);
    *informer = NULL;
}

static void a_handler_may_free_its_informer(void **state)
{
    struct script *script = *state;
    struct kube_informer *informer = kube_informer_new(
        script->cluster, &(struct kube_selection){&KUBE_PODS, "n", "a=b c"},
        &(struct kube_informer_handler){.object = free_informer}, (void *)&informer);

    script_answer(script,
                  script_expect(script, "GET /api/v1/namespaces/n/pods?labelSelector=a%3Db%20c&"),
                  200, LIST("'resourceVersion':'5'", POD("a", "1") "," POD("b", "2")));
    assert_null(informer);
    script_expect_silence(script, HOUR_MS);
}

static void a_list_splits_alike_in_pieces_of_any_size(void **state)
{
    static const char TEXT[] =
        "{\"x\":[{}],\"items\" : "
        "[{\"metadata\":{\"managedFields\":[{\"f:]\":{}}],\"name\":\"a\\\\\"},"
        "\"spec\":{\"managedFields\":[1]}} , "
        "{\"items\":[{\"s\":\"}\\\"{\"}]}],\"metadata\":{\"continue\":\"]\"}}";

    for (size_t size = 1; size < sizeof(TEXT); size++) {
        CLEANUP(splitter_done) struct splitter splitter = {.list = true};
        SCOPED_BUF(seen);
        struct error err;

        for (const char *at = TEXT; *at;) {
            AUTO_JSON struct json *item = NULL;

            assert_ok(splitter_next(&splitter, &at, at + strnlen(at, size), &item, &err), &err);
            if (item)
                json_write(&seen, item);
        }

        AUTO_JSON struct json *list = splitter_envelope(&splitter, &err);

        assert_string_equal(kube_metadata(list, "continue"), "]");
        assert_string_equal(buf_text(&seen),
                            "{\"metadata\":{\"managedFields\":[],\"name\":\"a\\\\\"},\"spec\":{"
                            "\"managedFields\":[1]}}{\"items\":[{\"s\":\"}\\\"{\"}]}");
    }
}

static void a_stray_bracket_is_refused_whatever_follows_it(void **state)
{
    CLEANUP(splitter_done) struct splitter splitter = {0};
    const char *at = "][{}";
    struct json *event = NULL;
    struct error err;

    assert_false(splitter_next(&splitter, &at, at + strlen(at), &event, &err));
    assert_string_equal(err.text, "the reply is not JSON");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(a_watch_resumes_from_its_last_whole_event),
        SCRIPTED_TEST(a_relist_notices_deletions_only_when_it_is_whole),
        SCRIPTED_TEST(a_list_that_lacks_most_objects_is_believed_the_second_time),
        SCRIPTED_TEST(a_list_from_a_lagging_replica_sweeps_nothing),
        SCRIPTED_TEST(a_server_that_comes_back_from_a_backup_is_listed_again),
        SCRIPTED_TEST(a_reply_without_items_is_no_empty_list),
        SCRIPTED_TEST(a_silent_watch_is_replaced),
        SCRIPTED_TEST(watches_that_end_at_once_back_off),
        SCRIPTED_TEST(a_short_watch_that_brought_news_resumes_at_once),
        SCRIPTED_TEST(a_handler_may_free_its_informer),
        SCRIPTED_TEST(a_list_splits_alike_in_pieces_of_any_size),
        cmocka_unit_test(a_stray_bracket_is_refused_whatever_follows_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
