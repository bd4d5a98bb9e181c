/* Puts the market, the fleet and the requests together as a provider. */
#include "cloud/sim/sim.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/sim/class_status.h"
#include "cloud/sim/requests.h"
#include "kube/admission.h"
#include "net/encoding.h"

/* One client stands for every kubelet of the cluster. */
#define KUBELET_QPS 2000
#define KUBELET_BURST 2000

struct sim {
    struct provider provider;
    struct sim_options options;
    struct sim_cloud cloud;
    struct kube_cluster *client;
    struct chores *class_chores; /* NULL unless started */
};

static struct sim *sim_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct sim, provider);
}

static void tend_class(struct sim *sim, const struct market_class *entry)
{
    if (sim->class_chores)
        sim_class_tend(sim->class_chores, entry, platform_now_ms(sim->cloud.market.platform));
}

static void class_changed(struct provider *provider, const struct node_class *class)
{
    struct sim *sim = sim_of(provider);
    const struct market_class *entry = market_put_class(&sim->cloud.market, class);

    if (!entry->listed)
        log_warn(kube_cluster_log(sim->client), "a node class cannot be simulated", "class",
                 class->meta.name, "error", entry->problem.text);
    tend_class(sim, entry);
}

static void class_removed(struct provider *provider, const char *key)
{
    market_remove_class(&sim_of(provider)->cloud.market, key);
}

static void on_machine_started(void *market, const char *claim_uid, const char *offering)
{
    market_hold(market, claim_uid, offering);
}

static void on_machine_ended(void *market, const char *claim_uid)
{
    market_release(market, claim_uid);
}

static void on_interrupted(void *market, const struct interruption *interruption)
{
    const struct interruption_sink *sink = &((struct market *)market)->provider->interruptions;

    if (sink->receive)
        sink->receive(sink->context, interruption);
}

static void start(struct provider *provider)
{
    static const struct fleet_handler handler = {on_machine_started, on_machine_ended,
                                                 on_interrupted};
    struct sim *sim = sim_of(provider);
    struct sim_cloud *cloud = &sim->cloud;

    if (cloud->fleet)
        return;
    log_warn(kube_cluster_log(sim->client),
             "nodes are simulated: no machine is launched, and their pods run no containers",
             "server", kube_cluster_config(sim->client)->server);
    cloud->fleet =
        fleet_new(sim->client, cloud->cluster, cloud->namespace, &handler, &cloud->market);
    sim->class_chores = chores_new(sim->client, cloud->cluster);
    MAP_EACH(entry, &cloud->market.classes)
        tend_class(sim, entry->value);
}

static void stop(struct provider *provider)
{
    struct sim *sim = sim_of(provider);

    fleet_free(sim->cloud.fleet);
    sim->cloud.fleet = NULL;
    chores_free(sim->class_chores);
    sim->class_chores = NULL;
}

static void sim_free(struct provider *provider)
{
    struct sim *sim = sim_of(provider);

    stop(provider);
    market_done(&sim->cloud.market);
    kube_cluster_free(sim->client);
    free(sim);
}

static struct operation *launch(struct provider *provider, const struct node_claim *claim,
                                provider_reply_fn *done, void *context)
{
    return sim_launch(&sim_of(provider)->cloud, claim, done, context);
}

static struct operation *get(struct provider *provider, const struct instance_ref *ref,
                             provider_reply_fn *done, void *context)
{
    return sim_get(&sim_of(provider)->cloud, ref, done, context);
}

static struct operation *terminate(struct provider *provider, const struct instance_ref *ref,
                                   provider_reply_fn *done, void *context)
{
    return sim_terminate(&sim_of(provider)->cloud, ref, done, context);
}

static struct operation *list(struct provider *provider, provider_reply_fn *done, void *context)
{
    return sim_list(&sim_of(provider)->cloud, done, context);
}

static bool class_hash(struct provider *provider, const struct node_class *class,
                       struct arena *arena, struct spec_hash *out)
{
    return market_class_hash(&sim_of(provider)->cloud.market, class, arena, out);
}

static bool drift(struct provider *provider, const struct node_claim *claim, const char **reason)
{
    return market_drift(&sim_of(provider)->cloud.market, claim, reason);
}

static void set_aside(struct provider *provider, const struct node_claim *claim)
{
    market_set_aside(&sim_of(provider)->cloud.market, claim);
}

static void acknowledge(struct provider *provider, const char *id)
{
    fleet_acknowledge(sim_of(provider)->cloud.fleet, id);
}

struct provider *sim_provider_new_take(struct kube_cluster *cluster, struct kube_config *config,
                                       struct interner *interner, const struct sim_options *options,
                                       struct error *err)
{
    static const struct provider_ops ops = {
        sim_free,  class_changed, class_removed, start, stop,      launch,      get,
        terminate, list,          class_hash,    drift, set_aside, acknowledge,
    };
    static const struct kube_resource *const kinds[] = {&KUBE_EC2_NODE_CLASSES,
                                                        &KUBE_KWOK_NODE_CLASSES};
    struct platform *platform = kube_cluster_platform(cluster);
    struct kube_cluster_options client = {KUBELET_QPS, KUBELET_BURST, .user_agent = "tenon-sim",
                                          .log = *kube_cluster_log(cluster)};
    const char *ca_pem = kube_cluster_config(cluster)->connection.ca_pem;
    struct sim *sim = NEW(struct sim);

    client.log.name = "sim";
    client.read_only = kube_cluster_options(cluster)->read_only;
    sim->provider = (struct provider){&ops, kinds, LENGTH(kinds)};
    sim->options = *options;
    sim->client = kube_cluster_new_take(platform, config, &client);
    sim->cloud = (struct sim_cloud){
        .cluster = cluster,
        .namespace = text_empty(options->namespace) ? SIM_DEFAULT_NAMESPACE : options->namespace,
        .market = {&sim->provider, platform, interner, &sim->options},
    };
    if (ca_pem)
        base64_encode(&sim->cloud.market.ca_bundle, ca_pem, strlen(ca_pem));
    if (market_init(&sim->cloud.market, err))
        return &sim->provider;
    sim_free(&sim->provider);
    return NULL;
}
