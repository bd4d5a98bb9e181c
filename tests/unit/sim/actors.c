/* Each round lets every actor put right what it finds in the store. */
#include "sim/actors.h"

#include "base/alloc.h"
#include "base/text.h"
#include "codec/decode.h"
#include "codec/encode.h"
#include "kube/resource.h"
#include "model/names.h"
#include "sim/api_verbs.h"
#include "state/state.h"
#include "support/test.h"

#define REACTION_MS 200
#define TAINT_NOT_READY "node.kubernetes.io/not-ready"

struct actors {
    struct api_store *store;
    struct interner interner;
    struct state *state; /* the store's Nodes and pods, without delay */
    struct timer round;
    bool schedules;
};

static void mirror(struct actors *actors, enum kind kind, const struct revision *revision)
{
    struct object *object = NULL;
    struct error err;

    assert_ok(object_decode(&actors->interner, kind, revision->object, &object, &err), &err);
    if (revision->deleted)
        state_remove(actors->state, kind, object->namespace, object->name);
    else
        state_put(actors->state, object);
    object_release(object);
}

static void on_commit(void *context, const struct revision *revision)
{
    struct actors *actors = context;

    if (text_equal(revision->plural, "leases") || text_equal(revision->plural, "events"))
        return;
    if (text_equal(revision->plural, "pods"))
        mirror(actors, KIND_POD, revision);
    if (text_equal(revision->plural, "nodes"))
        mirror(actors, KIND_NODE, revision);
    if (!timer_is_set(&actors->round))
        timer_after(&actors->round, REACTION_MS);
}

static void patch(struct actors *actors, const struct revision *target, const struct json *change)
{
    api_succeeded(api_patch(actors->store, api_key_of(target->plural, target->object), change, true,
                            API_WHOLE));
}

static void delete_object(struct actors *actors, const struct revision *target,
                          const struct json *options)
{
    api_succeeded(
        api_store_delete(actors->store, api_key_of(target->plural, target->object), options));
}

/* The scheduler. */

static bool admits(const struct host *host, const struct pod_class *class)
{
    const struct node *node = host->node;
    bool affine = !class->node_affinity.present;

    VEC_EACH(term, &class->node_affinity)
        affine = affine || !requirements_unmet(*term, node->meta.labels);
    VEC_EACH(taint, &node->taints)
        if (taint->effect != EFFECT_PREFER_NO_SCHEDULE &&
            !tolerations_allow(class->tolerations, taint))
            return false;
    return affine && !node->cordoned && node_is_ready(node) &&
           !requirements_unmet(class->node_selector, node->meta.labels);
}

static bool has_room(const struct host *host, const struct pod_class *class)
{
    VEC_EACH(request, &class->requests) {
        int64_t room = resources_get(host->node->allocatable, request->name);

        VEC_EACH(pod, &host->pods)
            room -= resources_get((*pod)->class->requests, request->name);
        if (room < request->amount)
            return false;
    }
    return true;
}

static const char *choose_node(const struct actors *actors, const struct pod *pod)
{
    uint32_t cursor = 0;

    for (const struct host *host; (host = state_next_host(actors->state, &cursor));)
        if (admits(host, pod->class) && has_room(host, pod->class))
            return host_name(host);
    return NULL;
}

static void schedule(struct actors *actors, const struct revision *revision)
{
    SCOPED_BUF(key);
    AUTO_JSON struct json *body = json_new_object();

    kube_object_key(&key, revision->object);

    const struct pod *pod = state_get_key(actors->state, KIND_POD, buf_text(&key));
    const char *node = choose_node(actors, pod);

    if (node) {
        json_set_string(json_ensure_object(body, "target"), "name", node);
        api_succeeded(api_bind(actors->store, api_key_of("pods", revision->object), body));
    } else if (!pod->unschedulable) {
        struct json *condition =
            json_append(json_ensure_array(body, "status.conditions"), json_new_object());

        json_set_string(condition, "type", "PodScheduled");
        json_set_string(condition, "status", "False");
        json_set_string(condition, "reason", "Unschedulable");
        patch(actors, revision, body);
    }
}

/* Schedules a pod, or removes one whose Node has gone. */
static void tend_pod(struct actors *actors, const struct revision *pod)
{
    const char *node = json_string(json_at(pod->object, "spec.nodeName"));

    if (!node) {
        if (actors->schedules)
            schedule(actors, pod);
    } else if (!state_host_of_node(actors->state, node)) {
        AUTO_JSON struct json *options = json_new_object();

        json_set_int(options, "gracePeriodSeconds", 0);
        delete_object(actors, pod, options);
    }
}

/* The node controller. */

static void tend_node(struct actors *actors, const struct revision *revision)
{
    SCOPED_ARENA(arena);
    const struct node *node =
        state_get(actors->state, KIND_NODE, NULL, kube_metadata(revision->object, "name"));
    struct taint taint = {atom_intern_in(&actors->interner.atoms, &arena, TAINT_NOT_READY),
                          KNOWN(VALUE_EMPTY), EFFECT_NO_SCHEDULE};
    bool tainted = taints_find(node->taints, taint.key, taint.effect) != NULL;

    if (tainted != node_is_ready(node))
        return;

    AUTO_JSON struct json *change = json_new_object();

    json_set(json_ensure_object(change, "spec"), "taints",
             taints_encode(tainted ? taints_without(&arena, node->taints, &taint)
                                   : taints_with(&arena, node->taints, &taint)));
    patch(actors, revision, change);
}

/* The ReplicaSet controller. */

static void add_replica(struct actors *actors, const struct json *set)
{
    AUTO_JSON struct json *pod = json_copy(json_at(set, "spec.template"));
    AUTO_FREE char *name =
        xprintf("%s-%u", kube_metadata(set, "name"), actors->store->history.count);
    struct json *owner =
        json_append(json_ensure_array(pod, "metadata.ownerReferences"), json_new_object());

    json_set_string(pod, "apiVersion", "v1");
    json_set_string(pod, "kind", "Pod");
    json_set_string(json_get(pod, "metadata"), "name", name);
    json_set_string(owner, "apiVersion", "apps/v1");
    json_set_string(owner, "kind", "ReplicaSet");
    json_set_string(owner, "name", kube_metadata(set, "name"));
    json_set_string(owner, "uid", kube_metadata(set, "uid"));
    json_set_bool(owner, "controller", true);
    api_succeeded(api_store_create(
        actors->store, (struct api_key){"pods", kube_metadata(set, "namespace"), name}, pod));
}

static void tend_replica_set(struct actors *actors, const struct revision *set)
{
    SCOPED_ARENA(arena);
    struct api_list pods = api_store_list(actors->store, "pods", &arena);
    int64_t missing = json_int_or(json_at(set->object, "spec.replicas"), 1);

    VEC_EACH(pod, &pods) {
        const struct json *owner = json_first(json_at((*pod)->object, "metadata.ownerReferences"));

        if (json_equal(json_get(owner, "uid"), json_at(set->object, "metadata.uid")) &&
            !json_at((*pod)->object, "metadata.deletionTimestamp") && missing-- <= 0)
            delete_object(actors, *pod, NULL);
    }
    while (missing-- > 0)
        add_replica(actors, set->object);
}

/* The garbage collector. */

static bool is_orphan(const struct json *object, const struct map *uids)
{
    const struct json *owners = json_at(object, "metadata.ownerReferences");

    JSON_EACH(owner, owners)
        if (map_get(uids, json_string_or(json_get(owner, "uid"), "")))
            return false;
    return json_count(owners) > 0;
}

static void collect_garbage(struct actors *actors)
{
    SCOPED_ARENA(arena);
    struct api_list all = api_store_list(actors->store, NULL, &arena);
    struct map *uids = map_new_in(&arena);

    VEC_EACH(revision, &all)
        map_put(uids, kube_metadata((*revision)->object, "uid"), (*revision)->object);
    VEC_EACH(revision, &all)
        if (is_orphan((*revision)->object, uids))
            delete_object(actors, *revision, NULL);
}

static void run_round(void *context)
{
    static const struct {
        const char *plural;
        void (*tend)(struct actors *actors, const struct revision *revision);
    } roles[] = {{"replicasets", tend_replica_set}, {"nodes", tend_node}, {"pods", tend_pod}};
    struct actors *actors = context;
    SCOPED_ARENA(arena);

    for (size_t i = 0; i < LENGTH(roles); i++) {
        struct api_list objects = api_store_list(actors->store, roles[i].plural, &arena);

        VEC_EACH(revision, &objects)
            roles[i].tend(actors, *revision);
    }
    collect_garbage(actors);
}

struct actors *actors_new(struct api_store *store)
{
    struct actors *actors = NEW(struct actors);

    actors->store = store;
    actors->schedules = true;
    interner_init(&actors->interner);
    actors->state = state_new(&actors->interner);
    timer_init(&actors->round, store->platform, run_round, actors);
    api_store_listen(store, on_commit, actors);
    return actors;
}

void actors_stop_scheduling(struct actors *actors)
{
    actors->schedules = false;
}

void actors_free(struct actors *actors)
{
    if (!actors)
        return;
    timer_stop(&actors->round);
    state_free(actors->state);
    interner_done(&actors->interner);
    free(actors);
}
