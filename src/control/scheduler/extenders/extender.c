/* The HTTP exchange with an extender. */
#include "control/scheduler/extenders/extender.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/encoding.h"

#define FILE_LIMIT ((size_t)1 << 20)
#define REPLY_ALLOWANCE                                                      \
    ((size_t)8 << 20) /* beyond twice the question, which a reply may repeat \
                       */
#define REREAD_MS (10 * SECOND_MS)

struct question {
    struct operation operation;
    const struct extender *extender;
    struct operation *http;
    extender_reply_fn *done;
    void *context;
};

/* Leaves `pem` as it was on an error. */
static bool read_pem(struct buf *pem, const char *given, const char *path, struct error *err)
{
    SCOPED_BUF(fresh);

    if (given || !path)
        return true;
    if (!buf_add_file(&fresh, path, FILE_LIMIT, err))
        return false;
    if (!strstr(buf_text(&fresh), "-----BEGIN "))
        return error_set(err, ERROR_INVALID, "%s is not in PEM form", path);
    buf_truncate(pem, 0);
    buf_add_text(pem, buf_text(&fresh));
    return true;
}

static bool read_files(struct extender *extender, struct error *err)
{
    const struct extender_config *config = extender->config;

    extender->read_at_ms = platform_monotonic_ms(kube_cluster_platform(extender->cluster));
    return (read_pem(&extender->ca, config->tls.ca, config->tls.ca_file, err) &&
            read_pem(&extender->certificate, config->tls.certificate, config->tls.certificate_file,
                     err) &&
            read_pem(&extender->key, config->tls.key, config->tls.key_file, err)) ||
           error_wrap(err, "tlsConfig");
}

bool extender_init(struct extender *extender, struct kube_cluster *cluster,
                   const struct extender_config *config, struct error *err)
{
    SCOPED_BUF(authority);

    url_authority(&authority, config->url_prefix);
    *extender = (struct extender){
        .config = config,
        .cluster = cluster,
        .name = buf_take(&authority),
        .warnings = {.per_second = 1.0 / 60, .burst = 3},
    };
    return read_files(extender, err) || error_wrap(err, "extender %s", extender->name);
}

void extender_done(struct extender *extender)
{
    free(extender->name);
    buf_done(&extender->ca);
    buf_done(&extender->certificate);
    buf_done(&extender->key);
}

bool extender_wants(const struct extender *extender, const struct pod *pod)
{
    VEC_EACH(name, &extender->config->managed_resources)
        if (resources_find(pod->class->requests, *name))
            return true;
    return extender->config->managed_resources.count == 0;
}

void extender_blame(const struct extender *extender, const char *verb, struct error *err)
{
    error_wrap(err, "extender %s: %s", extender->name, verb);
}

void extender_overlook(struct extender *extender, const char *verb, const struct error *err)
{
    int64_t now_ms = platform_monotonic_ms(kube_cluster_platform(extender->cluster));

    if (token_bucket_take(&extender->warnings, now_ms) == 0)
        log_warn(kube_cluster_log(extender->cluster), "went on despite an extender's fault",
                 "extender", extender->name, "verb", verb, "error", err->text);
}

static void question_free(struct operation *operation)
{
    struct question *question = CONTAINER_OF(operation, struct question, operation);

    operation_free(question->http);
    free(question);
}

static bool passes_gate(void *context)
{
    const struct question *question = context;

    return kube_cluster_may_write(question->extender->cluster);
}

static void on_response(void *context, const struct http_response *response,
                        const struct error *failure)
{
    const struct question *question = context;
    AUTO_JSON struct json *reply = NULL;
    struct error err;
    size_t used = 0;

    if (failure) {
        err = *failure;
    } else if (response->status != 200) {
        error_set(&err, response->status / 100 == 4 ? ERROR_FAILED : ERROR_UNKNOWN,
                  "HTTP status %d", response->status);
    } else {
        reply = json_parse_prefix(buf_text(&response->body), response->body.length, &used, &err);
        error_set(&err, ERROR_UNKNOWN, "the reply is not JSON");
    }
    question->done(question->context, reply, reply ? NULL : &err);
}

static struct http_connection connection_to(const struct extender *extender)
{
    const struct extender_config *config = extender->config;

    return (struct http_connection){
        .ca_pem = config->tls.ca ? config->tls.ca : extender->ca.data,
        .certificate_pem =
            config->tls.certificate ? config->tls.certificate : extender->certificate.data,
        .key_pem = config->tls.key ? config->tls.key : extender->key.data,
        .server_name = config->tls.server_name,
        .insecure = config->tls.insecure,
    };
}

struct operation *extender_ask(struct extender *extender, const char *verb, const struct buf *body,
                               extender_reply_fn *done, void *context)
{
    static const char *const HEADERS[] = {"Content-Type: application/json", NULL};
    static const struct http_handler HANDLER = {passes_gate, NULL, on_response};
    struct platform *platform = kube_cluster_platform(extender->cluster);
    struct question *question = NEW(struct question);
    AUTO_FREE char *url = xprintf("%s/%s", extender->config->url_prefix, verb);
    struct error err;

    if (platform_monotonic_ms(platform) - extender->read_at_ms >= REREAD_MS &&
        !read_files(extender, &err))
        extender_overlook(extender, verb, &err);

    struct http_request request = {
        .method = "POST",
        .url = url,
        .headers = HEADERS,
        .body = buf_text(body),
        .body_length = body->length,
        .connection = connection_to(extender),
        .timeout_ms = extender->config->timeout_ms,
        .body_limit = REPLY_ALLOWANCE + 2 * body->length,
    };

    *question = (struct question){{question_free}, extender, NULL, done, context};
    question->http = platform_http(platform, &request, &HANDLER, question);
    return &question->operation;
}

bool question_open(struct buf *body, const struct originals *originals, const struct pod *pod,
                   struct error *err)
{
    const char *text = originals_pod(originals, pod);

    if (!text)
        return error_set(err, ERROR_NOT_FOUND, "the API server no longer shows the pod as pending");
    buf_add_text(body, "{\"Pod\":");
    buf_add_text(body, text);
    return true;
}

bool reply_get(const struct json *object, const char *key, enum json_type type,
               const struct json **out, struct error *err)
{
    *out = NULL;
    if (json_type(object) != JSON_OBJECT && json_type(object) != JSON_NULL)
        return error_set(err, ERROR_UNKNOWN, "the reply has %s in place of an object with %s",
                         json_type_name(object), key);
    JSON_EACH(member, object)
        if (strcasecmp(json_key(member), key) == 0 && json_type(member) != JSON_NULL)
            *out = member;
    return !*out || json_type(*out) == type ||
           error_set(err, ERROR_UNKNOWN, "the reply's %s cannot be %s", key, json_type_name(*out));
}

bool reply_check(const struct json *reply, struct error *err)
{
    const struct json *complaint = NULL;

    return reply_get(reply, "Error", JSON_STRING, &complaint, err) &&
           (text_empty(json_string(complaint)) ||
            error_set(err, ERROR_FAILED, "%.600s", json_string(complaint)));
}
