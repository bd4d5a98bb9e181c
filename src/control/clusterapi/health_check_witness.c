/* A witness is one request, and then its answer for a short while. */
#include "control/clusterapi/health_check_witness.h"

#include "base/alloc.h"
#include "base/text.h"
#include "control/clusterapi/workload.h"

#define ANSWER_LIFE_MS (2 * SECOND_MS)

struct witness {
    struct capi *capi;
    char *check_key;
    struct operation *call;
    struct timer life; /* wakes the key when the answer expires */
    bool answered;
    int64_t answer; /* the Node's version, 0 if there is none; or the number of Nodes */
};

static void witness_free(void *value)
{
    struct witness *witness = value;

    operation_free(witness->call);
    timer_stop(&witness->life);
    free(witness->check_key);
    free(witness);
}

void witnesses_done(struct witnesses *witnesses)
{
    map_done_with(&witnesses->by_node, witness_free);
}

void witnesses_expire(struct witnesses *witnesses, const struct capi_pass *pass)
{
    VEC(const char *) expired = {0};

    MAP_EACH(entry, &witnesses->by_node) {
        const struct witness *witness = entry->value;

        if (!witness->call && !timer_is_set(&witness->life))
            vec_push_in(pass->arena, &expired, arena_strdup(pass->arena, entry->key));
    }
    VEC_EACH(name, &expired)
        witness_free(map_remove(&witnesses->by_node, *name));
}

static void wake(void *context)
{
    const struct witness *witness = context;

    capi_wake(witness->capi, CAPI_MACHINE_HEALTH_CHECK, witness->check_key);
}

static bool read_answer(const struct kube_reply *reply, int64_t *out)
{
    const struct json *items = json_get(reply->object, "items");

    *out = 0;
    if (!kube_reply_ok(reply))
        return reply->error.kind == ERROR_NOT_FOUND && !reply->unserved;
    if (!items)
        return text_to_int(kube_metadata(reply->object, "resourceVersion"), out);

    int64_t rest = json_int_or(json_at(reply->object, "metadata.remainingItemCount"), 0);

    *out = (int64_t)json_count(items) + MIN(rest, INT32_MAX);
    return true;
}

static void on_reply(void *context, const struct kube_reply *reply)
{
    struct witness *witness = context;

    witness->answered = read_answer(reply, &witness->answer);
    operation_clear(&witness->call);
    timer_after(&witness->life, ANSWER_LIFE_MS);
    wake(witness);
}

static struct witness *witness_new(const struct capi_pass *pass, const char *cluster_key,
                                   const char *name)
{
    struct witness *witness = NEW(struct witness);
    struct kube_request one = {.verb = KUBE_GET, .resource = &KUBE_NODES, .name = name};
    struct kube_request any = {.verb = KUBE_LIST, .resource = &KUBE_NODES, .query = "limit=1"};

    witness->capi = pass->capi;
    witness->check_key = xstrdup(pass->key);
    witness->call =
        workload_call(pass->capi->workloads, cluster_key, *name ? &one : &any, on_reply, witness);
    timer_init(&witness->life, pass->capi->control->platform, wake, witness);
    return witness;
}

bool witnesses_confirm(struct witnesses *witnesses, const struct capi_pass *pass,
                       const char *cluster_key, const struct control *nodes, const char *name)
{
    const struct witness *witness = map_get(&witnesses->by_node, name);
    const struct node *node = state_get(nodes->state, KIND_NODE, NULL, name);

    if (!witness) {
        map_put(&witnesses->by_node, name, witness_new(pass, cluster_key, name));
        return false;
    }
    if (!witness->answered)
        return false;
    if (!*name)
        return witness->answer == state_count(nodes->state, KIND_NODE);
    return (uint64_t)witness->answer == (node ? node->meta.version : 0);
}
