#include "view/follower.h"

#include "base/alloc.h"
#include "kube/informer.h"
#include "model/names.h"
#include "model/pool.h"
#include "sync/cluster_sync.h"
#include "sync/live.h"

/* One kind of Cluster API's, in one version. */
struct lookout {
    struct follower *follower;
    const struct kube_resource *resource;
    struct lookout *older; /* which stands in while this version is not served; or NULL */
    struct kube_informer *informer;
};

struct follower {
    struct kube_cluster *cluster;
    struct cluster_sync *sync;
    struct state *state;
    struct machines *machines;
    struct files_options options;
    struct lookout lookouts[MACHINES_KINDS][MACHINES_VERSIONS];
    struct map zones; /* that a Node or claim has had */
    struct error catalog_error;
    bool changed;
    bool catalogs_stale;
};

static void lookout_start(struct lookout *lookout);

static void lookout_stop(struct lookout *lookout)
{
    kube_informer_free(lookout->informer);
    lookout->informer = NULL;
}

static void on_machine(void *context, enum kube_change change, struct json *object)
{
    struct follower *follower = ((struct lookout *)context)->follower;

    if (change == KUBE_DELETED)
        machines_forget(follower->machines, object);
    else
        machines_note(follower->machines, object);
    follower->changed = true;
}

static void on_list_begin(void *context)
{
    struct lookout *lookout = context;

    /* A newer version that is not served begins a list with every attempt. */
    if (!lookout->older || !lookout->older->informer)
        machines_forget_kind(lookout->follower->machines, lookout->resource->kind);
}

static void on_list_end(void *context, const char *resource_version)
{
    struct lookout *lookout = context;

    (void)resource_version;
    if (lookout->older)
        lookout_stop(lookout->older);
    lookout->follower->changed = true;
}

static void on_failed(void *context, const struct error *err)
{
    struct lookout *lookout = context;

    if (err->kind == ERROR_NOT_FOUND && lookout->older && !lookout->older->informer)
        lookout_start(lookout->older);
}

static void lookout_start(struct lookout *lookout)
{
    static const struct kube_informer_handler handler = {on_list_begin, on_machine, on_list_end,
                                                         on_failed};

    lookout->informer = kube_informer_new(
        lookout->follower->cluster, &(struct kube_selection){lookout->resource}, &handler, lookout);
}

static bool bears_on_catalogs(struct follower *follower, enum kind kind, const void *before,
                              const struct object *after)
{
    if (kind == KIND_NODE_POOL)
        return !before || !after ||
               ((const struct node_pool *)before)->generation !=
                   ((const struct node_pool *)after)->generation;
    if ((kind == KIND_NODE || kind == KIND_NODE_CLAIM) && after)
        return !map_put(&follower->zones, atom_text(labels_get(after->labels, KNOWN(LABEL_ZONE))),
                        follower);
    return kind == KIND_NODE_CLASS;
}

static void on_change(void *context, enum kind kind, const void *before, const void *after)
{
    struct follower *follower = context;

    follower->changed = true;
    follower->catalogs_stale |= bears_on_catalogs(follower, kind, before, after);
}

struct follower *follower_new_take(struct platform *platform, struct kube_config *config,
                                   struct state *state, struct machines *machines,
                                   const struct files_options *options)
{
    struct follower *follower = NEW(struct follower);
    struct kube_cluster *cluster =
        kube_cluster_new_take(platform, config, &(struct kube_cluster_options){.read_only = true});

    *follower =
        (struct follower){cluster, cluster_sync_new(cluster, state), state, machines, *options};
    state_observe(state, on_change, follower);
    cluster_sync_only_look(follower->sync);
    cluster_sync_follow(follower->sync, live_kinds() | (GATED_KINDS & ~options->gated_off));
    cluster_sync_follow_class(follower->sync, &KUBE_EC2_NODE_CLASSES, true);
    cluster_sync_follow_class(follower->sync, &KUBE_KWOK_NODE_CLASSES, true);
    cluster_sync_follow_class(follower->sync, &KUBE_CLUSTER_API_NODE_CLASSES, true);
    for (size_t kind = 0; kind < MACHINES_KINDS; kind++) {
        struct lookout *pair = follower->lookouts[kind];

        pair[0] = (struct lookout){follower, &MACHINES_RESOURCES[kind][0], &pair[1]};
        pair[1] = (struct lookout){follower, &MACHINES_RESOURCES[kind][1]};
        lookout_start(pair);
    }
    return follower;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    for (size_t kind = 0; kind < MACHINES_KINDS; kind++)
        for (size_t version = 0; version < MACHINES_VERSIONS; version++)
            lookout_stop(&follower->lookouts[kind][version]);
    state_forget(follower->state, follower);
    cluster_sync_free(follower->sync);
    kube_cluster_free(follower->cluster);
    map_done(&follower->zones);
    free(follower);
}

/* Cluster API may be missing or forbidden, so a failure counts as its answer. */
static bool has_answer(const struct lookout *lookout)
{
    return !lookout->informer || kube_informer_synced(lookout->informer) ||
           kube_informer_error(lookout->informer);
}

bool follower_synced(const struct follower *follower)
{
    for (size_t kind = 0; kind < MACHINES_KINDS; kind++)
        for (size_t version = 0; version < MACHINES_VERSIONS; version++)
            if (!has_answer(&follower->lookouts[kind][version]))
                return false;
    return cluster_sync_synced(follower->sync);
}

const struct error *follower_error(const struct follower *follower)
{
    const struct error *err = cluster_sync_error(follower->sync);

    return err || follower->catalog_error.kind == ERROR_NONE ? err : &follower->catalog_error;
}

bool follower_take_news(struct follower *follower)
{
    bool changed = follower->changed;

    if (follower->catalogs_stale &&
        files_renew_catalogs(follower->state, &follower->options, &follower->catalog_error))
        follower->catalog_error = (struct error){0};
    follower->catalogs_stale = follower->changed = false;
    return changed;
}
