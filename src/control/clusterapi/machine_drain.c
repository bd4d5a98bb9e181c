/* Empties a Machine's Node: control/drain.h under Cluster API's rules, then the wait for volumes.
 * The two are separate stages here, since either may be excluded or run out of time. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/clusterapi/machine_drain_rules.h"
#include "control/clusterapi/machine_steps.h"
#include "control/drain.h"
#include "model/volume.h"

#define POLL_MS SECOND_MS
#define MINIMUM_DRAIN_MS SECOND_MS
#define NAMES_SHOWN 3

struct machine_drain {
    struct machine_memory *memory;
    struct workload_hold *hold;
    char *node_uid;
    struct drain *pods; /* NULL until the Node is cordoned, and once that stage is passed over */
    char *refusal;      /* why the latest eviction failed, or NULL */

    /* For the length of a step. */
    struct drain_rules rules;
    bool unreachable;
};

struct names {
    const char **items;
    uint32_t count;
    uint32_t capacity;
};

void machine_drain_end(struct machine_memory *memory)
{
    struct machine_drain *drain = memory->drain;

    if (!drain)
        return;
    drain_free(drain->pods);
    workload_release(drain->hold);
    free(drain->node_uid);
    free(drain->refusal);
    free(drain);
    memory->drain = NULL;
}

static bool is_unreachable(const struct node *node)
{
    const struct condition *ready = conditions_find(node->conditions, CONDITION_READY);

    return ready && ready->status == CONDITION_UNKNOWN;
}

static struct machine_drain *hold_cluster(struct machine_pass *m)
{
    struct machine_memory *memory = m->memory;

    if (memory->drain && (workload_hold_stale(memory->drain->hold) ||
                          !text_equal(memory->drain->node_uid, m->node->meta.uid)))
        machine_drain_end(memory);
    m->draining = true;
    machine_run_at(m, m->pass->now_ms + POLL_MS);
    if (memory->drain)
        return memory->drain;

    struct workload_hold *hold =
        workload_hold(m->pass->capi->workloads, memory->cluster_key, machine_wake, memory);

    if (!hold)
        return NULL;
    memory->drain = NEW(struct machine_drain);
    *memory->drain = (struct machine_drain){memory, hold, xstrdup(m->node->meta.uid)};
    return memory->drain;
}

/* Reads the rules into the drain, once the cache is current for `kinds` and for what they need. */
static struct machine_wait prepare(struct machine_pass *m, uint32_t kinds, struct arena *arena)
{
    struct capi_pass *pass = m->pass;
    struct machine_drain *drain = hold_cluster(m);
    struct error err;

    if (!drain)
        return (struct machine_wait){machine_blindness(m)};

    const struct control *control = workload_hold_control(drain->hold);

    if (!drain_rules_read(
            capi_list(&pass->view, CAPI_MACHINE_DRAIN_RULE, capi_namespace(m->machine)), m->machine,
            pass->cluster, control->state, arena, &drain->rules, &err))
        return (struct machine_wait){arena_strdup(pass->arena, err.text)};
    if (drain->rules.need_namespaces)
        kinds |= KIND_BIT(KIND_NAMESPACE);
    drain->unreachable = is_unreachable(m->node);
    cluster_sync_follow(control->sync, kinds);
    if (cluster_sync_current(control->sync, kinds))
        return (struct machine_wait){0};

    const struct error *failure = cluster_sync_error(control->sync);

    if (failure)
        return (struct machine_wait){arena_strdup(pass->arena, failure->text)};
    return (struct machine_wait){"Reading the workload cluster", .looking = true};
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *list_names(struct arena *arena, const char *heading, struct names names)
{
    SCOPED_BUF(text);

    vec_sort(&names, compare_names);
    for (uint32_t i = 0; i < MIN(names.count, NAMES_SHOWN); i++)
        buf_printf(&text, "%s%s", i ? ", " : heading, names.items[i]);
    if (names.count > NAMES_SHOWN)
        buf_printf(&text, " and %u more", names.count - NAMES_SHOWN);
    return arena_strdup(arena, buf_text(&text));
}

static int32_t wave_of(void *context, const struct pod *pod, int64_t now_ms)
{
    const struct machine_drain *drain = context;

    return drain_rules_wave(&drain->rules, pod, drain->unreachable, now_ms);
}

static bool may_evict(void *context, const struct pod *pod, int64_t now_ms)
{
    const struct machine_drain *drain = context;

    (void)now_ms;
    return drain_rules_judge(&drain->rules, pod).behavior == BEHAVIOR_DRAIN;
}

static void evicted(void *context, const struct kube_reply *reply)
{
    struct machine_drain *drain = context;
    enum error_kind kind = reply->error.kind;

    if (kind == ERROR_NONE || kind == ERROR_NOT_FOUND || kind == ERROR_CONFLICT || drain->refusal)
        return;
    drain->refusal = xstrdup(kind == ERROR_THROTTLED ? "a PodDisruptionBudget allows no disruption"
                                                     : reply->error.text);
}

static void wake(void *context)
{
    machine_wake(((struct machine_drain *)context)->memory);
}

static struct drain *start(struct machine_pass *m, struct machine_drain *drain)
{
    const struct control *control = workload_hold_control(drain->hold);
    struct drain_options options = {
        .control = control,
        .log = kube_cluster_log(control->cluster),
        .evictor = workload_hold_evictor(drain->hold),
        .wave = wave_of,
        .may_evict = may_evict,
        .evicted = evicted,
        .wake = wake,
        .context = drain,
        .minimum_ms = MINIMUM_DRAIN_MS,
    };

    log_info(m->pass->log, "draining node", "Machine", m->pass->key, "Node", m->node->meta.name);
    return drain_new(&options, m->node->meta.name);
}

static struct machine_wait cordon(struct machine_pass *m)
{
    AUTO_JSON struct json *patch = json_new_object();
    const char *problem = m->memory->removal.problem;

    json_set_bool(json_ensure_object(patch, "spec"), "unschedulable", true);
    machine_call_node(m, &m->memory->removal, KUBE_MERGE_PATCH, patch, "cordon");
    return (struct machine_wait){arena_printf(m->pass->arena, "Cordoning Node %s%s%s",
                                              m->node->meta.name, problem ? ": " : "",
                                              problem ? problem : "")};
}

static const char *describe_pods(struct machine_pass *m, struct machine_drain *drain, bool blocked)
{
    struct arena *arena = m->pass->arena;
    const struct host *host = state_host_of_node(drain->rules.state, m->node->meta.name);
    struct names pods = {0};

    for (uint32_t i = 0; host && i < host->pods.count; i++)
        if (wave_of(drain, host->pods.items[i], m->pass->now_ms) != DRAIN_STAYS)
            vec_push_in(arena, &pods, object_key(arena, &host->pods.items[i]->meta));

    const char *text = list_names(arena, "Waiting for pods to leave: ", pods);

    if (blocked && drain->refusal)
        return arena_printf(arena, "%s. An eviction was refused: %s", text, drain->refusal);
    free(drain->refusal);
    drain->refusal = NULL;
    return text;
}

struct machine_wait machine_drain_pods(struct machine_pass *m)
{
    const char *name = m->node->meta.name;
    SCOPED_ARENA(arena);

    if (!m->node->cordoned)
        return cordon(m);
    if (capi_shadowed(m->pass->capi, "drain", "Node",
                      arena_printf(&arena, "%s/%s", m->memory->cluster_key, name), m->pass->key))
        return (struct machine_wait){"Waiting for pods to leave", .looking = true};

    struct machine_wait wait = prepare(
        m, KIND_BIT(KIND_NODE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_DISRUPTION_BUDGET), &arena);
    struct machine_drain *drain = m->memory->drain;

    if (wait.message)
        return wait;

    /* A cache that lacks the Node shows no pods on it. */
    if (!state_host_of_node(drain->rules.state, name))
        return (struct machine_wait){"Reading the workload cluster", .looking = true};
    if (!drain->pods)
        drain->pods = start(m, drain);

    struct drain_progress progress = drain_step(drain->pods, NEVER_MS);

    m->evicting = true;
    machine_run_at(m, progress.next_ms);
    if (progress.phase != DRAIN_PODS)
        return (struct machine_wait){0};
    if (progress.waiting == 0)
        return (struct machine_wait){"Confirming that the Node is empty", .looking = true};
    return (struct machine_wait){describe_pods(m, drain, progress.blocked)};
}

void machine_drain_trim(struct machine_pass *m)
{
    struct machine_drain *drain = m->memory->drain;

    if (!m->draining) {
        machine_drain_end(m->memory);
    } else if (drain && !m->evicting) {
        drain_free(drain->pods);
        drain->pods = NULL;
    }
}

/* The volumes of pods that no drain evicts, which will never detach. */
static struct names staying_volumes(const struct machine_pass *m, const struct drain_rules *rules)
{
    const struct host *host = state_host_of_node(rules->state, m->node->meta.name);
    struct names volumes = {0};

    for (uint32_t i = 0; host && i < host->pods.count; i++) {
        const struct pod *pod = host->pods.items[i];

        if (drain_rules_judge(rules, pod).behavior != BEHAVIOR_SKIP)
            continue;
        VEC_EACH(name, &pod->extras->volume_claims) {
            const struct volume_claim *claim =
                state_get(rules->state, KIND_VOLUME_CLAIM, pod->meta.namespace, *name);

            if (claim && claim->volume_name)
                vec_push_in(m->pass->arena, &volumes, claim->volume_name);
        }
    }
    return volumes;
}

/* A Node's status names a volume by a text that ends with its driver's handle. */
static bool is_among(const struct state *state, struct names volumes, const char *attached)
{
    VEC_EACH(name, &volumes) {
        const struct volume *volume = state_get(state, KIND_VOLUME, NULL, *name);

        if (volume && volume->handle && text_ends_with(attached, volume->handle))
            return true;
    }
    return false;
}

static struct names attached_volumes(const struct machine_pass *m, const struct drain_rules *rules)
{
    struct names staying = staying_volumes(m, rules);
    struct names attached = {0};

    STATE_EACH(struct volume_attachment, attachment, rules->state, KIND_VOLUME_ATTACHMENT) {
        const char *name = attachment->volume_name;

        if (name && text_equal(atom_text(attachment->node_name), m->node->meta.name) &&
            !texts_contain((struct texts){staying.items, staying.count}, name))
            vec_push_in(m->pass->arena, &attached, name);
    }
    if (attached.count > 0)
        return attached;
    JSON_EACH(volume, m->memory->volumes) {
        const char *name = json_string_or(json_get(volume, "name"), "");

        if (!is_among(rules->state, staying, name))
            vec_push_in(m->pass->arena, &attached, name);
    }
    return attached;
}

struct machine_wait machine_await_volumes(struct machine_pass *m)
{
    uint32_t kinds = KIND_BIT(KIND_NODE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_VOLUME_CLAIM) |
                     KIND_BIT(KIND_VOLUME_ATTACHMENT);
    SCOPED_ARENA(arena);

    /* Only the end of the machine frees an unreachable Node's volumes. */
    if (is_unreachable(m->node))
        return (struct machine_wait){0};

    struct machine_wait wait =
        prepare(m, kinds | (m->memory->volumes ? KIND_BIT(KIND_VOLUME) : 0), &arena);

    if (wait.message)
        return wait;

    struct names attached = attached_volumes(m, &m->memory->drain->rules);

    if (attached.count > 0)
        return (struct machine_wait){
            list_names(m->pass->arena, "Waiting for volumes to detach: ", attached)};
    if (m->memory->volumes_version < m->node->meta.version)
        return (struct machine_wait){"Reading the Node's volumes", .looking = true};
    return (struct machine_wait){0};
}
