/* Assembles the role, and keeps it from the Lease while objects exist that it cannot serve. */
#include "control/clusterapi/clusterapi.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/clusterapi/plan.h"
#include "control/clusterapi/runner.h"

#define SETTLE_MS (2 * SECOND_MS)
#define NAMED_LIMIT 8

static const enum capi_kind SCREENED[] = {CAPI_CLUSTER, CAPI_MACHINE_POOL,
                                          CAPI_CLUSTER_RESOURCE_SET};

struct clusterapi {
    struct control control;
    struct capi capi;
    struct log log;
    struct role *role;
    bool needs_lease;
    bool abandoned_writes;
    struct map unsupported; /* a set of descriptions */
    uint32_t refused_count; /* as last logged */
};

/* What the object uses that no controller here serves, or NULL. */
static const char *unsupported_feature(const struct clusterapi *self, enum capi_kind kind,
                                       const struct json *object)
{
    if (!object || !capi_is_watched(&self->capi, object))
        return NULL;
    if (kind == CAPI_CLUSTER)
        return json_count(json_at(object, "spec.topology")) ? "ClusterClass topologies" : NULL;
    if (kind == CAPI_MACHINE_POOL)
        return "MachinePools";
    return kind == CAPI_CLUSTER_RESOURCE_SET ? "ClusterResourceSets" : NULL;
}

static void warn_of(const struct clusterapi *self, enum capi_kind kind, const struct json *object)
{
    const char *feature = unsupported_feature(self, kind, object);
    SCOPED_BUF(key);

    if (!feature)
        return;

    AUTO_FREE char *message = xprintf(
        "tenon does not support %s: %s", feature,
        self->capi.shadow ? "it would refuse the Lease while this one exists"
                          : "nothing acts on this one while tenon runs Cluster API's "
                            "controllers, and tenon will refuse the Lease at its next start");

    kube_object_key(&key, object);
    log_warn(&self->log, "unsupported object", "kind", capi_kind_name(object), "key",
             buf_text(&key), "error", message);
    capi_record(&self->capi, kind, buf_text(&key), capi_uid(object), true,
                (struct capi_note){"Unsupported", message});
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool refuse(const struct clusterapi *self, struct error *why)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(text);
    VEC(const char *) names = {0};

    MAP_EACH(entry, &self->unsupported)
        vec_push_in(&arena, &names, entry->key);
    vec_sort(&names, compare_texts);
    for (uint32_t i = 0; i < MIN(names.count, NAMED_LIMIT); i++) {
        buf_separate(&text, ", ");
        buf_add_text(&text, names.items[i]);
    }
    if (names.count > NAMED_LIMIT)
        buf_printf(&text, " and %u more", names.count - NAMED_LIMIT);
    return error_set(why, ERROR_INVALID,
                     "holding the Lease would stop the controllers of objects that tenon does not "
                     "support: %s",
                     buf_text(&text));
}

static bool is_prepared(void *context, bool leading, struct error *why)
{
    const struct clusterapi *self = context;

    if (!capi_cache_synced(self->capi.cache, why))
        return false;
    return leading || !self->needs_lease || map_count(&self->unsupported) == 0 || refuse(self, why);
}

static void reconsider(void *context)
{
    struct clusterapi *self = context;
    uint32_t count = map_count(&self->unsupported);
    struct error why;

    if (!capi_cache_synced(self->capi.cache, &why))
        return;
    role_reconsider(self->role);
    if (!role_is_acting(self->role) && count != self->refused_count &&
        !is_prepared(self, false, &why))
        log_error(&self->log, "refusing the Lease", "error", why.text);
    self->refused_count = count;
}

static void changed(void *context, enum capi_kind kind, const struct json *before,
                    const struct json *after)
{
    struct clusterapi *self = context;
    const struct json *object = changed_object(before, after);
    const char *feature = unsupported_feature(self, kind, after);

    if (text_equal(feature, unsupported_feature(self, kind, before)))
        return;

    AUTO_FREE char *description =
        xprintf("%s %s/%s%s", capi_kind_name(object), capi_namespace(object), capi_name(object),
                kind == CAPI_CLUSTER ? " (spec.topology)" : "");

    if (feature)
        map_put(&self->unsupported, description, self);
    else
        map_remove(&self->unsupported, description);
    if (role_is_acting(self->role))
        warn_of(self, kind, after);
    else
        reconsider(self);
}

struct screening {
    const struct clusterapi *self;
    enum capi_kind kind;
};

static void screen(void *context, const struct json *object)
{
    const struct screening *screening = context;

    warn_of(screening->self, screening->kind, object);
}

static void start(void *context)
{
    struct clusterapi *self = context;

    log_info(&self->log, "serving Cluster API", "version",
             capi_version_name(capi_cache_version(self->capi.cache)), "shadow",
             self->capi.shadow ? "true" : NULL);
    for (size_t i = 0; i < LENGTH(SCREENED); i++)
        capi_each(self->capi.cache, SCREENED[i], screen, &(struct screening){self, SCREENED[i]});
    capi_runner_start(self->capi.runner);
}

static void stop(void *context)
{
    struct clusterapi *self = context;

    self->abandoned_writes = capi_runner_stop(self->capi.runner);
}

static void catch_up(void *context)
{
    const struct clusterapi *self = context;

    capi_cache_relist(self->capi.cache);
}

static bool is_unsettled(void *context)
{
    const struct clusterapi *self = context;

    return self->abandoned_writes;
}

uint32_t clusterapi_kinds(struct capi_table table)
{
    uint32_t kinds = capi_table_kinds(table);

    for (size_t i = 0; i < LENGTH(SCREENED); i++)
        kinds |= CAPI_BIT(SCREENED[i]);
    return kinds;
}

struct clusterapi *clusterapi_new(const struct clusterapi_options *options)
{
    static const struct role_spec SPEC = {
        .name = "clusterapi",
        .is_prepared = is_prepared,
        .catch_up = catch_up,
        .is_unsettled = is_unsettled,
        .settle_ms = SETTLE_MS,
        .start = start,
        .stop = stop,
    };
    struct clusterapi *self = NEW(struct clusterapi);
    struct kube_cluster *cluster = options->cluster;

    control_init(&self->control, cluster, options->interner, options->metrics,
                 options->shadow ? NULL : kube_recorder_new(cluster, "tenon-clusterapi"));
    self->log = *kube_cluster_log(cluster);
    self->log.name = SPEC.name;
    self->needs_lease = options->role.election != NULL;
    self->capi = (struct capi){
        .control = &self->control,
        .cache = capi_cache_new(cluster, options->namespace, clusterapi_kinds(options->table)),
        .interner = options->interner,
        .namespace = options->namespace,
        .shadow = options->shadow,
        .watch_filter = options->watch_filter,
        .machine_keys = options->machine_keys,
    };
    capi_runner_new(&self->capi, options->table);
    capi_cache_observe(self->capi.cache, &(struct capi_observer){changed, reconsider}, self);
    self->role = role_new(&self->control, &SPEC, self, &options->role);
    return self;
}

void clusterapi_free(struct clusterapi *self)
{
    if (!self)
        return;
    role_free(self->role);
    capi_runner_free(self->capi.runner);
    control_done(&self->control);
    capi_cache_free(self->capi.cache);
    map_done(&self->unsupported);
    free(self);
}

struct role *clusterapi_role(const struct clusterapi *self)
{
    return self->role;
}
