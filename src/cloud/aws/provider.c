/* Puts the parts together as a provider, and routes each request to its part. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "catalog/ec2.h"
#include "cloud/aws/class/drift.h"
#include "cloud/aws/class/resolver.h"
#include "cloud/aws/launch/instances.h"
#include "cloud/aws/launch/launcher.h"
#include "cloud/aws/launch/templates.h"
#include "cloud/aws/market/market.h"
#include "cloud/aws/notices/notices.h"
#include "net/encoding.h"

#define CLUSTER_NAME_MAX 100
#define CLUSTER_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static struct aws *aws_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct aws, provider);
}

static void class_changed(struct provider *provider, const struct node_class *class)
{
    aws_resolver_put(aws_of(provider)->resolver, class);
}

static void class_removed(struct provider *provider, const char *key)
{
    aws_resolver_remove(aws_of(provider)->resolver, key);
}

static void start(struct provider *provider)
{
    struct aws *aws = aws_of(provider);

    if (aws->started)
        return;
    aws->started = true;
    aws_market_start(aws->market);
    aws_templates_start(aws->templates);
    aws_instances_start(aws->instances);
    aws_notices_start(aws->notices);
    aws_resolver_role_changed(aws->resolver);
}

static void stop(struct provider *provider)
{
    struct aws *aws = aws_of(provider);

    if (!aws->started)
        return;
    aws->started = false;
    aws_resolver_role_changed(aws->resolver);
    aws_notices_stop(aws->notices);
    aws_instances_stop(aws->instances);
    aws_templates_stop(aws->templates);
}

static void aws_free(struct provider *provider)
{
    struct aws *aws = aws_of(provider);

    stop(provider);
    aws_resolver_free(aws->resolver);
    aws_notices_free(aws->notices);
    aws_launcher_free(aws->launcher);
    aws_instances_free(aws->instances);
    aws_templates_free(aws->templates);
    aws_market_free(aws->market);
    aws_client_free(aws->client);
    free(aws);
}

static struct operation *launch(struct provider *provider, const struct node_claim *claim,
                                provider_reply_fn *done, void *context)
{
    return aws_launch(aws_of(provider)->launcher, claim, done, context);
}

static struct operation *get(struct provider *provider, const struct instance_ref *ref,
                             provider_reply_fn *done, void *context)
{
    return aws_instances_get(aws_of(provider)->instances, ref, done, context);
}

static struct operation *terminate(struct provider *provider, const struct instance_ref *ref,
                                   provider_reply_fn *done, void *context)
{
    return aws_instances_terminate(aws_of(provider)->instances, ref, done, context);
}

static struct operation *list(struct provider *provider, provider_reply_fn *done, void *context)
{
    return aws_instances_list(aws_of(provider)->instances, done, context);
}

static bool class_hash(struct provider *provider, const struct node_class *class,
                       struct arena *arena, struct spec_hash *out)
{
    *out = aws_class_hash(aws_of(provider), class, arena);
    return true;
}

static bool drift(struct provider *provider, const struct node_claim *claim, const char **reason)
{
    return aws_drift(aws_of(provider), claim, reason);
}

/* An instance that is starting or stopping may show no reservation, and yet have one to go to. */
static bool left_reservation(struct provider *provider, const struct node_claim *claim,
                             struct texts *label_keys)
{
    static const char *const keys[] = {LABEL_EC2_RESERVATION_ID, LABEL_EC2_RESERVATION_TYPE,
                                       LABEL_EC2_RESERVATION_INTERRUPTIBLE};
    const struct aws *aws = aws_of(provider);
    const struct aws_instance *instance = aws_instances_cached(aws->instances, claim->provider_id);

    *label_keys = (struct texts){keys, LENGTH(keys)};
    return instance && text_equal(instance->state, "running") && !instance->spot &&
           (text_empty(instance->reservation_id) || !aws->options.reserved_capacity);
}

static void set_aside(struct provider *provider, const struct node_claim *claim)
{
    aws_market_interrupted(aws_of(provider)->market, claim);
}

static void acknowledge(struct provider *provider, const char *id)
{
    aws_notices_acknowledge(aws_of(provider)->notices, id);
}

static void node_seen(struct provider *provider, const struct node_claim *claim,
                      const struct node *node)
{
    aws_market_node_seen(aws_of(provider)->market, claim, node);
    aws_instances_node_seen(aws_of(provider)->instances, claim, node);
}

static const char *read_environment(void *context, const char *name)
{
    (void)context;
    return getenv(name);
}

static bool may_write(void *context)
{
    const struct aws *aws = context;

    return aws->started && kube_cluster_may_write(aws->cluster);
}

/* The name goes into EC2's filters, where a wildcard would match other clusters' instances. */
bool aws_options_check(const struct aws_options *options, struct error *err)
{
    const char *name = options->cluster_name;
    const char *endpoint = options->cluster_endpoint;
    SCOPED_BUF(certificate);

    if (text_empty(name))
        return error_set(err, ERROR_USAGE,
                         "--provider aws needs --cluster-name or CLUSTER_NAME; "
                         "--provider sim runs on the simulated cloud");
    if (strlen(name) > CLUSTER_NAME_MAX || name[strspn(name, CLUSTER_NAME_CHARACTERS)])
        return error_set(err, ERROR_USAGE,
                         "--cluster-name must be at most %d letters, digits, dots, hyphens and "
                         "underscores",
                         CLUSTER_NAME_MAX);
    if (!text_empty(endpoint) && !text_starts_with(endpoint, "https://"))
        return error_set(err, ERROR_USAGE, "--cluster-endpoint must start with https://");
    if (options->cluster_ca_bundle && !base64_decode(&certificate, options->cluster_ca_bundle, err))
        return error_set(err, ERROR_USAGE, "--cluster-ca-bundle must be in base64");
    return true;
}

struct provider *aws_provider_new(struct kube_cluster *cluster, struct interner *interner,
                                  const struct aws_options *options, struct error *err)
{
    static const struct provider_ops ops = {
        aws_free,
        class_changed,
        class_removed,
        start,
        stop,
        launch,
        get,
        terminate,
        list,
        class_hash,
        drift,
        set_aside,
        acknowledge,
        node_seen,
        aws_launch_batches,
        .left_reservation = left_reservation,
    };
    static const struct kube_resource *const kinds[] = {&KUBE_EC2_NODE_CLASSES};

    if (!aws_options_check(options, err))
        return NULL;

    struct aws *aws = NEW(struct aws);

    *aws = (struct aws){
        .provider = {&ops, kinds, LENGTH(kinds), .lists_unstarted = true},
        .options = *options,
        .platform = kube_cluster_platform(cluster),
        .cluster = cluster,
        .interner = interner,
        .log = *kube_cluster_log(cluster),
        .metrics = kube_cluster_metrics(cluster),
    };
    aws->log.name = "aws";
    aws->client = aws_client_new(&(struct aws_client_options){.platform = aws->platform,
                                                              .log = &aws->log,
                                                              .getenv = read_environment,
                                                              .may_write = may_write,
                                                              .context = aws,
                                                              .metrics = aws->metrics},
                                 err);
    if (!aws->client) {
        free(aws);
        return NULL;
    }
    aws->resolver = aws_resolver_new(aws);
    aws->market = aws_market_new(aws);
    aws->templates = aws_templates_new(aws);
    aws->instances = aws_instances_new(aws);
    aws->launcher = aws_launcher_new(aws);
    aws->notices = aws_notices_new(aws);
    return &aws->provider;
}
