#include "fit/spare_volumes.h"

#include "base/map.h"
#include "fit/menu.h"
#include "model/names.h"

/* A node that has local volumes. */
struct disk_host {
    const struct host *host;
    struct taints taints;
    struct resources free;
    uint32_t pods; /* that have been given a volume here */
    const struct pod *latest;
};

struct spare {
    const struct volume *volume;
    struct disk_host *local_to; /* NULL unless it belongs to one known node */
    bool taken;
};

struct spare_volumes {
    struct arena *arena;
    VEC(struct spare) spares;
    struct map *assigned; /* claim -> spare */
};

static void measure(struct disk_host *owner, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct resources used = {0};

    VEC_EACH(pod, &owner->host->pods)
        used = resources_add(&scratch, used, (*pod)->class->requests);
    owner->free = resources_subtract(arena, host_allocatable(owner->host, arena), used);
    owner->taints = host_taints(owner->host, arena);
}

static struct disk_host *owner_of(const struct volume *volume, const struct map *by_hostname)
{
    if (volume->node_affinity.count != 1)
        return NULL;

    const struct requirement *name =
        requirements_find(volume->node_affinity.items[0], KNOWN(LABEL_HOSTNAME));

    return name && !name->complement && name->count == 1
               ? map_get(by_hostname, name->items[0]->text)
               : NULL;
}

struct spare_volumes *spare_volumes_new(const struct snapshot *snapshot, struct arena *arena)
{
    struct spare_volumes *spares = ARENA_NEW(arena, struct spare_volumes);
    struct map *by_hostname = map_new_in(arena);

    *spares = (struct spare_volumes){arena, .assigned = map_new_in(arena)};
    VEC_EACH(host, &snapshot->hosts) {
        const struct atom *name = labels_get(host_labels(*host), KNOWN(LABEL_HOSTNAME));
        struct disk_host *owner = ARENA_NEW(arena, struct disk_host);

        owner->host = *host;
        if (name)
            map_put(by_hostname, name->text, owner);
    }
    VEC_EACH(object, &snapshot->objects[KIND_VOLUME]) {
        const struct volume *volume = (const struct volume *)*object;
        struct spare spare = {volume, owner_of(volume, by_hostname)};

        if (!volume->available || volume->meta.deleted_ms)
            continue;
        if (spare.local_to && !spare.local_to->free.count)
            measure(spare.local_to, arena);
        vec_push_in(arena, &spares->spares, spare);
    }
    return spares;
}

static bool suits(const struct disk_host *owner, const struct pod_class *class)
{
    const struct labels *labels = host_labels(owner->host);
    bool selected = !class->node_affinity.present;

    VEC_EACH(request, &class->requests)
        if (request->amount > resources_get(owner->free, request->name))
            return false;
    VEC_EACH(term, &class->node_affinity)
        selected |= !requirements_unmet(*term, labels);
    return selected && !requirements_unmet(class->node_selector, labels) &&
           !host_is_leaving(owner->host) &&
           !taints_untolerated(owner->taints, class->tolerations, false);
}

/* Lower is better: a volume set aside for the claim; one beside the pod's others; one on the
 * least used node that suits the pod; one that is not local. */
static int64_t remoteness(const struct spare *spare, const struct pod *pod)
{
    const struct disk_host *owner = spare->local_to;

    if (spare->volume->claim_name)
        return -2;
    if (!owner)
        return UINT32_MAX;
    if (owner->latest == pod)
        return -1;
    return suits(owner, pod->class) ? owner->pods : INT64_MAX;
}

static struct spare *choose(struct spare_volumes *spares, const struct pod *pod,
                            const struct volume_claim *claim, const char *class_name)
{
    struct spare *best = NULL;
    int64_t least = 0;

    VEC_EACH(spare, &spares->spares) {
        if (spare->taken || !volume_serves(spare->volume, claim, class_name))
            continue;

        int64_t rank = remoteness(spare, pod);

        if (!best || rank < least ||
            (rank == least && spare->volume->bytes < best->volume->bytes)) {
            best = spare;
            least = rank;
        }
    }
    return best;
}

static void take(struct spare *spare, const struct pod *pod, struct arena *arena)
{
    struct disk_host *owner = spare->local_to;

    spare->taken = true;
    if (!owner || owner->latest == pod)
        return;
    owner->free = resources_subtract(arena, owner->free, pod->class->requests);
    owner->latest = pod;
    owner->pods++;
}

const struct volume *spare_volumes_assign(struct spare_volumes *spares, const struct pod *pod,
                                          const struct volume_claim *claim, const char *class_name)
{
    struct spare *spare = map_get_bytes(spares->assigned, &claim, sizeof(void *));

    if (!spare) {
        spare = choose(spares, pod, claim, class_name);
        if (!spare)
            return NULL;
        take(spare, pod, spares->arena);
        map_entry_for(spares->assigned, &claim, sizeof(void *))->value = spare;
    }
    return spare->volume;
}
