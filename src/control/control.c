/* The shared parts of a role: their lifetime, and small services on top of them. */
#include "control/control.h"

#include "codec/decode.h"
#include "model/pool.h"
#include "state/overlay.h"
#include "sync/doubt.h"

void control_init_shared(struct control *control, struct kube_cluster *cluster,
                         struct cluster_sync *sync, struct metrics *metrics,
                         struct kube_recorder *recorder)
{
    *control = (struct control){
        .platform = kube_cluster_platform(cluster),
        .cluster = cluster,
        .state = cluster_sync_state(sync),
        .sync = sync,
        .writer = writer_new(sync, cluster),
        .recorder = recorder,
        .metrics = metrics,
    };
}

void control_init(struct control *control, struct kube_cluster *cluster, struct interner *interner,
                  struct metrics *metrics, struct kube_recorder *recorder)
{
    control_init_shared(control, cluster, cluster_sync_new(cluster, state_new(interner)), metrics,
                        recorder);
    control->owns_state = true;
}

void control_done(struct control *control)
{
    kube_recorder_free(control->recorder);
    writer_free(control->writer);
    if (control->owns_state) {
        cluster_sync_free(control->sync);
        state_free(control->state);
    }
}

int64_t control_now_ms(const struct control *control)
{
    return platform_now_ms(control->platform);
}

static void record(const struct control *control, const struct object *object, bool warning,
                   const char *reason, const char *message)
{
    struct kube_event event = {
        .resource = cluster_sync_resource(control->sync, object),
        .namespace = atom_text(object->namespace),
        .name = object->kind == KIND_NODE_CLASS ? ((const struct node_class *)object)->name
                                                : object->name,
        .uid = object->uid,
        .warning = warning,
        .reason = reason,
        .message = message,
    };

    kube_record(control->recorder, &event);
}

void control_event(const struct control *control, const void *object, const char *reason,
                   const char *message)
{
    record(control, object, false, reason, message);
}

void control_warning(const struct control *control, const void *object, const char *reason,
                     const char *message)
{
    record(control, object, true, reason, message);
}

bool control_learn(const struct control *control, enum kind kind, const struct json *json,
                   struct error *err)
{
    struct object *object = NULL;

    if (!object_decode(state_interner(control->state), kind, json, &object, err))
        return false;
    state_learn(control->state, object);

    /* The state passes over what its watch has gone beyond, as one after a wrong list has. */
    const struct object *cached =
        state_get_confirmed(control->state, kind, object->namespace, object->name);
    bool learnt = cached && cached->version >= object->version;

    if (!learnt) {
        error_set(err, ERROR_NOT_READY, "the server has %s %s, which the cache lacks",
                  kind_name(kind), object->name);
        cluster_sync_doubt(control->sync, object, err);
    }
    object_release(object);
    return learnt;
}

const char *control_hint(const struct error *err)
{
    if (err->kind != ERROR_DENIED)
        return NULL;
    return "grant tenon's account the permissions in deploy/rbac.yaml";
}
