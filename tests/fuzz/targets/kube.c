/* What reaches the Kubernetes client: its configuration, a plugin's output and a server's bytes. */
#include "base/text.h"
#include "fuzz.h"
#include "kube/call.h"
#include "kube/credentials.h"
#include "kube/informer.h"
#include "kube/splitter.h"
#include "support/fake_platform.h"

static void drop_paths(struct json *object)
{
    static const char *const keys[] = {"certificate-authority", "client-certificate", "client-key",
                                       "tokenFile"};

    for (size_t i = 0; i < LENGTH(keys); i++)
        json_remove(object, keys[i]);
}

void fuzz_kubeconfig(const struct fuzz_input *in)
{
    struct kube_config *config = kube_config_parse(in->text, in->length, NULL, in->err);
    SCOPED_BUF(text);

    /* One from the cluster is not trusted with this machine. */
    if (fuzz_accepted(in, config))
        assert(!config->exec && !config->token_file && !config->certificate_file &&
               !config->key_file);
    kube_config_free(config);

    fuzz_walk(in->documents, drop_paths);
    json_write(&text, json_first(in->documents));

    const char *path = fuzz_write_file(in, "kubeconfig", text.data, text.length);

    config = kube_config_load(&(struct kube_config_sources){.path = path}, in->err);
    if (fuzz_accepted(in, config))
        assert(text_starts_with(config->server, "http") && *config->namespace);
    kube_config_free(config);
}

static bool print_input(void *context, const struct process_request *request, struct buf *output,
                        struct error *err)
{
    const struct fuzz_input *in = context;

    buf_add(output, in->text, in->length);
    return true;
}

/* No request leaves without the plugin's credentials. */
static void check_identity(void *context, struct fake_exchange *exchange)
{
    assert(fake_header(exchange, "Authorization") || exchange->request.connection.key_pem);
    fake_reply(exchange, 200, "{}");
}

static void check_reply(void *context, const struct kube_reply *reply)
{
    assert(kube_reply_ok(reply) || *reply->error.text);
    assert(reply->retry_after_ms >= 0);
}

static struct operation *get_pod(struct kube_cluster *cluster)
{
    struct kube_request request = {KUBE_GET, &KUBE_PODS, "default", "web"};

    return kube_call(cluster, &request, check_reply, NULL);
}

void fuzz_exec_credential(const struct fuzz_input *in)
{
    static const char *const arguments[] = {"plugin", NULL};
    static const struct kube_exec exec = {"client.authentication.k8s.io/v1", arguments};
    struct fake_platform *fake = fake_platform_new(1);
    struct kube_config *config = kube_config_new("https://api.test");

    config->exec = &exec;
    fake->process = print_input;
    fake->process_context = (void *)in;
    fake->serve = check_identity;

    struct kube_cluster *cluster =
        kube_cluster_new_take(&fake->platform, config, &(struct kube_cluster_options){0});
    struct operation *call = get_pod(cluster);

    fake_platform_run(fake, SECOND_MS);
    operation_free(call);
    kube_cluster_free(cluster);
    fake_platform_free(fake);
}

/* Appends all that the splitter makes of the input, given `step` bytes at a time. */
static void split(const struct fuzz_input *in, struct splitter fresh, size_t step, struct buf *out)
{
    CLEANUP(splitter_done) struct splitter splitter = fresh;

    for (const char *at = in->text, *end = at + in->length; at < end;) {
        AUTO_JSON struct json *unit = NULL;

        if (!splitter_next(&splitter, &at, at + MIN(step, (size_t)(end - at)), &unit, in->err)) {
            buf_add_text(out, "refused");
            return;
        }
        if (unit)
            json_write(out, unit);
    }

    AUTO_JSON struct json *envelope = fresh.list ? splitter_envelope(&splitter, in->err) : NULL;

    json_write(out, envelope);
}

/* How the bytes are cut makes no difference. */
static void check_chunking(const struct fuzz_input *in, struct splitter fresh)
{
    SCOPED_BUF(whole);
    SCOPED_BUF(singly);
    SCOPED_BUF(in_steps);

    split(in, fresh, SIZE_MAX, &whole);
    split(in, fresh, 1, &singly);
    split(in, fresh, 2 + in->length % 13, &in_steps);
    assert(text_equal(whole.data, singly.data) && text_equal(whole.data, in_steps.data));
}

void fuzz_splitter(const struct fuzz_input *in)
{
    check_chunking(in, (struct splitter){.list = true});
    check_chunking(in, (struct splitter){.list = false});
}

/* The input as a list of Pods, and as a refusal. */
void fuzz_protobuf_list(const struct fuzz_input *in)
{
    check_chunking(in, (struct splitter){.list = true, .protobuf.items = protobuf_schema("Pod")});
    json_free(protobuf_status(in->text, in->length));
}

/* Each document answers one request. A Status gives its code to the response. */
static void answer_with_next(void *context, struct fake_exchange *exchange)
{
    const struct json **next = context;
    int64_t code = json_int_or(json_get(*next, "code"), 200);
    SCOPED_BUF(body);

    if (!*next)
        return;
    json_write(&body, *next);
    fake_reply(exchange, code >= 200 && code < 600 ? (int)code : 500, body.data);
    *next = json_next(*next);
}

static void check_object(void *context, enum kube_change change, struct json *object)
{
    assert(*kube_metadata(object, "name") && json_get(object, "kind"));
}

/* The documents go to a call, and then to an informer as its pages and watches. */
void fuzz_api_reply(const struct fuzz_input *in)
{
    static const struct kube_informer_handler handler = {.object = check_object};
    struct fake_platform *fake = fake_platform_new(1);
    struct kube_cluster *cluster = kube_cluster_new_take(
        &fake->platform, kube_config_new("https://api.test"), &(struct kube_cluster_options){0});
    const struct json *next = json_first(in->documents);
    struct operation *call = get_pod(cluster);

    fake->serve = answer_with_next;
    fake->serve_context = (void *)&next;
    fake_platform_run(fake, 10 * SECOND_MS);
    operation_free(call);
    next = json_first(in->documents);

    struct kube_informer *informer =
        kube_informer_new(cluster, &(struct kube_selection){&KUBE_PODS}, &handler, NULL);

    fake_platform_run(fake, 20 * SECOND_MS);
    kube_informer_free(informer);
    kube_cluster_free(cluster);
    fake_platform_free(fake);
}
