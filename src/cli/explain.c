/* `tenon explain`: the reasons behind a plan, one subject at a time. */
#include "report/explain.h"

#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/planning.h"
#include "cli/typo.h"

#define SUGGESTIONS 3

static const struct flag output[] = {PLANNING_OUTPUT_FLAGS("table|wide|json|yaml", "")};
static const struct flag_group output_flags = {"Output", output, LENGTH(output)};
static const struct flag_section sections[] = {PLANNING_SECTIONS(0), {&output_flags, 0}};

struct suggestion {
    const struct pod *pod;
    size_t likeness;
};

/* How many characters two names share at their ends; all of `wanted` if it lies within `name`. */
static size_t likeness(const char *wanted, const char *name)
{
    size_t wanted_length = strlen(wanted);
    size_t name_length = strlen(name);
    size_t shorter = MIN(wanted_length, name_length);
    size_t head = 0;
    size_t tail = 0;

    if (strstr(name, wanted))
        return wanted_length + (wanted_length == name_length);
    while (head < shorter && wanted[head] == name[head])
        head++;
    while (head + tail < shorter &&
           wanted[wanted_length - 1 - tail] == name[name_length - 1 - tail])
        tail++;
    return head + tail;
}

static int by_likeness(const void *left, const void *right)
{
    const struct suggestion *a = left;
    const struct suggestion *b = right;

    return a->likeness != b->likeness ? COMPARE(b->likeness, a->likeness)
                                      : object_compare(&a->pod->meta, &b->pod->meta);
}

static const struct pod *find_pod(const struct state *state, const char *key, struct error *err)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(list);
    const char *slash = strchr(key, '/');
    const char *namespace = slash ? arena_strndup(&arena, key, (size_t)(slash - key)) : "default";
    const char *name = slash ? slash + 1 : key;
    VEC(struct suggestion) suggestions = {0};

    STATE_EACH(struct pod, pod, state, KIND_POD) {
        size_t shared = likeness(name, pod->meta.name);
        bool beside = text_equal(atom_text(pod->meta.namespace), namespace);

        if (beside && text_equal(pod->meta.name, name))
            return pod;
        if (2 * shared >= strlen(name))
            vec_push_in(&arena, &suggestions, (struct suggestion){pod, 2 * shared + beside});
    }
    vec_sort(&suggestions, by_likeness);
    for (uint32_t i = 0; i < MIN(suggestions.count, SUGGESTIONS); i++)
        buf_printf(&list, "%s%s", i ? ", " : "; did you mean ",
                   object_key(&arena, &suggestions.items[i].pod->meta));
    error_set(err, ERROR_NOT_FOUND, "there is no pod %.64s/%.253s%s%s", namespace, name,
              buf_text(&list), list.length ? "?" : "");
    return NULL;
}

static bool run_explain_pod(const struct planning_options *options, const char *key,
                            struct error *err)
{
    CLEANUP(planning_done) struct planning planning = {0};
    SCOPED_BUF(out);

    if (text_empty(key))
        return error_set(err, ERROR_USAGE, "name the pod to explain, as NAMESPACE/NAME");
    if (!planning_load(&planning, options, err))
        return false;

    const struct pod *pod = find_pod(planning.input.state, key, err);

    if (!pod)
        return false;
    planning_solve(&planning, options);

    const struct pod_explanation *explanation =
        explain_pod(planning.snapshot, &planning.solve, planning.report.plan, pod, &planning.arena);

    pod_explanation_write(&out, explanation, &planning.report, options->format);
    return command_print(&out, err) &&
           planning_check_strict(options, explanation->outcome == OUTCOME_UNSCHEDULABLE, err);
}

static bool find_host(const struct snapshot *snapshot, const char *name, struct host_list *out,
                      struct error *err)
{
    struct typo typo = {.guess = {name, 2}};

    VEC_EACH(host, &snapshot->hosts) {
        if (text_equal(host_name(*host), name) ||
            ((*host)->claim && text_equal((*host)->claim->meta.name, name))) {
            *out = (struct host_list){host, 1};
            return true;
        }
        typo_offer(&typo, host_name(*host));
    }
    return error_set(err, ERROR_NOT_FOUND, "there is no Node or NodeClaim %.253s", name) ||
           typo_advise(&typo, "", err);
}

static bool run_explain_nodes(const struct planning_options *options, const char *name,
                              struct error *err)
{
    CLEANUP(planning_done) struct planning planning = {0};
    SCOPED_BUF(out);

    if (!planning_load(&planning, options, err))
        return false;
    planning_solve(&planning, options);
    planning_search(&planning, options);

    struct nodes_report report = planning_nodes_report(&planning);

    if (name && !find_host(planning.snapshot, name, &report.hosts, err))
        return false;
    nodes_report_write(&out, &report, options->format);
    return command_print(&out, err);
}

static const struct {
    const char *word;
    bool (*run)(const struct planning_options *options, const char *name, struct error *err);
} subjects[] = {
    {"node", run_explain_nodes},
    {"nodes", run_explain_nodes},
    {"pod", run_explain_pod},
    {"pods", run_explain_pod},
};

static bool run_explain(const void *options, struct flag_list operands, struct error *err)
{
    SCOPED_ARENA(arena);
    char *rest = arena_strdup(&arena, operands.count ? operands.items[0] : "");
    const char *word = strsep(&rest, "/"); /* kubectl prints "node/NAME" */
    uint32_t most = rest ? 1 : 2;
    struct typo typo = typo_start(word);

    for (size_t i = 0; i < LENGTH(subjects); i++) {
        typo_offer(&typo, subjects[i].word);
        if (!text_equal(subjects[i].word, word))
            continue;
        if (operands.count > most)
            return command_refuse_operand(&explain_command, operands.items[most], err);
        return subjects[i].run(options, operands.count > 1 ? operands.items[1] : rest, err);
    }
    return error_set(err, ERROR_USAGE, "say what to explain: %s", explain_command.operands) ||
           typo_advise(&typo, "", err);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Show why a pod fits or does not, or why a node stays or goes",
    .description = "Shows where the plan puts a pod, and whether each existing node and each pool\n"
                   "could take it; or, for nodes, what blocks each method of disruption.\n"
                   "It reads what \"tenon plan\" reads, and never writes.\n",
    .examples = "  tenon explain pod shop/web-5d9c7b-x2k4f\n"
                "  tenon explain pod default/web-0 -f manifests/ -o json\n"
                "  tenon explain nodes\n"
                "  tenon explain nodes ip-10-0-1-7.ec2.internal --live -f edited-pool.yaml\n",
    .operands = "pod NAMESPACE/NAME | nodes [NAME]",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct planning_options),
    .run = run_explain,
};
