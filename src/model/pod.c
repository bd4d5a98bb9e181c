#include "model/pod.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "base/vec.h"
#include "model/names.h"

/* How long past its deletion time a pod may linger before a drain stops waiting for it. */
#define STUCK_AFTER_MS MINUTE_MS

struct owner_key {
    enum owner_kind kind;
    const char *kind_name;
    const char *name;
    const char *uid;
};

static bool is_owner(const void *item, const void *key)
{
    const struct owner *owner = item;
    const struct owner_key *wanted = key;

    return owner->kind == wanted->kind && text_equal(owner->uid->text, wanted->uid) &&
           text_equal(owner->name->text, wanted->name) &&
           text_equal(owner->kind_name->text, wanted->kind_name);
}

const struct owner *owner_intern(struct interner *interner, enum owner_kind kind,
                                 const char *kind_name, const char *name, const char *uid)
{
    struct owner_key key = {kind, kind_name, name, uid};
    uint64_t hash = hash_mix(hash_text(name), hash_text(uid));
    struct owner *owner = shared_pool_find(&interner->owners, hash, is_owner, &key);

    if (owner)
        return owner;
    owner = NEW(struct owner);
    owner->shared.refs = 1;
    owner->kind = kind;
    owner->kind_name = atom_intern(&interner->atoms, kind_name);
    owner->name = atom_intern(&interner->atoms, name);
    owner->uid = atom_intern(&interner->atoms, uid);
    shared_pool_add(&interner->owners, hash, owner);
    return owner;
}

void owner_destroy(void *owner)
{
    struct owner *ending = owner;

    shared_release(ending->kind_name);
    shared_release(ending->name);
    shared_release(ending->uid);
    free(ending);
}

static void visit_shared(const struct pod *pod, void (*visit)(const void *value))
{
    visit(pod->meta.namespace);
    visit(pod->meta.labels);
    visit(pod->class);
    visit(pod->makeup);
    visit(pod->owner);
    visit(pod->node_name);
    visit(pod->extras->nominated_node);
    visit(pod->target_node);
    visit(pod->extras->gate);
}

static size_t texts_size(struct texts texts)
{
    size_t size = 0;

    VEC_EACH(text, &texts)
        size += sizeof(*text) + strlen(*text) + 1;
    return size;
}

static const char *pack_text(char **room, const char *text)
{
    const char *copy = *room;

    *room = stpcpy(*room, text) + 1;
    return copy;
}

static struct texts pack_texts(const char **items, char **room, struct texts texts)
{
    for (uint32_t i = 0; i < texts.count; i++)
        items[i] = pack_text(room, texts.items[i]);
    return (struct texts){items, texts.count};
}

static size_t extras_size(const struct pod_extras *extras)
{
    bool any = extras->nominated_node || extras->gate || extras->volume_claims.count ||
               extras->resource_claims.count || extras->protected_for_ms || extras->verdict_hash ||
               extras->deletion_cost || extras->surge_seconds;

    return any ? sizeof(*extras) + texts_size(extras->volume_claims) +
                     texts_size(extras->resource_claims)
               : 0;
}

static const struct pod_extras *pack_extras(void *memory, const struct pod_extras *draft)
{
    struct pod_extras *extras = memory;
    const char **volumes = (const char **)(extras + 1);
    const char **devices = volumes + draft->volume_claims.count;
    char *room = (char *)(devices + draft->resource_claims.count);

    *extras = *draft;
    extras->volume_claims = pack_texts(volumes, &room, draft->volume_claims);
    extras->resource_claims = pack_texts(devices, &room, draft->resource_claims);
    return extras;
}

struct pod *pod_pack(const struct pod *draft)
{
    static const struct pod_extras none;
    size_t extra = extras_size(draft->extras);
    struct pod *pod =
        xmalloc(sizeof(*pod) + extra + strlen(draft->meta.name) + strlen(draft->meta.uid) + 2);
    char *room = (char *)(pod + 1) + extra;

    *pod = *draft;
    pod->meta.refs = 1;
    pod->meta.kind = KIND_POD;
    pod->meta.arena = NULL;
    pod->meta.name = pack_text(&room, draft->meta.name);
    pod->meta.uid = pack_text(&room, draft->meta.uid);
    pod->extras = extra ? pack_extras(pod + 1, draft->extras) : &none;
    visit_shared(pod, shared_retain);
    return pod;
}

void pod_destroy(struct pod *pod)
{
    visit_shared(pod, shared_release);
    free(pod);
}

static bool owned_by(const struct pod *pod, enum owner_kind kind)
{
    return pod->owner && pod->owner->kind == kind;
}

bool pod_is_terminal(const struct pod *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

bool pod_is_active(const struct pod *pod)
{
    return !pod_is_terminal(pod) && !pod->meta.deleted_ms;
}

bool pod_is_daemon(const struct pod *pod)
{
    return owned_by(pod, OWNER_DAEMON_SET);
}

bool pod_is_mirror(const struct pod *pod)
{
    return owned_by(pod, OWNER_NODE);
}

bool pod_is_buffer(const struct pod *pod)
{
    return owned_by(pod, OWNER_CAPACITY_BUFFER);
}

bool pod_awaits_node(const struct pod *pod)
{
    /* The scheduler's own nomination means that it is preempting to make room. */
    bool preempting = pod->extras->nominated_node && !pod->nomination_ours;

    return !pod->node_name && !preempting && !pod->extras->gate && pod_is_active(pod) &&
           !pod_is_daemon(pod) && !pod_is_mirror(pod);
}

bool pod_is_provisionable(const struct pod *pod)
{
    return pod->unschedulable && pod_awaits_node(pod);
}

bool pod_is_reschedulable(const struct pod *pod)
{
    /* A StatefulSet makes the successor only once the old pod has gone. */
    bool awaits_successor = pod->meta.deleted_ms && owned_by(pod, OWNER_STATEFUL_SET);

    return (pod_is_active(pod) || awaits_successor) && !pod->released && !pod_is_daemon(pod) &&
           !pod_is_mirror(pod);
}

int64_t pod_protected_until(const struct pod *pod)
{
    if (!pod->extras->protected_for_ms)
        return 0;
    if (!pod->started_ms || pod->extras->protected_for_ms == NEVER_MS)
        return NEVER_MS;
    return add_saturating(pod->started_ms, pod->extras->protected_for_ms);
}

bool pod_leaves_in_drain(const struct pod *pod)
{
    struct taint disrupted = {KNOWN(TAINT_DISRUPTED), KNOWN(VALUE_EMPTY), EFFECT_NO_SCHEDULE};

    return !pod_is_mirror(pod) && !tolerations_allow(pod->class->tolerations, &disrupted);
}

bool pod_is_evictable(const struct pod *pod, int64_t now_ms)
{
    return pod_is_active(pod) && pod_leaves_in_drain(pod) && pod_protected_until(pod) <= now_ms;
}

bool pod_holds_up_drain(const struct pod *pod, int64_t now_ms)
{
    bool stuck =
        pod->meta.deleted_ms && now_ms > add_saturating(pod->meta.deleted_ms, STUCK_AFTER_MS);

    return !pod_is_terminal(pod) && pod_leaves_in_drain(pod) && !stuck;
}

bool disruption_budget_covers(const struct disruption_budget *budget, const struct pod *pod)
{
    return budget->meta.namespace == pod->meta.namespace &&
           selector_matches(&budget->selector, pod->meta.labels);
}

uint64_t pod_seat_key(const struct pod *pod)
{
    uint64_t key = hash_mix(pod->class->fingerprint, hash_text(atom_text(pod->meta.namespace)));

    if (!pod->owner)
        return key;
    return hash_mix(hash_mix(key, hash_text(pod->owner->kind_name->text)),
                    hash_text(pod->owner->name->text));
}
