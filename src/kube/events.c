/* Each distinct event is a series, which goes from pending to quiet once it is written, then back
 * to pending if it has recurred, or else to idle, where it is forgotten after a while. */
#include "kube/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/arena_room.h"
#include "base/list.h"
#include "base/map.h"
#include "base/text.h"
#include "kube/call.h"
#include "net/pace.h"

#define DEFAULT_QUIET_MS (2 * MINUTE_MS)
#define IDLE_MS (10 * MINUTE_MS)

enum {
    SERIES_LIMIT = 4096, /* past it, those that have been written are forgotten */
    BULK_BACKLOG = 1 << 16,
    BULK_WRITES_AT_ONCE = 16,
    INSTANCE_LIMIT = 128,
    MESSAGES_PER_TOPIC = 10, /* a topic is an object and a reason */
    MESSAGE_LIMIT = 1024,
    WRITES_PER_SECOND = 50,
    WRITES_AT_ONCE = 4, /* or a slow server's replies would set the pace */
};

struct series {
    struct kube_recorder *recorder;
    struct arena arena;
    struct kube_event event;
    const char *topic;
    struct series *sibling; /* the topic's next */
    uint64_t id;
    struct list_link link;
    struct operation *call;
    struct timer timer;
    int64_t first_ms;
    int64_t last_ms;
    int64_t count;
    int64_t written_count;
    bool created;
};

struct kube_recorder {
    struct kube_cluster *cluster;
    struct platform *platform;
    char *source; /* the component; or, in bulk, the host */
    bool bulk;
    struct map topics; /* to the first of their series */
    size_t count;
    struct list pending, writing, quiet, idle;
    struct timer turn;
    struct token_bucket writes;
    struct token_bucket warnings;
};

static void series_free(struct series *series)
{
    series->recorder->count--;
    list_remove(&series->link);
    operation_free(series->call);
    timer_stop(&series->timer);
    arena_done(&series->arena);
    free(series);
}

static void forget(struct series *series)
{
    struct map *topics = &series->recorder->topics;
    struct series *first = map_get(topics, series->topic);
    struct series **link = &first;

    while (*link != series)
        link = &(*link)->sibling;
    *link = series->sibling;
    if (first)
        map_put(topics, series->topic, first);
    else
        map_remove(topics, series->topic);
    series_free(series);
}

static bool can_write(const struct kube_recorder *recorder)
{
    return recorder->pending.first &&
           recorder->writing.count < (recorder->bulk ? BULK_WRITES_AT_ONCE : WRITES_AT_ONCE);
}

static void ask_for_turn(struct kube_recorder *recorder)
{
    if (can_write(recorder) && !timer_is_set(&recorder->turn))
        timer_after(&recorder->turn, 0);
}

static void make_pending(struct series *series)
{
    timer_stop(&series->timer);
    list_append(&series->recorder->pending, &series->link);
    ask_for_turn(series->recorder);
}

static void on_series_timer(void *context)
{
    struct series *series = context;

    if (series->link.list == &series->recorder->idle) {
        forget(series);
    } else if (series->count > series->written_count) {
        make_pending(series);
    } else {
        list_append(&series->recorder->idle, &series->link);
        timer_after(&series->timer, IDLE_MS);
    }
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct series *series = context;
    struct kube_recorder *recorder = series->recorder;
    enum error_kind kind = reply->error.kind;

    operation_clear(&series->call);
    if (series->created && kind == ERROR_NOT_FOUND) { /* the server keeps Events for an hour */
        series->created = false;
        make_pending(series);
        return;
    }
    if (kind == ERROR_NONE || kind == ERROR_EXISTS)
        series->created = true;
    else if (kind != ERROR_READ_ONLY &&
             token_bucket_take(&recorder->warnings, platform_monotonic_ms(recorder->platform)) == 0)
        log_warn(kube_cluster_log(recorder->cluster), "dropped an event", "error",
                 reply->error.text);
    list_append(&recorder->quiet, &series->link);
    timer_after(&series->timer, series->event.quiet_ms);
    if (recorder->count > SERIES_LIMIT)
        forget(series);
    ask_for_turn(recorder);
}

static void set_reference(struct json *body, const char *key, const struct kube_resource *resource,
                          const char *namespace, const char *name, const char *uid)
{
    struct json *reference = json_add(body, key, json_new_object());
    SCOPED_BUF(api_version);

    kube_api_version(&api_version, resource);
    json_set_string(reference, "apiVersion", buf_text(&api_version));
    json_set_string(reference, "kind", resource->kind);
    json_set_string(reference, "name", name);
    if (namespace)
        json_set_string(reference, "namespace", namespace);
    if (uid)
        json_set_string(reference, "uid", uid);
}

static void fill_core_event(const struct series *series, struct json *body)
{
    const struct kube_event *event = &series->event;

    json_set_int(body, "count", MIN(series->count, INT32_MAX));
    json_set_string(body, "lastTimestamp", time_format(series->last_ms).text);
    if (series->created)
        return;
    set_reference(body, "involvedObject", event->resource, event->namespace, event->name,
                  event->uid);
    json_set_string(body, "message", event->message);
    json_set_string(body, "firstTimestamp", time_format(series->first_ms).text);
    json_set_string(body, "reportingComponent", series->recorder->source);
    json_set_string(json_ensure_object(body, "source"), "component", series->recorder->source);
}

static void fill_group_event(const struct series *series, struct json *body)
{
    const struct kube_event *event = &series->event;
    char instance[INSTANCE_LIMIT + 1];

    if (series->count > 1) { /* the server refuses a series of one */
        struct json *repeats = json_ensure_object(body, "series");

        json_set_int(repeats, "count", MIN(series->count, INT32_MAX));
        json_set_string(repeats, "lastObservedTime", time_format_micro(series->last_ms).text);
    }
    if (series->created)
        return;
    set_reference(body, "regarding", event->resource, event->namespace, event->name, event->uid);
    if (event->related.name)
        set_reference(body, "related", event->resource, event->related.namespace,
                      event->related.name, event->related.uid);
    snprintf(instance, sizeof(instance), "%s-%s", event->controller, series->recorder->source);
    json_set_string(body, "note", event->message);
    json_set_string(body, "action", event->action);
    json_set_string(body, "eventTime", time_format_micro(series->first_ms).text);
    json_set_string(body, "reportingController", event->controller);
    json_set_string(body, "reportingInstance", instance);
}

/* The object's name, cut to leave room and to end in a letter or digit, then the series' own. */
static char *event_name(const struct series *series)
{
    const char *name = series->event.name;
    size_t length = strnlen(name, 200);

    while (length > 1 && strchr(".-", name[length - 1]))
        length--;
    return xprintf("%.*s.%016" PRIx64, (int)length, name, series->id);
}

static void write_series(struct kube_recorder *recorder, struct series *series)
{
    static const struct kube_resource GROUP_EVENTS = {"events.k8s.io", "v1", "events", "Event"};
    const struct kube_resource *resource = recorder->bulk ? &GROUP_EVENTS : &KUBE_EVENTS;
    const char *namespace = series->event.namespace ? series->event.namespace : "default";
    AUTO_FREE char *name = event_name(series);
    AUTO_JSON struct json *body =
        series->created ? json_new_object() : kube_object_new(resource, namespace, name);
    struct kube_request request = {
        .verb = series->created ? KUBE_MERGE_PATCH : KUBE_CREATE,
        .resource = resource,
        .namespace = namespace,
        .name = name,
        .body = body,
        .lane = KUBE_LANE_SPARE,
    };

    if (!series->created) {
        json_set_string(body, "type", series->event.warning ? "Warning" : "Normal");
        json_set_string(body, "reason", series->event.reason);
    }
    if (recorder->bulk)
        fill_group_event(series, body);
    else
        fill_core_event(series, body);
    series->written_count = series->count;
    list_append(&recorder->writing, &series->link);
    series->call = kube_call(recorder->cluster, &request, on_written, series);
}

static void write_next(void *context)
{
    struct kube_recorder *recorder = context;

    while (can_write(recorder)) {
        int64_t wait_ms =
            token_bucket_take(&recorder->writes, platform_monotonic_ms(recorder->platform));

        if (wait_ms > 0) {
            timer_after(&recorder->turn, wait_ms);
            return;
        }
        write_series(recorder, CONTAINER_OF(recorder->pending.first, struct series, link));
    }
}

/* Forgets a series that has been written if it must; false if too many are still to be written. */
static bool make_room(struct kube_recorder *recorder)
{
    struct list_link *oldest = recorder->idle.first ? recorder->idle.first : recorder->quiet.first;

    if (recorder->count >= SERIES_LIMIT && oldest)
        forget(CONTAINER_OF(oldest, struct series, link));
    return recorder->count < (recorder->bulk ? BULK_BACKLOG : SERIES_LIMIT);
}

/* How much of a message is kept. A cut character would be written as a longer one. */
static size_t message_length(const char *message)
{
    size_t length = strnlen(message, MESSAGE_LIMIT);

    while (length > 0 && (message[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static bool is_repeat(const struct kube_event *kept, const struct kube_event *event)
{
    size_t length = message_length(event->message);

    return strncmp(kept->message, event->message, length) == 0 && !kept->message[length];
}

static size_t room_for_texts(const char *topic, const struct kube_event *event)
{
    const char *texts[] = {topic,
                           event->namespace,
                           event->name,
                           event->uid,
                           event->reason,
                           event->controller,
                           event->action,
                           event->related.namespace,
                           event->related.name,
                           event->related.uid};
    size_t room = arena_room_for(message_length(event->message) + 1);

    for (size_t i = 0; i < LENGTH(texts); i++)
        room += texts[i] ? arena_room_for(strlen(texts[i]) + 1) : 0;
    return room;
}

static struct series *series_new(struct kube_recorder *recorder, const char *topic,
                                 const struct kube_event *event)
{
    struct series *series = NEW(struct series);
    struct arena *arena = &series->arena;

    *series = (struct series){
        .recorder = recorder,
        .arena = arena_with_room(room_for_texts(topic, event)),
        .event = *event,
        .id = rng_next(&recorder->platform->rng),
        .first_ms = platform_now_ms(recorder->platform),
    };
    series->topic = arena_strdup(arena, topic);
    series->event.namespace = arena_strdup_or_null(arena, event->namespace);
    series->event.name = arena_strdup(arena, event->name);
    series->event.uid = arena_strdup_or_null(arena, event->uid);
    series->event.reason = arena_strdup(arena, event->reason);
    series->event.message = arena_strndup(arena, event->message, message_length(event->message));
    series->event.controller = arena_strdup_or_null(arena, event->controller);
    series->event.action = arena_strdup_or_null(arena, event->action);
    series->event.related.namespace = arena_strdup_or_null(arena, event->related.namespace);
    series->event.related.name = arena_strdup_or_null(arena, event->related.name);
    series->event.related.uid = arena_strdup_or_null(arena, event->related.uid);
    series->event.quiet_ms = event->quiet_ms ? event->quiet_ms : DEFAULT_QUIET_MS;
    series->sibling = map_put(&recorder->topics, topic, series);
    recorder->count++;
    timer_init(&series->timer, recorder->platform, on_series_timer, series);
    make_pending(series);
    return series;
}

/* NULL if a limit leaves no place for it. */
static struct series *series_for(struct kube_recorder *recorder, const struct kube_event *event)
{
    AUTO_FREE char *topic = xprintf("%s/%s/%s/%s/%s/%d", event->resource->kind,
                                    event->namespace ? event->namespace : "", event->name,
                                    event->uid ? event->uid : "", event->reason, event->warning);
    int messages = 0;

    for (struct series *series = map_get(&recorder->topics, topic); series;
         series = series->sibling) {
        if (is_repeat(&series->event, event))
            return series;
        messages += series->link.list != &recorder->idle;
    }
    if (messages >= MESSAGES_PER_TOPIC || !make_room(recorder))
        return NULL;
    return series_new(recorder, topic, event);
}

void kube_record(struct kube_recorder *recorder, const struct kube_event *event)
{
    if (!recorder || !kube_cluster_may_write(recorder->cluster))
        return;

    struct series *series = series_for(recorder, event);

    if (!series)
        return;
    series->count++;
    series->last_ms = platform_now_ms(recorder->platform);
    if (series->link.list == &recorder->idle)
        make_pending(series);
}

struct kube_recorder *kube_recorder_new(struct kube_cluster *cluster, const char *component)
{
    struct kube_recorder *recorder = NEW(struct kube_recorder);

    *recorder = (struct kube_recorder){
        .cluster = cluster,
        .platform = kube_cluster_platform(cluster),
        .source = xstrdup(component),
        .writes = {.per_second = WRITES_PER_SECOND, .burst = 2 * WRITES_PER_SECOND},
        .warnings = {.per_second = 1.0 / 60, .burst = 1},
    };
    timer_init(&recorder->turn, recorder->platform, write_next, recorder);
    return recorder;
}

struct kube_recorder *kube_recorder_new_bulk(struct kube_cluster *cluster, const char *host)
{
    struct kube_recorder *recorder = kube_recorder_new(cluster, host);

    recorder->bulk = true;
    recorder->writes = (struct token_bucket){0};
    return recorder;
}

static void topic_free(void *first)
{
    for (struct series *series = first, *next = NULL; series; series = next) {
        next = series->sibling;
        series_free(series);
    }
}

void kube_recorder_free(struct kube_recorder *recorder)
{
    if (!recorder)
        return;
    timer_stop(&recorder->turn);
    map_done_with(&recorder->topics, topic_free);
    free(recorder->source);
    free(recorder);
}
