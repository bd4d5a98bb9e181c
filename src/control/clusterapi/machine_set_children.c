/* Each kind has a watch of its own, so the cache may show a lowered size before the mark that says
 * which Machine should go, or lack what the previous leader created. Hence children_confirm. */
#include "control/clusterapi/machine_set_children.h"

#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/hash.h"
#include "base/text.h"

#define AFTER_FAILURE_MS (5 * SECOND_MS)
#define AFTER_MISMATCH_MS 250
#define SIZE_ANNOTATION CAPI_GROUP "/cluster-api-autoscaler-node-group-"

struct watch {
    struct capi *capi;
    enum capi_kind parent;
    enum capi_kind child;
    uint64_t orphans; /* how often one that has a parent to go to was seen */
};

static struct json *scratch_copy(struct arena *arena, const struct json *value)
{
    struct json *copy = json_type(value) == JSON_OBJECT ? json_copy(value) : json_new_object();

    json_give(arena, copy);
    return copy;
}

const char *children_label_value(struct arena *arena, const char *name)
{
    if (label_value_is_valid(name))
        return name;

    SCOPED_BUF(text);
    uint32_t fnv = 2166136261U;

    for (const char *c = name; *c; c++)
        fnv = (fnv ^ (uint8_t)*c) * 16777619U;
    base64_encode(&text, (uint8_t[]){fnv >> 24, fnv >> 16, fnv >> 8, fnv}, 4);
    for (char *c = text.data; (c = strpbrk(c, "+/"));)
        *c = *c == '+' ? '-' : '_';
    return arena_printf(arena, "hash_%.6s_z", buf_text(&text));
}

static bool selects_by_name(const struct json *parent)
{
    return json_count(json_at(parent, "spec.selector.matchLabels")) == 0 &&
           json_count(json_at(parent, "spec.selector.matchExpressions")) == 0;
}

static void set_name_label(struct arena *arena, struct json *labels, const struct json *parent)
{
    bool set = text_equal(capi_kind_name(parent), "MachineSet");

    json_set_string(labels, set ? CAPI_SET_NAME_LABEL : CAPI_DEPLOYMENT_NAME_LABEL,
                    children_label_value(arena, capi_name(parent)));
}

struct json *children_selector(struct arena *arena, const struct json *parent)
{
    struct json *selector = scratch_copy(arena, json_at(parent, "spec.selector"));

    if (selects_by_name(parent))
        set_name_label(arena, json_ensure_object(selector, "matchLabels"), parent);
    return selector;
}

struct json *children_labels(struct arena *arena, const struct json *parent)
{
    struct json *labels = scratch_copy(arena, json_at(parent, "spec.template.metadata.labels"));

    if (selects_by_name(parent))
        set_name_label(arena, labels, parent);
    json_set_string(labels, CAPI_CLUSTER_NAME_LABEL, capi_cluster_name(parent));
    return labels;
}

const char *children_selector_text(struct arena *arena, const struct json *selector)
{
    SCOPED_BUF(text);

    JSON_EACH(label, json_get(selector, "matchLabels")) {
        buf_separate(&text, ",");
        buf_printf(&text, "%s=%s", json_key(label), json_string_or(label, ""));
    }
    JSON_EACH(term, json_get(selector, "matchExpressions")) {
        const char *operation = json_string(json_get(term, "operator"));
        const struct json *values = json_get(term, "values");

        buf_separate(&text, ",");
        buf_printf(&text, "%s%s", text_equal(operation, "DoesNotExist") ? "!" : "",
                   json_string_or(json_get(term, "key"), ""));
        if (!text_equal(operation, "In") && !text_equal(operation, "NotIn"))
            continue;
        buf_add_text(&text, text_equal(operation, "In") ? " in (" : " notin (");
        JSON_EACH(value, values)
            buf_printf(&text, "%s%s", json_string_or(value, ""), json_next(value) ? "," : "");
        buf_add_char(&text, ')');
    }
    return arena_strdup(arena, buf_text(&text));
}

const char *children_check(struct arena *arena, const struct json *parent)
{
    struct json *child = scratch_copy(arena, NULL);

    if (json_int_or(json_at(parent, "spec.replicas"), 0) < 0)
        return "spec.replicas is negative";
    capi_set_take(child, "metadata.labels", json_copy(children_labels(arena, parent)));
    if (!capi_selects(children_selector(arena, parent), child))
        return "spec.selector does not match spec.template.metadata.labels";
    return NULL;
}

static bool default_replicas(struct json *parent)
{
    const char *least_text = capi_annotation(parent, SIZE_ANNOTATION "min-size");
    const char *most_text = capi_annotation(parent, SIZE_ANNOTATION "max-size");
    int64_t replicas = json_int_or(json_at(parent, "status.replicas"), -1);
    int64_t least = 0;
    int64_t most = 0;

    if (json_at(parent, "spec.replicas"))
        return false;
    if (least_text && most_text && text_to_int(least_text, &least) && text_to_int(most_text, &most))
        replicas = MIN(MAX(replicas, least), most);
    json_set_int(json_ensure_object(parent, "spec"), "replicas", replicas < 0 ? 1 : replicas);
    return true;
}

static bool is_controlled_by(const struct json *child, const struct json *parent)
{
    const struct json *controller = capi_controller_of(child);

    return text_equal(json_string(json_get(controller, "name")), capi_name(parent)) &&
           text_equal(json_string(json_get(controller, "kind")), capi_kind_name(parent));
}

static bool may_adopt(const struct json *parent, const struct json *selector,
                      const struct json *child)
{
    return !capi_controller_of(child) && !capi_is_deleting(parent) &&
           text_equal(capi_cluster_name(child), capi_cluster_name(parent)) &&
           capi_selects(selector, child);
}

struct capi_objects children_list(const struct capi_view *view, enum capi_kind kind,
                                  const struct json *parent)
{
    const struct json *selector = children_selector(view->arena, parent);
    struct capi_objects owned = capi_list_owned(view, kind, parent);
    struct capi_objects children = {0};

    VEC_EACH(child, &owned)
        if (is_controlled_by(*child, parent) &&
            (kind != CAPI_MACHINE || capi_selects(selector, *child)))
            vec_push_in(view->arena, &children, *child);
    return children;
}

static void notice_orphan(void *context, enum capi_kind kind, const struct json *before,
                          const struct json *after)
{
    struct watch *watch = context;

    (void)before;
    if (kind != watch->child || !after || capi_controller_of(after))
        return;

    SCOPED_ARENA(arena);
    struct capi_view view = {watch->capi->cache, &arena};
    struct capi_objects parents =
        capi_list_cluster(&view, watch->parent, capi_namespace(after), capi_cluster_name(after));

    VEC_EACH(parent, &parents) {
        if (may_adopt(*parent, children_selector(&arena, *parent), after)) {
            watch->orphans++;
            capi_wake(watch->capi, watch->parent,
                      arena_printf(&arena, "%s/%s", capi_namespace(*parent), capi_name(*parent)));
        }
    }
}

void *children_watch_new(struct capi *capi, enum capi_kind parent, enum capi_kind child)
{
    static const struct capi_observer observer = {.changed = notice_orphan};
    struct watch *watch = xcalloc(1, sizeof(*watch));

    *watch = (struct watch){capi, parent, child};
    capi_cache_observe(capi->cache, &observer, watch);
    return watch;
}

bool children_adopt(struct capi_pass *pass, struct children *children)
{
    const struct watch *watch = pass->data;
    const struct json *parent = pass->original;
    uint64_t stamp =
        hash_mix(watch->orphans, (uint64_t)json_int_or(json_at(parent, "metadata.generation"), 0));

    if (children->searched == stamp)
        return false;

    const struct json *selector = children_selector(pass->arena, parent);
    struct capi_objects all = capi_list_cluster(&pass->view, watch->child, capi_namespace(parent),
                                                capi_cluster_name(parent));
    bool found = false;

    VEC_EACH(child, &all) {
        if (may_adopt(parent, selector, *child)) {
            capi_set_owner(capi_edit(pass, *child), parent, true);
            capi_event(pass, "SuccessfulAdopt", "Adopted %s %s", capi_kind_name(*child),
                       capi_name(*child));
            found = true;
        }
    }
    if (!found)
        children->searched = stamp;
    return found;
}

static uint64_t digest_of(const struct json *parent, const struct json *selector,
                          const struct json *child)
{
    bool controlled = is_controlled_by(child, parent);
    bool marked = capi_annotation(child, CAPI_DELETE_MACHINE_ANNOTATION) != NULL;

    if (controlled ? !capi_selects(selector, child) : !may_adopt(parent, selector, child))
        return 0;
    return hash_mix(hash_text(capi_uid(child)),
                    4U * controlled + 2U * marked + capi_is_deleting(child));
}

static void on_reading(void *context, const struct kube_reply *reply)
{
    struct children *children = context;
    SCOPED_ARENA(arena);
    const struct json *selector = children_selector(&arena, children->parent);
    bool of_set = text_equal(capi_kind_name(children->parent), "MachineSet");

    children->failure = reply->error;
    children->digest = 0;
    JSON_EACH(child, json_get(reply->object, "items"))
        children->digest += digest_of(children->parent, selector, child);
    operation_clear(&children->reading);
    capi_wake(children->capi, of_set ? CAPI_MACHINE_SET : CAPI_MACHINE_DEPLOYMENT, children->key);
}

static void start_reading(struct capi_pass *pass, struct children *children,
                          const struct json *selector)
{
    const struct watch *watch = pass->data;
    struct kube_request request = {
        .verb = KUBE_LIST,
        .resource = capi_resource(pass->capi->cache, watch->child),
        .namespace = capi_namespace(pass->original),
        .label_selector = children_selector_text(pass->arena, selector),
    };

    children->capi = pass->capi;
    if (!children->key)
        children->key = xstrdup(pass->key);
    children->parent = json_copy(pass->original);
    children->reading = kube_call(pass->capi->control->cluster, &request, on_reading, children);
}

bool children_confirm(struct capi_pass *pass, struct children *children, struct capi_objects cached,
                      int64_t *next_ms)
{
    const struct json *selector = children_selector(pass->arena, pass->original);
    uint64_t digest = 0;

    if (children->reading)
        return false;

    AUTO_JSON struct json *asked = children->parent;

    children->parent = NULL;
    if (!asked || !json_equal(json_at(asked, "metadata.generation"),
                              json_at(pass->original, "metadata.generation"))) {
        if (pass->now_ms < children->again_ms)
            *next_ms = MIN(*next_ms, children->again_ms);
        else
            start_reading(pass, children, selector);
        return false;
    }
    VEC_EACH(child, &cached)
        digest += digest_of(pass->original, selector, *child);

    bool failed = children->failure.kind != ERROR_NONE;

    if (!failed && digest == children->digest)
        return true;
    if (failed)
        capi_warning(pass, "FailedList", "%s", children->failure.text);
    children->searched = 0;
    children->again_ms = pass->now_ms + (failed ? AFTER_FAILURE_MS : AFTER_MISMATCH_MS);
    *next_ms = MIN(*next_ms, children->again_ms);
    return false;
}

bool children_begin(struct capi_pass *pass, const char *finalizer)
{
    if (!pass->cluster && capi_is_deleting(pass->object) && !capi_is_paused(NULL, pass->object) &&
        !json_at(pass->object, "status.observedGeneration"))
        capi_set_finalizer(pass->object, finalizer, false);
    return capi_begin(pass, finalizer) && !default_replicas(pass->object);
}

void children_finalize(struct capi_pass *pass, struct children *children,
                       struct capi_objects cached, const char *finalizer, int64_t *next_ms)
{
    bool work = cached.count == 0;

    VEC_EACH(child, &cached)
        work |= !capi_is_deleting(*child);

    /* With --cascade=orphan, the garbage collector is about to release the children. */
    if (!work || capi_has_finalizer(pass->object, "orphan") ||
        !capi_has_finalizer(pass->object, finalizer) ||
        !children_confirm(pass, children, cached, next_ms))
        return;
    VEC_EACH(child, &cached)
        capi_delete(pass, *child);
    if (cached.count == 0)
        capi_set_finalizer(pass->object, finalizer, false);
}

void children_done(struct children *children)
{
    operation_clear(&children->reading);
    json_free(children->parent);
    free(children->key);
}
