#include "cloud/aws/launch/inventory.h"

#include <string.h>

#include "base/alloc.h"
#include "base/arena_room.h"
#include "base/text.h"
#include "base/vec_reserve.h"
#include "cloud/aws/launch/tags.h"

/* EC2 does not say for how long it keeps a client token. */
#define TOKEN_TRUSTED_MS HOUR_MS

#define ABSENCE_KEPT_MS HOUR_MS
#define USUAL_GROUP_ID "sg-0123456789abcdef0"

struct known {
    struct arena arena;
    struct aws_instance instance;
    bool described;
    int64_t heard_ms; /* monotonic */
};

struct recent_launch {
    char *id;         /* NULL while it is in doubt; "" if a batch's fleet left the member out */
    int64_t until_ms; /* monotonic */
};

static int64_t monotonic_ms(const struct aws_instances *instances)
{
    return platform_monotonic_ms(instances->aws->platform);
}

static void known_free(void *value)
{
    struct known *known = value;

    arena_done(&known->arena);
    free(known);
}

static void recent_launch_free(void *value)
{
    struct recent_launch *launch = value;

    if (launch)
        free(launch->id);
    free(launch);
}

void inventory_done(struct aws_instances *instances)
{
    map_done_with(&instances->known, known_free);
    map_done_with(&instances->launches, recent_launch_free);
    map_done_with(&instances->absences, free);
}

const char *provider_id_instance(const char *provider_id)
{
    if (!text_starts_with(provider_id, "aws://"))
        return NULL;

    const char *id = strrchr(provider_id, '/') + 1;

    /* In a filter, `*` and `?` would match other instances. */
    return text_starts_with(id, "i-") && !strpbrk(id, "*?") ? id : NULL;
}

bool aws_instance_is_ending(const struct aws_instance *instance)
{
    return text_equal(instance->state, "shutting-down") ||
           text_equal(instance->state, "terminated");
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Copies all but the security groups, for which it leaves `spare` room. */
static struct known *keep(struct aws_instances *instances, const struct aws_instance *from,
                          size_t spare)
{
    struct map_entry *entry = map_entry_for(&instances->known, from->id, strlen(from->id));

    if (!entry->value)
        entry->value = NEW(struct known);

    struct known *known = entry->value;
    struct aws_instance *to = &known->instance;
    const char **texts[] = {
        &to->id,
        &to->state,
        &to->type,
        &to->zone,
        &to->image_id,
        &to->subnet_id,
        &to->reservation_id,
        &to->instance_profile,
        &to->tenancy,
        &to->partition,
        &to->placement_group_id,
        &to->placement_group_name,
        &to->pool_name,
        &to->class_name,
        &to->claim_name,
        &to->claim_uid,
        &to->batch_id,
        &to->class_hash,
        &to->name,
        &to->provider_id,
    };
    AUTO_FREE char *provider_id = xprintf("aws:///%s/%s", from->zone ? from->zone : "", from->id);

    arena_done(&known->arena);
    *known = (struct known){.instance = *from, .heard_ms = monotonic_ms(instances)};
    to->provider_id = provider_id;
    for (size_t i = 0; i < LENGTH(texts); i++)
        spare += text_empty(*texts[i]) ? 0 : arena_room_for(strlen(*texts[i]) + 1);
    known->arena = arena_with_room(spare);
    for (size_t i = 0; i < LENGTH(texts); i++)
        *texts[i] = text_empty(*texts[i]) ? "" : arena_strdup(&known->arena, *texts[i]);
    return known;
}

static const char *text_at(const struct json *item, const char *path)
{
    return json_string_or(json_at(item, path), "");
}

/* An on-demand instance may land in an open reservation by chance, and is not bound to it. */
static const char *reservation_of(const struct json *item)
{
    const struct json *wish = json_get(item, "capacityReservationSpecification");
    bool bound =
        text_equal(text_at(wish, "capacityReservationPreference"), "capacity-reservations-only") ||
        *text_at(wish, "capacityReservationTarget.capacityReservationId") ||
        strstr(text_at(item, "instanceLifecycle"), "capacity-");

    return bound ? text_at(item, "capacityReservationId") : "";
}

const struct aws_instance *inventory_described(struct aws_instances *instances,
                                               const struct json *item)
{
    const struct json *tags = json_get(item, "tagSet");
    const char *profile = strrchr(text_at(item, "iamInstanceProfile.arn"), '/');
    struct aws_instance instance = {
        .id = text_at(item, "instanceId"),
        .state = text_at(item, "instanceState.name"),
        .type = text_at(item, "instanceType"),
        .zone = text_at(item, "placement.availabilityZone"),
        .image_id = text_at(item, "imageId"),
        .subnet_id = text_at(item, "subnetId"),
        .reservation_id = reservation_of(item),
        .instance_profile = profile ? profile + 1 : "",
        .tenancy = text_at(item, "placement.tenancy"),
        .partition = text_at(item, "placement.partitionNumber"),
        .placement_group_id = text_at(item, "placement.groupId"),
        .placement_group_name = text_at(item, "placement.groupName"),
        .spot = text_equal(text_at(item, "instanceLifecycle"), "spot") ||
                *text_at(item, "spotInstanceRequestId"),
        .pool_name = aws_tag(tags, TAG_NODE_POOL),
        .class_name = aws_tag(tags, TAG_NODE_CLASS),
        .claim_name = aws_tag(tags, TAG_NODE_CLAIM),
        .claim_uid = aws_tag(tags, TAG_CLAIM_UID),
        .batch_id = aws_tag(tags, TAG_BATCH),
        .class_hash = aws_tag(tags, TAG_CLASS_HASH),
        .name = aws_tag(tags, TAG_NAME),
    };
    struct error err;

    if (!*instance.id || !tags_are_ours(instances->aws, tags))
        return NULL;

    /* An instance of unknown age is too young to collect. */
    if (!time_parse(text_at(item, "launchTime"), &instance.launched_ms, &err))
        instance.launched_ms = platform_now_ms(instances->aws->platform);

    const struct json *groups = json_get(item, "groupSet");
    size_t group_room = arena_room_for(sizeof(char *)) + arena_room_for(sizeof(USUAL_GROUP_ID));
    struct known *known = keep(instances, &instance, json_count(groups) * group_room);

    known->described = true;
    free(map_remove(&instances->absences, known->instance.id));
    vec_reserve_in(&known->arena, &known->instance.security_groups, (uint32_t)json_count(groups));
    JSON_EACH(group, groups)
        vec_push_in(&known->arena, &known->instance.security_groups,
                    arena_strdup(&known->arena, text_at(group, "groupId")));
    vec_sort(&known->instance.security_groups, compare_texts);
    return &known->instance;
}

static void note_launch(struct aws_instances *instances, const char *owner, const char *id)
{
    struct recent_launch *launch = NEW(struct recent_launch);

    launch->id = id ? xstrdup(id) : NULL;
    launch->until_ms = monotonic_ms(instances) + (id ? LAUNCHED_LAG_MS : DOUBTED_LAG_MS);
    recent_launch_free(map_put(&instances->launches, owner, launch));
}

/* A description, if there is one already, says more. */
static const struct aws_instance *keep_launched(struct aws_instances *instances,
                                                const struct aws_instance *instance)
{
    const struct known *known = map_get(&instances->known, instance->id);

    return known ? &known->instance : &keep(instances, instance, 0)->instance;
}

const struct aws_instance *inventory_launched(struct aws_instances *instances,
                                              const struct aws_instance *instance)
{
    note_launch(instances, instance->claim_uid, instance->id);
    return keep_launched(instances, instance);
}

static const char *member_key(struct arena *arena, const char *batch_id, uint32_t index)
{
    return arena_printf(arena, "%s/%u", batch_id, index);
}

/* The rule for whose instance is whose: the member's is the one that `index` others sort before.
 * `ids` must be all that the fleet launched. Returns "" if they do not reach that far. */
static const char *share_of(struct texts ids, uint32_t index)
{
    VEC_EACH(id, &ids) {
        uint32_t before = 0;

        VEC_EACH(other, &ids)
            before += strcmp(*other, *id) < 0;
        if (before == index)
            return *id;
    }
    return "";
}

void inventory_batch_launched(struct aws_instances *instances, const struct launch_batch *batch,
                              const struct aws_instance *launched, uint32_t count)
{
    SCOPED_ARENA(arena);
    VEC(const char *) ids = {0};

    for (uint32_t i = 0; i < count; i++)
        vec_push_in(&arena, &ids, keep_launched(instances, &launched[i])->id);
    for (uint32_t i = 0; i < batch->size; i++)
        note_launch(instances, member_key(&arena, batch->id, i),
                    share_of((struct texts){ids.items, ids.count}, i));
    inventory_doubt(instances, batch->id, false);
}

void inventory_doubt(struct aws_instances *instances, const char *owner, bool doubted)
{
    if (doubted)
        note_launch(instances, owner, NULL);
    else
        recent_launch_free(map_remove(&instances->launches, owner));
}

static bool is_recent(const struct aws_instances *instances, const struct known *known)
{
    return platform_now_ms(instances->aws->platform) <
           known->instance.launched_ms + LAUNCHED_LAG_MS;
}

static void prune_absences(struct aws_instances *instances, int64_t since_ms)
{
    struct map kept = {0};

    MAP_EACH(entry, &instances->absences) {
        if (*(const int64_t *)entry->value >= since_ms)
            map_put(&kept, entry->key, entry->value);
        else
            free(entry->value);
    }
    map_done(&instances->absences);
    instances->absences = kept;
}

void inventory_prune(struct aws_instances *instances, int64_t since_ms)
{
    struct map known = {0};
    struct map launches = {0};

    MAP_EACH(entry, &instances->known) {
        const struct known *one = entry->value;

        if (one->heard_ms >= since_ms || is_recent(instances, one))
            map_put(&known, entry->key, entry->value);
        else
            known_free(entry->value);
    }
    MAP_EACH(entry, &instances->launches) {
        if (((struct recent_launch *)entry->value)->until_ms > since_ms)
            map_put(&launches, entry->key, entry->value);
        else
            recent_launch_free(entry->value);
    }
    map_done(&instances->known);
    map_done(&instances->launches);
    instances->known = known;
    instances->launches = launches;
    prune_absences(instances, since_ms - ABSENCE_KEPT_MS);
}

struct aws_instance_list aws_instances_reserved(const struct aws_instances *instances,
                                                struct arena *arena)
{
    struct aws_instance_list list = {0};

    MAP_EACH(entry, &instances->known) {
        const struct aws_instance *instance = &((const struct known *)entry->value)->instance;

        if (*instance->reservation_id && !aws_instance_is_ending(instance))
            vec_push_in(arena, &list, instance);
    }
    return list;
}

const struct aws_instance *aws_instances_cached(const struct aws_instances *instances,
                                                const char *provider_id)
{
    const char *id = provider_id_instance(provider_id);
    const struct known *known = id ? map_get(&instances->known, id) : NULL;

    return known && known->described ? &known->instance : NULL;
}

struct search {
    struct operation operation;
    struct aws_instances *instances;
    char *key;
    bool by_claim;
    struct launch_batch batch;
    struct operation *question;
    struct timer refusal;
    finding_fn *done;
    void *context;
};

static void search_free(struct operation *operation)
{
    struct search *search = CONTAINER_OF(operation, struct search, operation);

    operation_free(search->question);
    timer_stop(&search->refusal);
    free(search->key);
    free(search);
}

static int compare_instances(const void *left, const void *right)
{
    const struct aws_instance *a = *(const struct aws_instance *const *)left;
    const struct aws_instance *b = *(const struct aws_instance *const *)right;
    int order = COMPARE(aws_instance_is_ending(a), aws_instance_is_ending(b));

    if (!order)
        order = COMPARE(a->launched_ms, b->launched_ms);
    return order ? order : strcmp(a->id, b->id);
}

static const struct recent_launch *recent_launch(const struct aws_instances *instances,
                                                 const char *owner)
{
    const struct recent_launch *launch = map_get(&instances->launches, owner);

    return launch && launch->until_ms > monotonic_ms(instances) ? launch : NULL;
}

static bool is_doubted(const struct aws_instances *instances, const char *owner)
{
    const struct recent_launch *launch = recent_launch(instances, owner);

    return launch && !launch->id;
}

/* EC2 shows a terminated instance for about an hour, so one that it denies outright has either
 * been gone that long or is missing from a stale view. Only time tells which. */
static bool absence_is_doubted(struct aws_instances *instances, const char *id)
{
    const struct known *known = map_get(&instances->known, id);

    if (known && aws_instance_is_ending(&known->instance))
        return false;

    struct map_entry *entry = map_entry_for(&instances->absences, id, strlen(id));
    int64_t *since_ms = entry->value;

    if (!since_ms) {
        entry->value = since_ms = NEW(int64_t);
        *since_ms = monotonic_ms(instances);
    }
    return monotonic_ms(instances) < *since_ms + LAUNCHED_LAG_MS;
}

static void add_unlisted(const struct search *search, struct arena *arena, struct finding *finding)
{
    struct aws_instances *instances = search->instances;
    const char *id = search->key;

    if (!search->by_claim) {
        finding->doubted = absence_is_doubted(instances, id);
    } else {
        const struct recent_launch *launch = recent_launch(instances, search->key);

        if (!launch)
            return;
        id = launch->id;
        finding->doubted = !id;
    }

    const struct known *known = id ? map_get(&instances->known, id) : NULL;

    if (known && !aws_instance_is_ending(&known->instance) && is_recent(instances, known))
        vec_push_in(arena, &finding->instances, &known->instance);
}

struct finding inventory_share(const struct aws_instances *instances, struct arena *arena,
                               const struct launch_batch *batch)
{
    const struct recent_launch *launch =
        recent_launch(instances, member_key(arena, batch->id, batch->index));
    const struct known *known = launch ? map_get(&instances->known, launch->id) : NULL;
    struct finding finding = {.left_out = launch && !*launch->id};

    if (known)
        vec_push_in(arena, &finding.instances, &known->instance);
    return finding;
}

/* Without the fleet's reply, only the whole batch tells whose each instance is: one that does not
 * show yet may sort before the others. */
static void on_batch_answer(void *context, const struct error *err, const struct json *items)
{
    struct search *search = context;
    struct aws_instances *instances = search->instances;
    SCOPED_ARENA(arena);
    VEC(const char *) ids = {0};
    int64_t age_ms = 0;

    if (err) {
        search->done(search->context, &(struct finding){*err});
        return;
    }
    JSON_EACH(item, items) {
        const struct aws_instance *instance = inventory_described(instances, item);

        if (!instance || texts_contain((struct texts){ids.items, ids.count}, instance->id))
            continue;
        vec_push_in(&arena, &ids, arena_strdup(&arena, instance->id));
        age_ms = MAX(age_ms, platform_now_ms(instances->aws->platform) - instance->launched_ms);
    }

    struct finding finding = inventory_share(instances, &arena, &search->batch);

    if (finding.left_out) {
        finding.doubted = is_doubted(instances, search->key);
    } else if (!finding.instances.count && ids.count == search->batch.size) {
        const struct known *known = map_get(
            &instances->known, share_of((struct texts){ids.items, ids.count}, search->batch.index));

        vec_push_in(&arena, &finding.instances, &known->instance);
    } else if (!finding.instances.count) {
        finding.batch_is_old = age_ms > TOKEN_TRUSTED_MS;
        finding.doubted = is_doubted(instances, search->key) ||
                          is_doubted(instances, search->batch.id) ||
                          (ids.count && age_ms < DOUBTED_LAG_MS);
    }
    search->done(search->context, &finding);
}

static void on_answer(void *context, const struct error *err, const struct json *items)
{
    struct search *search = context;
    SCOPED_ARENA(arena);
    struct finding finding = {0};
    bool disowned = false;

    if (err) {
        search->done(search->context, &(struct finding){*err});
        return;
    }
    JSON_EACH(item, items) {
        const struct aws_instance *instance = inventory_described(search->instances, item);

        /* Tags may lag too, so only an instance that has some is plainly another's. */
        if (instance)
            vec_push_in(&arena, &finding.instances, instance);
        else if (!search->by_claim && json_first(json_get(item, "tagSet")))
            disowned = true;
    }
    if (!finding.instances.count && !disowned)
        add_unlisted(search, &arena, &finding);
    if (search->by_claim && search->batch.size && !finding.instances.count) {
        operation_free(search->question);
        search->question = batcher_ask(search->instances->batchers[BATCH_SEARCH_SHARED],
                                       search->batch.id, on_batch_answer, search);
        return;
    }
    vec_sort(&finding.instances, compare_instances);
    search->done(search->context, &finding);
}

/* To call another cloud's machine gone would release its claim and leave it running. */
static void refuse(void *context)
{
    struct search *search = context;
    struct finding finding = {0};

    error_set(&finding.error, ERROR_INVALID,
              "its provider ID is not that of an EC2 instance; run tenon with the provider that "
              "launched it");
    search->done(search->context, &finding);
}

struct operation *inventory_find(struct aws_instances *instances, const struct instance_ref *ref,
                                 finding_fn *done, void *context)
{
    struct search *search = NEW(struct search);
    bool by_claim = text_empty(ref->provider_id);
    const char *key = by_claim ? ref->claim_uid : provider_id_instance(ref->provider_id);

    *search = (struct search){{search_free},       instances,    .by_claim = by_claim,
                              .batch = ref->batch, .done = done, .context = context};
    if (text_empty(key)) {
        timer_init(&search->refusal, instances->aws->platform, refuse, search);
        timer_after(&search->refusal, 0);
        return &search->operation;
    }
    search->key = xstrdup(key);
    search->question = batcher_ask(instances->batchers[by_claim ? BATCH_SEARCH : BATCH_DESCRIBE],
                                   key, on_answer, search);
    return &search->operation;
}
