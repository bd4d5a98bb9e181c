/* What a host amounts to, whichever of its Node and claim exist so far. */
#include "state/host.h"

#include "model/names.h"

const char *host_name(const struct host *host)
{
    return host->node ? host->node->meta.name : host->claim->meta.name;
}

static bool is_registered(const struct host *host)
{
    return host->node && (!host->claim || node_is_registered(host->node));
}

const struct labels *host_labels(const struct host *host)
{
    return is_registered(host) ? host->node->meta.labels : host->claim->meta.labels;
}

bool host_is_initialized(const struct host *host)
{
    return host->node && (!host->claim || node_is_initialized(host->node));
}

bool host_is_leaving(const struct host *host)
{
    return host->condemned || (host->node && host->node->meta.deleted_ms) ||
           (host->claim && host->claim->meta.deleted_ms);
}

struct seats host_vacant_seats(const struct host *host, bool with_claim, int64_t now_ms,
                               struct arena *arena)
{
    struct seat_vector seats = {0};
    uint32_t kept = 0;

    if (with_claim && host->claim)
        VEC_EACH(seat, &host->claim->seats)
            seats_entry(&seats, seat->key, arena)->count += seat->count;
    for (uint32_t i = 0; now_ms < host->nominated_until_ms && i < host->booked.count; i++) {
        struct seat *seat = seats_entry(&seats, host->booked.items[i].key, arena);

        seat->count = MAX(seat->count, host->booked.items[i].count);
    }
    for (uint32_t i = 0; seats.count && i < host->pods.count; i++) {
        uint64_t key = pod_seat_key(host->pods.items[i]);

        VEC_EACH(seat, &seats)
            seat->count -= seat->key == key && seat->count;
    }
    VEC_EACH(seat, &seats)
        if (seat->count)
            seats.items[kept++] = *seat;
    return (struct seats){seats.items, kept};
}

/* Device plugins report their resources some time after the kubelet starts. */
static struct resources fill_zeros(struct arena *arena, struct resources reported,
                                   struct resources expected)
{
    struct resource *missing = ARENA_ARRAY(arena, struct resource, expected.count);
    uint32_t count = 0;

    VEC_EACH(resource, &expected)
        if (!resources_get(reported, resource->name))
            missing[count++] = *resource;
    return resources_add(arena, reported, (struct resources){missing, count});
}

struct resources host_capacity(const struct host *host, struct arena *arena)
{
    if (host_is_initialized(host))
        return host->node->capacity;
    if (!host->node)
        return host->claim->capacity;
    return fill_zeros(arena, host->node->capacity, host->claim->capacity);
}

struct resources host_allocatable(const struct host *host, struct arena *arena)
{
    if (host_is_initialized(host))
        return host->node->allocatable;
    if (!host->node)
        return host->claim->allocatable;
    return fill_zeros(arena, host->node->allocatable, host->claim->allocatable);
}

static struct taints lasting_taints(struct arena *arena, struct taints taints,
                                    struct taints startup)
{
    struct taint *lasting = ARENA_ARRAY(arena, struct taint, taints.count);
    uint32_t count = 0;

    VEC_EACH(taint, &taints)
        if (!taint_is_ephemeral(taint) && !taints_find(startup, taint->key, taint->effect))
            lasting[count++] = *taint;
    return (struct taints){lasting, count};
}

struct taints host_taints(const struct host *host, struct arena *arena)
{
    struct taints taints = is_registered(host) ? host->node->taints : host->claim->spec.taints;
    struct taint cordon = {KNOWN(TAINT_UNSCHEDULABLE), KNOWN(VALUE_EMPTY), EFFECT_NO_SCHEDULE};

    if (!host_is_initialized(host))
        taints = lasting_taints(arena, taints, host->claim->spec.startup_taints);
    if (host->node && host->node->cordoned)
        taints = taints_with(arena, taints, &cordon);
    return taints;
}
