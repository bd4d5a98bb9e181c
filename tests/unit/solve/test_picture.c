/* After any history, a placer that has followed it decides as a new one does. */
#include <string.h>

#include "base/rng.h"
#include "solve/placing.h"

enum {
    SEEDS = 6,
    STEPS = 600,
    PODS = 90,
};

struct history {
    struct placing *t;
    uint64_t seed;
    struct rng rng;
    struct arena arena;
    int nodes;  /* few, so that domains come and go; or more than there are slots for at first */
    bool roomy; /* resources and ports hide no other filter's answer */

    /* What the placer has been told of each pod, which the state does not show. */
    struct {
        bool overridden;
        const char *nominated;
        const char *reserved;
    } told[PODS];
};

static int roll(struct history *h, int limit)
{
    return (int)rng_below(&h->rng, (uint64_t)limit);
}

static const char *any_node(struct history *h)
{
    return arena_printf(&h->arena, "n%d", roll(h, h->nodes));
}

static const char *any_key(struct history *h)
{
    static const char *const keys[] = {"kubernetes.io/hostname", "topology.kubernetes.io/zone",
                                       "rack"};

    return keys[roll(h, LENGTH(keys))];
}

static void change_node(struct history *h)
{
    const char *name = any_node(h);
    SCOPED_BUF(yaml);

    if (!roll(h, 5)) {
        state_remove(h->t->state, KIND_NODE, NULL, name);
        return;
    }
    buf_printf(&yaml, "{metadata: {name: %s, labels: {", name);
    if (roll(h, 10))
        buf_printf(&yaml, "kubernetes.io/hostname: %s, ", name);
    if (roll(h, 10))
        buf_printf(&yaml, "topology.kubernetes.io/zone: z%d, ", roll(h, 3));
    if (roll(h, 2))
        buf_printf(&yaml, "rack: r%d, ", roll(h, 1000));
    buf_printf(&yaml, "}}, spec: {%s", roll(h, 10) ? "" : "unschedulable: true, ");
    buf_printf(&yaml, "%s}, ", roll(h, 5) ? "" : "taints: [{key: k, effect: NoSchedule}]");
    buf_printf(&yaml, "status: {allocatable: {pods: %d, memory: 4Gi, cpu: %d, ",
               h->roomy ? PODS : 15, h->roomy ? 400 : 10 + roll(h, 20));
    placing_put(h->t, KIND_NODE, "%s x.io/gpu: %d}}}", buf_text(&yaml), !roll(h, 12));
}

static void add_selection(struct history *h, struct buf *yaml)
{
    buf_printf(yaml, "topologyKey: %s, ", any_key(h));
    buf_printf(yaml, "labelSelector: {matchExpressions: [{key: app, operator: %s, ",
               roll(h, 4) ? "In" : "NotIn");
    buf_printf(yaml, "values: [a%d]}]}, ", roll(h, 3));
    if (!roll(h, 5))
        buf_add_text(yaml, "matchLabelKeys: [version], ");
}

static void add_affinity(struct history *h, struct buf *yaml)
{
    bool required = roll(h, 3);

    buf_printf(
        yaml, "affinity: {%s: {%s", roll(h, 3) ? "podAntiAffinity" : "podAffinity",
        required
            ? "requiredDuringSchedulingIgnoredDuringExecution: [{"
            : "preferredDuringSchedulingIgnoredDuringExecution: [{weight: 50, podAffinityTerm: {");
    add_selection(h, yaml);
    if (!roll(h, 3))
        buf_add_text(yaml, "namespaceSelector: {matchLabels: {team: t0}}");
    buf_add_text(yaml, required ? "}]}}, " : "}}]}}, ");
}

static void add_spec(struct history *h, struct buf *yaml)
{
    buf_printf(yaml, "priority: %d, ", roll(h, 4));
    buf_printf(yaml, "containers: [{resources: {requests: {cpu: %dm, ", 700 * roll(h, 5));
    buf_printf(yaml, "x.io/gpu: %d}}, ", !roll(h, 12));
    buf_printf(yaml, "%s}], ",
               h->roomy || roll(h, 5) ? "" : "ports: [{containerPort: 1, hostPort: 80}]");
    if (!roll(h, 3))
        buf_add_text(yaml, "tolerations: [{operator: Exists}], ");
    if (!roll(h, 4))
        buf_printf(yaml, "nodeSelector: {topology.kubernetes.io/zone: z%d}, ", roll(h, 3));
    if (!roll(h, 4))
        add_affinity(h, yaml);
    if (roll(h, 2))
        return;
    buf_add_text(yaml, "topologySpreadConstraints: [{maxSkew: 1, ");
    add_selection(h, yaml);
    buf_printf(yaml, "nodeTaintsPolicy: %s, ", roll(h, 2) ? "Honor" : "Ignore");
    buf_printf(yaml, "whenUnsatisfiable: %s}], ", roll(h, 3) ? "DoNotSchedule" : "ScheduleAnyway");
}

static const struct pod *pod_at(struct history *h, int index)
{
    return state_get_key(h->t->state, KIND_POD,
                         arena_printf(&h->arena, "ns%d/p%d", index % 2, index));
}

static void change_pod(struct history *h, int index, bool bound)
{
    SCOPED_BUF(yaml);

    buf_printf(&yaml, "{metadata: {name: p%d, namespace: ns%d, ", index, index % 2);
    if (bound && !roll(h, 8))
        buf_add_text(&yaml, "deletionTimestamp: '2026-01-01T00:00:00Z', ");
    buf_printf(&yaml, "labels: {app: a%d, ", roll(h, 3));
    buf_printf(&yaml, "version: v%d}}, spec: {", roll(h, 2));

    /* Specs recur, so that what was derived for one pod has to serve later ones. */
    struct rng rng = h->rng;

    h->rng.state = rng_below(&rng, 40) + h->seed * 40;
    add_spec(h, &yaml);
    h->rng = rng;
    if (bound) {
        buf_printf(&yaml, "nodeName: %s", any_node(h));
        memset(&h->told[index], 0, sizeof(h->told[index]));
    }
    buf_add_text(&yaml, "}, status: {");
    if (!bound && !roll(h, 4))
        buf_printf(&yaml, "nominatedNodeName: %s", any_node(h));
    placing_put(h->t, KIND_POD, "%s}}", buf_text(&yaml));
}

static void remove_pod(struct history *h, int index)
{
    const struct pod *pod = pod_at(h, index);

    memset(&h->told[index], 0, sizeof(h->told[index]));
    if (pod)
        state_remove(h->t->state, KIND_POD, pod->meta.namespace,
                     arena_strdup(&h->arena, pod->meta.name));
}

static void tell(struct history *h, struct placer *placer, int index)
{
    const struct pod *pod = pod_at(h, index);

    if (!pod)
        return;
    if (h->told[index].overridden)
        placer_nominate(placer, pod, h->told[index].nominated);
    if (h->told[index].reserved)
        placer_reserve(placer, pod, h->told[index].reserved);
    else
        placer_release(placer, pod);
}

static void hold_room(struct history *h, int index)
{
    const char *node = roll(h, 3) ? any_node(h) : NULL;

    change_pod(h, index, false);
    if (roll(h, 2)) {
        h->told[index].overridden = true;
        h->told[index].nominated = node;
    } else {
        h->told[index].reserved = node;
    }
    tell(h, h->t->placer, index);
}

static const char *decide(struct history *h, const struct pod *pod)
{
    const char *feasible = placing_feasible(h->t, pod);
    const char *placed = placing_place(h->t, pod);

    return arena_printf(&h->arena, "%s | %s | %s", feasible, placed,
                        *feasible ? "" : placing_preempt(h->t, pod));
}

static void compare(struct history *h, int index)
{
    struct placer *lasting = h->t->placer;

    change_pod(h, index, false);

    const char *decided = decide(h, pod_at(h, index));

    h->t->placer = placing_new_placer(h->t);
    for (int i = 0; i < PODS; i++)
        tell(h, h->t->placer, i);

    const char *expected = decide(h, pod_at(h, index));

    placer_free(h->t->placer);
    h->t->placer = lasting;
    assert_string_equal(decided, expected);
}

static void step(struct history *h)
{
    int index = roll(h, PODS);
    int kind = roll(h, 40);

    if (kind < 7)
        change_node(h);
    else if (kind < 23)
        change_pod(h, index, true);
    else if (kind < 26)
        remove_pod(h, index);
    else if (kind < 29)
        hold_room(h, index);
    else if (kind < 30)
        placing_put(h->t, KIND_NAMESPACE, "{metadata: {name: ns%d, labels: {team: t%d}}}",
                    index % 2, roll(h, 2));
    else
        compare(h, index);
}

static void any_history_ends_as_a_fresh_start(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct history history = {
            .seed = seed, .rng = {seed}, .nodes = seed % 3 ? 5 : 24, .roomy = seed > 2};
        void *fixture = NULL;

        print_message("seed %d\n", (int)seed);
        placing_setup(&fixture);
        history.t = fixture;
        for (int i = 0; i < STEPS; i++)
            step(&history);
        arena_done(&history.arena);
        placing_teardown(&fixture);
    }
}

/* Each pod brings a selector and a toleration of its own, which soon are too much to keep. */
static void decisions_outlast_what_is_dropped(void **state)
{
    struct placing *t = *state;

    placing_node(t, "n1", "", "");
    placing_node(t, "n2", "", "");
    for (int i = 0; i < 800; i++) {
        const char *labels = arena_printf(&t->arena, "app: a%d", i);
        const char *spec =
            arena_printf(&t->arena,
                         "tolerations: [{key: k%d}], affinity: {podAntiAffinity: "
                         "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
                         "kubernetes.io/hostname, labelSelector: {matchLabels: {%s}}}]}}",
                         i, labels);

        placing_pod(t, "first", labels, 0, i % 2 ? "nodeName: n1" : "nodeName: n2");
        assert_string_equal(placing_feasible(t, placing_pod(t, "second", labels, 0, spec)),
                            i % 2 ? "n2" : "n1");
    }
}

static void what_a_vanished_pod_needed_goes_as_others_come(void **state)
{
    struct placing *t = *state;
    const struct pod *gone = NULL;

    placing_node(t, "n1", "", "");
    gone = placing_pod(t, "gone", "", 0, "nodeSelector: {kubernetes.io/hostname: n1}");
    object_retain(gone);
    assert_string_equal(placing_place(t, gone), "n1");
    placing_remove_pod(t, "gone");

    uint32_t holders = gone->meta.refs;

    for (int i = 0; i < 300; i++)
        placing_pod(t, "plain", "", i, "nodeName: n1");
    assert_true(gone->meta.refs < holders);
    object_release(gone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_history_ends_as_a_fresh_start),
        PLACING_TEST(decisions_outlast_what_is_dropped),
        PLACING_TEST(what_a_vanished_pod_needed_goes_as_others_come),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
