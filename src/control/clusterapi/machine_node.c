/* A Machine's Node. The cache holds only part of a Node, so the whole is read when it or the
 * Machine's wishes change, and is dropped once both objects are in step with it. */
#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "control/clusterapi/machine_marks.h"
#include "control/clusterapi/machine_set_rules.h"
#include "control/clusterapi/machine_steps.h"

#define SEARCH_AGAIN_MS SECOND_MS
#define RETRY_FIRST_MS 200
#define RETRY_LIMIT_MS (30 * SECOND_MS)

static void drop_answer(struct node_call *call)
{
    json_free(call->answer);
    call->answer = NULL;
}

void node_call_done(struct node_call *call)
{
    operation_free(call->operation);
    json_free(call->answer);
    free(call->problem);
    *call = (struct node_call){0};
}

static void answered(void *context, const struct kube_reply *reply)
{
    struct node_call *call = context;
    const struct control *control = call->memory->capi->control;
    enum error_kind kind = reply->error.kind;

    if (kube_reply_ok(reply))
        call->answer = json_copy(reply->object);
    else
        call->retry_ms =
            control_now_ms(control) + backoff_next_ms(&call->backoff, &control->platform->rng);
    call->absent = kind == ERROR_NOT_FOUND && !reply->unserved;
    free(call->problem);
    call->problem = kind == ERROR_NONE || kind == ERROR_CONFLICT || kind == ERROR_NOT_FOUND
                        ? NULL
                        : xstrdup(reply->error.text);
    operation_clear(&call->operation);
    machine_wake(call->memory);
}

void machine_call_node(struct machine_pass *m, struct node_call *call, enum kube_verb verb,
                       const struct json *body, const char *purpose)
{
    struct kube_request request = {
        .verb = verb,
        .resource = &KUBE_NODES,
        .name = m->node ? m->node->meta.name : m->memory->node_name,
        .uid = verb == KUBE_GET ? NULL : m->node->meta.uid,
        .body = body,
    };

    if (call->operation)
        return;
    if (m->pass->now_ms < call->retry_ms) {
        machine_run_at(m, call->retry_ms);
        return;
    }
    if (verb != KUBE_GET &&
        capi_shadowed(m->pass->capi, verb == KUBE_DELETE ? "delete" : "patch", "Node",
                      arena_printf(m->pass->arena, "%s/%s", m->memory->cluster_key, request.name),
                      purpose))
        return;
    if (!call->memory)
        call->backoff = (struct backoff){RETRY_FIRST_MS, RETRY_LIMIT_MS};
    call->memory = m->memory;
    drop_answer(call);
    call->operation =
        workload_call(m->pass->capi->workloads, m->memory->cluster_key, &request, answered, call);
}

bool machine_node_is_gone(struct machine_pass *m)
{
    struct node_call *search = &m->memory->search;
    const char *name = m->memory->node_name;
    struct error err;

    /* A Node of that name which the cache does have is another machine's. */
    if (!name || search->absent || state_get(m->nodes->state, KIND_NODE, NULL, name))
        return true;
    if (search->answer) {
        if (!control_learn(m->nodes, KIND_NODE, search->answer, &err))
            log_warn(m->pass->log, "the view of a workload cluster is wrong", "error", err.text);
        drop_answer(search);
        search->retry_ms = m->pass->now_ms + SEARCH_AGAIN_MS;
    }
    machine_call_node(m, search, KUBE_GET, NULL, NULL);
    return false;
}

const char *machine_blindness(const struct machine_pass *m)
{
    const char *problem = workload_probe(m->pass->capi->workloads, m->memory->cluster_key).problem;

    return text_empty(problem)
               ? "The workload cluster's Nodes have not been listed"
               : arena_printf(m->pass->arena, "Cannot reach the workload cluster: %s", problem);
}

static void remember(char **slot, const char *text)
{
    if (text_equal(*slot, text))
        return;
    free(*slot);
    *slot = text_empty(text) ? NULL : xstrdup(text);
}

/* Names are reused, so the Node that nodeRef names is not the Machine's if it has another ID. */
static void find_node(struct machine_pass *m, const char *name)
{
    const struct node *named = name ? state_get(m->nodes->state, KIND_NODE, NULL, name) : NULL;
    uint32_t count =
        *m->provider_id ? state_count_nodes_with_id(m->nodes->state, m->provider_id) : 0;

    m->ambiguous = count > 1;
    if (count == 1)
        m->node = workload_node_with_id(m->nodes, m->provider_id);
    else if (named && (!*named->provider_id || !*m->provider_id ||
                       text_equal(named->provider_id, m->provider_id)))
        m->node = named;
}

static void set_node_ref(struct machine_pass *m)
{
    struct json *reference = json_ensure_object(m->machine, "status.nodeRef");

    json_set_string(reference, "name", m->node->meta.name);
    if (m->pass->version == CAPI_V1BETA1) {
        json_set_string(reference, "apiVersion", "v1");
        json_set_string(reference, "kind", "Node");
        json_set_string(reference, "uid", m->node->meta.uid);
    }
    capi_event(m->pass, "SuccessfulSetNodeRef", "%s", m->node->meta.name);
}

/* Returns whether the stored Machine has it already. Its CRD requires each of these fields. */
static bool copy_node_info(struct machine_pass *m, const struct json *node)
{
    static const char *const fields[] = {
        "architecture",  "bootID",           "containerRuntimeVersion",
        "kernelVersion", "kubeProxyVersion", "kubeletVersion",
        "machineID",     "operatingSystem",  "osImage",
        "systemUUID",
    };
    const struct json *from = json_at(node, "status.nodeInfo");
    struct json *info = json_ensure_object(m->machine, "status.nodeInfo");

    for (size_t i = 0; i < LENGTH(fields); i++)
        json_set_string(info, fields[i], json_string_or(json_get(from, fields[i]), ""));
    if (m->pass->version == CAPI_V1BETA2 && json_at(from, "swap.capacity"))
        capi_set_take(info, "swap.capacity", json_copy(json_at(from, "swap.capacity")));
    return json_equal(info, json_at(m->pass->original, "status.nodeInfo"));
}

static int64_t number_in(const char *text)
{
    int64_t number = 0;

    return text && text_to_int(text, &number) ? number : 0;
}

static bool is_outdated(const struct machine_pass *m)
{
    const char *name = capi_label(m->set, CAPI_DEPLOYMENT_NAME_LABEL);
    const struct json *deployment =
        name ? capi_get(&m->pass->view, CAPI_MACHINE_DEPLOYMENT, capi_namespace(m->set), name)
             : NULL;

    return set_revision(m->set) < set_revision(deployment);
}

static uint64_t hash_json(const struct json *value)
{
    SCOPED_BUF(text);

    json_write(&text, value);
    return hash_text(buf_text(&text));
}

/* Returns whether the Node needs nothing. The patch may replace a list, so it has the version. */
static bool mark_node(struct machine_pass *m, const struct json *node, const struct json *marks)
{
    AUTO_JSON struct json *marked = json_copy(node);

    machine_marks_apply(marks, marked);

    AUTO_JSON struct json *patch = capi_diff(node, marked);

    if (!patch)
        return true;
    json_set_string(json_ensure_object(patch, "metadata"), "resourceVersion",
                    kube_metadata(node, "resourceVersion"));
    machine_call_node(m, &m->memory->sync, KUBE_MERGE_PATCH, patch,
                      "labels, annotations and taints");
    return m->pass->capi->shadow;
}

static void sync_node(struct machine_pass *m)
{
    struct machine_memory *memory = m->memory;
    struct machine_traits traits = {
        .keys = m->pass->capi->machine_keys,
        .interruptible = json_is_true(json_at(m->infrastructure.object, "status.interruptible")),
        .outdated = is_outdated(m),
    };
    AUTO_JSON struct json *marks = machine_marks_new(m->machine, traits);
    uint64_t hash = hash_mix(hash_json(marks), hash_text(m->node->meta.uid));
    const struct json *node = memory->sync.answer;
    uint64_t version = (uint64_t)number_in(kube_metadata(node, "resourceVersion"));

    if (memory->sync.problem)
        capi_warning(m->pass, "FailedSyncNode", "Node %s: %s", m->node->meta.name,
                     memory->sync.problem);
    if (version < m->node->meta.version || !text_equal(capi_uid(node), m->node->meta.uid)) {
        if (hash != memory->synced_marks || memory->synced_version < m->node->meta.version ||
            !json_at(m->machine, "status.nodeInfo"))
            machine_call_node(m, &memory->sync, KUBE_GET, NULL, NULL);
        return;
    }

    const struct json *volumes = json_at(node, "status.volumesAttached");
    bool recorded = copy_node_info(m, node);

    json_free(memory->volumes);
    memory->volumes = volumes ? json_copy(volumes) : NULL;
    memory->volumes_version = version;
    if (mark_node(m, node, marks) && recorded) {
        memory->synced_version = version;
        memory->synced_marks = hash;
        node_call_done(&memory->sync);
    }
}

void machine_follow_node(struct machine_pass *m)
{
    const char *name = json_string(json_at(m->machine, "status.nodeRef.name"));

    m->provider_id = json_string_or(json_at(m->machine, "spec.providerID"), "");

    /* A Node may run pods before its infrastructure is reported ready. */
    if (!*m->provider_id && m->deleting)
        m->provider_id = json_string_or(json_at(m->infrastructure.object, "spec.providerID"),
                                        m->memory->provider_id ? m->memory->provider_id : "");
    remember(&m->memory->provider_id, m->provider_id);
    remember(&m->memory->node_name, name);
    m->nodes = workload_nodes(m->pass->capi->workloads, m->memory->cluster_key);
    if (m->nodes)
        find_node(m, name);
    if (!m->node)
        return;
    if (!name)
        set_node_ref(m);
    sync_node(m);
}
