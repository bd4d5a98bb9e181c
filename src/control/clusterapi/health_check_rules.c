/* A timeout has run out at its very instant, so a deadline needs no margin. */
#include "control/clusterapi/health_check_rules.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define REMEDIATE_ANNOTATION CAPI_GROUP "/remediate-machine"
#define SKIP_ANNOTATION CAPI_GROUP "/skip-remediation"
#define DEFAULT_STARTUP_MS (10 * MINUTE_MS)

CAPI_FIELD(NODE_RULES, "spec.unhealthyConditions", "spec.checks.unhealthyNodeConditions");
CAPI_FIELD(MACHINE_RULES, "spec.unhealthyMachineConditions",
           "spec.checks.unhealthyMachineConditions");
CAPI_FIELD(RULE_TIMEOUT, "timeout", "timeoutSeconds");
CAPI_FIELD(STARTUP_TIMEOUT, "spec.nodeStartupTimeout", "spec.checks.nodeStartupTimeoutSeconds");
CAPI_FIELD(MOST, "spec.maxUnhealthy", "spec.remediation.triggerIf.unhealthyLessThanOrEqualTo");
CAPI_FIELD(RANGE, "spec.unhealthyRange", "spec.remediation.triggerIf.unhealthyInRange");

static const char *path_in(const struct json *check, struct capi_field field)
{
    return capi_version_of(check) == CAPI_V1BETA1 ? field.v1beta1 : field.v1beta2;
}

/* A duration in v1beta1, and seconds in v1beta2. */
static bool read_timeout(const struct json *object, const char *path, int64_t *out_ms,
                         struct error *err)
{
    const struct json *value = json_at(object, path);

    if (!json_string(value))
        *out_ms = MIN(MAX(json_int_or(value, -1), -1), INT32_MAX) * SECOND_MS;
    else if (!duration_parse(json_string(value), out_ms, err))
        return error_wrap(err, "%s", path);
    return *out_ms >= 0 || error_set(err, ERROR_INVALID, "%s must be zero or more", path);
}

static bool read_list(const struct json *check, struct capi_field field, struct arena *arena,
                      struct health_rule_list *list, struct error *err)
{
    JSON_EACH(item, capi_field(check, field)) {
        struct health_rule rule = {.type = json_string_or(json_get(item, "type"), ""),
                                   .status = json_string_or(json_get(item, "status"), "")};

        if (!read_timeout(item, path_in(check, RULE_TIMEOUT), &rule.timeout_ms, err))
            return error_wrap(err, "%s[%u]", path_in(check, field), list->count);
        vec_push_in(arena, list, rule);
    }
    return true;
}

/* Reads the number before `end`, and moves past both. */
static bool read_count(const char **text, const char *end, int64_t *out)
{
    size_t length = strspn(*text, "0123456789");
    AUTO_FREE char *digits = xstrndup(*text, length);

    if (!text_to_int(digits, out) || *out > INT32_MAX || !text_starts_with(*text + length, end))
        return false;
    *text += length + strlen(end);
    return true;
}

static bool read_range(const char *text, struct health_rules *rules)
{
    return *text++ == '[' && read_count(&text, "-", &rules->least) &&
           read_count(&text, "]", &rules->most) && !*text && rules->least <= rules->most;
}

static bool read_most(const struct json *value, struct health_rules *rules)
{
    const char *text = json_string(value);

    rules->most_is_percent = text != NULL;
    if (text)
        return read_count(&text, "%", &rules->most) && !*text;
    rules->most = json_int_or(value, -1);
    return rules->most >= 0 && rules->most <= INT32_MAX;
}

static bool read_limit(const struct json *check, struct arena *arena, struct health_rules *rules,
                       struct error *err)
{
    const char *range = json_string(capi_field(check, RANGE));
    const char *path = path_in(check, range ? RANGE : MOST);
    const struct json *value = json_at(check, path);
    SCOPED_BUF(text);

    if (!value) {
        rules->most = 100;
        rules->most_is_percent = true;
        rules->limit = "there is no limit";
        return true;
    }
    if (range && !read_range(range, rules))
        return error_set(err, ERROR_INVALID, "%s must be [LEAST-MOST], such as [1-3]", path);
    if (!range && !read_most(value, rules))
        return error_set(err, ERROR_INVALID, "%s must be a count or a percentage", path);
    json_write(&text, value);
    rules->limit = arena_printf(arena, "%s is %s", strrchr(path, '.') + 1,
                                json_string_or(value, buf_text(&text)));
    return true;
}

bool health_rules_read(const struct json *check, struct arena *arena, struct health_rules *out,
                       struct error *err)
{
    struct health_rules rules = {.startup_ms = DEFAULT_STARTUP_MS};

    if (capi_field(check, STARTUP_TIMEOUT) &&
        !read_timeout(check, path_in(check, STARTUP_TIMEOUT), &rules.startup_ms, err))
        return false;
    if (!read_list(check, NODE_RULES, arena, &rules.node, err) ||
        !read_list(check, MACHINE_RULES, arena, &rules.machine, err) ||
        !read_limit(check, arena, &rules, err))
        return false;
    *out = rules;
    return true;
}

int64_t health_rules_allowance(const struct health_rules *rules, int64_t total, int64_t unhealthy)
{
    int64_t most = rules->most_is_percent ? total * rules->most / 100 : rules->most;

    return unhealthy < rules->least ? -1 : most - unhealthy;
}

bool health_check_covers(const struct json *check, const struct json *machine)
{
    return capi_selects(json_at(check, "spec.selector"), machine) &&
           !capi_is_paused(NULL, machine) && !capi_annotation(machine, SKIP_ANNOTATION);
}

/* In v1beta1 the legacy conditions are the ones that count. */
static struct capi_condition milestone(const struct json *object, const char *type)
{
    struct capi_condition legacy = capi_legacy_condition(object, type);

    return capi_version_of(object) == CAPI_V1BETA1 && legacy.present ? legacy
                                                                     : capi_condition(object, type);
}

static int64_t reached_ms(const struct json *object, const char *type)
{
    struct capi_condition condition = milestone(object, type);

    return condition.status == CONDITION_TRUE ? condition.changed_ms : 0;
}

bool health_expects_nodes(const struct json *cluster)
{
    return milestone(cluster, "ControlPlaneInitialized").status == CONDITION_TRUE;
}

const char *health_node_name(const struct json *machine)
{
    return json_string_or(json_at(machine, "status.nodeRef.name"), "");
}

struct trial {
    const struct health_rules *rules;
    const struct health_subject *subject;
    struct arena *arena;
    struct health_verdict verdict;
    bool in_doubt;
};

/* The first finding gives the reasons, and each adds to the message. */
static void convict(struct trial *trial, const char *reason, const char *legacy_reason,
                    const char *message)
{
    struct health_verdict *verdict = &trial->verdict;

    if (verdict->state == HEALTH_BAD)
        verdict->message = arena_printf(trial->arena, "%s; %s", verdict->message, message);
    else
        *verdict = (struct health_verdict){HEALTH_BAD, NEVER_MS, reason, legacy_reason, message};
}

static bool has_run_out(struct trial *trial, int64_t deadline_ms)
{
    if (deadline_ms <= trial->subject->now_ms)
        return true;
    trial->in_doubt = true;
    if (trial->verdict.state != HEALTH_BAD)
        trial->verdict.next_ms = MIN(trial->verdict.next_ms, deadline_ms);
    return false;
}

static void apply_rule(struct trial *trial, const struct health_rule *rule, const char *kind,
                       enum condition_status status, int64_t since_ms)
{
    if (!text_equal(rule->status, condition_status_name(status)) ||
        !has_run_out(trial, since_ms + rule->timeout_ms))
        return;

    const char *reason = arena_printf(trial->arena, "Unhealthy%s", kind);

    convict(trial, reason, reason,
            arena_printf(trial->arena, "The %s's condition %s has been %s for %s", kind, rule->type,
                         rule->status, duration_format(rule->timeout_ms).text));
}

static void check_machine(struct trial *trial)
{
    const struct json *machine = trial->subject->machine;

    /* Until they are brought up to date, its conditions tell of an outage and not of itself. */
    if (trial->rules->machine.count > 0 &&
        text_equal(capi_condition(machine, "NodeReady").reason, "ConnectionDown")) {
        trial->in_doubt = true;
        return;
    }
    VEC_EACH(rule, &trial->rules->machine) {
        struct capi_condition condition = capi_condition(machine, rule->type);

        if (condition.present)
            apply_rule(trial, rule, "Machine", condition.status, condition.changed_ms);
    }
}

static void check_node(struct trial *trial)
{
    const struct node *node = trial->subject->node;

    VEC_EACH(rule, &trial->rules->node) {
        const struct condition *condition = conditions_find(node->conditions, rule->type);

        if (condition)
            apply_rule(trial, rule, "Node", condition->status,
                       condition->changed_ms ? condition->changed_ms : node->meta.created_ms);
    }
}

/* The clock starts when the last thing that a Node needs was in place. */
static void check_startup(struct trial *trial)
{
    const struct json *cluster = trial->subject->cluster;
    const struct json *machine = trial->subject->machine;
    const int64_t steps_ms[] = {
        capi_time_ms(json_at(machine, "metadata.creationTimestamp")),
        reached_ms(machine, "InfrastructureReady"),
        reached_ms(cluster, "InfrastructureReady"),
        reached_ms(cluster, "ControlPlaneInitialized"),
        reached_ms(cluster, "RemoteConnectionProbe"),
    };
    int64_t limit_ms = trial->rules->startup_ms;
    int64_t start_ms = 0;

    for (size_t i = 0; i < LENGTH(steps_ms); i++)
        start_ms = MAX(start_ms, steps_ms[i]);
    if (limit_ms > 0 && has_run_out(trial, start_ms + limit_ms))
        convict(
            trial, "NodeStartupTimeout", "NodeStartupTimeout",
            arena_printf(trial->arena, "No Node joined within %s", duration_format(limit_ms).text));
}

static void check_conditions(struct trial *trial)
{
    const struct health_subject *subject = trial->subject;
    const char *node_name = health_node_name(subject->machine);

    check_machine(trial);
    if (subject->node)
        check_node(trial);
    else if (!*node_name)
        check_startup(trial);
    else if (health_expects_nodes(subject->cluster))
        convict(trial, "NodeDeleted", "NodeNotFound",
                arena_printf(trial->arena, "Node %s no longer exists", node_name));
    if (trial->verdict.state != HEALTH_BAD && !trial->in_doubt && subject->node &&
        !capi_is_deleting(subject->machine))
        trial->verdict.state = HEALTH_GOOD;
}

/* Only v1beta1 takes a provider's failure to be final. */
static const char *final_failure(const struct json *machine)
{
    if (capi_version_of(machine) != CAPI_V1BETA1)
        return NULL;
    return json_string_or(capi_field(machine, CAPI_FAILURE_REASON),
                          json_string(capi_field(machine, CAPI_FAILURE_MESSAGE)));
}

/* The control plane's own Machines are judged before it is up, or its first could never be
 * replaced. */
static bool is_due(const struct health_subject *subject)
{
    return milestone(subject->cluster, "InfrastructureReady").status == CONDITION_TRUE &&
           (health_expects_nodes(subject->cluster) ||
            capi_label(subject->machine, CAPI_CONTROL_PLANE_LABEL));
}

struct health_verdict health_judge(const struct health_rules *rules,
                                   const struct health_subject *subject, struct arena *arena)
{
    struct trial trial = {rules, subject, arena, {.next_ms = NEVER_MS}, false};
    const char *failure = final_failure(subject->machine);

    if (capi_annotation(subject->machine, REMEDIATE_ANNOTATION))
        convict(&trial, "HasRemediateAnnotation", "HasRemediateMachineAnnotation",
                "The Machine has the annotation " REMEDIATE_ANNOTATION);
    else if (failure)
        convict(&trial, "UnhealthyMachine", "MachineHasFailure",
                arena_printf(arena, "The Machine has failed: %s", failure));
    else if (is_due(subject))
        check_conditions(&trial);
    return trial.verdict;
}
