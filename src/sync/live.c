#include "sync/live.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "codec/decode.h"
#include "kube/informer.h"
#include "model/buffer.h"
#include "net/loop.h"
#include "sync/cluster_sync.h"
#include "sync/leaders.h"

enum need {
    NEEDED,
    IF_SERVED,    /* its CRD may be missing */
    IF_PERMITTED, /* only DaemonSets and added manifests depend on it, so it may be denied */
    TEMPLATES,    /* needed, but only those that CapacityBuffers refer to */
};

/* Pods come first: then whatever was made for one of them is seen too. */
static const struct {
    enum kind kind;
    enum need need;
} model_kinds[] = {
    {KIND_POD},        {KIND_NODE_CLAIM, IF_SERVED}, {KIND_NODE},      {KIND_NODE_POOL, IF_SERVED},
    {KIND_DAEMON_SET}, {KIND_DISRUPTION_BUDGET},     {KIND_NAMESPACE}, {KIND_VOLUME_CLAIM},
    {KIND_VOLUME},     {KIND_STORAGE_CLASS},         {KIND_CSI_NODE},  {KIND_VOLUME_ATTACHMENT},
};

static const struct kube_resource admission_kinds[] = {
    {"", "v1", "limitranges", "LimitRange"},
    {"scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass"},
    {"node.k8s.io", "v1", "runtimeclasses", "RuntimeClass"},
};

static const struct kube_resource workload_kinds[] = {
    {"apps", "v1", "deployments", "Deployment"},
    {"apps", "v1", "statefulsets", "StatefulSet"},
    {"batch", "v1", "jobs", "Job"},
};

struct session {
    const struct live_reader *reader;
    struct loop *loop;
    struct kube_cluster *cluster;
    struct map
        *templates; /* that CapacityBuffers refer to: each "Kind", and "Kind/namespace/name" */
};

struct listing {
    const struct session *session;
    struct kube_informer *informer;
    struct error error;
    bool templates_only; /* pass on no object but those that the buffers refer to */
    const char *activity;
    size_t objects;
    bool reader_failed;
};

static void tell_progress(const struct listing *listing)
{
    const struct live_reader *reader = listing->session->reader;

    if (reader->progress)
        reader->progress(listing->activity, listing->objects);
}

static void finish(struct listing *listing)
{
    kube_informer_free(listing->informer);
    listing->informer = NULL;
    loop_stop(listing->session->loop);
}

/* What the reader has been given cannot be taken back. */
static void on_begin(void *context)
{
    struct listing *listing = context;

    if (!listing->objects)
        return;
    error_set(&listing->error, ERROR_GONE, "a list expired before its last page; try again");
    finish(listing);
}

static char *template_key(const char *kind, const struct json *neighbour, const char *name)
{
    const char *namespace = kube_metadata(neighbour, "namespace");

    return xprintf("%s/%s/%s", kind, *namespace ? namespace : "default", name);
}

static void note_template(const struct session *session, const struct json *object)
{
    if (!text_equal(json_string(json_get(object, "kind")), kind_name(KIND_CAPACITY_BUFFER)))
        return;

    const struct json *scalable = json_at(object, "spec.scalableRef");
    const struct json *reference = scalable ? scalable : json_at(object, "spec.podTemplateRef");
    const char *kind = json_string_or(json_get(scalable, "kind"), kind_name(KIND_POD_TEMPLATE));
    AUTO_FREE char *key =
        template_key(kind, object, json_string_or(json_get(reference, "name"), ""));

    map_put(session->templates, kind, session->templates);
    map_put(session->templates, key, session->templates);
}

/* Whether a buffer refers to it. The cluster has made a workload's pods, so it is marked. */
static bool mark_template(const struct session *session, struct json *object)
{
    const char *kind = json_string_or(json_get(object, "kind"), "");
    enum kind scalable = KIND_COUNT;

    if (!map_get(session->templates, kind))
        return false;

    AUTO_FREE char *key = template_key(kind, object, kube_metadata(object, "name"));

    if (!map_get(session->templates, key))
        return false;
    if (buffer_scalable_kind(kind, &scalable))
        json_set_string(json_ensure_object(object, "metadata.annotations"),
                        ANNOTATION_TEMPLATE_ONLY, "true");
    return true;
}

static void on_object(void *context, enum kube_change change, struct json *object)
{
    struct listing *listing = context;
    const struct live_reader *reader = listing->session->reader;

    (void)change;
    listing->objects++;
    tell_progress(listing);
    if (reader->surroundings)
        surroundings_note(reader->surroundings, object);
    note_template(listing->session, object);
    if (!mark_template(listing->session, object) && listing->templates_only)
        return;

    struct json *own = json_new_object();

    while (json_first(object)) {
        struct json *member = json_first(object);
        SCOPED_BUF(key);

        buf_add_text(&key, json_key(member));
        json_add(own, buf_text(&key), json_detach(object, member));
    }
    listing->reader_failed = !reader->object(reader->context, own, &listing->error);
    if (listing->reader_failed)
        finish(listing);
}

static void on_end(void *context, const char *resource_version)
{
    (void)resource_version;
    finish(context);
}

static void on_failure(void *context, const struct error *err)
{
    struct listing *listing = context;

    listing->error = *err;
    finish(listing);
}

static bool list(const struct session *session, const struct kube_resource *resource,
                 enum need need, struct error *err)
{
    static const struct kube_informer_handler handler = {on_begin, on_object, on_end, on_failure};
    const struct kube_config *config = kube_cluster_config(session->cluster);
    AUTO_FREE char *activity = xprintf("Listing %s", resource->plural);
    struct listing listing = {session, .templates_only = need == TEMPLATES, .activity = activity};
    enum error_kind kind = ERROR_NONE;

    /* During the first list, a credential plugin may be asking the user to sign in. */
    if (!config->exec || !text_equal(resource->plural, api_kind_of(model_kinds[0].kind)->plural))
        tell_progress(&listing);
    listing.informer =
        kube_informer_new(session->cluster, &(struct kube_selection){resource}, &handler, &listing);
    loop_run(session->loop);
    kind = listing.error.kind;
    if (listing.reader_failed) {
        *err = listing.error;
        return false;
    }
    if (kind == ERROR_NONE || (kind == ERROR_NOT_FOUND && need != NEEDED))
        return true;
    if (kind == ERROR_DENIED &&
        (need == IF_PERMITTED ||
         (need == TEMPLATES && !(session->reader->gated_on & BUFFER_KINDS)))) {
        error_set(&listing.error, kind, "not permitted to list %s; going on without them",
                  resource->plural);
        session->reader->warn(session->reader->context, listing.error.text);
        return true;
    }
    *err = listing.error;
    return error_wrap(err, "cannot read the cluster (%s)", config->source);
}

static bool list_gated(const struct session *session, struct error *err)
{
    const struct live_reader *reader = session->reader;
    bool ok = true;

    VEC_EACH(other, &reader->others)
        note_template(session, *other);
    for (enum kind kind = KIND_NODE_OVERLAY; kind <= KIND_CAPACITY_BUFFER && ok; kind++)
        ok = list(session, kind_resource(kind),
                  reader->gated_on & KIND_BIT(kind) ? IF_SERVED : IF_PERMITTED, err);
    for (enum kind kind = KIND_POD_TEMPLATE; kind <= KIND_SCALABLE_STATEFUL_SET && ok; kind++) {
        bool comes_anyway = reader->workloads && (kind == KIND_SCALABLE_DEPLOYMENT ||
                                                  kind == KIND_SCALABLE_STATEFUL_SET);

        if (map_get(session->templates, kind_name(kind)) && !comes_anyway)
            ok = list(session, kind_resource(kind), TEMPLATES, err);
    }
    return ok;
}

uint32_t live_kinds(void)
{
    uint32_t kinds = 0;

    for (size_t i = 0; i < LENGTH(model_kinds); i++)
        kinds |= KIND_BIT(model_kinds[i].kind);
    return kinds;
}

/* No plan depends on them, so a kind that cannot be listed is left out. */
static void list_machines(const struct session *session)
{
    struct error ignored;

    for (size_t kind = 0; kind < MACHINES_KINDS; kind++)
        for (size_t version = 0; version < MACHINES_VERSIONS; version++)
            if (list(session, &MACHINES_RESOURCES[kind][version], NEEDED, &ignored))
                break;
}

static bool list_all(const struct session *session, struct error *err)
{
    bool ok = true;

    for (size_t i = 0; i < LENGTH(model_kinds) && ok; i++) {
        const struct api_kind *api = api_kind_of(model_kinds[i].kind);
        struct kube_resource resource = {api->group, api->version, api->plural, api->name};

        ok = list(session, &resource, model_kinds[i].need, err);
    }
    ok = ok && list(session, &KUBE_EC2_NODE_CLASSES, IF_SERVED, err) &&
         list(session, &KUBE_KWOK_NODE_CLASSES, IF_PERMITTED, err) &&
         list(session, &KUBE_CLUSTER_API_NODE_CLASSES, IF_PERMITTED, err) &&
         list_gated(session, err);
    for (size_t i = 0; i < LENGTH(admission_kinds) && ok; i++)
        ok = list(session, &admission_kinds[i], IF_PERMITTED, err);
    for (size_t i = 0; i < LENGTH(workload_kinds) && ok && session->reader->workloads; i++)
        ok = list(session, &workload_kinds[i], IF_PERMITTED, err);
    return ok;
}

static void on_leases(void *context, const struct kube_reply *reply)
{
    const struct session *session = context;
    struct surroundings *surroundings = session->reader->surroundings;

    if (kube_reply_ok(reply)) {
        struct json *leases = json_copy(reply->object);

        json_give(&surroundings->arena, leases);
        surroundings->leases = leases;
    }
    loop_stop(session->loop);
}

/* No plan depends on these, so a failure leaves them unknown. */
static void look_around(struct session *session)
{
    struct surroundings *surroundings = session->reader->surroundings;
    const char *ca_pem = kube_cluster_config(session->cluster)->connection.ca_pem;
    struct operation *call = leaders_list(session->cluster, on_leases, session);

    loop_run(session->loop);
    operation_clear(&call);
    surroundings->source =
        arena_strdup(&surroundings->arena, kube_cluster_config(session->cluster)->source);
    surroundings->ca_pem = ca_pem ? arena_strdup(&surroundings->arena, ca_pem) : NULL;
}

bool live_read(const struct kube_config_sources *sources, const struct live_reader *reader,
               struct error *err)
{
    struct kube_config *config = kube_config_load(sources, err);

    if (!config)
        return error_wrap(err, "cannot read the cluster");

    CLEANUP(map_done) struct map templates = {0};
    struct session session = {reader, loop_new(err), .templates = &templates};

    if (!session.loop) {
        kube_config_free(config);
        return false;
    }
    session.cluster = kube_cluster_new_take(loop_platform(session.loop), config,
                                            &(struct kube_cluster_options){.read_only = true});

    bool ok = list_all(&session, err);

    if (ok && reader->machines)
        list_machines(&session);
    if (ok && reader->surroundings)
        look_around(&session);
    kube_cluster_free(session.cluster);
    loop_free(session.loop);
    return ok;
}
