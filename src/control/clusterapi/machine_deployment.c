/* The MachineDeployment controller: keeps a MachineSet for the current template, and moves the
 * replicas to it. It counts Machines itself, since a set's status may lag behind them. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "control/clusterapi/machine_deployment_steps.h"
#include "control/clusterapi/machine_set.h"
#include "model/disruption.h"

#define FINALIZER CAPI_GROUP "/machinedeployment"

CAPI_FIELD(STRATEGY, "spec.strategy", "spec.rollout.strategy");
CAPI_FIELD(LEGACY_UPDATED, "status.updatedReplicas", "status.deprecated.v1beta1.updatedReplicas");
CAPI_FIELD(LEGACY_UNAVAILABLE, "status.unavailableReplicas",
           "status.deprecated.v1beta1.unavailableReplicas");

/* Returns what is wrong with the strategy, or NULL. */
static const char *read_strategy(const struct json *deployment, struct rollout *rollout)
{
    const struct json *strategy = capi_field(deployment, STRATEGY);
    const struct json *max_surge = json_at(strategy, "rollingUpdate.maxSurge");
    const struct json *max_unavailable = json_at(strategy, "rollingUpdate.maxUnavailable");
    struct portion surge = {1};
    struct portion unavailable = {0};

    rollout->replicas = set_replicas(deployment);
    rollout->paused = json_is_true(json_at(deployment, "spec.paused"));
    rollout->on_delete = text_equal(json_string(json_get(strategy, "type")), "OnDelete");
    if (rollout->on_delete)
        return NULL;
    if (max_surge && !portion_read(max_surge, &surge))
        return "rollingUpdate.maxSurge is neither a count nor a percentage";
    if (max_unavailable && !portion_read(max_unavailable, &unavailable))
        return "rollingUpdate.maxUnavailable is neither a count nor a percentage";
    rollout->max_surge = portion_of(surge, (uint32_t)rollout->replicas);
    rollout->max_unavailable =
        unavailable.percent ? unavailable.value * rollout->replicas / 100 : unavailable.value;
    if (rollout->max_surge == 0 && rollout->max_unavailable == 0)
        rollout->max_unavailable = 1;
    return NULL;
}

static int by_age(const void *left, const void *right)
{
    const struct json *a = *(const struct json *const *)left;
    const struct json *b = *(const struct json *const *)right;
    int64_t a_ms = capi_time_ms(json_at(a, "metadata.creationTimestamp"));
    int64_t b_ms = capi_time_ms(json_at(b, "metadata.creationTimestamp"));

    return a_ms != b_ms ? COMPARE(a_ms, b_ms) : strcmp(capi_name(a), capi_name(b));
}

static struct rollout_set describe_set(const struct deployment_pass *d, const struct json *set,
                                       struct capi_objects *machines)
{
    bool *available = ARENA_ARRAY(d->pass->arena, bool, machines->count);

    set_sort_for_deletion(machines, set, d->deployment, d->pass->now_ms);
    for (uint32_t i = 0; i < machines->count && !capi_is_deleting(set); i++)
        available[machines->count - 1 - i] = member_is_available(machines->items[i]);
    return (struct rollout_set){
        .replicas = MAX(set_replicas(set), 0),
        .machines = machines->count,
        .available = available,
        .current = set == d->current,
        .unsure = !capi_is_paused(NULL, set) &&
                  json_int_or(json_at(set, "status.observedGeneration"), 0) <
                      json_int_or(json_at(set, "metadata.generation"), 0),
    };
}

/* Returns all the Machines. Of several sets with the right template, the largest is current. */
static struct capi_objects survey(struct deployment_pass *d)
{
    struct capi_pass *pass = d->pass;
    struct capi_objects all = {0};

    d->sets = children_list(&pass->view, CAPI_MACHINE_SET, d->deployment);
    vec_sort(&d->sets, by_age);
    VEC_EACH(set, &d->sets)
        if (!set_outdated(pass->arena, *set, d->deployment, pass->now_ms) &&
            (!d->current || set_replicas(*set) > set_replicas(d->current)))
            d->current = *set;

    d->members = ARENA_ARRAY(pass->arena, struct capi_objects, d->sets.count);
    d->rollout.items = ARENA_ARRAY(pass->arena, struct rollout_set, d->sets.count + 1);
    d->rollout.count = d->sets.count;
    for (uint32_t i = 0; i < d->sets.count; i++) {
        d->members[i] = children_list(&pass->view, CAPI_MACHINE, d->sets.items[i]);
        VEC_EACH(machine, &d->members[i])
            vec_push_in(pass->arena, &all, *machine);
        d->rollout.items[i] = describe_set(d, d->sets.items[i], &d->members[i]);
    }
    return all;
}

static void report(struct deployment_pass *d, struct capi_objects machines, const char *obstacle)
{
    struct capi_pass *pass = d->pass;
    struct tally tally = set_report(pass, machines, obstacle);
    int64_t needed = MAX(d->rollout.replicas - d->rollout.max_unavailable, 0);
    bool available = tally.available >= needed;
    const char *shortfall = arena_printf(
        pass->arena, "Needs %" PRId64 " available Machines, has %" PRId64, needed, tally.available);
    int64_t planned = 0;
    int64_t updated = 0;

    VEC_EACH(set, &d->rollout) {
        planned += set->replicas;
        updated += set->current ? set->machines : 0;
    }
    set_report_count(pass, LEGACY_UPDATED, updated);
    set_report_count(pass, LEGACY_UNAVAILABLE, MAX(planned - tally.available, 0));

    /* v1beta1's phase waits for the Nodes. */
    int64_t have = pass->version == CAPI_V1BETA1 && tally.machines <= tally.desired
                       ? tally.ready_nodes
                       : tally.machines;

    json_set_string(json_get(pass->object, "status"), "phase",
                    have > tally.desired || capi_is_deleting(d->deployment) ? "ScalingDown"
                    : have < tally.desired                                  ? "ScalingUp"
                                                                            : "Running");
    set_report_flag(pass, "Available", available, available ? NULL : shortfall);
    set_report_flag(pass, "RollingOut", tally.outdated > 0,
                    tally.outdated
                        ? arena_printf(pass->arena, "Machines to replace: %" PRId64, tally.outdated)
                        : NULL);
    capi_set_legacy(pass, pass->object, "Available", available ? CONDITION_TRUE : CONDITION_FALSE,
                    "Warning", "WaitingForAvailableMachines", shortfall);
    capi_summarize_legacy(pass, (const char *[]){"Available", NULL});

    struct capi_condition ready = capi_legacy_condition(d->current, "Ready");

    if (!ready.present)
        ready = (struct capi_condition){
            .status = CONDITION_FALSE, .severity = "Info", .reason = "WaitingForMachineSet"};
    capi_set_legacy(pass, pass->object, "MachineSetReady", ready.status, ready.severity,
                    ready.reason, ready.message);
}

static bool is_complete(const struct deployment_pass *d, struct capi_objects machines)
{
    VEC_EACH(set, &d->rollout)
        if (set->target != set->replicas || (!set->current && set->machines > 0))
            return false;
    VEC_EACH(machine, &machines)
        if (!member_is_available(*machine))
            return false;
    return d->current && machines.count == d->rollout.replicas;
}

static void advance(struct deployment_pass *d, struct capi_objects machines, bool templates_usable,
                    int64_t *next_ms)
{
    if (!d->current && !d->rollout.paused) {
        struct children *children = capi_memory(d->pass, sizeof(*children));

        if (!templates_usable || !children_confirm(d->pass, children, d->sets, next_ms))
            return;
        d->rollout.items[d->rollout.count++] = (struct rollout_set){.current = true};
    }
    rollout_plan(&d->rollout);
    deployment_write_sets(d);
    if (!d->rollout.paused && is_complete(d, machines))
        deployment_prune_sets(d);
}

static int64_t reconcile(struct capi_pass *pass)
{
    if (!children_begin(pass, FINALIZER))
        return NEVER_MS;

    struct deployment_pass d = {pass, pass->original};
    struct children *children = capi_memory(pass, sizeof(*children));
    int64_t next_ms = set_rollout_due_ms(d.deployment, pass->now_ms);
    const char *obstacle = children_check(pass->arena, d.deployment);
    struct capi_objects machines = survey(&d);

    obstacle = obstacle ? obstacle : read_strategy(d.deployment, &d.rollout);
    VEC_EACH(set, &d.sets)
        obstacle = obstacle ? obstacle : set_moving(pass->arena, *set);
    capi_set_label(pass->object, CAPI_CLUSTER_NAME_LABEL, capi_cluster_name(d.deployment));
    capi_set_owner(pass->object, pass->cluster, false);

    if (capi_is_deleting(d.deployment)) {
        children_finalize(pass, children, d.sets, FINALIZER, &next_ms);
    } else if (!obstacle) {
        if (children_adopt(pass, children))
            return next_ms;

        struct set_templates templates = set_templates_find(pass);

        advance(&d, machines, templates.usable, &next_ms);
        set_templates_own(pass, &templates);
        if (templates.pending)
            return next_ms;
        obstacle = templates.obstacle;
    }
    report(&d, machines, obstacle);
    return next_ms;
}

static void *init(struct capi *capi)
{
    return children_watch_new(capi, CAPI_MACHINE_DEPLOYMENT, CAPI_MACHINE_SET);
}

static void forget(void *memory)
{
    children_done(memory);
}

const struct capi_ops capi_machine_deployment_ops = {reconcile, init, free, forget};
