/* No cache holds Secrets: one that has been seen is looked for again only now and then, or when
 * the probe meets a new problem. Nothing that a Secret holds is put in a message. */
#include "control/clusterapi/cluster_kubeconfig.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "control/clusterapi/workload.h"
#include "net/certificate.h"

#define RETRY_MS (30 * SECOND_MS)
#define RECHECK_MS (10 * MINUTE_MS)

/* The making of one client certificate. The worker touches only the buffers and the error. */
struct signing {
    struct kubeconfig_signer *signer;
    struct list_link link;
    struct operation *work;
    char *cluster_key;
    bool finished;
    struct buf authority_certificate, authority_key;
    struct buf certificate, key;
    struct error error;
};

struct memory {
    struct signing *signing; /* kept until the Secret is seen */
    int64_t next_check_ms;
    char *probe_problem;
    bool warned;
};

static void sign(void *context)
{
    struct signing *signing = context;
    struct certificate_request request = {
        .common_name = "kubernetes-admin",
        .organization = "system:masters",
        .rsa = true,
        .authority_certificate = buf_text(&signing->authority_certificate),
        .authority_key = buf_text(&signing->authority_key),
    };

    if (certificate_make(&request, &signing->certificate, &signing->key, &signing->error))
        signing->error.kind = ERROR_NONE;
}

static void leave_worker(struct signing *signing)
{
    if (!signing->work)
        return;
    operation_clear(&signing->work);
    signing->signer->busy = false;
    timer_after(&signing->signer->turn, 0);
}

static void signed_off(void *context)
{
    struct signing *signing = context;

    leave_worker(signing);
    buf_done(&signing->authority_key);
    signing->finished = true;
    capi_wake(signing->signer->capi, CAPI_CLUSTER, signing->cluster_key);
}

static void take_turn(void *context)
{
    struct kubeconfig_signer *signer = context;
    struct signing *next = LIST_FIRST_ITEM(&signer->waiting, struct signing, link);

    if (signer->busy || !next)
        return;
    list_remove(&next->link);
    signer->busy = true;
    next->work = platform_work(signer->capi->control->platform, sign, signed_off, next);
}

void kubeconfig_signer_init(struct kubeconfig_signer *signer, struct capi *capi)
{
    *signer = (struct kubeconfig_signer){.capi = capi};
    timer_init(&signer->turn, capi->control->platform, take_turn, signer);
}

void kubeconfig_signer_done(struct kubeconfig_signer *signer)
{
    timer_stop(&signer->turn);
}

static void drop_signing(struct memory *memory)
{
    struct signing *signing = memory->signing;

    if (!signing)
        return;
    leave_worker(signing);
    list_remove(&signing->link);
    buf_done(&signing->authority_certificate);
    buf_done(&signing->authority_key);
    buf_done(&signing->certificate);
    buf_done(&signing->key);
    free(signing->cluster_key);
    free(signing);
    memory->signing = NULL;
}

void cluster_forget_kubeconfig(void *memory)
{
    drop_signing(memory);
    free(((struct memory *)memory)->probe_problem);
}

static void set_base64(struct json *object, const char *key, const struct buf *bytes)
{
    SCOPED_BUF(encoded);

    base64_encode(&encoded, buf_text(bytes), bytes->length);
    json_set_string(object, key, buf_text(&encoded));
}

/* Adds {name, `member`: {}} to a list of a kubeconfig, and returns the inner object. */
static struct json *add_entry(struct json *config, const char *list, const char *member,
                              const char *name)
{
    struct json *entry = json_append(json_ensure_array(config, list), json_new_object());

    json_set_string(entry, "name", name);
    return json_set(entry, member, json_new_object());
}

static const char *server_url(const struct capi_pass *pass)
{
    const struct json *endpoint = json_at(pass->object, "spec.controlPlaneEndpoint");
    const char *host = json_string_or(json_get(endpoint, "host"), "");
    bool bare_ipv6 = strchr(host, ':') && *host != '[';

    return arena_printf(pass->arena, "https://%s%s%s:%" PRId64, bare_ipv6 ? "[" : "", host,
                        bare_ipv6 ? "]" : "", json_int_or(json_get(endpoint, "port"), 0));
}

static void write_kubeconfig(struct buf *out, const struct capi_pass *pass,
                             const struct signing *signing)
{
    const char *name = capi_name(pass->original);
    const char *user_name = arena_printf(pass->arena, "%s-admin", name);
    const char *context_name = arena_printf(pass->arena, "%s@%s", user_name, name);
    AUTO_JSON struct json *config = json_new_object();
    struct json *cluster = add_entry(config, "clusters", "cluster", name);
    struct json *user = add_entry(config, "users", "user", user_name);
    struct json *context = add_entry(config, "contexts", "context", context_name);

    json_set_string(config, "apiVersion", "v1");
    json_set_string(config, "kind", "Config");
    json_set_string(config, "current-context", context_name);
    json_set_string(cluster, "server", server_url(pass));
    set_base64(cluster, "certificate-authority-data", &signing->authority_certificate);
    set_base64(user, "client-certificate-data", &signing->certificate);
    set_base64(user, "client-key-data", &signing->key);
    json_set_string(context, "cluster", name);
    json_set_string(context, "user", user_name);
    yaml_write(out, config);
}

static void create_secret(struct capi_pass *pass, const char *name, const struct signing *signing)
{
    static const struct kube_resource secrets = {"", "v1", "secrets", "Secret"};
    struct json *secret = kube_object_new(&secrets, capi_namespace(pass->original), name);
    SCOPED_BUF(kubeconfig);

    write_kubeconfig(&kubeconfig, pass, signing);
    json_set_string(secret, "type", CAPI_GROUP "/secret");
    set_base64(json_ensure_object(secret, "data"), "value", &kubeconfig);
    capi_set_label(secret, CAPI_CLUSTER_NAME_LABEL, capi_name(pass->original));
    capi_set_owner(secret, pass->original, false);
    capi_create_take(pass, secret);
}

static int64_t rest(const struct capi_pass *pass, struct memory *memory, int64_t delay_ms)
{
    drop_signing(memory);
    memory->next_check_ms = pass->now_ms + delay_ms;
    return memory->next_check_ms;
}

static int64_t give_up(struct capi_pass *pass, struct memory *memory, const char *problem)
{
    if (!memory->warned)
        capi_warning(pass, "KubeconfigNotCreated", "%s", problem);
    memory->warned = true;
    return rest(pass, memory, RETRY_MS);
}

static const char *authority_name(const struct capi_pass *pass)
{
    return arena_printf(pass->arena, "%s-ca", capi_name(pass->original));
}

static bool read_entry(struct buf *out, const struct json *secret, const char *key)
{
    struct error err;

    return base64_decode(out, json_string_or(json_get(json_get(secret, "data"), key), ""), &err) &&
           out->length > 0;
}

static int64_t start_signing(struct capi_pass *pass, struct memory *memory,
                             struct kubeconfig_signer *signer, const char *name)
{
    struct capi_found authority = capi_read_secret(pass, authority_name(pass));

    if (authority.outcome == CAPI_SYNCING)
        return NEVER_MS;
    if (authority.outcome == CAPI_MISSING) /* a bootstrap provider has yet to write it */
        return pass->now_ms + RETRY_MS;
    if (!authority.object)
        return give_up(pass, memory, authority.message);
    if (capi_shadowed(pass->capi, "create", "Secret",
                      arena_printf(pass->arena, "%s/%s", capi_namespace(pass->original), name), ""))
        return rest(pass, memory, RECHECK_MS);

    struct signing *signing = memory->signing = NEW(struct signing);

    signing->signer = signer;
    signing->cluster_key = xstrdup(pass->key);
    if (!read_entry(&signing->authority_certificate, authority.object, "tls.crt") ||
        !read_entry(&signing->authority_key, authority.object, "tls.key"))
        return give_up(pass, memory,
                       arena_printf(pass->arena, "Secret %s needs both tls.crt and tls.key",
                                    authority_name(pass)));
    list_append(&signer->waiting, &signing->link);
    timer_after(&signer->turn, 0);
    return NEVER_MS;
}

static void notice_probe(const struct capi_pass *pass, struct memory *memory)
{
    const char *problem = workload_probe(pass->capi->workloads, pass->key).problem;

    if (text_equal(problem, memory->probe_problem))
        return;
    if (!text_empty(problem))
        memory->next_check_ms = 0;
    free(memory->probe_problem);
    memory->probe_problem = xstrdup(problem);
}

int64_t cluster_ensure_kubeconfig(struct capi_pass *pass, struct kubeconfig_signer *signer)
{
    struct memory *memory = capi_memory(pass, sizeof *memory);
    const struct signing *signing = memory->signing;
    const char *name = arena_printf(pass->arena, "%s-kubeconfig", capi_name(pass->original));

    notice_probe(pass, memory);
    if (pass->now_ms < memory->next_check_ms)
        return memory->next_check_ms;
    if (signing && !signing->finished)
        return NEVER_MS;
    if (signing && signing->error.kind != ERROR_NONE)
        return give_up(
            pass, memory,
            arena_printf(pass->arena, "Secret %s: %s", authority_name(pass), signing->error.text));

    struct capi_found existing = capi_read_secret(pass, name);

    if (existing.outcome == CAPI_SYNCING)
        return NEVER_MS;
    if (existing.object) {
        memory->warned = false;
        return rest(pass, memory, RECHECK_MS);
    }
    if (existing.outcome != CAPI_MISSING)
        return give_up(pass, memory, existing.message);
    if (!signing)
        return start_signing(pass, memory, signer, name);
    create_secret(pass, name, signing);
    return NEVER_MS;
}
