#include "solve/schedule/spreads.h"

#include "base/alloc.h"
#include "base/text.h"

/* A Service is filed under one of the labels that it asks for. */
struct shelf_key {
    const struct atom *namespace;
    struct label label;
};

struct shelf {
    VEC(const struct pod_set *) services; /* held */
};

struct services {
    struct state *state;
    struct map shelves;
};

static struct shelf_key shelf_key_of(const struct pod_set *service)
{
    const struct requirement *first = &service->selector.requirements.items[0];

    return (struct shelf_key){service->meta.namespace, {first->key, first->items[0]}};
}

static void shelf_free(void *value)
{
    struct shelf *shelf = value;

    VEC_EACH(service, &shelf->services)
        object_release(*service);
    vec_done(&shelf->services);
    free(shelf);
}

static void file_service(struct services *services, const struct pod_set *service)
{
    if (!service || !service->selector.present)
        return;

    struct shelf_key key = shelf_key_of(service);
    struct map_entry *entry = map_entry_for(&services->shelves, &key, sizeof(key));

    if (!entry->value)
        entry->value = NEW(struct shelf);
    object_retain(service);
    vec_push(&((struct shelf *)entry->value)->services, service);
}

static void unfile_service(struct services *services, const struct pod_set *service)
{
    if (!service || !service->selector.present)
        return;

    struct shelf_key key = shelf_key_of(service);
    struct shelf *shelf = map_get_bytes(&services->shelves, &key, sizeof(key));

    for (uint32_t i = 0; shelf && i < shelf->services.count; i++) {
        if (shelf->services.items[i] != service)
            continue;
        vec_swap_remove(&shelf->services, i);
        if (!shelf->services.count)
            shelf_free(map_remove_bytes(&services->shelves, &key, sizeof(key)));
        object_release(service);
        return;
    }
}

static void observe(void *services, enum kind kind, const void *before, const void *after)
{
    if (kind != KIND_SERVICE)
        return;
    unfile_service(services, before);
    file_service(services, after);
}

struct services *services_new(struct state *state)
{
    struct services *services = NEW(struct services);

    services->state = state;
    STATE_EACH(struct pod_set, service, state, KIND_SERVICE)
        file_service(services, service);
    state_observe(state, observe, services);
    return services;
}

void services_free(struct services *services)
{
    if (!services)
        return;
    state_forget(services->state, services);
    map_done_with(&services->shelves, shelf_free);
    free(services);
}

static const struct pod_set *controller_of(const struct state *state, const struct pod *pod)
{
    const struct owner *owner = pod->owner;
    enum kind kind = KIND_REPLICATION_CONTROLLER;

    if (!pod->controlled)
        return NULL;
    if (owner->kind == OWNER_REPLICA_SET)
        kind = KIND_REPLICA_SET;
    else if (owner->kind == OWNER_STATEFUL_SET)
        kind = KIND_STATEFUL_SET;
    else if (!text_equal(owner->kind_name->text, kind_name(kind)))
        return NULL;
    return state_get(state, kind, pod->meta.namespace, owner->name->text);
}

static struct requirements default_selection(const struct services *services, const struct pod *pod,
                                             struct arena *arena)
{
    const struct pod_set *controller = controller_of(services->state, pod);
    struct requirements all = {0};

    if (controller)
        all = controller->selector.requirements;
    VEC_EACH(label, pod->meta.labels) {
        struct shelf_key key = {pod->meta.namespace, *label};
        const struct shelf *shelf = map_get_bytes(&services->shelves, &key, sizeof(key));

        if (!shelf)
            continue;
        VEC_EACH(service, &shelf->services)
            if (selector_matches(&(*service)->selector, pod->meta.labels))
                all = requirements_intersect(arena, all, (*service)->selector.requirements);
    }
    return all;
}

struct spreads spreads_of(const struct services *services, const struct attempt *attempt, bool soft)
{
    const struct pod *pod = attempt->pod;
    struct spreads spreads = {0};

    VEC_EACH(spread, &pod->class->spreads)
        if (spread->soft == soft)
            vec_push_in(attempt->arena, &spreads, *spread);
    if (pod->class->spreads.count)
        return spreads;

    VEC_EACH(spread, &attempt->profile->default_spreads)
        if (spread->soft == soft)
            vec_push_in(attempt->arena, &spreads, *spread);
    if (!spreads.count)
        return spreads;

    struct selector selector = {default_selection(services, pod, attempt->arena), true};

    VEC_EACH(spread, &spreads) {
        spread->selector = selector;
        spread->match_label_keys = (struct atoms){0}; /* kube-scheduler drops them here */
    }
    return selector.requirements.count ? spreads : (struct spreads){0};
}
