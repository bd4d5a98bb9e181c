/* The whole AWS provider against an account whose answers are the input: a mapping from actions to
 * replies, with the EC2NodeClass under "class" and the API server's answers under their paths. */
#include <string.h>

#include "base/text.h"
#include "cloud/aws/aws.h"
#include "codec/decode.h"
#include "fuzz.h"
#include "support/fake_aws.h"

/* A page token in a standing reply would never end. */
#define MOST_REQUESTS 300

static const char CLAIM[] =
    "{metadata: {name: one, uid: u, labels: {karpenter.sh/nodepool: pool}},"
    " spec: {requirements: [], nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass,"
    " name: default}}}";

struct account {
    const struct json *replies;
    int requests;
};

static const char *action_of(struct arena *arena, const struct fake_exchange *exchange)
{
    const char *target = fake_header(exchange, "X-Amz-Target");
    const char *body = exchange->request.body;

    if (target)
        return strchr(target, '.') + 1;
    if (body && text_starts_with(body, "Action="))
        return arena_strndup(arena, body + strlen("Action="),
                             strcspn(body, "&") - strlen("Action="));
    return exchange->path;
}

static void serve(void *context, struct fake_exchange *exchange)
{
    SCOPED_ARENA(arena);
    struct account *account = context;
    const struct json *reply = json_get(account->replies, action_of(&arena, exchange));

    if (++account->requests > MOST_REQUESTS)
        return;
    exchange->delay_ms = text_equal(json_key(reply), "ReceiveMessage") ? 5 * SECOND_MS : 0;
    if (exchange->request.body && strstr(exchange->request.body, "DryRun=true"))
        fake_aws_refuse(exchange, 412, "DryRunOperation", "");
    else if (json_string(reply))
        fake_aws_refuse(exchange, 400, json_string(reply), "refused");
    else if (reply)
        fake_aws_answer_json(exchange, reply);
    else
        fake_aws_answer(exchange, "{}");
}

static void check_catalog(void *context, const struct catalog *catalog)
{
    VEC_EACH(type, &catalog->types)
        VEC_EACH(resource, &type->allocatable)
            assert(resource->amount >= 0);
}

static void check_notice(void *context, const struct interruption *notice)
{
    assert(*notice->id);
}

static void ignore_reply(void *context, const struct provider_reply *reply)
{
}

static void exercise(struct provider *provider, struct fake_platform *fake,
                     const struct object *class, const struct node_claim *claim)
{
    provider->handler.catalog_changed = check_catalog;
    provider->interruptions.receive = check_notice;
    provider_start(provider);
    provider_class_changed(provider, (const struct node_class *)class);
    fake_platform_run(fake, 5 * SECOND_MS);

    struct instance_ref ref = {"one", "u", "aws:///us-west-2a/i-1"};
    struct operation *operations[] = {
        provider_launch(provider, claim, ignore_reply, NULL),
        provider_list(provider, ignore_reply, NULL),
        provider_terminate(provider, &ref, ignore_reply, NULL),
    };

    fake_platform_run(fake, 5 * SECOND_MS);
    for (size_t i = 0; i < LENGTH(operations); i++)
        operation_free(operations[i]);
}

static const void *decode(const struct fuzz_input *in, enum kind kind, const struct json *json)
{
    struct object *object = NULL;

    if (object_decode(in->interner, kind, json, &object, in->err))
        object_give(in->arena, object);
    return object;
}

void fuzz_aws_account(const struct fuzz_input *in)
{
    struct account account = {json_first(in->documents)};
    const struct object *class = decode(in, KIND_NODE_CLASS, json_get(account.replies, "class"));

    if (!class)
        return;

    struct fake_platform *fake = fake_platform_new(1);
    struct fake_aws *aws = fake_aws_new(fake);
    struct kube_cluster *cluster = kube_cluster_new_take(
        &fake->platform, kube_config_new("https://api.test"), &(struct kube_cluster_options){0});
    struct aws_options options = {"test", .interruption_queue = "queue", .reserved_capacity = true};

    fake->serve = serve;
    fake->serve_context = &account;
    JSON_EACH(variable, aws->environment)
        setenv(json_key(variable), json_string(variable), true);

    struct provider *provider = aws_provider_new(cluster, in->interner, &options, in->err);

    exercise(provider, fake, class, decode(in, KIND_NODE_CLAIM, fuzz_constant(in, CLAIM)));
    provider_free(provider);
    kube_cluster_free(cluster);
    fake_aws_free(aws);
    fake_platform_free(fake);
}
