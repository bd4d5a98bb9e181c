#include "control/clusterapi/machine_drain_rules.h"

#include <strings.h>

#include "codec/parts.h"
#include "control/drain.h"

#define DRAIN_LABEL CAPI_GROUP "/drain"
#define UNREACHABLE_GRACE_MS (2 * SECOND_MS)

/* One entry of spec.pods. Here a missing selector selects everything. */
struct pod_choice {
    struct selector pods;
    struct selector namespaces;
};

struct drain_rule {
    struct drain_verdict verdict;
    VEC(struct pod_choice) choices;
};

static bool admits(struct selector selector, const struct labels *labels)
{
    return !selector.present || selector_matches(&selector, labels);
}

static bool selects_machine(struct decoder *d, const struct json *spec, const struct json *machine,
                            const struct json *cluster)
{
    const struct json *choices = field_objects(d, spec, "machines");
    const struct labels *own = field_labels(d, json_get(machine, "metadata"), "labels", NULL);
    const struct labels *clusters = field_labels(d, json_get(cluster, "metadata"), "labels", NULL);
    bool selected = !json_first(choices);

    JSON_EACH(choice, choices) {
        struct selector by_machine = field_selector(d, choice, "selector");
        struct selector by_cluster = field_selector(d, choice, "clusterSelector");

        selected |= admits(by_machine, own) && admits(by_cluster, clusters);
    }
    return selected;
}

static struct drain_rule decode_rule(struct decoder *d, const struct json *spec)
{
    static const char *const behaviors[] = {"Drain", "Skip", "WaitCompleted", NULL};
    const struct json *drain = field_object(d, spec, "drain");
    struct drain_rule rule = {0};

    field_require(d, spec, "drain");
    rule.verdict.behavior = field_choice(d, drain, "behavior", behaviors, BEHAVIOR_DRAIN);
    if (rule.verdict.behavior == BEHAVIOR_DRAIN)
        rule.verdict.order = field_int_within(d, drain, "order", 0, INT32_MIN, INT32_MAX);
    JSON_EACH(choice, field_objects(d, spec, "pods"))
        vec_push_in(d->arena, &rule.choices,
                    (struct pod_choice){field_selector(d, choice, "selector"),
                                        field_selector(d, choice, "namespaceSelector")});
    return rule;
}

bool drain_rules_read(struct capi_objects all, const struct json *machine,
                      const struct json *cluster, const struct state *state, struct arena *arena,
                      struct drain_rules *out, struct error *err)
{
    struct drain_rules rules = {.state = state};

    VEC_EACH(object, &all) {
        struct decoder d = {state_interner(state), *object, arena, arena};
        const struct json *spec = field_object(&d, *object, "spec");
        struct drain_rule rule = decode_rule(&d, spec);
        bool selected = selects_machine(&d, spec, machine, cluster);

        if (!decoder_check(&d, err))
            return error_wrap(err, "MachineDrainRule %s", capi_name(*object));
        if (!selected)
            continue;
        vec_push_in(arena, &rules.list, rule);
        VEC_EACH(choice, &rule.choices)
            rules.need_namespaces |= choice->namespaces.requirements.count > 0;
    }
    *out = rules;
    return true;
}

struct drain_verdict drain_rules_judge(const struct drain_rules *rules, const struct pod *pod)
{
    const char *label = labels_get_text(pod->meta.labels, DRAIN_LABEL);
    const struct object *namespace =
        state_get(rules->state, KIND_NAMESPACE, NULL, atom_text(pod->meta.namespace));

    if (pod_is_daemon(pod) || pod_is_mirror(pod) || (label && strcasecmp(label, "skip") == 0))
        return (struct drain_verdict){BEHAVIOR_SKIP};
    if (label &&
        (strcasecmp(label, "wait-completed") == 0 || strcasecmp(label, "waitcompleted") == 0))
        return (struct drain_verdict){BEHAVIOR_WAIT_COMPLETED};

    /* Until its Namespace is seen, nothing says whether the pod may be evicted. */
    if (rules->need_namespaces && !namespace)
        return (struct drain_verdict){BEHAVIOR_WAIT_COMPLETED, INT32_MIN};
    VEC_EACH(rule, &rules->list) {
        if (rule->choices.count == 0)
            return rule->verdict;
        VEC_EACH(choice, &rule->choices)
            if (admits(choice->pods, pod->meta.labels) &&
                admits(choice->namespaces, namespace ? namespace->labels : NULL))
                return rule->verdict;
    }
    return (struct drain_verdict){BEHAVIOR_DRAIN};
}

/* No kubelet will report that a pod of an unreachable Node has stopped. */
int32_t drain_rules_wave(const struct drain_rules *rules, const struct pod *pod, bool unreachable,
                         int64_t now_ms)
{
    struct drain_verdict verdict = drain_rules_judge(rules, pod);
    bool abandoned = unreachable && pod->meta.deleted_ms &&
                     pod->meta.deleted_ms - pod->grace_period_ms <= now_ms - UNREACHABLE_GRACE_MS;

    if (verdict.behavior == BEHAVIOR_SKIP || abandoned)
        return DRAIN_STAYS;
    return MIN(verdict.order, DRAIN_STAYS - 1);
}
