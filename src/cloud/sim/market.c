/* Builds each class's catalog, and plays out capacity errors. */
#include "cloud/sim/market.h"

#include "base/alloc.h"
#include "base/text.h"
#include "catalog/ec2.h"
#include "catalog/ec2_hash.h"
#include "catalog/file.h"
#include "catalog/kwok.h"
#include "catalog/source.h"
#include "model/names.h"

#define BOOT_JITTER 0.25
#define BOOT_MAX_MS (365 * 24 * HOUR_MS) /* anything longer is as good as never */
#define JOIN_SHARE 0.9                   /* of the boot, after which the Node registers */

struct stocktaking {
    const struct market *market;
    const struct market_class *entry;
};

static uint32_t count_available(void *context, const struct choice *choice, const char *name)
{
    const struct stocktaking *stock = context;
    uint32_t available = choice->offering->available;

    if (shortages_has(&stock->entry->shortages, name))
        return 0;
    if (available != UNLIMITED)
        MAP_EACH(held, &stock->market->reserved)
            if (available && text_equal(held->value, name))
                available--;
    return available;
}

static void publish(struct market *market, struct market_class *entry)
{
    struct stocktaking stock = {market, entry};
    const struct provider *provider = market->provider;

    object_release(entry->offered);
    entry->offered = NULL;
    if (!entry->listed)
        return;
    entry->offered = catalog_with_availability(entry->listed, count_available, &stock);
    provider->handler.catalog_changed(provider->context, entry->offered);
}

static void publish_all(struct market *market)
{
    MAP_EACH(entry, &market->classes)
        publish(market, entry->value);
}

static void recover(void *context)
{
    struct market *market = context;
    int64_t now_ms = platform_monotonic_ms(market->platform);
    int64_t next_ms = NEVER_MS;

    MAP_EACH(item, &market->classes) {
        struct market_class *entry = item->value;
        uint32_t before = map_count(&entry->shortages.until_ms);
        int64_t until_ms = shortages_expire(&entry->shortages, now_ms);

        next_ms = MIN(next_ms, until_ms);
        if (map_count(&entry->shortages.until_ms) != before)
            publish(market, entry);
    }
    timer_at(&market->recovery, next_ms);
}

bool market_init(struct market *market, struct error *err)
{
    const char *path = market->options->instance_types_path;
    struct sim_settings settings;

    timer_init(&market->recovery, market->platform, recover, market);
    if (!sim_settings_read(market->options, NULL, &settings, err)) {
        err->kind = ERROR_USAGE;
        return false;
    }
    if (market->options->catalog_path) {
        market->catalog_file = catalog_file_load(market->options->catalog_path, err);
        if (!market->catalog_file)
            return false;
    }
    if (text_empty(path))
        return true;
    market->kwok_types = kwok_types_load(path, err);
    return market->kwok_types != NULL;
}

static void class_free(void *value)
{
    struct market_class *entry = value;

    if (!entry)
        return;
    object_release(entry->class);
    object_release(entry->listed);
    object_release(entry->offered);
    shortages_done(&entry->shortages);
    free(entry);
}

void market_done(struct market *market)
{
    timer_stop(&market->recovery);
    map_done_with(&market->classes, class_free);
    map_done_with(&market->reserved, free);
    buf_done(&market->ca_bundle);
    json_free(market->kwok_types);
    json_free(market->catalog_file);
}

static bool is_kwok(const struct node_class *class)
{
    return text_starts_with(class->meta.name, KWOK_GROUP "/");
}

bool market_class_is_kwok(const struct market_class *entry)
{
    return is_kwok(entry->class);
}

bool market_class_hash(const struct market *market, const struct node_class *class,
                       struct arena *arena, struct spec_hash *out)
{
    if (is_kwok(class))
        return false;
    *out = ec2_class_hash(class->json, buf_text(&market->ca_bundle), arena);
    return true;
}

bool market_drift(const struct market *market, const struct node_claim *claim, const char **reason)
{
    SCOPED_ARENA(arena);
    const struct market_class *entry = map_get(&market->classes, claim->spec.class_ref.key);
    struct spec_hash hash;

    if (!entry || !entry->listed)
        return false;
    if (market_class_hash(market, entry->class, &arena, &hash) &&
        spec_hash_drifted(&hash, claim->annotations))
        *reason = "NodeClassDrift";
    return true;
}

void market_set_aside(struct market *market, const struct node_claim *claim)
{
    MAP_EACH(item, &market->classes) {
        struct market_class *entry = item->value;

        shortages_add_interrupted(&entry->shortages, entry->offered, claim,
                                  platform_monotonic_ms(market->platform));
    }
    publish_all(market);
    timer_after(&market->recovery, 0);
}

static struct catalog *list_types(struct market *market, struct market_class *entry)
{
    SCOPED_ARENA(arena);
    struct texts names = sim_list_split(&arena, entry->settings.zones);
    struct ec2_zone *zones = ARENA_ARRAY(&arena, struct ec2_zone, names.count);
    struct ec2_market terms = {zones, names.count, entry->settings.spot_discount, true};

    for (uint32_t i = 0; i < names.count; i++)
        zones[i].name = names.items[i];
    if (terms.spot_discount < 0)
        terms.spot_discount = DEFAULT_SPOT_DISCOUNT;

    struct catalog_source source = {terms, market->kwok_types, market->catalog_file};

    return catalog_for_class(market->interner, entry->class->meta.name, entry->class->json, &source,
                             &entry->problem);
}

/* Whether `b` has each of the settings that `a` has. */
static bool has_settings_of(const struct node_class *b, const struct node_class *a)
{
    const struct json *others = json_at(b->json, "metadata.annotations");

    JSON_EACH(annotation, json_at(a->json, "metadata.annotations"))
        if (text_starts_with(json_key(annotation), SIM_PREFIX) &&
            !json_equal(annotation, json_get(others, json_key(annotation))))
            return false;
    return true;
}

static bool is_same_offer(const struct node_class *a, const struct node_class *b)
{
    return text_equal(a->meta.uid, b->meta.uid) && a->generation == b->generation &&
           has_settings_of(a, b) && has_settings_of(b, a);
}

/* Any edit clears the class's shortages, so that an experiment need not wait them out. */
const struct market_class *market_put_class(struct market *market, const struct node_class *class)
{
    struct market_class *old = map_get(&market->classes, class->meta.name);
    struct market_class *entry = NEW(struct market_class);

    object_retain(class);
    entry->class = class;
    map_put(&market->classes, class->meta.name, entry);

    bool valid = sim_settings_read(market->options, json_at(class->json, "metadata.annotations"),
                                   &entry->settings, &entry->problem);

    if (old && old->listed && is_same_offer(old->class, class)) {
        entry->listed = old->listed;
        entry->offered = old->offered;
        entry->shortages = old->shortages;
        *old = (struct market_class){.class = old->class};
    } else if (valid) {
        entry->listed = list_types(market, entry);
        publish(market, entry);
    }
    class_free(old);
    return entry;
}

void market_remove_class(struct market *market, const char *key)
{
    class_free(map_remove(&market->classes, key));
}

static bool befalls(struct market *market, const char *patterns, double rate, const char *name)
{
    return sim_patterns_match(patterns, name) || rng_fraction(&market->platform->rng) < rate;
}

static int64_t registration_delay(const struct market_class *entry)
{
    const char *text = json_string(json_at(entry->class->json, "spec.nodeRegistrationDelay"));
    struct error err;
    int64_t delay_ms = 0;

    /* The CRD's pattern admits nothing unreadable but a number too large to wait for. */
    return !text || duration_parse(text, &delay_ms, &err) ? delay_ms : NEVER_MS;
}

static void schedule_boot(struct market *market, const struct market_class *entry, const char *name,
                          struct record_order *order)
{
    const struct sim_settings *settings = &entry->settings;
    int64_t delay_ms = registration_delay(entry);
    double jitter = 1 + BOOT_JITTER * (2 * rng_fraction(&market->platform->rng) - 1);
    double boot_ms = (double)settings->boot_ms * jitter;

    order->launched_ms = platform_now_ms(market->platform);
    order->startup_taint_ms = settings->startup_taint_ms;
    order->join_ms = order->ready_ms = NEVER_MS;
    if (add_saturating(settings->boot_ms, delay_ms) > BOOT_MAX_MS ||
        befalls(market, settings->never_join, settings->never_join_rate, name))
        return;
    order->join_ms = order->launched_ms + delay_ms + (int64_t)(boot_ms * JOIN_SHARE);
    order->ready_ms = order->launched_ms + delay_ms + (int64_t)boot_ms;
}

/* Tries the choices in turn, as a fleet request does, and sets aside those that fail. */
static const struct choice *first_in_stock(struct market *market, struct market_class *entry,
                                           struct arena *arena, struct choices choices)
{
    const struct sim_settings *settings = &entry->settings;
    const struct choice *found = NULL;

    for (uint32_t i = 0; i < choices.count && !found; i++) {
        const char *name = choice_name(arena, &choices.items[i]);

        if (shortages_has(&entry->shortages, name) ||
            befalls(market, settings->no_capacity, settings->no_capacity_rate, name))
            shortages_add(&entry->shortages, name, platform_monotonic_ms(market->platform));
        else
            found = &choices.items[i];
    }
    if (found != choices.items) {
        publish(market, entry);
        timer_after(&market->recovery, 0);
    }
    return found;
}

bool market_sell(struct market *market, struct arena *arena, const struct node_claim *claim,
                 struct record_order *out, struct error *err)
{
    const struct class_ref *ref = &claim->spec.class_ref;
    struct market_class *entry = map_get(&market->classes, ref->key);

    if (!entry || entry->class->meta.deleted_ms)
        return error_set(err, ERROR_NOT_READY, "%s %s does not exist", ref->kind, ref->name);
    if (!entry->offered)
        return error_set(err, ERROR_NOT_READY, "%s %s: %s", ref->kind, ref->name,
                         entry->problem.text);
    market_release(market, claim->meta.uid); /* what an earlier attempt held */

    struct choices choices = choices_for_claim(
        arena, provider_catalog_for(market->provider, entry->offered, claim, arena), claim);

    if (!choices.count)
        return error_set(err, ERROR_NO_CAPACITY,
                         "no available offering meets the claim's requirements and requests");

    const struct choice *choice = first_in_stock(market, entry, arena, choices);

    if (!choice)
        return error_set(err, ERROR_NO_CAPACITY,
                         "simulated capacity error in all %u offerings, starting with %s",
                         choices.count, choice_name(arena, choices.items));

    const char *name = choice_name(arena, choice);

    *out = (struct record_order){claim, *choice, market_class_is_kwok(entry)};
    out->has_class_hash = market_class_hash(market, entry->class, arena, &out->class_hash);
    schedule_boot(market, entry, name, out);
    market_hold(market, claim->meta.uid, name);
    return true;
}

void market_hold(struct market *market, const char *claim_uid, const char *offering)
{
    if (!text_ends_with(offering, "/" CAPACITY_RESERVED) || map_get(&market->reserved, claim_uid))
        return;
    map_put(&market->reserved, claim_uid, xstrdup(offering));
    publish_all(market);
}

void market_release(struct market *market, const char *claim_uid)
{
    AUTO_FREE char *offering = map_remove(&market->reserved, claim_uid);

    if (offering)
        publish_all(market);
}
