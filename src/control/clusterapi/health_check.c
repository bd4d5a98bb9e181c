/* Once a Cluster's control plane is up, its Machines are judged only with a current view of Nodes,
 * and marked only when its API server has confirmed that view. */
#include "control/clusterapi/health_check.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "control/clusterapi/health_check_remedy.h"
#include "control/clusterapi/health_check_rules.h"
#include "control/clusterapi/health_check_witness.h"
#include "control/clusterapi/workload.h"
#include "kube/clock.h"

#define SUCCEEDED "HealthCheckSucceeded"
#define ALLOWED "RemediationAllowed"

struct target {
    struct health_subject subject;
    struct health_verdict verdict;
};

struct round {
    struct capi_pass *pass;
    struct witnesses *witnesses;
    const char *cluster_key;
    const struct control *nodes; /* NULL if none are expected, or the view is not current */
    struct health_rules rules;
    VEC(struct target) targets;
};

/* A Node that its Machine does not name yet has joined all the same. */
static const struct node *node_of(const struct control *nodes, const struct json *machine)
{
    const char *name = health_node_name(machine);

    if (!nodes)
        return NULL;
    return *name ? state_get(nodes->state, KIND_NODE, NULL, name)
                 : workload_node_with_id(nodes, json_string(json_at(machine, "spec.providerID")));
}

static void gather_targets(struct round *round)
{
    struct capi_pass *pass = round->pass;
    struct capi_objects machines = capi_list_cluster(
        &pass->view, CAPI_MACHINE, capi_namespace(pass->cluster), capi_name(pass->cluster));
    struct json *names = json_new_array();

    VEC_EACH(machine, &machines) {
        struct health_subject subject = {pass->cluster, *machine, node_of(round->nodes, *machine),
                                         pass->now_ms};

        if (!health_check_covers(pass->original, *machine))
            continue;
        vec_push_in(pass->arena, &round->targets, (struct target){.subject = subject});
        json_append(names, json_new_string(capi_name(*machine)));
    }
    capi_set_take(pass->object, "status.expectedMachines", json_new_number(round->targets.count));
    capi_set_take(pass->object, "status.targets", names);
    if (round->targets.count == 0)
        capi_set_take(pass->object, "status.targets", NULL);
}

static void set_allowed(struct capi_pass *pass, enum condition_status status, const char *reason,
                        const char *message, int64_t allowance)
{
    capi_set_take(pass->object, "status.remediationsAllowed", json_new_number((double)allowance));
    capi_set_condition(pass, pass->object, ALLOWED, status, reason, message);
    capi_set_legacy(pass, pass->object, ALLOWED, status, "Warning", reason, message);
}

static bool misses_every_node(const struct round *round)
{
    if (state_count(round->nodes->state, KIND_NODE) > 0)
        return false;
    VEC_EACH(target, &round->targets)
        if (*health_node_name(target->subject.machine) &&
            !capi_is_deleting(target->subject.machine))
            return true;
    return false;
}

/* Whether the targets can be judged. If not, the status says why, unless a list is under way. */
static bool can_see(const struct round *round)
{
    struct capi_pass *pass = round->pass;
    const char *problem = workload_probe(pass->capi->workloads, round->cluster_key).problem;

    if (!health_expects_nodes(pass->cluster) || round->targets.count == 0)
        return true;
    if (round->nodes && !misses_every_node(round))
        return true;
    if (round->nodes)
        set_allowed(pass, CONDITION_UNKNOWN, "NoNodes",
                    "The workload cluster lists no Nodes at all, so no Machine is judged", 0);
    else if (*problem)
        set_allowed(
            pass, CONDITION_UNKNOWN, "ConnectionDown",
            arena_printf(pass->arena,
                         "No Machine is judged while the workload cluster is out of reach: %s",
                         problem),
            0);
    return false;
}

/* Two checks that cover one Machine must not take turns at writing its condition. */
static bool fails_another_check(const struct round *round, const struct target *target)
{
    const struct capi_pass *pass = round->pass;
    struct capi_objects checks =
        capi_list_cluster(&pass->view, CAPI_MACHINE_HEALTH_CHECK, capi_namespace(pass->cluster),
                          capi_name(pass->cluster));

    VEC_EACH(check, &checks) {
        struct health_rules rules;
        struct error err;

        if (!text_equal(capi_name(*check), capi_name(pass->original)) &&
            !capi_is_paused(NULL, *check) && health_check_covers(*check, target->subject.machine) &&
            health_rules_read(*check, pass->arena, &rules, &err) &&
            health_judge(&rules, &target->subject, pass->arena).state == HEALTH_BAD)
            return true;
    }
    return false;
}

static bool is_marked(const struct json *machine)
{
    return capi_condition(machine, SUCCEEDED).status == CONDITION_FALSE ||
           capi_legacy_condition(machine, SUCCEEDED).status == CONDITION_FALSE;
}

static void clear(const struct round *round, const struct target *target)
{
    struct capi_pass *pass = round->pass;
    const struct json *machine = target->subject.machine;

    if (is_marked(machine) &&
        (fails_another_check(round, target) || !remedy_withdraw(pass, machine)))
        return;

    struct json *edited = capi_edit(pass, machine);

    capi_set_condition(pass, edited, SUCCEEDED, CONDITION_TRUE, SUCCEEDED, NULL);
    capi_set_legacy(pass, edited, SUCCEEDED, CONDITION_TRUE, NULL, NULL, NULL);
}

static bool is_confirmed(const struct round *round, const struct health_subject *subject)
{
    const char *name =
        subject->node ? subject->node->meta.name : health_node_name(subject->machine);

    return !round->nodes ||
           witnesses_confirm(round->witnesses, round->pass, round->cluster_key, round->nodes, name);
}

static void mark(const struct round *round, const struct target *target, bool may_remedy)
{
    struct capi_pass *pass = round->pass;
    const struct json *machine = target->subject.machine;
    const struct health_verdict *verdict = &target->verdict;
    bool marked = is_marked(machine);
    bool is_news = !marked || (may_remedy && !remedy_is_asked(pass, machine));

    if (is_news && !is_confirmed(round, &target->subject))
        return;
    if (!marked || !fails_another_check(round, target)) {
        struct json *edited = capi_edit(pass, machine);

        capi_set_condition(pass, edited, SUCCEEDED, CONDITION_FALSE, verdict->reason,
                           verdict->message);
        capi_set_legacy(pass, edited, SUCCEEDED, CONDITION_FALSE, "Warning", verdict->legacy_reason,
                        verdict->message);
    }
    if (!marked)
        capi_event(pass, "MachineMarkedUnhealthy", "Machine %s is unhealthy. %s",
                   capi_name(machine), verdict->message);
    if (may_remedy)
        remedy_ask(pass, machine);
}

/* Writes the counts, and returns whether Machines may be remediated. */
static bool tally(const struct round *round)
{
    struct capi_pass *pass = round->pass;
    int64_t total = round->targets.count;
    int64_t good = 0;
    int64_t bad = 0;

    VEC_EACH(target, &round->targets) {
        good += target->verdict.state == HEALTH_GOOD;
        bad += target->verdict.state == HEALTH_BAD;
    }
    capi_set_take(pass->object, "status.currentHealthy", json_new_number((double)good));

    int64_t allowance = health_rules_allowance(&round->rules, total, total - good);

    if (allowance >= 0) {
        set_allowed(pass, CONDITION_TRUE, ALLOWED, NULL, MIN(allowance, INT32_MAX));
        return true;
    }

    const char *message = arena_printf(
        pass->arena, "%" PRId64 " of %" PRId64 " Machines are unhealthy or not started, and %s",
        total - good, total, round->rules.limit);

    set_allowed(pass, CONDITION_FALSE, "TooManyUnhealthy", message, 0);
    if (bad > 0)
        capi_warning(pass, "RemediationRestricted", "%s", message);
    return false;
}

static int64_t judge_targets(struct round *round)
{
    int64_t next_ms = NEVER_MS;

    VEC_EACH(target, &round->targets) {
        target->verdict = health_judge(&round->rules, &target->subject, round->pass->arena);
        next_ms = MIN(next_ms, target->verdict.next_ms);
    }

    bool may_remedy = tally(round);

    VEC_EACH(target, &round->targets) {
        if (target->verdict.state == HEALTH_GOOD)
            clear(round, target);
        else if (target->verdict.state == HEALTH_BAD && !capi_is_deleting(target->subject.machine))
            mark(round, target, may_remedy);
    }
    return next_ms;
}

static int64_t reconcile(struct capi_pass *pass)
{
    struct round round = {.pass = pass, .witnesses = capi_memory(pass, sizeof(struct witnesses))};
    struct error err;

    witnesses_expire(round.witnesses, pass);
    if (!capi_begin(pass, NULL) || capi_is_deleting(pass->original) ||
        capi_is_deleting(pass->cluster))
        return NEVER_MS;
    capi_set_label(pass->object, CAPI_CLUSTER_NAME_LABEL, capi_name(pass->cluster));
    capi_set_owner(pass->object, pass->cluster, false);
    if (!health_rules_read(pass->original, pass->arena, &round.rules, &err)) {
        set_allowed(pass, CONDITION_FALSE, "InvalidSpec", err.text, 0);
        return NEVER_MS;
    }
    round.cluster_key =
        arena_printf(pass->arena, "%s/%s", capi_namespace(pass->cluster), capi_name(pass->cluster));
    if (health_expects_nodes(pass->cluster))
        round.nodes = workload_nodes(pass->capi->workloads, round.cluster_key);
    gather_targets(&round);
    if (!can_see(&round))
        return NEVER_MS;
    if (kube_clock_is_ahead(pass->capi->control->cluster))
        return pass->now_ms + CLOCK_RETRY_MS;
    capi_set_take(pass->object, "status.observedGeneration",
                  json_copy(json_at(pass->original, "metadata.generation")));
    return judge_targets(&round);
}

static void wake_checks(void *context, const char *cluster_key)
{
    struct capi *capi = context;
    SCOPED_ARENA(arena);
    size_t length = strcspn(cluster_key, "/");
    const char *namespace = arena_strndup(&arena, cluster_key, length);
    struct capi_objects checks =
        capi_list_cluster(&(struct capi_view){.cache = capi->cache, .arena = &arena},
                          CAPI_MACHINE_HEALTH_CHECK, namespace, cluster_key + length + 1);

    VEC_EACH(check, &checks)
        capi_wake(capi, CAPI_MACHINE_HEALTH_CHECK,
                  arena_printf(&arena, "%s/%s", namespace, capi_name(*check)));
}

static bool are_judged_alike(const struct node *before, const struct node *after)
{
    if (!before || !after || before->conditions.count != after->conditions.count ||
        !text_equal(before->provider_id, after->provider_id))
        return false;
    VEC_EACH(now, &after->conditions) {
        const struct condition *then = conditions_find(before->conditions, now->type);

        if (!then || then->status != now->status || then->changed_ms != now->changed_ms)
            return false;
    }
    return true;
}

static void on_node(void *context, const char *cluster_key, const struct node *before,
                    const struct node *after)
{
    const struct capi *capi = context;

    if (!are_judged_alike(before, after) && workload_nodes(capi->workloads, cluster_key))
        wake_checks(context, cluster_key);
}

static void *init(struct capi *capi)
{
    static const struct workload_observer OBSERVER = {wake_checks, on_node};

    workloads_observe(capi->workloads, &OBSERVER, capi);
    return NULL;
}

static void forget(void *memory)
{
    witnesses_done(memory);
}

const struct capi_ops capi_health_check_ops = {
    .reconcile = reconcile, .init = init, .forget = forget};
