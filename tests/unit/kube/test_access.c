/* Reviews of access to our own endpoints. */
#include <string.h>

#include "base/alloc.h"
#include "kube/access.h"
#include "kube/script.h"

#define TOKEN_REVIEW "POST /apis/authentication.k8s.io/v1/tokenreviews"
#define ACCESS_REVIEW "POST /apis/authorization.k8s.io/v1/subjectaccessreviews"
#define ALICE                                                                                \
    "{'status':{'authenticated':true,'user':{'username':'alice','uid':'7','groups':['ops']," \
    "'extra':{'scopes':['a']}}}}"
#define ALLOWED "{'status':{'allowed':true}}"

struct visit {
    struct server_request request;
    struct operation *check;
    int status;
};

static struct kube_access *access_new(struct script *script, struct kube_cluster *cluster,
                                      FILE *log)
{
    static const char *const OPEN[] = {"/healthz", "debug/*", NULL};

    return kube_access_new(
        &script->fake->platform,
        &(struct kube_access_options){
            cluster, cluster, OPEN, 10 * SECOND_MS, 10 * SECOND_MS, SECOND_MS, {log}});
}

static void on_checked(void *context, const struct server_response *refusal)
{
    struct visit *visit = context;

    visit->status = refusal ? refusal->status : 200;
    operation_clear(&visit->check);
}

static void begin(struct kube_access *access, struct visit *visit)
{
    visit->status = 0;
    visit->check = kube_access_check(access, &visit->request, on_checked, visit);
}

/* For a request that must not reach the API server. */
static int status_of(struct script *script, struct kube_access *access,
                     struct server_request request)
{
    struct visit visit = {request};

    begin(access, &visit);
    script_expect_silence(script, 5);
    return visit.status;
}

static void a_token_is_reviewed_and_briefly_remembered(void **state)
{
    struct script *script = *state;
    struct kube_access *access = access_new(script, script->cluster, NULL);
    struct visit visit = {{"/metrics", .token = "secret"}};

    begin(access, &visit);
    script_answer(script, script_expect(script, TOKEN_REVIEW), 201, ALICE);

    struct fake_exchange *review = script_expect(script, ACCESS_REVIEW);

    assert_body_has(review, "'uid':'7','groups':['ops','system:authenticated']");
    assert_body_has(review, "'extra':{'scopes':['a']}");
    assert_body_has(review, "{'path':'/metrics','verb':'get'},'user':'alice'");
    script_answer(script, review, 201, ALLOWED);
    assert_int_equal(visit.status, 200);
    assert_int_equal(status_of(script, access, visit.request), 200);

    visit.request.path = "/configz";
    begin(access, &visit);
    script_answer(script, script_expect(script, ACCESS_REVIEW), 201, "{'status':{}}");
    assert_int_equal(visit.status, 403);
    assert_int_equal(status_of(script, access, visit.request), 403);
    fake_platform_run(script->fake, SECOND_MS);
    begin(access, &visit);
    script_answer(script, script_expect(script, ACCESS_REVIEW), 201, ALLOWED);
    assert_int_equal(visit.status, 200);

    fake_platform_run(script->fake, 10 * SECOND_MS);
    begin(access, &visit);
    script_answer(script, script_expect(script, TOKEN_REVIEW), 201,
                  "{'status':{'user':{'username':'alice'}}}");
    assert_int_equal(visit.status, 401);
    kube_access_free(access);
}

static void a_failed_review_refuses_and_logs_no_token(void **state)
{
    struct script *script = *state;
    AUTO_FREE char *logged = NULL;
    size_t length = 0;
    FILE *log = open_memstream(&logged, &length);
    struct kube_access *access = access_new(script, script->cluster, log);
    struct visit visit = {{"/metrics", .token = "secret"}};

    begin(access, &visit);
    script_answer(script, script_expect(script, TOKEN_REVIEW), 400, "{'message':'bad: secret'}");
    assert_int_equal(visit.status, 401);
    begin(access, &visit);
    script_answer(script, script_expect(script, TOKEN_REVIEW), 201, ALICE);
    script_answer(script, script_expect(script, ACCESS_REVIEW), 403, ALLOWED);
    assert_int_equal(visit.status, 500);
    kube_access_free(access);
    fclose(log);
    assert_contains(logged, "HTTP status 400");
    assert_contains(logged, "grant the verb");
    assert_null(strstr(logged, "secret"));
}

static void without_an_api_server_only_masters_pass_the_open_paths(void **state)
{
    struct script *script = *state;
    struct kube_access *access = access_new(script, NULL, NULL);
    const struct {
        struct server_request request;
        int status;
    } cases[] = {
        {{"/healthz"}, 200},
        {{"/healthz", .token = "any"}, 200},
        {{"/healthz", .client.rejected = true}, 401},
        {{"/healthz/ping"}, 403},
        {{"/debug/any"}, 200},
        {{"/debugger"}, 403},
        {{""}, 403},
        {{"/metrics", .token = "any"}, 403},
        {{"/metrics", .client = {false, "system:masters", METRIC_LABELS("ops")}}, 403},
        {{"/metrics", .client = {false, "root", METRIC_LABELS("ops", "system:masters")}}, 200},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_int_equal(status_of(script, access, cases[i].request), cases[i].status);
    kube_access_free(access);
}

static void a_flood_of_tokens_is_bounded_and_spares_the_probes(void **state)
{
    struct script *script = *state;
    struct kube_access *access = access_new(script, script->cluster, NULL);
    struct visit visits[65] = {0};

    for (size_t i = 0; i < LENGTH(visits); i++) {
        visits[i].request = (struct server_request){"/metrics", .token = "guess"};
        begin(access, &visits[i]);
    }
    for (size_t i = 0; i < 64; i++)
        script_expect(script, TOKEN_REVIEW);
    assert_int_equal(visits[64].status, 429);
    assert_int_equal(status_of(script, access, (struct server_request){"/healthz"}), 200);
    for (size_t i = 0; i < 64; i++)
        operation_free(visits[i].check);
    begin(access, &visits[0]);
    script_answer(script, script_expect(script, TOKEN_REVIEW), 201, "{'status':{}}");
    assert_int_equal(visits[0].status, 401);
    kube_access_free(access);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(a_token_is_reviewed_and_briefly_remembered),
        SCRIPTED_TEST(a_failed_review_refuses_and_logs_no_token),
        SCRIPTED_TEST(without_an_api_server_only_masters_pass_the_open_paths),
        SCRIPTED_TEST(a_flood_of_tokens_is_bounded_and_spares_the_probes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
