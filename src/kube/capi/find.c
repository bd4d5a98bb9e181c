/* References, and asking the server about objects that the cache lacks. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/call.h"
#include "kube/capi/internal.h"

/* How long an answer stands, unless the object turns up. A key may need several at once, and each
 * waits for the rate limit. */
#define PROOF_MS (20 * SECOND_MS)
#define RETRY_MS (10 * SECOND_MS)

struct inquiry {
    struct source *source;
    char *key;
    struct operation *call;
    struct timer expiry;
    enum capi_outcome outcome;
    char *failure;
};

void inquiry_free(void *value)
{
    struct inquiry *inquiry = value;

    if (!inquiry)
        return;
    operation_free(inquiry->call);
    timer_stop(&inquiry->expiry);
    free(inquiry->key);
    free(inquiry->failure);
    free(inquiry);
}

static void wake_askers(const struct inquiry *inquiry)
{
    SCOPED_ARENA(arena);

    topic_wake(inquiry->source->cache,
               topic_of_object(&arena, inquiry->source->kind, inquiry->key));
}

static void expire(void *context)
{
    struct inquiry *inquiry = context;

    if (inquiry->outcome != CAPI_MISSING)
        wake_askers(inquiry);
    inquiry_free(map_remove(&inquiry->source->inquiries, inquiry->key));
}

static void answered(void *context, const struct kube_reply *reply)
{
    struct inquiry *inquiry = context;

    operation_clear(&inquiry->call);
    if (kube_reply_ok(reply)) {
        /* Learning it ends the inquiry, unless the cache knows that it has gone since. */
        timer_after(&inquiry->expiry, SECOND_MS);
        source_learn(inquiry->source, reply->object);
        return;
    }

    bool missing = reply->error.kind == ERROR_NOT_FOUND && !reply->unserved;

    inquiry->outcome = missing ? CAPI_MISSING : CAPI_FAILED;
    inquiry->failure = missing ? NULL : xstrdup(reply->error.text);
    timer_after(&inquiry->expiry, missing ? PROOF_MS : RETRY_MS);
    wake_askers(inquiry);
}

static const struct inquiry *inquire(struct source *source, const char *namespace, const char *name)
{
    AUTO_FREE char *key = xprintf("%s/%s", namespace, name);
    struct inquiry *inquiry = map_get(&source->inquiries, key);
    struct kube_request request = {KUBE_GET, source->resource, namespace, name};

    if (inquiry)
        return inquiry;
    inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){.source = source, .key = xstrdup(key), .outcome = CAPI_SYNCING};
    timer_init(&inquiry->expiry, source->cache->platform, expire, inquiry);
    inquiry->call = kube_call(source->cache->cluster, &request, answered, inquiry);
    map_put(&source->inquiries, key, inquiry);
    return inquiry;
}

static struct capi_found explain(const struct capi_view *view, enum capi_outcome outcome,
                                 const char *kind, const char *name, const char *problem)
{
    return (struct capi_found){
        .outcome = outcome, .message = arena_printf(view->arena, "%s %s %s", kind, name, problem)};
}

static struct capi_found unread(const struct capi_view *view, const char *kind, const char *name,
                                const char *failure)
{
    if (!failure)
        return explain(view, CAPI_SYNCING, kind, name, "has not been read yet");
    return explain(view, CAPI_FAILED, kind, name,
                   arena_printf(view->arena, "cannot be read: %s", failure));
}

static struct capi_found without_crd(const struct capi_view *view, const char *group,
                                     const char *kind, const char *name)
{
    return explain(view, CAPI_NO_CRD, kind, name,
                   arena_printf(view->arena, "cannot be read: no CRD defines %s in the group %s",
                                kind, group));
}

static struct capi_found look_up(const struct capi_view *view, struct source *source,
                                 const char *namespace, const char *name)
{
    const char *kind = source->resource->kind;
    const struct json *object = capi_get(view, source->kind, namespace, name);

    if (!source->informer)
        return source->cache->has_version ? without_crd(view, source->resource->group, kind, name)
                                          : unread(view, kind, name, NULL);
    if (!source_synced(source)) {
        const struct error *problem = kube_informer_error(source->informer);

        return unread(view, kind, name, problem ? problem->text : NULL);
    }
    if (object)
        return (struct capi_found){.outcome = CAPI_FOUND, .object = object, .message = ""};
    if (text_empty(name) || strpbrk(name, "/%"))
        return explain(view, CAPI_MALFORMED, kind, name ? name : "", "has no valid name");

    const struct inquiry *inquiry = inquire(source, namespace, name);

    return inquiry->outcome == CAPI_MISSING
               ? explain(view, CAPI_MISSING, kind, name, "does not exist")
               : unread(view, kind, name, inquiry->failure);
}

static struct capi_found find_and_note(const struct capi_view *view, enum capi_kind kind,
                                       const char *namespace, const char *name)
{
    struct source *source = view->cache->sources.items[kind];
    struct capi_found found = look_up(view, source, namespace, name ? name : "");

    topic_note(view, topic_of_kind(view->arena, source->resource->group, source->resource->kind));
    found.kind = kind;
    found.contract = source->contract;
    return found;
}

struct capi_found capi_resolve(const struct capi_view *view, const char *namespace,
                               const struct json *reference)
{
    struct capi_cache *cache = view->cache;
    const char *group = capi_group_of(view->arena, reference);
    const char *kind = capi_kind_name(reference);
    const char *name = json_string_or(json_get(reference, "name"), "");
    const char *elsewhere = json_string_or(json_get(reference, "namespace"), "");

    if (!*group || !*kind || !*name)
        return (struct capi_found){.outcome = CAPI_MALFORMED,
                                   .message =
                                       "the reference needs an API group, a kind and a name"};
    if (*elsewhere && !text_equal(elsewhere, namespace))
        return explain(view, CAPI_MALFORMED, kind, name,
                       "is in another namespace than the object that refers to it");
    if (!kube_informer_synced(capi_definitions_informer(cache->definitions))) {
        topic_note(view, "");
        return unread(view, kind, name, NULL);
    }

    const struct capi_definition *definition = capi_definition(cache->definitions, group, kind);
    const struct source *source = cache_source_for(cache, group, kind);

    topic_note(view, topic_of_kind(view->arena, group, kind));
    if (!definition)
        return without_crd(view, group, kind, name);
    if (!definition->namespaced || (source && source->kind < CAPI_CORE_COUNT))
        return explain(view, CAPI_MALFORMED, kind, name, "is not of a provider's namespaced kind");
    if (!source || !source->informer)
        return explain(view, CAPI_MALFORMED, kind, name,
                       arena_printf(view->arena,
                                    "cannot be used: the CRD %s.%s needs a label " CAPI_GROUP
                                    "/v1beta2 or " CAPI_GROUP
                                    "/v1beta1 that lists a served version",
                                    definition->plural, group));
    return find_and_note(view, source->kind, namespace, name);
}

struct capi_found capi_resolve_unlabelled(const struct capi_view *view, const char *namespace,
                                          const struct json *reference)
{
    const struct capi_definition *definition = capi_definition(
        view->cache->definitions, capi_group_of(view->arena, reference), capi_kind_name(reference));

    if (definition)
        cache_follow_unlabelled(view->cache, definition);
    return capi_resolve(view, namespace, reference);
}

struct json *capi_reference_new(enum capi_version version, const struct json *object)
{
    SCOPED_ARENA(arena);
    struct json *reference = json_new_object();

    if (version == CAPI_V1BETA1) {
        json_set_string(reference, "apiVersion", json_string(json_get(object, "apiVersion")));
        json_set_string(reference, "namespace", capi_namespace(object));
    } else {
        json_set_string(reference, "apiGroup", capi_group_of(&arena, object));
    }
    json_set_string(reference, "kind", capi_kind_name(object));
    json_set_string(reference, "name", capi_name(object));
    return reference;
}
