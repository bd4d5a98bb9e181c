#include "report/takeover.h"

#include <math.h>

#include "base/text.h"

#define LISTED_NAMES 3

static const char *const PHASES[CLAIM_PHASE_COUNT] = {"launching",   "launched",   "registered",
                                                      "initialized", "disrupting", "deleting"};
static const char *const FINDINGS[] = {"Reproduced", "NotReproduced", "Edited", "Absent"};

static void add_leases(struct json *list, const struct takeover *takeover)
{
    VEC_EACH(lease, &takeover->leases) {
        struct json *entry = json_append(list, json_new_object());

        json_set_string(entry, "namespace", lease->namespace);
        json_set_string(entry, "name", lease->name);
        json_set_string(entry, "holder", lease->holder);
        json_set_string(entry, "program", lease->program);
        json_set_bool(entry, "active", lease->active);
    }
}

static void add_hashes(struct json *list, const struct takeover *takeover)
{
    VEC_EACH(hash, &takeover->hashes) {
        struct json *entry = json_append(list, json_new_object());

        json_set_string(entry, "kind", hash->kind);
        json_set_string(entry, "name", hash->name);
        json_set_string(entry, "finding", FINDINGS[hash->finding]);
        json_set_string(entry, "stored", hash->stored.hash ? hash->stored.hash : "");
        json_set_string(entry, "storedVersion", hash->stored.version ? hash->stored.version : "");
        json_set_string(entry, "computed", hash->computed.hash);
        json_set_string(entry, "computedVersion", hash->computed.version);
    }
}

static struct json *add_departure(struct json *list, const struct takeover_departure *departure)
{
    struct json *entry = json_append(list, json_new_object());

    json_set_string(entry, "node", departure->node);
    json_set_string(entry, "reason", departure->reason);
    return entry;
}

static void add_held(struct json *list, const struct held_back *held)
{
    VEC_EACH(pool, &held->pools) {
        struct json *entry = json_append(list, json_new_object());

        json_set_string(entry, "nodePool", pool->pool->meta.name);
        json_set_int(entry, "nodes", pool->nodes);
        json_set_int(entry, "wouldGo", pool->removed);
        json_set_number(entry, "savings", round(pool->savings * 1e9) / 1e9);
    }
}

struct json *takeover_json(const struct takeover *takeover)
{
    struct json *json = json_new_object();

    json_set_bool(json, "leasesKnown", takeover->leases_known);
    add_leases(json_ensure_array(json, "leases"), takeover);
    for (enum claim_phase phase = 0; phase < CLAIM_PHASE_COUNT; phase++)
        json_set_int(json_ensure_object(json, "claims"), PHASES[phase], takeover->claims[phase]);
    add_hashes(json_ensure_array(json, "hashes"), takeover);

    struct json *drifting = json_ensure_array(json, "drifting");
    struct json *removed = json_ensure_array(json, "removed");

    VEC_EACH(departure, &takeover->drifting)
        json_set_bool(add_departure(drifting, departure), "alreadyMarked", departure->known);
    VEC_EACH(departure, &takeover->removed)
        add_departure(removed, departure);
    add_held(json_ensure_array(json, "heldBack"), &takeover->held);

    struct json *flags = json_ensure_array(json, "flags");

    VEC_EACH(flag, &takeover->flags) {
        struct json *entry = json_append(flags, json_new_object());

        json_set_string(entry, "flag", flag->flag);
        json_set_string(entry, "because", flag->because);
    }
    return json;
}

static void PRINTF(2, 3) detail(const struct page *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    page_indent(page, TONE_PLAIN, arena_vprintf(page->arena, format, arguments));
    va_end(arguments);
}

static void write_leases(const struct page *page, const struct takeover *takeover)
{
    if (!takeover->leases_known)
        page_say(page, "Lease: unknown; it takes permission to list Leases in all namespaces.");
    else if (!takeover->leases.count)
        page_say(page, "Lease: no autoscaler holds one.");
    VEC_EACH(lease, &takeover->leases) {
        page_say(page, "Lease: %s %s %s/%s%s.", lease->program, lease->active ? "holds" : "held",
                 lease->namespace, lease->name, lease->active ? "" : ", which has expired");
        detail(page, "as %s", lease->holder);
    }
}

/* Whether tenon alone leads. */
static bool is_done(const struct takeover *takeover)
{
    bool leads = false;

    VEC_EACH(lease, &takeover->leases) {
        if (lease->active && !text_equal(lease->program, "tenon"))
            return false;
        leads |= lease->active;
    }
    return leads;
}

static void write_claims(const struct page *page, const struct takeover *takeover)
{
    SCOPED_BUF(list);

    for (enum claim_phase phase = 0; phase < CLAIM_PHASE_COUNT; phase++) {
        if (takeover->claims[phase]) {
            buf_separate(&list, ", ");
            buf_printf(&list, "%u %s", takeover->claims[phase], PHASES[phase]);
        }
    }
    page_say(page, "Claims %s: %s.", is_done(takeover) ? "adopted" : "to adopt",
             list.length ? buf_text(&list) : "none");
}

static void write_hashes(const struct page *page, const struct takeover *takeover)
{
    uint32_t reproduced = 0;

    VEC_EACH(hash, &takeover->hashes)
        reproduced += hash->finding == HASH_REPRODUCED;
    page_say(page, "Hashes: %u of %u reproduced.", reproduced, takeover->hashes.count);
    VEC_EACH(hash, &takeover->hashes) {
        if (hash->finding == HASH_KEPT)
            detail(page, "%s %s has %s (%s), not %s (%s). That hash stays, and drifts no node.",
                   hash->kind, hash->name, hash->stored.hash, hash->stored.version,
                   hash->computed.hash, hash->computed.version);
        else if (hash->finding == HASH_EDITED)
            detail(page, "%s %s is edited since its hash was stored.", hash->kind, hash->name);
        else if (hash->finding == HASH_ABSENT)
            detail(page, "%s %s has none, and gets one.", hash->kind, hash->name);
    }
}

static bool is_alike(const struct takeover_departure *a, const struct takeover_departure *b)
{
    return a->known == b->known && text_equal(a->reason, b->reason);
}

/* Those that are alike stand together. */
static void write_departures(const struct page *page, const char *title,
                             const struct takeover_departure *items, uint32_t count)
{
    page_say(page, "%s: %s.", title, count ? page_count(page, count, "node") : "none");
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        SCOPED_BUF(list);
        size_t listed = 0;

        for (; end < count && is_alike(&items[first], &items[end]); end++) {
            if (page->wide || listed < LISTED_NAMES) {
                buf_separate(&list, ", ");
                buf_add_text(&list, items[end].node);
                listed++;
            }
        }
        detail(page, "%s%s: %s", items[first].reason, items[first].known ? ", marked already" : "",
               page_finish_list(page, &list, end - first, listed));
    }
}

static void write_held(const struct page *page, const struct held_back *held)
{
    double savings = 0;

    VEC_EACH(pool, &held->pools)
        savings += pool->savings;
    if (!held->pools.count) {
        page_say(page, "Consolidation held back: none.");
        return;
    }
    page_say(page, "Consolidation held back: it would save $%.4f an hour, $%.2f a month.", savings,
             savings * HOURS_PER_MONTH);
    VEC_EACH(pool, &held->pools)
        detail(page, "%s: %u of %s would go, for $%.4f an hour", pool->pool->meta.name,
               pool->removed, page_count(page, pool->nodes, "held node"), pool->savings);
}

void takeover_write(const struct page *page, const struct takeover *takeover)
{
    buf_add_char(page->out, '\n');
    page_say_toned(page, TONE_STRONG, "TAKEOVER");
    write_leases(page, takeover);
    write_claims(page, takeover);
    write_hashes(page, takeover);
    write_departures(page, "Would drift", takeover->drifting.items, takeover->drifting.count);
    write_departures(page, "Would be removed", takeover->removed.items, takeover->removed.count);
    write_held(page, &takeover->held);
    if (is_done(takeover))
        return;
    page_say(page, "Flags for tenon run:%s", takeover->flags.count ? "" : " none found.");
    VEC_EACH(flag, &takeover->flags)
        detail(page, "%s (%s)", flag->flag, flag->because);
}
