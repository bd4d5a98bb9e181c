/* The interface to whatever sells machines. Nothing here blocks.
 *
 * Requests follow the platform's rules: the callback runs once, never from the call that starts
 * the request, and the caller always frees the operation, which cancels the callback but not
 * necessarily the effect. Free all operations before the provider. */
#pragma once

#include "cloud/interruption.h"
#include "cloud/launch_batch.h"
#include "kube/resource.h"
#include "model/catalog.h"
#include "model/pool.h"
#include "net/platform.h"

struct provider_handler {
    /* What a class can launch is known, or has changed. Retain the catalog to keep it. May be
     * called from within provider_class_changed. */
    void (*catalog_changed)(void *context, const struct catalog *catalog);

    /* May be NULL. See provider_catalog_for; it returns a new reference. */
    const struct catalog *(*overlay)(void *context, const struct catalog *catalog,
                                     const struct node_claim *claim);
};

/* The first member of an implementation's struct. */
struct provider {
    const struct provider_ops *ops;

    /* The kinds of node class that it serves. A cluster needs the CRD of only one of them. */
    const struct kube_resource *const *class_kinds;
    uint32_t class_kind_count;
    bool lists_unstarted; /* provider_list works before the start, and informs provider_drift */

    /* The owner sets these before it announces the first class. */
    struct provider_handler handler;
    void *context;
    struct interruption_sink interruptions;
};

/* Which machine a request is about. Strings are copied. */
struct instance_ref {
    const char *claim_name;
    const char *claim_uid;
    const char *provider_id; /* "" if the claim never recorded one */

    /* A listed instance of a batch has only the `id`, and may name no claim. */
    struct launch_batch batch;
};

struct instance {
    struct instance_ref ref;
    int64_t launched_ms;

    /* Of a launch only. The labels and annotations are those to add to the claim. */
    const struct labels *labels;
    const struct labels *annotations;
    struct resources capacity;
    struct resources allocatable;
    const char *image_id; /* "" if there is no such thing */
};

/* Lasts until the callback returns, even if that frees the operation. Errors that a request does
 * not list below mean: try again later. */
struct provider_reply {
    struct error error;
    const struct instance *instances;
    uint32_t count;

    /* Of a launch or termination that has to wait. The error's text says for what. */
    bool under_way;
};

/* How long a claim may take to get its instance, and then its Node. */
struct start_timeouts {
    int64_t launch_ms;
    int64_t registration_ms;
};

typedef void provider_reply_fn(void *context, const struct provider_reply *reply);

struct instance_ref instance_ref_of(const struct node_claim *claim);

/* Accepts NULL. */
void provider_free(struct provider *provider);

/* The kind that a pool or claim refers to, or NULL if it is another provider's. */
const struct kube_resource *provider_class_kind(const struct provider *provider,
                                                const struct class_ref *ref);

/* Announce every version of every class, on a standby too. The provider retains the class, hands
 * back its catalog and, while started, keeps its status. */
void provider_class_changed(struct provider *provider, const struct node_class *class);

/* `key` is the class's `meta.name`. The owner drops the catalog itself. */
void provider_class_removed(struct provider *provider, const char *key);

/* For implementations: `catalog` with the prices and resources that NodeOverlays give the claim's
 * pool, which a launch must choose by. It lasts as long as `arena`. */
const struct catalog *provider_catalog_for(const struct provider *provider,
                                           const struct catalog *catalog,
                                           const struct node_claim *claim, struct arena *arena);

/* Start on winning the lease and stop on giving it up. Requests need a started provider. */
void provider_start(struct provider *provider);
void provider_stop(struct provider *provider);

/* Replies with the claim's one instance, launching it unless any process already has.
 *
 *   ERROR_NO_CAPACITY  nothing that the claim allows can be had; the catalog already says so
 *   ERROR_NOT_READY    its class is missing or cannot launch
 *
 * After either of these the claim has no instance. */
struct operation *provider_launch(struct provider *provider, const struct node_claim *claim,
                                  provider_reply_fn *done, void *context);

/* Those of the class with this key. 0 stands for the usual. */
struct start_timeouts provider_timeouts(struct provider *provider, const char *key);

/* Whether like claims that are planned for the offering should be put in a launch_batch. */
bool provider_batches(struct provider *provider, const struct offering *offering);

/* Replies with the instance, or ERROR_NOT_FOUND. */
struct operation *provider_get(struct provider *provider, const struct instance_ref *ref,
                               provider_reply_fn *done, void *context);

/* Success means that termination is under way: ask again until ERROR_NOT_FOUND says that the
 * instance is gone, or never was. Finds an instance whose launch was not recorded, too. */
struct operation *provider_terminate(struct provider *provider, const struct instance_ref *ref,
                                     provider_reply_fn *done, void *context);

/* Replies with all of this cluster's instances. The latest launches may be missing. */
struct operation *provider_list(struct provider *provider, provider_reply_fn *done, void *context);

/* The class's hash, in `arena`; false if its kind has none. A launch reports spec_hash_wanted of it
 * among the instance's annotations. */
MUST_CHECK bool provider_class_hash(struct provider *provider, const struct node_class *class,
                                    struct arena *arena, struct spec_hash *out);

/* Whether a launched claim differs from what its class would launch now, by what the provider has
 * last heard. `*reason` is a constant, or NULL if it does not. False if the provider cannot tell.
 */
MUST_CHECK bool provider_drift(struct provider *provider, const struct node_claim *claim,
                               const char **reason);

/* Whether the machine of a claim that was launched as reserved now runs on demand, by what the
 * provider has last heard. If so, `*label_keys` are the labels that described its reservation. */
MUST_CHECK bool provider_left_reservation(struct provider *provider, const struct node_claim *claim,
                                          struct texts *label_keys);

/* Stops selling, for a while, the offering that the claim was interrupted or stuck in. */
void provider_set_aside(struct provider *provider, const struct node_claim *claim);

/* Tells of an initialized claim's Node, from which the provider may correct its catalogs. */
void provider_node_seen(struct provider *provider, const struct node_claim *claim,
                        const struct node *node);

/* The notice with this ID has been dealt with. */
void provider_acknowledge(struct provider *provider, const char *id);

struct provider_ops {
    void (*free)(struct provider *provider);
    void (*class_changed)(struct provider *provider, const struct node_class *class);
    void (*class_removed)(struct provider *provider, const char *key);
    void (*start)(struct provider *provider);
    void (*stop)(struct provider *provider);
    struct operation *(*launch)(struct provider *provider, const struct node_claim *claim,
                                provider_reply_fn *done, void *context);
    struct operation *(*get)(struct provider *provider, const struct instance_ref *ref,
                             provider_reply_fn *done, void *context);
    struct operation *(*terminate)(struct provider *provider, const struct instance_ref *ref,
                                   provider_reply_fn *done, void *context);
    struct operation *(*list)(struct provider *provider, provider_reply_fn *done, void *context);
    bool (*class_hash)(struct provider *provider, const struct node_class *class,
                       struct arena *arena, struct spec_hash *out);
    bool (*drift)(struct provider *provider, const struct node_claim *claim, const char **reason);
    void (*set_aside)(struct provider *provider, const struct node_claim *claim);
    void (*acknowledge)(struct provider *provider, const char *id);

    /* These may be NULL. */
    void (*node_seen)(struct provider *provider, const struct node_claim *claim,
                      const struct node *node);
    bool (*batches)(const struct offering *offering);
    struct start_timeouts (*timeouts)(struct provider *provider, const char *key);
    bool (*left_reservation)(struct provider *provider, const struct node_claim *claim,
                             struct texts *label_keys);
};
