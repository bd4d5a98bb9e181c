/* A class's key spells out every field. Texts and lists are preceded by their lengths, so no two
 * classes share a key. Seats on claims hold its hash: a new spelling makes those in flight stale.
 */
#include "model/pod_class.h"

#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/vec.h"
#include "model/orders.h"

/* In hexadecimal, lowest digit first: this runs for every pod, and printf is slow. */
static void key_number(struct buf *key, int64_t number)
{
    char digits[sizeof(number) * 2 + 1];
    size_t length = 0;

    for (uint64_t rest = (uint64_t)number; rest; rest /= 16)
        digits[length++] = "0123456789abcdef"[rest % 16];
    digits[length++] = ' ';
    buf_add(key, digits, length);
}

static void key_atom(struct buf *key, const struct atom *atom)
{
    key_number(key, atom ? (int64_t)atom->length + 1 : 0);
    if (atom)
        buf_add(key, atom->text, atom->length);
}

static void key_atoms(struct buf *key, struct atoms atoms)
{
    key_number(key, atoms.count);
    VEC_EACH(atom, &atoms)
        key_atom(key, *atom);
}

static void key_requirements(struct buf *key, struct requirements requirements)
{
    key_number(key, requirements.count);
    VEC_EACH(item, &requirements) {
        key_atom(key, item->key);
        key_atoms(key, (struct atoms){item->items, item->count});
        key_number(key, item->complement | item->may_be_absent << 1 | item->bounded << 2);
        if (item->bounded) {
            key_number(key, item->min);
            key_number(key, item->max);
        }
    }
}

static void key_selector(struct buf *key, const struct selector *selector)
{
    key_number(key, selector->present);
    key_requirements(key, selector->requirements);
}

static void key_node_rules(struct buf *key, const struct pod_class *class)
{
    key_requirements(key, class->node_selector);
    key_number(key, class->node_affinity.present);
    key_number(key, class->node_affinity.count);
    VEC_EACH(term, &class->node_affinity)
        key_requirements(key, *term);
    key_number(key, class->node_preferences.count);
    VEC_EACH(preference, &class->node_preferences) {
        key_requirements(key, preference->term);
        key_number(key, preference->weight);
    }
    key_number(key, class->tolerations.count);
    VEC_EACH(toleration, &class->tolerations) {
        key_atom(key, toleration->key);
        key_atom(key, toleration->value);
        key_number(key, toleration->effect);
    }
}

static void key_topology_rules(struct buf *key, const struct pod_class *class)
{
    key_number(key, class->spreads.count);
    VEC_EACH(spread, &class->spreads) {
        key_atom(key, spread->topology_key);
        key_selector(key, &spread->selector);
        key_atoms(key, spread->match_label_keys);
        key_number(key, spread->max_skew);
        key_number(key, spread->min_domains);
        key_number(key, spread->soft | spread->honor_affinity << 1 | spread->honor_taints << 2);
    }
    key_number(key, class->pod_terms.count);
    VEC_EACH(term, &class->pod_terms) {
        key_atom(key, term->topology_key);
        key_selector(key, &term->selector);
        key_atoms(key, term->match_label_keys);
        key_atoms(key, term->mismatch_label_keys);
        key_atoms(key, term->namespaces);
        key_selector(key, &term->namespace_selector);
        key_number(key, term->weight);
        key_number(key, term->anti);
    }
}

/* Adds nothing for a class that has none. */
static void key_disks(struct buf *key, const struct pod_class *class)
{
    VEC_EACH(disk, &class->disks) {
        buf_add_text(key, disk->type);
        key_atom(key, disk->handle);
        key_atoms(key, disk->monitors);
        key_number(key, disk->shareable);
    }
    if (class->unplannable)
        buf_add_text(key, class->unplannable);
}

static void key_class(struct buf *key, const struct pod_class *class)
{
    key_number(key, class->requests.count);
    VEC_EACH(request, &class->requests) {
        key_atom(key, request->name);
        key_number(key, request->amount);
    }
    key_number(key, class->host_ports.count);
    VEC_EACH(port, &class->host_ports) {
        key_atom(key, port->ip);
        key_number(key, port->port);
        key_number(key, port->protocol);
    }
    key_node_rules(key, class);
    key_topology_rules(key, class);
    key_number(key, class->priority);
    key_number(key, class->critical);
    key_atom(key, class->scheduler_name);
    key_disks(key, class);
    if (class->refusal)
        buf_add_text(key, class->refusal);
}

static bool has_key(const void *class, const void *key)
{
    return text_equal(((const struct pod_class *)class)->key, key);
}

const struct pod_class *pod_class_intern_take(struct interner *interner, struct pod_class *draft)
{
    SCOPED_BUF(key);

    key_class(&key, draft);

    uint64_t hash = hash_bytes(key.data, key.length);
    struct pod_class *class = shared_pool_find(&interner->pod_classes, hash, has_key, key.data);

    if (class) {
        arena_done(&draft->arena);
        return class;
    }
    class = xmalloc(sizeof(*class) + key.length + 1);
    *class = *draft;
    draft->arena = (struct arena){0};
    class->shared.refs = 1;
    class->key = memcpy(class + 1, key.data, key.length + 1);
    class->fingerprint = hash;
    shared_pool_add(&interner->pod_classes, hash, class);
    return class;
}

void pod_class_destroy(void *class)
{
    arena_done(&((struct pod_class *)class)->arena);
    free(class);
}

int host_port_compare(const void *a, const void *b)
{
    const struct host_port *left = a;
    const struct host_port *right = b;

    if (left->port != right->port)
        return COMPARE(left->port, right->port);
    if (left->protocol != right->protocol)
        return COMPARE(left->protocol, right->protocol);
    return atom_compare(left->ip, right->ip);
}

bool host_ports_conflict(const struct host_port *a, const struct host_port *b)
{
    return a->port == b->port && a->protocol == b->protocol && (!a->ip || !b->ip || a->ip == b->ip);
}

bool inline_disks_conflict(const struct inline_disk *a, const struct inline_disk *b)
{
    if (a->handle != b->handle || !text_equal(a->type, b->type) || (a->shareable && b->shareable))
        return false;
    VEC_EACH(monitor, &a->monitors)
        VEC_EACH(other, &b->monitors)
            if (*monitor == *other)
                return true;
    return !a->monitors.count;
}
