/* A chore waits on its timer, then in line, then for its reply. */
#include "cloud/sim/chores.h"

#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"

#define IN_FLIGHT_MAX 16
#define RETRY_MS 500
#define RETRY_DOUBLINGS 5
#define WARNING_GAP_MS (10 * SECOND_MS)

struct chore {
    struct chores *owner;
    struct arena arena;
    const char *key;
    struct chore_plan plan;
    char *body; /* as text, which is several times smaller than the parsed value */
    struct timer timer;
    struct list_link link;
    struct operation *call;
    int failures;
};

struct chores {
    struct kube_cluster *client;
    const struct kube_cluster *leader;
    struct platform *platform;
    struct map by_key;
    struct list line;
    struct timer pump;
    int in_flight;
    bool paused;
    int64_t quiet_until_ms;
};

static void end_call(struct chore *chore)
{
    if (!chore->call)
        return;
    operation_clear(&chore->call);
    chore->owner->in_flight--;
    timer_after(&chore->owner->pump, 0);
}

static void chore_free(void *value)
{
    struct chore *chore = value;

    if (!chore)
        return;
    end_call(chore);
    list_remove(&chore->link);
    timer_stop(&chore->timer);
    arena_done(&chore->arena);
    free(chore->body);
    free(chore);
}

static void join_line(void *context)
{
    struct chore *chore = context;

    list_append(&chore->owner->line, &chore->link);
    timer_after(&chore->owner->pump, 0);
}

static void retry(struct chore *chore, const struct error *err)
{
    struct chores *chores = chore->owner;
    int64_t now_ms = platform_monotonic_ms(chores->platform);
    int64_t wait_ms = (int64_t)RETRY_MS << MIN(chore->failures, RETRY_DOUBLINGS);

    if (now_ms >= chores->quiet_until_ms) {
        log_warn(kube_cluster_log(chores->client), "a simulated write failed and will be repeated",
                 "kind", chore->plan.request.resource->kind, "key", chore->key, "error", err->text);
        chores->quiet_until_ms = now_ms + WARNING_GAP_MS;
    }
    chore->failures++;
    timer_after(&chore->timer, wait_ms + (int64_t)rng_below(&chores->platform->rng, wait_ms));
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct chore *chore = context;
    enum error_kind kind = reply->error.kind;

    end_call(chore);
    if (kind == ERROR_NOT_FOUND && chore->plan.create_if_missing) {
        chore->plan.create_if_missing = false;
        chore->plan.request.verb = KUBE_CREATE;
        chore->plan.request.name = NULL;
        join_line(chore);
    } else if (kind == ERROR_NONE || kind == ERROR_NOT_FOUND || kind == ERROR_EXISTS ||
               kind == ERROR_CONFLICT) {
        chores_drop(chore->owner, chore->key);
    } else {
        retry(chore, &reply->error);
    }
}

static void start(struct chore *chore)
{
    struct error err = {0};
    AUTO_JSON struct json *body =
        chore->body ? json_parse(chore->body, strlen(chore->body), &err) : NULL;
    struct kube_request request = chore->plan.request;

    list_remove(&chore->link);
    request.body = body;
    chore->call = kube_call(chore->owner->client, &request, on_reply, chore);
    chore->owner->in_flight++;
}

static void pump(void *context)
{
    struct chores *chores = context;

    while (!chores->paused && chores->in_flight < IN_FLIGHT_MAX && chores->line.count) {
        if (!kube_cluster_may_write(chores->leader)) {
            timer_after(&chores->pump, RETRY_MS);
            return;
        }
        start(LIST_FIRST_ITEM(&chores->line, struct chore, link));
    }
}

struct chores *chores_new(struct kube_cluster *client, const struct kube_cluster *leader)
{
    struct chores *chores = NEW(struct chores);

    chores->client = client;
    chores->leader = leader;
    chores->platform = kube_cluster_platform(client);
    timer_init(&chores->pump, chores->platform, pump, chores);
    return chores;
}

void chores_free(struct chores *chores)
{
    if (!chores)
        return;
    map_done_with(&chores->by_key, chore_free);
    timer_stop(&chores->pump);
    free(chores);
}

static void keep(struct chore *chore, const char **text)
{
    *text = arena_strdup_or_null(&chore->arena, *text);
}

void chores_plan(struct chores *chores, const char *key, const struct chore_plan *plan)
{
    chores_drop(chores, key);
    if (plan->at_ms == NEVER_MS)
        return;

    struct chore *chore = NEW(struct chore);
    struct kube_request *request = &chore->plan.request;

    *chore = (struct chore){.owner = chores, .key = key, .plan = *plan};
    keep(chore, &chore->key);
    keep(chore, &request->namespace);
    keep(chore, &request->name);
    keep(chore, &request->subresource);
    keep(chore, &request->uid);
    keep(chore, &request->resource_version);
    if (request->body) {
        SCOPED_BUF(text);

        json_write(&text, request->body);
        chore->body = xstrdup(buf_text(&text));
        request->body = NULL;
    }
    map_put(&chores->by_key, key, chore);
    timer_init(&chore->timer, chores->platform, join_line, chore);
    timer_after(&chore->timer, MAX(plan->at_ms - platform_now_ms(chores->platform), 0));
}

void chores_drop(struct chores *chores, const char *key)
{
    chore_free(map_remove(&chores->by_key, key));
}

void chores_pause(struct chores *chores, bool paused)
{
    chores->paused = paused;
    timer_after(&chores->pump, 0);
}

struct kube_request chore_request(enum kube_verb verb, const struct kube_resource *resource,
                                  const struct json *object)
{
    return (struct kube_request){
        .verb = verb,
        .resource = resource,
        .namespace = kube_metadata(object, "namespace"),
        .name = kube_metadata(object, "name"),
        .uid = kube_metadata(object, "uid"),
        .resource_version = kube_metadata(object, "resourceVersion"),
    };
}
