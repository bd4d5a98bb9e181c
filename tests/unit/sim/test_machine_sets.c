/* Seeded stories of the MachineSet and MachineDeployment controllers, under lost replies, lagging
 * watches and crashes. The test plays the Machine controller. Odd seeds use v1beta2. */
#include <string.h>

#include "base/text.h"
#include "control/clusterapi/clusterapi.h"
#include "sim/cluster_api.h"
#include "support/test.h"

#define DEFAULT_SEEDS 4
#define BOOT_MS (6 * SECOND_MS)
#define TEARDOWN_MS (3 * SECOND_MS)
#define CONDITION(type, status) "{type: " type ", status: '" status "'}"
#define AVAILABLE CONDITION("Available", "True")
#define UNHEALTHY \
    CONDITION("HealthCheckSucceeded", "False") ", " CONDITION("OwnerRemediated", "False")

struct run {
    struct testbed *bed;
    struct arena arena;
    struct rng rng;
    bool old;
    const char *version;
    struct capi_controller rows[2];
    struct interner interner;
    struct kube_cluster *cluster;
    struct clusterapi *tenon;
    uint32_t restarts;
    bool crashes; /* now and then, just after it has created or deleted something */
    bool doomed;
    uint32_t most;  /* Machines, at any moment */
    uint32_t least; /* available ones */
};

static const struct fault_rates stormy = {
    .fates = {[FATE_REPLY_LOST] = 0.15,
              [FATE_REPLY_SLOW] = 0.1,
              [FATE_REQUEST_LOST] = 0.05,
              [FATE_APPLIED_LATE] = 0.1},
    .spare_leases = true,
    .watch_lag_max_ms = 8 * SECOND_MS,
    .watch_drops = 0.01,
};

static bool is_available(const struct json *machine)
{
    JSON_EACH(condition, capi_field(machine, CAPI_CONDITIONS))
        if (text_equal(json_string(json_get(condition, "type")), "Available"))
            return !capi_is_deleting(machine);
    return false;
}

/* Of a Kubernetes version, or of any for NULL. */
static uint32_t count_available(const struct run *run, const char *version)
{
    SCOPED_ARENA(arena);
    struct api_list machines = api_store_list(run->bed->store, "machines", &arena);
    uint32_t count = 0;

    VEC_EACH(machine, &machines)
        count += is_available((*machine)->object) &&
                 (!version ||
                  text_equal(json_string(json_at((*machine)->object, "spec.version")), version));
    return count;
}

static void on_commit(void *context, const struct revision *revision)
{
    struct run *run = context;

    if (run->crashes && !text_equal(revision->plural, "events") &&
        (!revision->before || capi_is_deleting(revision->object)))
        run->doomed |= rng_below(&run->rng, 6) == 0;
    if (!text_equal(revision->plural, "machines"))
        return;
    if (testbed_count(run->bed, "machines") > run->most)
        fail_msg("seed %d: more than %u Machines", (int)run->bed->seed, run->most);
    if (count_available(run, NULL) < run->least)
        fail_msg("seed %d: fewer than %u available", (int)run->bed->seed, run->least);
}

static void on_stopped(void *context, const struct error *why)
{
    ((struct run *)context)->doomed = true;
}

static void kill_tenon(struct run *run)
{
    if (run->tenon)
        clusterapi_free(run->tenon);
    kube_cluster_free(run->cluster);
}

static void restart(struct run *run)
{
    const char *identity = arena_printf(&run->arena, "tenon-%u", run->restarts++);

    kill_tenon(run);
    run->cluster = testbed_connect(run->bed, true);
    run->tenon = clusterapi_new(&(struct clusterapi_options){
        .cluster = run->cluster,
        .interner = &run->interner,
        .table = {run->rows, LENGTH(run->rows)},
        .role = {&(struct kube_election_options){"capi-system", "leader", identity}, on_stopped,
                 run},
    });
    run->doomed = false;
}

static void edit(struct run *run, const char *plural, const char *name, const char *metadata,
                 const char *rest)
{
    testbed_apply(run->bed, plural, "{metadata: {name: %s, namespace: default, %s}, %s}", name,
                  metadata, rest);
}

static void set_conditions(struct run *run, const char *name, const char *conditions)
{
    edit(run, "machines", name, "",
         arena_printf(&run->arena, "status: {nodeRef: {name: %s}, %sconditions: [%s]%s}", name,
                      run->old ? "v1beta2: {" : "", conditions, run->old ? "}" : ""));
}

static void tend_machines(struct run *run)
{
    SCOPED_ARENA(arena);
    struct api_list machines = api_store_list(run->bed->store, "machines", &arena);
    int64_t now_ms = platform_now_ms(run->bed->store->platform);

    VEC_EACH(revision, &machines) {
        const struct json *machine = (*revision)->object;
        const char *name = capi_name(machine);
        const char *key = arena_printf(&arena, "default/%s", name);

        assert_non_null(testbed_get(run->bed, "metalmachines", key));
        if (capi_is_deleting(machine)) {
            if (now_ms < capi_time_ms(json_at(machine, "metadata.deletionTimestamp")) + TEARDOWN_MS)
                continue;
            testbed_delete(run->bed, "metalmachines", key);
            edit(run, "machines", name, "finalizers: []", "");
        } else if (!json_at(machine, "status.nodeRef") &&
                   now_ms >=
                       capi_time_ms(json_at(machine, "metadata.creationTimestamp")) + BOOT_MS) {
            edit(run, "metalmachines", name,
                 arena_printf(&arena,
                              "ownerReferences: [{apiVersion: " CAPI_GROUP
                              "/%s, kind: Machine, name: %s, controller: true}]",
                              run->version, name),
                 "");
            set_conditions(run, name, AVAILABLE);
        }
    }
}

static void pass_second(struct run *run)
{
    for (int i = 0; i < 200; i++) {
        fake_platform_run(run->bed->fake, 5);
        if (run->doomed)
            restart(run);
    }
    tend_machines(run);
}

static void pass(struct run *run, int seconds)
{
    while (seconds-- > 0)
        pass_second(run);
}

#define AWAIT(run, condition)                                                 \
    for (int seconds = 0; !(condition); seconds++) {                          \
        if (seconds > 1800)                                                   \
            fail_msg("seed %d: never %s", (int)(run)->bed->seed, #condition); \
        pass_second(run);                                                     \
    }

/* Waits for `count` Machines of `version` and nothing else, then for anything still in the air:
 * a creation that landed after its Machine had come and gone would bring the object back. */
static void settle(struct run *run, uint32_t count, const char *version, uint32_t ever_created)
{
    AWAIT(run, count_available(run, version) == count &&
                   testbed_count(run->bed, "machines") == count &&
                   testbed_count(run->bed, "metalmachines") == count);
    pass(run, run->crashes ? 60 : 40);
    assert_int_equal(count_available(run, version), count);
    assert_int_equal(testbed_count_created(run->bed, "machines"), ever_created);
}

static void edit_spec(struct run *run, const char *spec)
{
    edit(run, "machinedeployments", "workers", "", arena_printf(&run->arena, "spec: {%s}", spec));
}

/* The last by name, which a set would delete last. */
static const char *last_machine(struct run *run)
{
    struct api_list machines = api_store_list(run->bed->store, "machines", &run->arena);
    const char *last = "";

    VEC_EACH(machine, &machines)
        if (strcmp(capi_name((*machine)->object), last) > 0)
            last = capi_name((*machine)->object);
    return last;
}

static bool exists(const struct run *run, const char *machine)
{
    return api_store_get(run->bed->store, (struct api_key){"machines", "default", machine});
}

static void add_objects(struct run *run)
{
    static const char *const kinds[][3] = {
        {CAPI_GROUP, "clusters", "Cluster"},
        {CAPI_GROUP, "machines", "Machine"},
        {CAPI_GROUP, "machinesets", "MachineSet"},
        {CAPI_GROUP, "machinedeployments", "MachineDeployment"},
        {"infrastructure." CAPI_GROUP, "metalmachines", "MetalMachine"},
        {"infrastructure." CAPI_GROUP, "metalmachinetemplates", "MetalMachineTemplate"},
    };
    const char *type = arena_printf(&run->arena, "apiVersion: " CAPI_GROUP "/%s", run->version);
    const char *provider =
        arena_printf(&run->arena, "apiVersion: infrastructure." CAPI_GROUP "/%s", run->version);

    for (size_t i = 0; i < LENGTH(kinds); i++)
        cluster_api_define(run->bed, kinds[i][0], kinds[i][1], kinds[i][2], run->version);
    edit(run, "clusters", "main", "", arena_printf(&run->arena, "%s, kind: Cluster", type));
    edit(run, "metalmachinetemplates", "metal", "",
         arena_printf(&run->arena, "%s, kind: MetalMachineTemplate, spec: {template: {spec: {}}}",
                      provider));
    edit(run, "machinedeployments", "workers", "",
         arena_printf(&run->arena,
                      "%s, kind: MachineDeployment, spec: {clusterName: main, replicas: 4,"
                      " template: {spec: {version: v1.33.0, bootstrap: {dataSecretName: boot},"
                      " infrastructureRef: {%s, kind: MetalMachineTemplate, name: metal}}}}",
                      type, run->old ? provider : "apiGroup: infrastructure." CAPI_GROUP));
}

/* Ends with four available Machines. */
static void begin(struct run *run, uint64_t seed, const struct fault_rates *rates)
{
    struct capi_table table = capi_table();
    size_t count = 0;

    *run = (struct run){testbed_new(seed), .rng = {seed}, .old = seed % 2 == 0, .most = 4};
    run->version = run->old ? "v1beta1" : "v1beta2";
    VEC_EACH(row, &table)
        if (row->kind == CAPI_MACHINE_SET || row->kind == CAPI_MACHINE_DEPLOYMENT)
            run->rows[count++] = *row;
    interner_init(&run->interner);
    add_objects(run);
    api_store_listen(run->bed->store, on_commit, run);
    if (rates)
        run->bed->faults->rates = *rates;
    run->crashes = rates != NULL;
    restart(run);
    settle(run, 4, "v1.33.0", 4);
}

static void end(struct run *run)
{
    kill_tenon(run);
    interner_done(&run->interner);
    testbed_free(run->bed);
    arena_done(&run->arena);
}

static void nothing_is_created_or_deleted_twice_in_a_storm(void **state)
{
    struct seeds seeds = testbed_seeds(DEFAULT_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++) {
        struct run run;

        begin(&run, seed, &stormy);

        const char *marked = last_machine(&run);

        run.least = 3;
        edit(&run, "machines", marked, "annotations: {" CAPI_DELETE_MACHINE_ANNOTATION ": ''}", "");
        edit_spec(&run, "replicas: 3");
        settle(&run, 3, "v1.33.0", 4);
        assert_false(exists(&run, marked));

        run.most = 4;
        edit_spec(&run, "template: {spec: {version: v1.34.0}}");
        settle(&run, 3, "v1.34.0", 7);

        const char *sick = last_machine(&run);

        run.least = 2;
        run.most = 3;
        set_conditions(&run, sick, UNHEALTHY);
        settle(&run, 3, "v1.34.0", 8);
        assert_false(exists(&run, sick));

        run.least = 0;
        testbed_delete(run.bed, "machinedeployments", "default/workers");
        AWAIT(&run, testbed_count(run.bed, "machinedeployments") == 0);
        assert_int_equal(testbed_count(run.bed, "machinesets"), 0);
        settle(&run, 0, NULL, 8);
        end(&run);
    }
}

static void a_mark_counts_though_the_cache_has_yet_to_see_it(void **state)
{
    struct run run;

    begin(&run, 1, NULL);

    const char *marked = last_machine(&run);

    run.least = 3;
    run.bed->faults->rates.plural = "machines";
    faults_lag_watches(run.bed->faults, 20 * SECOND_MS, 20 * SECOND_MS);
    edit(&run, "machines", marked, "annotations: {" CAPI_DELETE_MACHINE_ANNOTATION ": ''}", "");
    edit_spec(&run, "replicas: 3");
    settle(&run, 3, NULL, 4);
    assert_false(exists(&run, marked));
    end(&run);
}

static void a_set_whose_creation_lands_late_makes_no_machine(void **state)
{
    struct run run;

    begin(&run, 1, NULL);
    run.least = 4;
    run.most = 5;
    run.bed->faults->rates = (struct fault_rates){
        .fates = {[FATE_APPLIED_LATE] = 1}, .method = "POST", .plural = "machinesets"};
    edit_spec(&run, "template: {spec: {version: v1.34.0}}");
    pass(&run, 10);
    run.bed->faults->rates = (struct fault_rates){0};
    settle(&run, 4, "v1.34.0", 8);
    assert_true(testbed_count_created(run.bed, "machinesets") > 2);
    end(&run);
}

/* Of four Machines, a surge of 30% is two, and 49% unavailable is one. */
static void percentages_round_towards_availability(void **state)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        struct run run;

        begin(&run, seed, NULL);
        edit_spec(&run, run.old ? "strategy: {rollingUpdate: {maxSurge: 30%, maxUnavailable: 49%}}"
                                : "rollout: {strategy: {rollingUpdate: {maxSurge: 30%,"
                                  " maxUnavailable: 49%}}}");
        run.most = 6;
        run.least = 3;
        edit_spec(&run, "template: {spec: {version: v1.34.0}}");
        AWAIT(&run, testbed_count(run.bed, "machines") == 6 && count_available(&run, NULL) == 3);
        settle(&run, 4, "v1.34.0", 8);
        end(&run);
    }
}

static void remediation_keeps_to_max_in_flight(void **state)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        struct run run;

        begin(&run, seed, NULL);
        edit_spec(&run, run.old ? "strategy: {remediation: {maxInFlight: 1}}"
                                : "remediation: {maxInFlight: 1}");
        pass(&run, 2);

        struct api_list machines = api_store_list(run.bed->store, "machines", &run.arena);

        VEC_EACH(machine, &machines)
            set_conditions(&run, capi_name((*machine)->object), AVAILABLE ", " UNHEALTHY);
        pass(&run, 2);
        assert_int_equal(count_available(&run, NULL), 3);
        AWAIT(&run, testbed_count_created(run.bed, "machines") == 8);
        settle(&run, 4, NULL, 8);
        end(&run);
    }
}

static void a_pause_holds_a_rollout_and_a_time_starts_one(void **state)
{
    for (uint64_t seed = 1; seed <= 2; seed++) {
        struct run run;

        begin(&run, seed, NULL);
        run.least = 4;
        run.most = 5;
        edit_spec(&run, "paused: true, replicas: 5, template: {spec: {version: v1.34.0}}");
        settle(&run, 5, "v1.33.0", 5);

        int64_t due_ms = platform_now_ms(run.bed->store->platform) + MINUTE_MS;

        edit_spec(&run,
                  arena_printf(
                      &run.arena, "paused: false, template: {spec: {version: v1.33.0}}, %s'%s'%s",
                      run.old ? "rolloutAfter: " : "rollout: {after: ", time_format(due_ms).text,
                      run.old ? "" : "}"));
        settle(&run, 5, "v1.33.0", 5);
        run.least = 5;
        run.most = 6;
        AWAIT(&run, testbed_count_created(run.bed, "machines") == 10);
        settle(&run, 5, "v1.33.0", 10);
        end(&run);
    }
}

static void a_new_selector_replaces_no_machine(void **state)
{
    struct run run;

    begin(&run, 1, NULL);
    run.least = 4;
    edit_spec(&run,
              "selector: {matchLabels: {pool: a}}, template: {metadata: {labels: {pool: a}}}");
    settle(&run, 4, NULL, 4);
    edit_spec(&run,
              "selector: {matchLabels: {pool: b}}, template: {metadata: {labels: {pool: b}}}");
    settle(&run, 4, NULL, 4);
    end(&run);
}

/* The set is in the middle of making a Machine from its earlier labels. */
static void a_new_selector_loses_no_machine_that_is_being_made(void **state)
{
    for (int delay_ms = 0; delay_ms < 40; delay_ms += 4) {
        struct run run;

        begin(&run, 1, NULL);
        edit_spec(&run, "replicas: 0");
        settle(&run, 0, NULL, 4);
        edit_spec(&run, "replicas: 2");
        fake_platform_run(run.bed->fake, delay_ms);
        edit_spec(&run,
                  "selector: {matchLabels: {pool: a}}, template: {metadata: {labels: {pool: a}}}");
        settle(&run, 2, NULL, 6);
        end(&run);
    }
}

static void a_label_that_is_dropped_halfway_stays_nowhere(void **state)
{
    static const char *const plurals[] = {"machinesets", "machines", "metalmachines"};
    struct run run;

    begin(&run, 1, NULL);
    for (int delay_ms = 0; delay_ms < 30; delay_ms++) {
        uint64_t version = api_store_version(run.bed->store);

        edit_spec(&run, "template: {metadata: {labels: {team: blue}}}");
        fake_platform_run(run.bed->fake, delay_ms);
        edit_spec(&run, "template: {metadata: {labels: {team: null}}}");
        pass(&run, 3);
        assert_true(delay_ms < 20 || api_store_version(run.bed->store) > version + 8);
        for (size_t i = 0; i < LENGTH(plurals); i++) {
            struct api_list objects = api_store_list(run.bed->store, plurals[i], &run.arena);

            VEC_EACH(object, &objects)
                if (capi_label((*object)->object, "team"))
                    fail_msg("after %d ms it stays on %s", delay_ms, plurals[i]);
        }
    }
    end(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_created_or_deleted_twice_in_a_storm),
        cmocka_unit_test(a_mark_counts_though_the_cache_has_yet_to_see_it),
        cmocka_unit_test(a_set_whose_creation_lands_late_makes_no_machine),
        cmocka_unit_test(percentages_round_towards_availability),
        cmocka_unit_test(remediation_keeps_to_max_in_flight),
        cmocka_unit_test(a_pause_holds_a_rollout_and_a_time_starts_one),
        cmocka_unit_test(a_new_selector_replaces_no_machine),
        cmocka_unit_test(a_new_selector_loses_no_machine_that_is_being_made),
        cmocka_unit_test(a_label_that_is_dropped_halfway_stays_nowhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
