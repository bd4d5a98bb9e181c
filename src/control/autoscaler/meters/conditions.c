/* The operator_KIND_ families. */
#include "control/autoscaler/meters/conditions.h"

#include <ctype.h>

#include "base/text.h"
#include "control/autoscaler/meters/scrape.h"

#define MOST_LABELS 12

/* An object as these metrics see it. */
struct subject {
    const char *word; /* its kind in their names; NULL if it has none of them */
    const char *name;
    struct conditions conditions;
};

/* Two lists that end in NULL. */
struct label_list {
    const char *names[MOST_LABELS + 1];
    const char *values[MOST_LABELS + 1];
    size_t count;
};

static struct subject subject_of(const struct object *object)
{
    const struct node_class *class = (const void *)object;

    if (object->kind == KIND_NODE)
        return (struct subject){"node", object->name, ((const struct node *)object)->conditions};
    if (object->kind == KIND_NODE_CLAIM)
        return (struct subject){"nodeclaim", object->name,
                                ((const struct node_claim *)object)->conditions};
    if (object->kind == KIND_NODE_POOL)
        return (struct subject){"nodepool", object->name,
                                ((const struct node_pool *)object)->conditions};
    if (object->kind == KIND_NODE_CLASS && text_starts_with(object->name, "karpenter.k8s.aws/"))
        return (struct subject){"ec2nodeclass", class->name, class->conditions};
    return (struct subject){0};
}

static void add_label(struct label_list *list, const char *name, const char *value)
{
    if (list->count == MOST_LABELS)
        return;
    list->names[list->count] = name;
    list->values[list->count++] = value ? value : "";
}

static void copy_label(struct label_list *list, const struct object *object, const char *key,
                       struct arena *arena)
{
    char *name = arena_strdup(arena, key);

    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    add_label(list, name, labels_get_text(object->labels, key));
}

/* Nodes and claims show their class and pool. */
static struct label_list labels_of(const struct control *control, const struct object *object,
                                   struct arena *arena)
{
    const struct provider *provider = fleet_of(control)->provider;
    struct label_list list = {0};

    if (object->kind != KIND_NODE && object->kind != KIND_NODE_CLAIM)
        return list;
    for (uint32_t i = 0; i < provider->class_kind_count; i++) {
        const struct kube_resource *kind = provider->class_kinds[i];
        char *key = arena_printf(arena, "%s/%s", kind->group, kind->kind);

        for (char *at = key; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        copy_label(&list, object, key, arena);
    }
    copy_label(&list, object, LABEL_NODE_POOL, arena);
    if (object->kind == KIND_NODE)
        copy_label(&list, object, LABEL_INITIALIZED, arena);
    return list;
}

static void observe_seconds(const struct control *control, const char *name, const char *help,
                            const struct label_list *labels, int64_t duration_ms)
{
    struct metric *metric =
        metrics_geometric(control->metrics, name, help, labels->names, 0.5, 2, 15);

    metric_observe(metric, labels->values, (double)MAX(0, duration_ms) / SECOND_MS);
}

static struct label_list with_condition(struct label_list list, const struct condition *condition)
{
    add_label(&list, "type", condition->type);
    add_label(&list, "status", condition_status_name(condition->status));
    return list;
}

/* `earlier` may be NULL. */
static void count_transition(const struct control *control, const struct object *object,
                             const struct condition *earlier, const struct condition *condition)
{
    SCOPED_ARENA(arena);
    const char *word = subject_of(object).word;
    struct label_list common = labels_of(control, object, &arena);
    struct label_list labels = with_condition(common, condition);

    add_label(&labels, "reason", condition->reason);
    metric_add(metrics_counter(
                   control->metrics,
                   arena_printf(&arena, "operator_%s_status_condition_transitions_total", word),
                   "Conditions that took this status.", labels.names),
               labels.values, 1);
    if (!earlier)
        return;
    labels = with_condition(common, earlier);
    observe_seconds(control,
                    arena_printf(&arena, "operator_%s_status_condition_transition_seconds", word),
                    "How long a condition had this status before it took another.", &labels,
                    condition->changed_ms - earlier->changed_ms);
    control_event(control, object, condition->type,
                  arena_printf(&arena, "%s went from %s to %s: %s%s%s", condition->type,
                               condition_status_name(earlier->status),
                               condition_status_name(condition->status), condition->reason,
                               *condition->message ? ", " : "", condition->message));
}

static void count_end(const struct control *control, const struct object *object)
{
    SCOPED_ARENA(arena);
    struct label_list labels = labels_of(control, object, &arena);

    observe_seconds(
        control,
        arena_printf(&arena, "operator_%s_termination_duration_seconds", subject_of(object).word),
        "Time from an object's deletion until it is gone.", &labels,
        control_now_ms(control) - object->deleted_ms);
    if (object->kind != KIND_NODE_POOL)
        control_event(control, object, "Finalized", "Its finalizers are done, and it has gone");
}

/* A claim's stages are Unknown from its creation, whether or not that has been written down. */
static bool is_stage(const struct object *object, const char *type)
{
    static const char *const stages[] = {CONDITION_LAUNCHED, CONDITION_REGISTERED,
                                         CONDITION_INITIALIZED, CONDITION_READY};

    return object->kind == KIND_NODE_CLAIM &&
           texts_contain((struct texts){stages, LENGTH(stages)}, type);
}

void conditions_observe(const struct control *control, const struct object *before,
                        const struct object *after)
{
    struct subject old = subject_of(before);

    if (old.word && !after && before->deleted_ms)
        count_end(control, before);
    if (!old.word || !after)
        return;

    struct conditions conditions = subject_of(after).conditions;

    VEC_EACH(condition, &conditions) {
        const struct condition *earlier = conditions_find(old.conditions, condition->type);
        struct condition unwritten = {condition->type, .changed_ms = after->created_ms};

        if (!earlier && condition->status != CONDITION_UNKNOWN && is_stage(after, condition->type))
            earlier = &unwritten;
        if (!earlier || earlier->status != condition->status)
            count_transition(control, after, earlier, condition);
    }
}

static void describe_labels(struct scrape *scrape, const void *object)
{
    SCOPED_ARENA(arena);
    struct label_list labels = labels_of(scrape->control, object, &arena);

    exposition_label(&scrape->labels, "namespace", "");
    for (size_t i = 0; i < labels.count; i++)
        exposition_label(&scrape->labels, labels.names[i], labels.values[i]);
}

static void describe(struct scrape *scrape, const struct object *object, const char *name)
{
    exposition_label(&scrape->labels, "name", name);
    scrape_describe(scrape, describe_labels, object);
}

/* The variant says whether the value is the status's age. */
static void write_conditions(struct scrape *scrape, const void *object)
{
    struct subject subject = subject_of(object);

    if (!subject.word)
        return;
    describe(scrape, object, subject.name);

    size_t length = scrape->labels.length;

    VEC_EACH(condition, &subject.conditions) {
        int64_t since_ms = condition->changed_ms ? condition->changed_ms
                                                 : ((const struct object *)object)->created_ms;

        buf_truncate(&scrape->labels, length);
        exposition_label(&scrape->labels, "type", condition->type);
        exposition_label(&scrape->labels, "status", condition_status_name(condition->status));
        exposition_label(&scrape->labels, "reason", condition->reason);
        scrape_sample(scrape, scrape->gauge->variant ? scrape_seconds_since(scrape, since_ms) : 1);
    }
}

static void write_ending(struct scrape *scrape, const void *object)
{
    struct subject subject = subject_of(object);
    int64_t deleted_ms = ((const struct object *)object)->deleted_ms;

    if (!subject.word || !deleted_ms)
        return;
    describe(scrape, object, subject.name);
    scrape_sample(scrape, scrape_seconds_since(scrape, deleted_ms));
}

/* clang-format off */
#define GAUGES_OF(word, kind)                                                              \
    {"operator_" word "_status_condition_count", "1 for each condition.", kind,            \
     write_conditions, false},                                                             \
    {"operator_" word "_status_condition_current_status_seconds",                          \
     "How long a condition has had its status.", kind, write_conditions, true},            \
    {"operator_" word "_termination_current_time_seconds", "Time since its deletion.",     \
     kind, write_ending}
/* clang-format on */

const struct gauge CONDITION_GAUGES[] = {
    GAUGES_OF("ec2nodeclass", KIND_NODE_CLASS),
    GAUGES_OF("node", KIND_NODE),
    GAUGES_OF("nodeclaim", KIND_NODE_CLAIM),
    GAUGES_OF("nodepool", KIND_NODE_POOL),
    {0},
};
