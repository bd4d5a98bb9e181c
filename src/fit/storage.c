#include "fit/storage.h"

#include "base/text.h"
#include "fit/memo.h"
#include "model/names.h"

struct storage {
    const struct snapshot *snapshot;
    struct arena *arena;
    const struct storage_class *default_class;
    struct map *needs;
    struct map *holders; /* ReadWriteOncePod claim -> the pod that has it; made on first use */
    struct storage_need nothing;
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

static void note_holder(struct storage *storage, const struct pod *pod)
{
    VEC_EACH(name, &pod->volume_claims) {
        const struct volume_claim *claim = find_claim(storage, pod, *name);

        if (claim && claim->single_pod && pod_is_active(pod)) {
            struct map_entry *entry = map_entry_for(storage->holders, &claim, sizeof(void *));

            if (!entry->value)
                entry->value = (void *)pod;
        }
    }
}

/* The pod that has a ReadWriteOncePod claim: a bound one, or else the first that waits. */
static const struct pod *holder(struct storage *storage, const struct volume_claim *claim)
{
    if (!storage->holders) {
        storage->holders = map_new_in(storage->arena);
        VEC_EACH(host, &storage->snapshot->hosts)
            VEC_EACH(pod, &(*host)->pods)
                note_holder(storage, *pod);
        VEC_EACH(pod, &storage->snapshot->objects[KIND_POD])
            note_holder(storage, (const struct pod *)*pod);
    }
    return map_get_bytes(storage->holders, &claim, sizeof(void *));
}

static const char *unbound_fault(const struct storage *storage, const struct volume_claim *claim)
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
    if (!class->driver)
        return arena_printf(storage->arena, "is not bound, and StorageClass %s has no provisioner",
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

    const struct pod *user = claim->single_pod ? holder(storage, claim) : NULL;

    if (user && user != pod)
        return arena_printf(storage->arena, "is ReadWriteOncePod and in use by pod %s",
                            object_key(storage->arena, &user->meta));
    if (!claim->volume_name)
        return unbound_fault(storage, claim);
    if (!find_volume(storage, claim))
        return arena_printf(storage->arena, "is bound to PersistentVolume %s, which does not exist",
                            claim->volume_name);
    return NULL;
}

/* A volume that is being made for a node will be in that node's zone. */
static struct node_terms beside_selected_node(const struct storage *storage, const char *name)
{
    VEC_EACH(host, &storage->snapshot->hosts) {
        const struct atom *zone = labels_get(host_labels(*host), KNOWN(LABEL_ZONE));

        if (zone && text_equal(host_name(*host), name)) {
            struct requirement in_zone =
                requirement_in(storage->arena, KNOWN(LABEL_ZONE), &zone, 1);
            struct requirements *term = ARENA_NEW(storage->arena, struct requirements);

            *term = requirements_make(storage->arena, &in_zone, 1);
            return (struct node_terms){term, 1, .present = true};
        }
    }
    return (struct node_terms){0};
}

static void add_claim(struct storage *storage, struct storage_need *need,
                      const struct volume_claim *claim)
{
    const struct volume *volume = find_volume(storage, claim);
    const struct atom *driver = claim_driver(storage, claim);
    struct node_terms places[2] = {
        volume ? volume->node_affinity : find_class(storage, claim)->allowed_topologies,
    };

    if (!volume && claim->selected_node)
        places[1] = beside_selected_node(storage, claim->selected_node);
    for (size_t i = 0; i < LENGTH(places); i++)
        if (places[i].present)
            vec_push_in(storage->arena, &need->places, places[i]);
    if (driver)
        vec_push_in(storage->arena, &need->drivers, driver);
}

const struct storage_need *storage_need(struct storage *storage, const struct pod *pod)
{
    if (!pod->volume_claims.count)
        return &storage->nothing;

    struct storage_need *need = ARENA_NEW(storage->arena, struct storage_need);
    SCOPED_BUF(key);

    VEC_EACH(name, &pod->volume_claims) {
        const struct volume_claim *claim = find_claim(storage, pod, *name);
        const char *fault = claim_fault(storage, pod, claim);

        if (fault) {
            need->refusal = arena_printf(storage->arena, "PersistentVolumeClaim %s/%s %s",
                                         atom_text(pod->meta.namespace), *name, fault);
            return need;
        }
        add_claim(storage, need, claim);
    }
    memo_add_number(&key, need->places.count);
    VEC_EACH(terms, &need->places)
        memo_add_terms(&key, terms);
    VEC_EACH(driver, &need->drivers)
        memo_add_pointer(&key, *driver);

    void **slot = memo_slot(storage->needs, &key);

    if (!*slot)
        *slot = need;
    return *slot;
}

uint32_t storage_attached(struct storage *storage, const struct host *host,
                          const struct atom *driver)
{
    CLEANUP(map_done) struct map seen = {0};

    VEC_EACH(pod, &host->pods) {
        VEC_EACH(name, &(*pod)->volume_claims) {
            const struct volume_claim *claim = find_claim(storage, *pod, *name);

            if (claim && claim_driver(storage, claim) == driver)
                map_entry_for(&seen, &claim, sizeof(void *));
        }
    }
    return map_count(&seen);
}
