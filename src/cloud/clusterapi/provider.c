/* Puts the cache, the offers and the requests together as a provider. */
#include "cloud/clusterapi/provider.h"

#include "base/alloc.h"
#include "cloud/clusterapi/offers.h"
#include "cloud/clusterapi/request.h"

static struct capi_cloud *cloud_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct capi_cloud, provider);
}

const struct json *cloud_cluster(const struct capi_cloud *cloud, const struct capi_view *view,
                                 struct error *err)
{
    const struct cluster_api_options *options = &cloud->options;

    if (!capi_cache_synced(cloud->cache, err)) {
        err->kind = ERROR_FAILED;
        error_wrap(err, "the management cluster");
        return NULL;
    }

    const struct json *cluster =
        capi_get(view, CAPI_CLUSTER, options->namespace, options->cluster_name);

    if (!cluster)
        error_set(err, ERROR_INVALID,
                  "the management cluster has no Cluster %s/%s; check --cluster-name and "
                  "--cluster-api-namespace",
                  options->namespace, options->cluster_name);
    return cluster;
}

struct capi_objects cloud_list(const struct capi_cloud *cloud, const struct capi_view *view,
                               enum capi_kind kind)
{
    return capi_list_cluster(view, kind, cloud->options.namespace, cloud->options.cluster_name);
}

static void cloud_free(struct provider *provider)
{
    struct capi_cloud *cloud = cloud_of(provider);

    stewards_done(cloud);
    capi_cache_free(cloud->cache);
    offers_free(cloud->offers);
    free(cloud);
}

static void class_changed(struct provider *provider, const struct node_class *class)
{
    offers_put_class(cloud_of(provider)->offers, class);
}

static void class_removed(struct provider *provider, const char *key)
{
    offers_remove_class(cloud_of(provider)->offers, key);
}

static void start(struct provider *provider)
{
    cloud_of(provider)->started = true;
    offers_refresh(cloud_of(provider)->offers);
}

static void stop(struct provider *provider)
{
    cloud_of(provider)->started = false;
}

static struct operation *launch(struct provider *provider, const struct node_claim *claim,
                                provider_reply_fn *done, void *context)
{
    return capi_launch(cloud_of(provider), claim, done, context);
}

static struct operation *get(struct provider *provider, const struct instance_ref *ref,
                             provider_reply_fn *done, void *context)
{
    return capi_get_instance(cloud_of(provider), ref, done, context);
}

static struct operation *terminate(struct provider *provider, const struct instance_ref *ref,
                                   provider_reply_fn *done, void *context)
{
    return capi_terminate(cloud_of(provider), ref, done, context);
}

static struct operation *list(struct provider *provider, provider_reply_fn *done, void *context)
{
    return capi_list_instances(cloud_of(provider), done, context);
}

/* A MachineDeployment rolls its own template out, so nothing here drifts. */
static bool class_hash(struct provider *provider, const struct node_class *class,
                       struct arena *arena, struct spec_hash *out)
{
    (void)provider;
    (void)class;
    (void)arena;
    (void)out;
    return false;
}

static bool drift(struct provider *provider, const struct node_claim *claim, const char **reason)
{
    (void)provider;
    (void)claim;
    *reason = NULL;
    return true;
}

static void set_aside(struct provider *provider, const struct node_claim *claim)
{
    const char *deployment = labels_get_text(claim->meta.labels, LABEL_MACHINE_DEPLOYMENT);

    if (deployment)
        offers_set_aside(cloud_of(provider)->offers, deployment);
}

/* Cluster API sends no notices. */
static void acknowledge(struct provider *provider, const char *id)
{
    (void)provider;
    (void)id;
}

static void node_seen(struct provider *provider, const struct node_claim *claim,
                      const struct node *node)
{
    offers_learn(cloud_of(provider)->offers, claim, node);
}

static struct start_timeouts timeouts(struct provider *provider, const char *key)
{
    const struct offer *offer = offers_find(cloud_of(provider)->offers, key);

    return offer ? offer->timeouts : (struct start_timeouts){0};
}

struct provider *cluster_api_provider_new(const struct cluster_api_options *options)
{
    static const struct provider_ops ops = {
        cloud_free, class_changed, class_removed, start,     stop,
        launch,     get,           terminate,     list,      class_hash,
        drift,      set_aside,     acknowledge,   node_seen, .timeouts = timeouts,
    };
    static const struct kube_resource *const kinds[] = {&KUBE_CLUSTER_API_NODE_CLASSES};
    struct capi_cloud *cloud = NEW(struct capi_cloud);

    cloud->provider = (struct provider){&ops, kinds, LENGTH(kinds)};
    cloud->options = *options;
    cloud->platform = kube_cluster_platform(options->workload);
    cloud->cache = capi_cache_new(options->management, options->namespace,
                                  CAPI_BIT(CAPI_CLUSTER) | CAPI_BIT(CAPI_MACHINE_DEPLOYMENT) |
                                      CAPI_BIT(CAPI_MACHINE));
    cloud->offers = offers_new(cloud);
    return &cloud->provider;
}
