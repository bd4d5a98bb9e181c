/* Karpenter puts no mark on its Lease, so this goes by the Lease's name, by the holder's pod, and
 * by the program that wrote it. A client-go identity is "HOSTNAME_UUID". */
#include "sync/leaders.h"

#include <string.h>

#include "base/text.h"

#define KARPENTER "karpenter"
#define USUAL_LEASE_SECONDS 15

struct operation *leaders_list(struct kube_cluster *cluster, kube_reply_fn *done, void *context)
{
    struct kube_request request = {
        .verb = KUBE_LIST,
        .resource = &KUBE_LEASES,
        .field_selector = "metadata.namespace!=kube-node-lease",
        .query = "resourceVersion=0", /* or etcd may be asked for every node's Lease */
    };

    return kube_call(cluster, &request, done, context);
}

/* The name of the binary that set the holder, or "". */
static const char *writer_of(const struct json *lease)
{
    JSON_EACH(entry, json_at(lease, "metadata.managedFields"))
        if (json_at(entry, "fieldsV1.f:spec.f:holderIdentity"))
            return json_string_or(json_get(entry, "manager"), "");
    return "";
}

bool app_is_karpenter(const char *app_name)
{
    return app_name && text_ends_with(app_name, KARPENTER);
}

static bool is_karpenters(const struct leader *leader, const char *writer,
                          const struct state *state)
{
    SCOPED_ARENA(arena);
    const char *host = arena_strndup(&arena, leader->holder, strcspn(leader->holder, "_"));
    const struct pod *pod =
        state_get_key(state, KIND_POD, arena_printf(&arena, "%s/%s", leader->namespace, host));
    const char *app = pod ? labels_get_text(pod->meta.labels, LABEL_APP_NAME) : NULL;

    if (app)
        return app_is_karpenter(app);
    if (strstr(leader->name, KARPENTER) || text_starts_with(writer, KARPENTER))
        return true;

    /* A machine may be called anything, and the control plane's programs go by its name. */
    return text_starts_with(host, KARPENTER) && !text_starts_with(writer, "kube-") &&
           !state_host_of_node(state, host);
}

static bool is_autoscalers(const struct leader *leader, const char *writer,
                           const struct state *state)
{
    if (text_empty(leader->holder))
        return false;
    if (strstr(leader->holder, AUTOSCALER_IDENTITY_MARK) ||
        text_equal(leader->name, DEFAULT_AUTOSCALER_LEASE))
        return true;
    return !leader->is_tenon && is_karpenters(leader, writer, state);
}

struct leaders leaders_find(const struct json *list, const struct state *state, struct arena *arena)
{
    struct leaders leaders = {0};

    JSON_EACH(lease, json_get(list, "items")) {
        const char *writer = writer_of(lease);
        int64_t seconds = json_int_or(json_at(lease, "spec.leaseDurationSeconds"), 0);
        struct leader leader = {
            .namespace = kube_metadata(lease, "namespace"),
            .name = kube_metadata(lease, "name"),
            .holder = json_string_or(json_at(lease, "spec.holderIdentity"), ""),
            .duration_ms =
                (seconds > 0 ? MIN(seconds, INT32_MAX) : USUAL_LEASE_SECONDS) * SECOND_MS,
        };
        struct error ignored;

        leader.is_tenon =
            text_equal(writer, "tenon") || strstr(leader.holder, AUTOSCALER_IDENTITY_MARK);
        if (!is_autoscalers(&leader, writer, state))
            continue;
        if (!time_parse(json_string_or(json_at(lease, "spec.renewTime"), ""), &leader.renewed_ms,
                        &ignored))
            leader.renewed_ms = 0;
        leader.namespace = arena_strdup(arena, leader.namespace);
        leader.name = arena_strdup(arena, leader.name);
        leader.holder = arena_strdup(arena, leader.holder);
        vec_push_in(arena, &leaders, leader);
    }
    return leaders;
}

bool leader_has_expired(const struct leader *leader, int64_t now_ms)
{
    return now_ms - leader->renewed_ms >= leader->duration_ms;
}

const char *leader_program(const struct leader *leader)
{
    return leader->is_tenon ? "tenon" : "Karpenter";
}
