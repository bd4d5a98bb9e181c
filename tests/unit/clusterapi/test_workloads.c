/* Probes, connections and holds, on simulated time. Cluster N is "fleet/cN", at https://cN. */
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/text.h"
#include "control/clusterapi/workload.h"
#include "support/fake_platform.h"
#include "support/test.h"

#define FIRST "fleet/c0"
#define NODE                                                                              \
    "{\"metadata\":{\"name\":\"n1\",\"uid\":\"u1\",\"resourceVersion\":\"5\"},\"spec\":{" \
    "\"providerID\":\"test://1\"}}"

enum {
    FLEET = 1000
};

struct server {
    bool hangs;
    int64_t delay_ms;
    int probes, closing_probes, node_lists, writes;
    int64_t probed_ms, longest_gap_ms;
    char token[32]; /* of the latest request */
};

struct rig {
    struct fake_platform *fake;
    struct kube_cluster *management;
    struct workloads *workloads;
    struct fake_exchange *secret_watch;
    VEC(struct fake_exchange *) hanging;
    VEC(struct fake_exchange *) watches;
    struct server servers[FLEET];
    uint32_t most_open;
    int changes, nodes_heard, wakes;
    enum error_kind outcome;
};

static uint32_t count_open(struct fake_exchange **items, uint32_t count)
{
    uint32_t open = 0;

    for (uint32_t i = 0; i < count; i++)
        open += !items[i]->abandoned;
    return open;
}

static void hang(struct rig *rig, struct fake_exchange *exchange)
{
    uint32_t kept = 0;

    vec_push(&rig->hanging, exchange);
    VEC_EACH(old, &rig->hanging) {
        if ((*old)->abandoned)
            fake_fail(*old, ERROR_UNKNOWN);
        else
            rig->hanging.items[kept++] = *old;
    }
    rig->hanging.count = kept;
    rig->most_open = MAX(rig->most_open, kept);
}

static void reply_list(struct fake_exchange *exchange, const char *items)
{
    AUTO_FREE char *body =
        xprintf("{\"metadata\":{\"resourceVersion\":\"5\"},\"items\":[%s]}", items);

    fake_reply(exchange, 200, body);
}

static void note_probe(struct rig *rig, struct server *server, const struct fake_exchange *exchange)
{
    if (server->probes++)
        server->longest_gap_ms =
            MAX(server->longest_gap_ms, rig->fake->monotonic_ms - server->probed_ms);
    server->probed_ms = rig->fake->monotonic_ms;
    server->closing_probes += text_equal(fake_header(exchange, "Connection"), "close");
}

static void serve_workload(struct rig *rig, struct server *server, struct fake_exchange *exchange)
{
    bool is_probe = text_equal(exchange->path, "/");
    bool writes = !text_equal(exchange->request.method, "GET");
    bool of_nodes = text_equal(exchange->path, "/api/v1/nodes");

    snprintf(server->token, sizeof(server->token), "%s", fake_header(exchange, "Authorization"));
    exchange->delay_ms = server->delay_ms;
    server->writes += writes;
    if (is_probe)
        note_probe(rig, server, exchange);
    if (server->hangs) {
        hang(rig, exchange);
    } else if (is_probe || writes) {
        fake_reply(exchange, 200, "{}");
    } else if (strstr(exchange->query, "watch=true")) {
        fake_begin(exchange, 200, NULL);
        vec_push(&rig->watches, exchange);
    } else {
        server->node_lists += of_nodes;
        reply_list(exchange, of_nodes ? NODE : "");
    }
}

static void serve(void *context, struct fake_exchange *exchange)
{
    struct rig *rig = context;
    const char *host = exchange->request.url + strlen("https://");

    if (*host == 'c') {
        serve_workload(rig, &rig->servers[strtol(host + 1, NULL, 10)], exchange);
    } else if (strstr(exchange->query, "watch=true")) {
        fake_begin(exchange, 200, NULL);
        rig->secret_watch = exchange;
    } else {
        reply_list(exchange, "");
    }
}

static void on_changed(void *context, const char *key)
{
    ((struct rig *)context)->changes++;
}

static void on_node(void *context, const char *key, const struct node *before,
                    const struct node *after)
{
    ((struct rig *)context)->nodes_heard++;
}

static void on_wake(void *context)
{
    ((struct rig *)context)->wakes++;
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    ((struct rig *)context)->outcome = reply->error.kind;
}

static void run(struct rig *rig, int64_t duration_ms)
{
    fake_platform_run(rig->fake, duration_ms);
}

static int setup(void **state)
{
    static const struct workload_observer OBSERVER = {on_changed, on_node};
    struct rig *rig = *state = NEW(struct rig);

    rig->fake = fake_platform_new(1);
    rig->fake->serve = serve;
    rig->fake->serve_context = rig;
    rig->management = kube_cluster_new_take(&rig->fake->platform, kube_config_new("https://hub"),
                                            &(struct kube_cluster_options){.needs_lease = true});
    rig->workloads = workloads_new(rig->management, NULL);
    workloads_observe(rig->workloads, &OBSERVER, rig);
    workloads_need(rig->workloads, FIRST, "uid", WORKLOAD_NEED_PROBE);
    run(rig, 10);
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    workloads_free(rig->workloads);
    kube_cluster_free(rig->management);
    fake_platform_free(rig->fake);
    vec_done(&rig->hanging);
    vec_done(&rig->watches);
    free(rig);
    return 0;
}

static void send_secret(struct rig *rig, const char *change, int number, const char *text)
{
    SCOPED_BUF(event);

    buf_printf(&event,
               "{\"type\":\"%s\",\"object\":{\"metadata\":{\"namespace\":\"fleet\",\"name\":"
               "\"c%d-kubeconfig\",\"resourceVersion\":\"6\"},\"data\":{\"value\":\"",
               change, number);
    base64_encode(&event, text, strlen(text));
    buf_add_text(&event, "\"}}}\n");
    fake_send(rig->secret_watch, event.data, event.length);
}

static void send_kubeconfig(struct rig *rig, int number, const char *token)
{
    AUTO_FREE char *text = xprintf("current-context: x\n"
                                   "contexts: [{name: x, context: {cluster: x, user: x}}]\n"
                                   "clusters: [{name: x, cluster: {server: 'https://c%d'}}]\n"
                                   "users: [{name: x, user: {token: %s}}]\n",
                                   number, token);

    send_secret(rig, "MODIFIED", number, text);
}

static void connect_first(struct rig *rig)
{
    send_kubeconfig(rig, 0, "one");
    workloads_need(rig->workloads, FIRST, "uid", WORKLOAD_NEED_NODES);
    run(rig, 100);
}

static enum workload_health health(const struct rig *rig, int number)
{
    AUTO_FREE char *key = xprintf("fleet/c%d", number);

    return workload_probe(rig->workloads, key).health;
}

static enum error_kind delete_node(struct rig *rig)
{
    struct kube_request request = {.verb = KUBE_DELETE, .resource = &KUBE_NODES, .name = "n1"};
    struct operation *call = workload_call(rig->workloads, FIRST, &request, on_reply, rig);

    rig->outcome = ERROR_FAILED;
    run(rig, 100);
    operation_free(call);
    return rig->outcome;
}

static void a_cluster_without_machines_is_only_probed(void **state)
{
    struct rig *rig = *state;

    send_kubeconfig(rig, 0, "one");
    run(rig, 100 * SECOND_MS);
    assert_int_equal(health(rig, 0), WORKLOAD_REACHABLE);
    assert_in_range(rig->servers[0].probes, 10, 11);
    assert_int_equal(rig->servers[0].closing_probes, rig->servers[0].probes);
    assert_int_equal(rig->servers[0].node_lists, 0);
    assert_int_equal(rig->changes, 1);
    assert_int_equal(delete_node(rig), ERROR_UNREACHABLE);
}

static void a_cluster_is_unreachable_after_fifty_seconds(void **state)
{
    struct rig *rig = *state;

    connect_first(rig);
    rig->servers[0].hangs = true;
    run(rig, 15 * SECOND_MS);
    assert_null(workload_nodes(rig->workloads, FIRST));
    run(rig, 34 * SECOND_MS);
    assert_int_equal(health(rig, 0), WORKLOAD_REACHABLE);
    run(rig, 11 * SECOND_MS);
    assert_int_equal(health(rig, 0), WORKLOAD_UNREACHABLE);
    assert_int_equal(count_open(rig->watches.items, rig->watches.count), 0);

    rig->servers[0].hangs = false;
    run(rig, 11 * SECOND_MS);
    assert_int_equal(health(rig, 0), WORKLOAD_REACHABLE);
    assert_non_null(workload_nodes(rig->workloads, FIRST));
}

static void nodes_are_listed_again_after_a_short_outage(void **state)
{
    struct rig *rig = *state;

    connect_first(rig);
    rig->servers[0].hangs = true;
    run(rig, 15 * SECOND_MS);
    rig->servers[0].hangs = false;
    run(rig, 11 * SECOND_MS);
    assert_int_equal(rig->servers[0].node_lists, 2);
    assert_non_null(workload_nodes(rig->workloads, FIRST));
}

static void a_broken_watch_makes_the_view_stale(void **state)
{
    struct rig *rig = *state;

    connect_first(rig);

    int changes = rig->changes;

    fake_fail(rig->watches.items[--rig->watches.count], ERROR_UNKNOWN);
    run(rig, 10);
    assert_null(workload_nodes(rig->workloads, FIRST));
    run(rig, 2 * SECOND_MS);
    assert_non_null(workload_nodes(rig->workloads, FIRST));
    assert_int_equal(rig->changes, changes + 1);
}

static void problems_name_the_secret_and_quote_none_of_it(void **state)
{
    struct rig *rig = *state;

    run(rig, 2 * SECOND_MS);
    assert_int_equal(health(rig, 0), WORKLOAD_CONNECTING);
    assert_string_equal(workload_probe(rig->workloads, FIRST).problem,
                        "Secret fleet/c0-kubeconfig does not exist");
    send_secret(rig, "ADDED", 0, "token: *hunter2");
    run(rig, MINUTE_MS);
    assert_int_equal(health(rig, 0), WORKLOAD_UNREACHABLE);
    assert_string_equal(workload_probe(rig->workloads, FIRST).problem,
                        "Secret fleet/c0-kubeconfig: its value is not valid YAML");
}

static void a_kubeconfigs_aliases_cannot_fill_memory(void **state)
{
    struct rig *rig = *state;
    SCOPED_BUF(text);

    buf_add_text(&text, "a0: &a0 [1, 1, 1, 1]\n");
    for (int i = 0; i < 7; i++)
        buf_printf(&text, "a%d: &a%d [*a%d, *a%d, *a%d, *a%d]\n", i + 1, i + 1, i, i, i, i);
    run(rig, 2 * SECOND_MS);
    send_secret(rig, "ADDED", 0, buf_text(&text));
    run(rig, MINUTE_MS);
    assert_contains(workload_probe(rig->workloads, FIRST).problem, "not valid YAML");
}

static void a_kubeconfig_may_name_no_file_and_no_program(void **state)
{
    static const char *const CASES[][3] = {
        {"certificate-authority", "certificate-authority: ca.pem", ""},
        {"client-certificate", "", "client-certificate: client.pem"},
        {"client-key", "", "client-key: client.key"},
        {"tokenFile", "", "token: hunter2, tokenFile: token"},
        {"exec", "", "exec: {command: plugin, args: [hunter2]}"},
    };
    struct rig *rig = *state;

    run(rig, 2 * SECOND_MS);
    for (size_t i = 0; i < LENGTH(CASES); i++) {
        AUTO_FREE char *refusal = xprintf("%s is not allowed", CASES[i][0]);
        AUTO_FREE char *text =
            xprintf("current-context: x\ncontexts: [{name: x, context: {cluster: x, user: x}}]\n"
                    "clusters: [{name: x, cluster: {server: 'https://c0', %s}}]\n"
                    "users: [{name: x, user: {%s}}]\n",
                    CASES[i][1], CASES[i][2]);

        send_secret(rig, "MODIFIED", 0, text);
        run(rig, MINUTE_MS);
        assert_int_equal(health(rig, 0), WORKLOAD_UNREACHABLE);
        assert_contains(workload_probe(rig->workloads, FIRST).problem, refusal);
        assert_null(strstr(workload_probe(rig->workloads, FIRST).problem, "hunter2"));
    }
}

static void a_new_kubeconfig_replaces_the_connection(void **state)
{
    struct rig *rig = *state;

    connect_first(rig);
    assert_int_equal(rig->nodes_heard, 1);
    assert_non_null(workload_node_with_id(workload_nodes(rig->workloads, FIRST), "test://1"));

    struct workload_hold *hold = workload_hold(rig->workloads, FIRST, on_wake, rig);

    kube_cluster_allow_writes_until(rig->management, NEVER_MS);
    send_kubeconfig(rig, 0, "one");
    run(rig, 100);
    assert_false(workload_hold_stale(hold));
    rig->wakes = 0;
    send_kubeconfig(rig, 0, "two");
    run(rig, 100);
    assert_true(workload_hold_stale(hold));
    assert_int_equal(rig->wakes, 1);
    assert_false(kube_cluster_may_write(workload_hold_control(hold)->cluster));
    assert_int_equal(delete_node(rig), ERROR_NONE);
    assert_string_equal(rig->servers[0].token, "Bearer two");
    workload_release(hold);

    send_secret(rig, "DELETED", 0, "");
    run(rig, 100);
    assert_null(workload_nodes(rig->workloads, FIRST));
}

static void writes_need_the_management_clusters_lease(void **state)
{
    struct rig *rig = *state;

    connect_first(rig);
    assert_int_equal(delete_node(rig), ERROR_READ_ONLY);
    kube_cluster_allow_writes_until(rig->management, rig->fake->monotonic_ms + SECOND_MS);
    assert_int_equal(delete_node(rig), ERROR_NONE);
    run(rig, SECOND_MS);
    assert_int_equal(delete_node(rig), ERROR_READ_ONLY);
    assert_int_equal(rig->servers[0].writes, 1);
}

static void pods_are_followed_only_for_drains(void **state)
{
    struct rig *rig = *state;

    connect_first(rig);

    struct workload_hold *first = workload_hold(rig->workloads, FIRST, on_wake, rig);
    struct workload_hold *second = workload_hold(rig->workloads, FIRST, on_wake, rig);

    run(rig, 100);
    assert_int_equal(rig->wakes, 2);
    assert_ptr_equal(workload_hold_evictor(first), workload_hold_evictor(second));
    workload_release(first);
    assert_true(cluster_sync_current(workload_hold_control(second)->sync, ALL_KINDS));
    assert_int_equal(count_open(rig->watches.items, rig->watches.count), 6);
    workload_release(second);
    assert_int_equal(count_open(rig->watches.items, rig->watches.count), 1);
    workloads_need(rig->workloads, FIRST, "uid", WORKLOAD_NEED_PROBE);
    assert_int_equal(count_open(rig->watches.items, rig->watches.count), 0);
}

/* One in a hundred keeps answering, and one of those takes three seconds. */
static void clusters_that_hang_hold_up_no_other(void **state)
{
    struct rig *rig = *state;

    rig->servers[0].delay_ms = 3 * SECOND_MS;
    for (int i = 0; i < FLEET; i++) {
        AUTO_FREE char *key = xprintf("fleet/c%d", i);

        send_kubeconfig(rig, i, "one");
        workloads_need(rig->workloads, key, "uid", WORKLOAD_NEED_PROBE);
    }
    run(rig, 5 * SECOND_MS);
    for (int i = 0; i < FLEET; i++) {
        assert_int_equal(health(rig, i), WORKLOAD_REACHABLE);
        rig->servers[i].hangs = i % 100 != 0;
    }
    run(rig, 6 * MINUTE_MS);
    for (int i = 0; i < FLEET; i++) {
        assert_int_equal(health(rig, i), i % 100 ? WORKLOAD_UNREACHABLE : WORKLOAD_REACHABLE);
        rig->servers[i].longest_gap_ms = 0;
    }
    run(rig, MINUTE_MS);
    for (int i = 100; i < FLEET; i += 100)
        assert_int_equal(rig->servers[i].longest_gap_ms, 10 * SECOND_MS);
    assert_in_range(rig->most_open, 1, 40);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_cluster_without_machines_is_only_probed),
        TEST(a_cluster_is_unreachable_after_fifty_seconds),
        TEST(nodes_are_listed_again_after_a_short_outage),
        TEST(a_broken_watch_makes_the_view_stale),
        TEST(problems_name_the_secret_and_quote_none_of_it),
        TEST(a_kubeconfig_may_name_no_file_and_no_program),
        TEST(a_kubeconfigs_aliases_cannot_fill_memory),
        TEST(a_new_kubeconfig_replaces_the_connection),
        TEST(writes_need_the_management_clusters_lease),
        TEST(pods_are_followed_only_for_drains),
        TEST(clusters_that_hang_hold_up_no_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
