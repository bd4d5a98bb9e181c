/* Lists a node's pods as they are now, without making the API server read every pod.
 *
 * On an etcd older than 3.4.31 or 3.5.13, a current list decodes all pods, whatever its selector.
 * So a list of one pod first learns the current version, and the server's indexed cache then
 * answers once it has reached that version. If it does not get there, the plain list follows. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/control.h"

#define FEW_PODS 500                      /* reading so many costs less than the detour */
#define CACHE_PATIENCE_MS (3 * SECOND_MS) /* as long as the server itself waits */

struct listing {
    struct operation operation;
    struct kube_cluster *cluster;
    char *selector;
    struct operation *call;
    struct timer patience;
    kube_reply_fn *done;
    void *context;
};

static void list(struct listing *listing, const char *selector, const char *query,
                 kube_reply_fn *done, void *context)
{
    struct kube_request request = {
        .verb = KUBE_LIST,
        .resource = &KUBE_PODS,
        .field_selector = selector,
        .query = query,
    };

    operation_free(listing->call);
    listing->call = kube_call(listing->cluster, &request, done, context);
}

static void list_plainly(void *context)
{
    struct listing *listing = context;

    list(listing, listing->selector, NULL, listing->done, listing->context);
}

static void cache_answered(void *context, const struct kube_reply *reply)
{
    struct listing *listing = context;

    timer_stop(&listing->patience);
    if (kube_reply_ok(reply))
        listing->done(listing->context, reply);
    else
        list_plainly(listing);
}

static void version_read(void *context, const struct kube_reply *reply)
{
    struct listing *listing = context;
    const char *text = kube_reply_ok(reply) ? kube_metadata(reply->object, "resourceVersion") : "";
    int64_t version = 0;

    if (!text || !text_to_int(text, &version) || version <= 0) {
        list_plainly(listing);
        return;
    }

    AUTO_FREE char *query = xprintf("resourceVersion=%s&resourceVersionMatch=NotOlderThan", text);

    list(listing, listing->selector, query, cache_answered, listing);
    timer_after(&listing->patience, CACHE_PATIENCE_MS);
}

static void listing_free(struct operation *operation)
{
    struct listing *listing = (struct listing *)operation;

    operation_free(listing->call);
    timer_stop(&listing->patience);
    free(listing->selector);
    free(listing);
}

struct operation *control_list_pods(const struct control *control, const char *node_name,
                                    kube_reply_fn *done, void *context)
{
    struct listing *listing = NEW(struct listing);

    *listing = (struct listing){
        .operation = {listing_free},
        .cluster = control->cluster,
        .selector = xprintf("spec.nodeName=%s", node_name),
        .done = done,
        .context = context,
    };
    timer_init(&listing->patience, control->platform, list_plainly, listing);
    if (state_count(control->state, KIND_POD) <= FEW_PODS)
        list_plainly(listing);
    else
        list(listing, NULL, "limit=1", version_read, listing);
    return &listing->operation;
}
