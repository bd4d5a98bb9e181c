#include "fit/storage.h"

#include "base/text.h"
#include "base/vec_reserve.h"
#include "fit/memo.h"
#include "fit/spare_volumes.h"
#include "model/names.h"

enum {
    MOST_CLAIMS = 256 /* of one pod */
};

struct storage {
    const struct snapshot *snapshot;
    struct arena *arena;
    const struct storage_class *default_class;
    struct map *needs;
    struct storage_need nothing;

    /* Made on first use. */
    struct map *uses; /* by claim */
    struct spare_volumes *spares;
    struct map *hosts; /* by name */
};

struct use {
    struct shared_claim shared;
    const struct pod *first; /* a bound pod, or else the first that waits */
    const struct pod *latest;
};

struct storage *storage_new(const struct snapshot *snapshot, struct arena *arena)
{
    struct storage *storage = ARENA_NEW(arena, struct storage);

    *storage = (struct storage){snapshot, arena, .needs = map_new_in(arena)};
    VEC_EACH(object, &snapshot->objects[KIND_STORAGE_CLASS]) {
        const struct storage_class *class = (const struct storage_class *)*object;
        const struct storage_class *best = storage->default_class;

        /* Of several defaults, Kubernetes takes the newest. */
        if (class->is_default && (!best || class->meta.created_ms > best->meta.created_ms))
            storage->default_class = class;
    }
    return storage;
}

static const struct volume_claim *find_claim(const struct storage *storage, const struct pod *pod,
                                             const char *name)
{
    return snapshot_find(storage->snapshot, KIND_VOLUME_CLAIM, pod->meta.namespace, name);
}

static const struct volume *find_volume(const struct storage *storage,
                                        const struct volume_claim *claim)
{
    if (!claim->volume_name)
        return NULL;
    return snapshot_find(storage->snapshot, KIND_VOLUME, NULL, claim->volume_name);
}

static const struct storage_class *find_class(const struct storage *storage,
                                              const struct volume_claim *claim)
{
    if (!claim->storage_class)
        return storage->default_class;
    return snapshot_find(storage->snapshot, KIND_STORAGE_CLASS, NULL, claim->storage_class);
}

static const struct atom *claim_driver(const struct storage *storage,
                                       const struct volume_claim *claim)
{
    const struct volume *volume = find_volume(storage, claim);
    const struct storage_class *class = volume ? NULL : find_class(storage, claim);

    if (volume)
        return volume->driver;
    return class ? class->driver : NULL;
}

static void note_uses(struct storage *storage, const struct pod *pod, const struct host *host)
{
    VEC_EACH(name, &pod->extras->volume_claims) {
        const struct volume_claim *claim = find_claim(storage, pod, *name);

        if (!claim || pod_is_terminal(pod))
            continue;

        struct map_entry *entry = map_entry_for(storage->uses, &claim, sizeof(void *));
        struct use *use = entry->value;

        if (!use) {
            entry->value = use = ARENA_NEW(storage->arena, struct use);
            use->shared.claim = claim;
            vec_reserve_in(storage->arena, &use->shared.hosts, 1);
        }
        if (use->latest != pod && ++use->shared.users == 2) {
            use->shared.driver = claim_driver(storage, claim);
            use->shared.awaits_zone =
                !claim->volume_name && !claim->selected_node && use->shared.driver;
        }
        if (!use->first && pod_is_active(pod))
            use->first = pod;
        if (host && (!use->shared.hosts.count || vec_last(&use->shared.hosts) != host))
            vec_push_in(storage->arena, &use->shared.hosts, host);
        use->latest = pod;
    }
}

static const struct use *use_of(struct storage *storage, const struct volume_claim *claim)
{
    static const struct use unused;

    if (!storage->uses) {
        storage->uses = map_new_in(storage->arena);
        VEC_EACH(host, &storage->snapshot->hosts)
            VEC_EACH(pod, &(*host)->pods)
                note_uses(storage, *pod, *host);
        VEC_EACH(pod, &storage->snapshot->objects[KIND_POD])
            note_uses(storage, (const struct pod *)*pod, NULL);
    }

    const struct use *use = map_get_bytes(storage->uses, &claim, sizeof(void *));

    return use ? use : &unused;
}

const struct shared_claim *storage_shared(struct storage *storage, const struct pod *pod,
                                          const char *name)
{
    const struct use *use = use_of(storage, find_claim(storage, pod, name));

    return use->shared.users > 1 ? &use->shared : NULL;
}

/* The volume that the claim is bound to or, if its class makes none, that it is to be given. */
static const struct volume *volume_for(struct storage *storage, const struct pod *pod,
                                       const struct volume_claim *claim)
{
    const struct storage_class *class = claim->volume_name ? NULL : find_class(storage, claim);

    if (!class || class->driver)
        return find_volume(storage, claim);
    if (!storage->spares)
        storage->spares = spare_volumes_new(storage->snapshot, storage->arena);
    return spare_volumes_assign(storage->spares, pod, claim, class->meta.name);
}

static const char *unbound_fault(struct storage *storage, const struct pod *pod,
                                 const struct volume_claim *claim)
{
    const struct storage_class *class = find_class(storage, claim);

    if (!class && text_empty(claim->storage_class))
        return "is not bound and has no StorageClass";
    if (!class)
        return arena_printf(storage->arena, "needs StorageClass %s, which does not exist",
                            claim->storage_class);
    if (!class->waits_for_consumer)
        return arena_printf(storage->arena,
                            "is not bound yet, and StorageClass %s has volumeBindingMode Immediate",
                            class->meta.name);
    if (!class->driver && !volume_for(storage, pod, claim))
        return arena_printf(
            storage->arena,
            "is not bound, and StorageClass %s has neither a provisioner nor an available "
            "PersistentVolume that matches",
            class->meta.name);
    return NULL;
}

static const char *claim_fault(struct storage *storage, const struct pod *pod,
                               const struct volume_claim *claim)
{
    if (!claim)
        return "does not exist";
    if (claim->meta.deleted_ms)
        return "is being deleted";
    if (claim->lost)
        return "has lost its volume";

    const struct pod *user =
        claim->modes & ACCESS_READ_WRITE_ONCE_POD ? use_of(storage, claim)->first : NULL;

    if (user && user != pod)
        return arena_printf(storage->arena, "is ReadWriteOncePod and in use by pod %s",
                            object_key(storage->arena, &user->meta));
    if (!claim->volume_name)
        return unbound_fault(storage, pod, claim);
    if (!find_volume(storage, claim))
        return arena_printf(storage->arena, "is bound to PersistentVolume %s, which does not exist",
                            claim->volume_name);
    return NULL;
}

/* A volume that is being made for a node will be in that node's zone. */
static struct node_terms beside_selected_node(struct storage *storage, const char *name)
{
    if (!storage->hosts) {
        storage->hosts = map_new_in(storage->arena);
        VEC_EACH(host, &storage->snapshot->hosts)
            map_put(storage->hosts, host_name(*host), (void *)*host);
    }

    const struct host *host = map_get(storage->hosts, name);
    const struct atom *zone = host ? labels_get(host_labels(host), KNOWN(LABEL_ZONE)) : NULL;

    if (!zone)
        return (struct node_terms){0};

    struct requirement in_zone = requirement_in(storage->arena, KNOWN(LABEL_ZONE), &zone, 1);
    struct requirements *term = ARENA_NEW(storage->arena, struct requirements);

    *term = requirements_make(storage->arena, &in_zone, 1);
    return (struct node_terms){term, 1, .present = true};
}

/* Terms that several claims repeat would multiply the ways to combine them. */
static void add_place(struct storage *storage, struct storage_need *need, struct node_terms terms)
{
    if (!terms.present)
        return;

    SCOPED_BUF(key);

    buf_add_char(&key, 't');
    memo_add_terms(&key, &terms);

    void **slot = memo_slot(storage->needs, &key);

    if (!*slot)
        *slot = arena_copy(storage->arena, &terms, 1, sizeof(terms));
    terms = *(const struct node_terms *)*slot;
    VEC_EACH(known, &need->places)
        if (known->items == terms.items && known->count == terms.count)
            return;
    vec_push(&need->places, terms);
}

static void add_claim(struct storage *storage, struct storage_need *need, const struct pod *pod,
                      const struct volume_claim *claim)
{
    const struct volume *volume = volume_for(storage, pod, claim);
    const struct atom *driver = volume ? volume->driver : claim_driver(storage, claim);
    const struct use *use = use_of(storage, claim);

    add_place(storage, need,
              volume ? volume->node_affinity : find_class(storage, claim)->allowed_topologies);
    if (!volume && claim->selected_node)
        add_place(storage, need, beside_selected_node(storage, claim->selected_node));
    if (use->shared.users > 1)
        vec_push(&need->shared, &use->shared);
    else if (driver)
        vec_push(&need->drivers, driver);
}

static struct storage_need *need_copy(const struct storage_need *need, struct arena *arena)
{
    struct storage_need *copy = ARENA_NEW(arena, struct storage_need);

    VEC_EACH(terms, &need->places)
        vec_push_in(arena, &copy->places, *terms);
    VEC_EACH(driver, &need->drivers)
        vec_push_in(arena, &copy->drivers, *driver);
    VEC_EACH(shared, &need->shared)
        vec_push_in(arena, &copy->shared, *shared);
    return copy;
}

static const struct storage_need *refused(struct storage *storage, const char *why)
{
    return arena_copy(storage->arena, &(struct storage_need){.refusal = why}, 1,
                      sizeof(struct storage_need));
}

static void need_done(struct storage_need *need)
{
    vec_done(&need->places);
    vec_done(&need->drivers);
    vec_done(&need->shared);
}

static const struct storage_need *intern_need(struct storage *storage, struct storage_need *need)
{
    SCOPED_BUF(key);

    buf_add_char(&key, 'n');
    memo_add_number(&key, need->places.count);
    memo_add_number(&key, need->drivers.count);
    VEC_EACH(terms, &need->places)
        memo_add_terms(&key, terms);
    VEC_EACH(driver, &need->drivers)
        memo_add_pointer(&key, *driver);
    VEC_EACH(shared, &need->shared)
        memo_add_pointer(&key, *shared);

    void **slot = memo_slot(storage->needs, &key);

    if (!*slot)
        *slot = need_copy(need, storage->arena);
    return *slot;
}

const struct storage_need *storage_need(struct storage *storage, const struct pod *pod)
{
    if (!pod->extras->volume_claims.count)
        return &storage->nothing;

    CLEANUP(need_done) struct storage_need need = {0};

    if (pod->extras->volume_claims.count > MOST_CLAIMS)
        return refused(
            storage,
            arena_printf(
                storage->arena,
                "spec.volumes has more than %d PersistentVolumeClaims, which is tenon's limit",
                MOST_CLAIMS));
    VEC_EACH(name, &pod->extras->volume_claims) {
        const struct volume_claim *claim = find_claim(storage, pod, *name);
        const char *fault = claim_fault(storage, pod, claim);

        if (fault)
            return refused(storage, arena_printf(storage->arena, "PersistentVolumeClaim %s/%s %s",
                                                 atom_text(pod->meta.namespace), *name, fault));
        if (!pod_repeats_claim(pod, name))
            add_claim(storage, &need, pod, claim);
    }
    return intern_need(storage, &need);
}

static void describe_terms(struct buf *out, const struct node_terms *terms)
{
    if (!terms->count) {
        buf_add_text(out, " allows no node");
        return;
    }
    buf_add_text(out, " needs ");
    VEC_EACH(requirement, &terms->items[0]) {
        if (requirement != terms->items[0].items)
            buf_add_text(out, " and ");
        requirement_describe(out, requirement);
    }
    if (terms->count > 1)
        buf_printf(out, " or one of %u more terms", terms->count - 1);
}

static void describe_claim(struct buf *out, struct storage *storage, const struct pod *pod,
                           const struct volume_claim *claim)
{
    const struct volume *volume = volume_for(storage, pod, claim);
    const struct storage_class *class = volume ? NULL : find_class(storage, claim);
    const struct node_terms *terms = volume ? &volume->node_affinity : &class->allowed_topologies;
    const struct shared_claim *shared = storage_shared(storage, pod, claim->meta.name);
    bool selected = !volume && claim->selected_node;

    if (!terms->present && !selected && !(shared && shared->awaits_zone))
        return;
    buf_separate(out, "; ");
    buf_printf(out, "PersistentVolumeClaim %s/%s ", atom_text(pod->meta.namespace),
               claim->meta.name);
    if (selected) {
        buf_printf(out, "is being provisioned in the zone of node %s", claim->selected_node);
    } else if (terms->present) {
        buf_printf(out, "uses %s %s, which", volume ? "PersistentVolume" : "StorageClass",
                   volume ? volume->meta.name : class->meta.name);
        describe_terms(out, terms);
    } else {
        buf_printf(out, "is not bound, so its %u pods need one zone", shared->users);
    }
}

void storage_describe(struct buf *out, struct storage *storage, const struct pod *pod)
{
    if (storage_need(storage, pod)->refusal)
        return;
    VEC_EACH(name, &pod->extras->volume_claims)
        if (!pod_repeats_claim(pod, name))
            describe_claim(out, storage, pod, find_claim(storage, pod, *name));
}

uint32_t storage_attached(struct storage *storage, const struct host *host,
                          const struct atom *driver)
{
    CLEANUP(map_done) struct map seen = {0};

    VEC_EACH(pod, &host->pods) {
        VEC_EACH(name, &(*pod)->extras->volume_claims) {
            const struct volume_claim *claim = find_claim(storage, *pod, *name);

            if (claim && claim_driver(storage, claim) == driver)
                map_entry_for(&seen, &claim, sizeof(void *));
        }
    }
    return map_count(&seen);
}
