/* The MachineSet controller: holds the number of Machines, and passes its template's in-place
 * fields on to them. A terminating Machine counts until it has gone. */
#include "control/clusterapi/machine_set.h"

#include "base/text.h"
#include "control/clusterapi/machine_set_steps.h"

#define FINALIZER CAPI_GROUP "/machineset"

CAPI_FIELD(FULLY_LABELLED, "status.fullyLabeledReplicas",
           "status.deprecated.v1beta1.fullyLabeledReplicas");

static void plan_propagation(struct set_pass *s)
{
    struct arena *arena = s->pass->arena;
    struct json *labels = children_labels(arena, s->set);
    const char *deployment = capi_label(s->set, CAPI_DEPLOYMENT_NAME_LABEL);

    json_set_string(labels, CAPI_SET_NAME_LABEL, children_label_value(arena, capi_name(s->set)));
    if (deployment)
        json_set_string(labels, CAPI_DEPLOYMENT_NAME_LABEL, deployment);
    s->propagation = propagation_begin(arena, s->set);
    propagation_add_all(&s->propagation, "metadata.labels", labels);
    propagation_add_all(&s->propagation, "metadata.annotations",
                        json_at(s->set, "spec.template.metadata.annotations"));
    propagation_add_machine_spec(&s->propagation, s->set, "spec");
    if (propagation_announce(&s->propagation, s->pass->object))
        capi_checkpoint(s->pass);
}

/* The provider's objects come first, so a Machine that is up to date vouches for them, except
 * for a dropped key that only they had got. False if one of them is not known yet. */
static bool propagate_metadata(struct set_pass *s, const struct json *machine)
{
    AUTO_JSON struct json *trial = json_new_object();

    json_set(trial, "metadata", json_copy(json_get(machine, "metadata")));
    if (capi_is_deleting(machine) || !(propagation_apply(&s->propagation, "metadata", trial) ||
                                       propagation_is_dropping(&s->propagation)))
        return true;
    for (enum template_role role = 0; role < ROLE_COUNT; role++) {
        const struct json *reference = json_at(json_get(machine, "spec"), template_role_path(role));

        if (!reference)
            continue;

        struct capi_found found = capi_resolve(&s->pass->view, capi_namespace(machine), reference);

        if (found.outcome == CAPI_SYNCING)
            return false;
        if (found.object)
            propagation_apply(&s->propagation, "metadata", capi_edit(s->pass, found.object));
    }
    propagation_apply(&s->propagation, "metadata", capi_edit(s->pass, machine));
    return true;
}

static void update_machines(struct set_pass *s)
{
    struct capi_pass *pass = s->pass;
    const char *outdated =
        s->deployment ? set_outdated(pass->arena, s->set, s->deployment, pass->now_ms) : NULL;
    bool complete = true;

    VEC_EACH(machine, &s->machines) {
        complete &= propagate_metadata(s, *machine);

        struct json *edited = capi_edit(pass, *machine);

        propagation_apply(&s->propagation, "spec", edited);
        capi_set_owner(edited, s->set, true);
        if (s->deployment)
            capi_set_condition(pass, edited, "UpToDate",
                               outdated ? CONDITION_FALSE : CONDITION_TRUE,
                               outdated ? "NotUpToDate" : "UpToDate", outdated);
        *machine = edited;
    }
    if (complete)
        propagation_record(&s->propagation, pass->object);
}

/* True if it deleted any. */
static bool delete_surplus(struct set_pass *s, int64_t surplus)
{
    struct capi_pass *pass = s->pass;
    int64_t first = 0;

    set_sort_for_deletion(&s->machines, s->set, s->deployment, pass->now_ms);
    while (first < surplus && capi_is_deleting(s->machines.items[first]))
        first++;
    if (first == surplus || !children_confirm(pass, &s->memory->children, s->machines, &s->next_ms))
        return false;
    for (int64_t i = first; i < MIN(surplus, first + SET_BATCH); i++) {
        capi_delete(pass, s->machines.items[i]);
        capi_event(pass, "SuccessfulDelete", "Deleted Machine %s", capi_name(s->machines.items[i]));
    }
    return true;
}

/* True if it deleted a Machine. */
static bool scale(struct set_pass *s)
{
    int64_t lacking = set_replicas(s->set) - s->machines.count;
    const char *disabled = capi_annotation(s->set, DISABLE_CREATE_ANNOTATION);

    if (set_delete_stranded(s))
        return true;

    /* A surplus is settled first: it may well take the unhealthy Machines with it. */
    if (lacking < 0)
        return delete_surplus(s, -lacking) ||
               (capi_is_deleting(s->machines.items[-lacking - 1]) && set_remediate(s));
    if (set_remediate(s))
        return true;
    if ((disabled && !text_equal(disabled, "false")) || capi_is_deleting(s->pass->cluster))
        lacking = 0;
    set_create_machines(s, lacking);
    return false;
}

static void report_legacy(struct set_pass *s, const struct tally *tally)
{
    struct capi_pass *pass = s->pass;
    struct json *set = pass->object;
    AUTO_JSON struct json *selector = json_new_object();
    const struct json *unready = NULL;
    int64_t labelled = 0;

    json_set(selector, "matchLabels", json_copy(children_labels(pass->arena, set)));
    VEC_EACH(machine, &s->machines) {
        labelled += capi_selects(selector, *machine);
        if (capi_legacy_condition(*machine, "Ready").status != CONDITION_TRUE &&
            (!unready || text_compare_natural(capi_name(*machine), capi_name(unready)) < 0))
            unready = *machine;
    }
    set_report_count(pass, FULLY_LABELLED, labelled);

    bool short_of = tally->machines < tally->desired;

    capi_set_legacy(pass, set, "MachinesCreated",
                    short_of && s->obstacle ? CONDITION_FALSE : CONDITION_TRUE, "Error",
                    s->legacy_reason, s->obstacle);
    if (tally->machines != tally->desired)
        capi_set_legacy(pass, set, "Resized", CONDITION_FALSE, "Warning",
                        short_of ? "ScalingUp" : "ScalingDown", NULL);
    else if (tally->ready_nodes == tally->machines)
        capi_set_legacy(pass, set, "Resized", CONDITION_TRUE, NULL, NULL, NULL);

    struct capi_condition ready = capi_legacy_condition(unready, "Ready");

    capi_set_legacy(pass, set, "MachinesReady", unready ? CONDITION_FALSE : CONDITION_TRUE,
                    *ready.severity ? ready.severity : "Info",
                    *ready.reason ? ready.reason : "NotReady",
                    arena_printf(pass->arena, "Machine %s is not ready", capi_name(unready)));
    capi_summarize_legacy(pass,
                          (const char *[]){"MachinesCreated", "Resized", "MachinesReady", NULL});
}

/* Finds the set's deployment, or else gives it to its Cluster. Returns what is amiss, or NULL. */
static const char *settle_owner(struct set_pass *s)
{
    struct capi_pass *pass = s->pass;
    const struct json *owner = capi_owner_of_kind(s->set, "MachineDeployment");
    const char *name = json_string_or(json_get(owner, "name"), "");

    capi_set_label(pass->object, CAPI_CLUSTER_NAME_LABEL, capi_cluster_name(s->set));
    if (!owner) {
        if (!capi_label(s->set, CAPI_DEPLOYMENT_NAME_LABEL))
            capi_set_owner(pass->object, pass->cluster, false);
        return NULL;
    }
    s->deployment = capi_get(&pass->view, CAPI_MACHINE_DEPLOYMENT, capi_namespace(s->set), name);
    return s->deployment ? NULL
                         : arena_printf(pass->arena, "MachineDeployment %s does not exist", name);
}

static int64_t reconcile(struct capi_pass *pass)
{
    if (!children_begin(pass, FINALIZER))
        return NEVER_MS;

    struct set_pass s = {
        .pass = pass,
        .memory = capi_memory(pass, sizeof(struct set_memory)),
        .set = pass->original,
        .machines = children_list(&pass->view, CAPI_MACHINE, pass->original),
        .legacy_reason = "MachineCreationFailed",
    };

    s.obstacle = settle_owner(&s);
    s.obstacle = s.obstacle ? s.obstacle : children_check(pass->arena, s.set);
    s.obstacle = s.obstacle ? s.obstacle : set_moving(pass->arena, s.set);
    s.next_ms = set_rollout_due_ms(s.deployment, pass->now_ms);
    if (capi_is_deleting(s.set)) {
        children_finalize(pass, &s.memory->children, s.machines, FINALIZER, &s.next_ms);
    } else if (!s.obstacle) {
        if (children_adopt(pass, &s.memory->children))
            return s.next_ms;
        plan_propagation(&s);
        s.templates = set_templates_find(pass);
        s.obstacle = s.templates.obstacle;
        if (scale(&s))
            return s.next_ms;
        update_machines(&s);
        set_templates_own(pass, &s.templates);
        if (s.templates.pending)
            return s.next_ms;
    }

    struct tally tally = set_report(pass, s.machines, s.obstacle);

    report_legacy(&s, &tally);
    return s.next_ms;
}

static void *init(struct capi *capi)
{
    return children_watch_new(capi, CAPI_MACHINE_SET, CAPI_MACHINE);
}

static void forget(void *memory)
{
    struct set_memory *set = memory;

    children_done(&set->children);
    free(set->refusal);
}

const struct capi_ops capi_machine_set_ops = {reconcile, init, free, forget};
