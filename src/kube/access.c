/* A check finds the user, by certificate or by TokenReview, then asks what that user may do. */
#include "kube/access.h"

#include <openssl/sha.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "kube/call.h"
#include "net/pace.h"

#define REVIEW_TIMEOUT_MS (10 * SECOND_MS)
#define ANONYMOUS "system:anonymous"

enum {
    ANSWER_LIMIT = 1024,
    REVIEWS_AT_ONCE = 64,
};

static const struct kube_resource TOKEN_REVIEWS = {"authentication.k8s.io", "v1", "tokenreviews",
                                                   "TokenReview"};
static const struct kube_resource ACCESS_REVIEWS = {"authorization.k8s.io", "v1",
                                                    "subjectaccessreviews", "SubjectAccessReview"};

struct kube_access {
    struct platform *platform;
    struct kube_access_options options;
    struct map answers; /* by the digest of the question, so that no token is kept */
    int reviews;        /* under way */
    struct token_bucket warnings;
};

struct answer {
    int64_t until_ms;
    struct json *status;
};

struct check;

/* `status` is the review's, or NULL if it failed. */
typedef void reviewed_fn(struct check *check, const struct json *status);

struct check {
    struct operation operation;
    struct kube_access *access;
    const struct server_request *request;
    kube_access_fn *done;
    void *context;
    struct timer start;
    struct json *subject; /* the spec of a SubjectAccessReview */

    struct operation *call;
    const struct kube_resource *resource;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    reviewed_fn *reviewed;
};

static void answer_free(void *value)
{
    struct answer *answer = value;

    if (answer)
        json_free(answer->status);
    free(answer);
}

static void end_call(struct check *check)
{
    check->access->reviews -= check->call != NULL;
    operation_clear(&check->call);
}

static void check_free(struct operation *operation)
{
    struct check *check = CONTAINER_OF(operation, struct check, operation);

    end_call(check);
    timer_stop(&check->start);
    json_free(check->subject);
    free(check);
}

static void refuse(struct check *check, int code, const char *reason, const char *message)
{
    struct server_response response = {code, "application/json"};
    AUTO_JSON struct json *status =
        kube_object_new(&(struct kube_resource){"", "v1", NULL, "Status"}, NULL, NULL);

    json_set_string(status, "status", "Failure");
    json_set_string(status, "message", message);
    json_set_string(status, "reason", reason);
    json_set_int(status, "code", code);
    json_write(&response.body, status);
    buf_add_char(&response.body, '\n');
    check->done(check->context, &response);
    buf_done(&response.body);
}

static void remember(const struct check *check, const struct json *status)
{
    struct kube_access *access = check->access;
    int64_t ttl_ms = access->options.token_ttl_ms;
    struct answer *answer = NEW(struct answer);

    if (check->resource == &ACCESS_REVIEWS)
        ttl_ms = json_is_true(json_get(status, "allowed")) ? access->options.allowed_ttl_ms
                                                           : access->options.denied_ttl_ms;
    *answer = (struct answer){platform_monotonic_ms(access->platform) + ttl_ms, json_copy(status)};
    if (map_count(&access->answers) >= ANSWER_LIMIT) {
        map_done_with(&access->answers, answer_free);
        access->answers = (struct map){0};
    }

    struct map_entry *entry = map_entry_for(&access->answers, check->digest, sizeof(check->digest));

    answer_free(entry->value);
    entry->value = answer;
}

static void warn_of_failure(const struct check *check, const struct kube_reply *reply)
{
    struct kube_access *access = check->access;
    /* Other complaints may quote the question, and so a token. */
    bool quotable = reply->status == 0 || reply->error.kind == ERROR_DENIED;

    if (token_bucket_take(&access->warnings, platform_monotonic_ms(access->platform)) == 0)
        log_warn(&access->options.log, "refused a request that could not be reviewed", "review",
                 check->resource->kind, "error",
                 quotable ? reply->error.text : LOG_VALUE("HTTP status %d", reply->status));
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct check *check = context;
    const struct json *status = kube_reply_ok(reply) ? json_get(reply->object, "status") : NULL;

    end_call(check);
    if (status)
        remember(check, status);
    else
        warn_of_failure(check, reply);
    check->reviewed(check, status);
}

static void review(struct check *check, struct kube_cluster *cluster,
                   const struct kube_resource *resource, const struct json *spec,
                   reviewed_fn *reviewed)
{
    struct kube_access *access = check->access;
    AUTO_JSON struct json *body = kube_object_new(resource, NULL, NULL);
    SCOPED_BUF(question);

    json_set(body, "spec", json_copy(spec));
    json_write(&question, body);
    SHA256((const unsigned char *)question.data, question.length, check->digest);

    const struct answer *known =
        map_get_bytes(&access->answers, check->digest, sizeof(check->digest));
    struct kube_request request = {
        .verb = KUBE_CREATE, .resource = resource, .body = body, .timeout_ms = REVIEW_TIMEOUT_MS};

    if (known && platform_monotonic_ms(access->platform) < known->until_ms) {
        reviewed(check, known->status);
    } else if (access->reviews >= REVIEWS_AT_ONCE) {
        refuse(check, 429, "TooManyRequests", "too many requests await review");
    } else {
        access->reviews++;
        check->resource = resource;
        check->reviewed = reviewed;
        check->call = kube_call(cluster, &request, on_reply, check);
    }
}

static const char *verb_of(const struct server_request *request)
{
    return request->head ? "head" : "get";
}

static void forbid(struct check *check)
{
    AUTO_FREE char *message = xprintf("forbidden: User \"%s\" cannot %s path \"%s\"",
                                      json_string(json_get(check->subject, "user")),
                                      verb_of(check->request), check->request->path);

    refuse(check, 403, "Forbidden", message);
}

static void on_access_reviewed(struct check *check, const struct json *status)
{
    if (!status)
        refuse(check, 500, "InternalError", "the API server could not be asked for permission");
    else if (json_is_true(json_get(status, "allowed")))
        check->done(check->context, NULL);
    else
        forbid(check);
}

static bool is_open(const char *const *patterns, const char *path)
{
    path += *path == '/';
    for (; patterns && *patterns; patterns++) {
        const char *pattern = *patterns + (**patterns == '/');

        if (text_ends_with(pattern, "*") ? strncmp(pattern, path, strlen(pattern) - 1) == 0
                                         : text_equal(pattern, path))
            return true;
    }
    return false;
}

static bool is_in_group(const struct check *check, const char *name)
{
    JSON_EACH(group, json_get(check->subject, "groups"))
        if (text_equal(json_string(group), name))
            return true;
    return false;
}

static void join_group(struct check *check, const char *name)
{
    if (!is_in_group(check, name))
        json_append(json_ensure_array(check->subject, "groups"), json_new_string(name));
}

static void authorize(struct check *check, const char *user)
{
    const struct kube_access_options *options = &check->access->options;
    struct json *attributes = json_ensure_object(check->subject, "nonResourceAttributes");

    json_set_string(attributes, "path", check->request->path);
    json_set_string(attributes, "verb", verb_of(check->request));
    json_set_string(check->subject, "user", user);
    if (text_equal(user, ANONYMOUS))
        join_group(check, "system:unauthenticated");
    else if (!is_in_group(check, "system:unauthenticated"))
        join_group(check, "system:authenticated");

    if (is_in_group(check, "system:masters") || is_open(options->open_paths, check->request->path))
        check->done(check->context, NULL);
    else if (options->authorizer)
        review(check, options->authorizer, &ACCESS_REVIEWS, check->subject, on_access_reviewed);
    else
        forbid(check);
}

static void on_token_reviewed(struct check *check, const struct json *status)
{
    static const char *const DETAILS[] = {"uid", "groups", "extra"};
    const struct json *user = json_get(status, "user");
    const char *name = json_string(json_get(user, "username"));

    if (!json_is_true(json_get(status, "authenticated")) || text_empty(name)) {
        refuse(check, 401, "Unauthorized", "Unauthorized");
        return;
    }
    for (size_t i = 0; i < LENGTH(DETAILS); i++)
        if (json_get(user, DETAILS[i]))
            json_set(check->subject, DETAILS[i], json_copy(json_get(user, DETAILS[i])));
    authorize(check, name);
}

static void authenticate(void *context)
{
    struct check *check = context;
    const struct server_request *request = check->request;
    struct kube_cluster *authenticator = check->access->options.authenticator;

    if (request->client.name) {
        for (const char *const *group = request->client.groups; group && *group; group++)
            join_group(check, *group);
        authorize(check, request->client.name);
    } else if (request->token && authenticator) {
        AUTO_JSON struct json *spec = json_new_object();

        json_set_string(spec, "token", request->token);
        review(check, authenticator, &TOKEN_REVIEWS, spec, on_token_reviewed);
    } else if (request->client.rejected) {
        refuse(check, 401, "Unauthorized", "Unauthorized");
    } else {
        authorize(check, ANONYMOUS);
    }
}

struct operation *kube_access_check(struct kube_access *access,
                                    const struct server_request *request, kube_access_fn *done,
                                    void *context)
{
    struct check *check = NEW(struct check);

    *check =
        (struct check){{check_free}, access, request, done, context, .subject = json_new_object()};
    timer_init(&check->start, access->platform, authenticate, check);
    timer_after(&check->start, 0);
    return &check->operation;
}

struct kube_access *kube_access_new(struct platform *platform,
                                    const struct kube_access_options *options)
{
    struct kube_access *access = NEW(struct kube_access);

    *access =
        (struct kube_access){platform, *options, .warnings = {.per_second = 1.0 / 60, .burst = 2}};
    return access;
}

void kube_access_free(struct kube_access *access)
{
    if (!access)
        return;
    map_done_with(&access->answers, answer_free);
    free(access);
}
