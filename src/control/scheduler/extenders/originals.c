/* Waiting for a watch costs nothing of the rate limit, as reading each object would. */
#include "control/scheduler/extenders/originals.h"

#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "base/text.h"
#include "kube/informer.h"

#define LAG_MS (2 * SECOND_MS)
#define FIRST_LIST_MS (30 * SECOND_MS)
#define UNFINISHED "status.phase!=Succeeded,status.phase!=Failed"

struct original {
    uint64_t version;
    uint32_t listing; /* the latest in which it was seen */
    char text[];
};

struct shelf {
    struct originals *originals;
    struct kube_informer *informer;
    struct map objects; /* Pods by UID, Nodes by name */
    uint32_t listing;
};

struct originals {
    struct platform *platform;
    struct shelf pods, nodes;
    struct list waits;
};

struct wait {
    struct operation operation;
    struct list_link link;
    struct timer timer;
    const struct pod *pod;
    struct texts nodes; /* that have not been seen yet */
    void (*done)(void *context);
    void *context;
};

static void end_if_met(const struct originals *originals, struct wait *wait)
{
    const struct original *pod = map_get(&originals->pods.objects, wait->pod->meta.uid);

    while (wait->nodes.count && originals_node(originals, wait->nodes.items[wait->nodes.count - 1]))
        wait->nodes.count--;
    if (pod && pod->version >= wait->pod->meta.version && !wait->nodes.count)
        timer_after(&wait->timer, 0);
}

static struct original *original_new(const struct json *object, uint32_t listing)
{
    SCOPED_BUF(text);

    json_write(&text, object);

    struct original *original = xmalloc(sizeof(*original) + text.length + 1);

    original->version = strtoull(kube_metadata(object, "resourceVersion"), NULL, 10);
    original->listing = listing;
    memcpy(original->text, buf_text(&text), text.length + 1);
    return original;
}

static void on_object(void *context, enum kube_change change, struct json *object)
{
    struct shelf *shelf = context;
    struct originals *originals = shelf->originals;
    const char *key = kube_metadata(object, shelf == &originals->pods ? "uid" : "name");

    if (change == KUBE_DELETED) {
        free(map_remove(&shelf->objects, key));
        return;
    }
    free(map_put(&shelf->objects, key, original_new(object, shelf->listing)));
    for (struct list_link *link = originals->waits.first; link; link = link->next)
        end_if_met(originals, CONTAINER_OF(link, struct wait, link));
}

static void on_list_begin(void *context)
{
    struct shelf *shelf = context;

    shelf->listing++;
}

static void on_list_end(void *context, const char *resource_version)
{
    struct shelf *shelf = context;
    VEC(const char *) gone = {0};
    SCOPED_ARENA(arena);

    (void)resource_version;
    MAP_EACH(entry, &shelf->objects)
        if (((const struct original *)entry->value)->listing != shelf->listing)
            vec_push_in(&arena, &gone, arena_strdup(&arena, entry->key));
    VEC_EACH(key, &gone)
        free(map_remove(&shelf->objects, *key));
}

static void follow(struct shelf *shelf, struct kube_cluster *cluster,
                   const struct kube_resource *resource, const char *fields)
{
    static const struct kube_informer_handler HANDLER = {on_list_begin, on_object, on_list_end};

    shelf->informer = kube_informer_new(
        cluster, &(struct kube_selection){resource, .field_selector = fields}, &HANDLER, shelf);
}

struct originals *originals_new(struct kube_cluster *cluster, struct originals_wanted wanted)
{
    struct originals *originals = NEW(struct originals);

    *originals = (struct originals){kube_cluster_platform(cluster), {originals}, {originals}};
    if (wanted.pending_pods || wanted.all_pods)
        follow(&originals->pods, cluster, &KUBE_PODS,
               wanted.all_pods ? UNFINISHED : "spec.nodeName=," UNFINISHED);
    if (wanted.nodes)
        follow(&originals->nodes, cluster, &KUBE_NODES, NULL);
    return originals;
}

void originals_free(struct originals *originals)
{
    if (!originals)
        return;
    kube_informer_free(originals->pods.informer);
    kube_informer_free(originals->nodes.informer);
    map_done_with(&originals->pods.objects, free);
    map_done_with(&originals->nodes.objects, free);
    free(originals);
}

static const char *text_on(const struct shelf *shelf, const char *key)
{
    const struct original *original = map_get(&shelf->objects, key);

    return original ? original->text : NULL;
}

const char *originals_pod(const struct originals *originals, const struct pod *pod)
{
    return text_on(&originals->pods, pod->meta.uid);
}

const char *originals_node(const struct originals *originals, const char *name)
{
    return text_on(&originals->nodes, name);
}

static void wait_free(struct operation *operation)
{
    struct wait *wait = CONTAINER_OF(operation, struct wait, operation);

    list_remove(&wait->link);
    timer_stop(&wait->timer);
    free(wait);
}

static void end_wait(void *context)
{
    struct wait *wait = context;

    list_remove(&wait->link);
    wait->done(wait->context);
}

static bool is_filling(const struct shelf *shelf)
{
    return shelf->informer && !kube_informer_synced(shelf->informer);
}

struct operation *originals_await(struct originals *originals, const struct pod *pod,
                                  struct texts node_names, void (*done)(void *context),
                                  void *context)
{
    struct wait *wait = NEW(struct wait);
    bool filling = is_filling(&originals->pods) || is_filling(&originals->nodes);

    *wait = (struct wait){{wait_free}, .pod = pod, .done = done, .context = context};
    if (originals->nodes.informer)
        wait->nodes = node_names;
    list_append(&originals->waits, &wait->link);
    timer_init(&wait->timer, originals->platform, end_wait, wait);
    timer_after(&wait->timer, filling ? FIRST_LIST_MS : LAG_MS);
    end_if_met(originals, wait);
    return &wait->operation;
}
