#include "cli/scheduler_policy.h"

#include "kube/call.h"
#include "net/loop.h"

#define POLICY_KEY "policy.cfg"

struct fetch {
    struct loop *loop;
    struct buf *text;
    struct error error;
};

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct fetch *fetch = context;
    const char *text = json_string(json_get(json_get(reply->object, "data"), POLICY_KEY));

    if (!kube_reply_ok(reply))
        fetch->error = reply->error;
    else if (!text)
        error_set(&fetch->error, ERROR_INVALID, "its data has no key " POLICY_KEY);
    else
        buf_add_text(fetch->text, text);
    loop_stop(fetch->loop);
}

bool scheduler_policy_fetch_take(struct kube_config *config, const char *namespace,
                                 const char *name, struct buf *text, struct error *err)
{
    struct fetch fetch = {loop_new(err), text};

    if (!fetch.loop) {
        kube_config_free(config);
        return false;
    }

    struct kube_cluster *cluster = kube_cluster_new_take(
        loop_platform(fetch.loop), config, &(struct kube_cluster_options){.read_only = true});
    struct operation *call =
        kube_call(cluster, &(struct kube_request){KUBE_GET, &KUBE_CONFIG_MAPS, namespace, name},
                  on_reply, &fetch);

    loop_run(fetch.loop);
    operation_free(call);
    kube_cluster_free(cluster);
    loop_free(fetch.loop);
    *err = fetch.error;
    return fetch.error.kind == ERROR_NONE;
}
