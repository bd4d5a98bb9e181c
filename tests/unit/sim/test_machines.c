/* Stories of all Cluster API's controllers together, on the providers of sim/metal.h.
 * Odd seeds use v1beta2, and even ones v1beta1. */
#include <time.h>

#include "base/text.h"
#include "control/clusterapi/clusterapi.h"
#include "control/clusterapi/conditions.h"
#include "kube/clock.h"
#include "sim/actors.h"
#include "sim/metal.h"
#include "support/test.h"

#define DEFAULT_SEEDS 2
#define ETCD_HOOK "pre-terminate.delete.hook.machine." CAPI_GROUP "/kcp-cleanup"
#define EXPIRY "machine." CAPI_GROUP "/certificates-expiry"
#define IN_CONTROL_PLANE "labels: {" CAPI_CONTROL_PLANE_LABEL ": ''}"

struct run {
    struct testbed *bed;
    struct kube_cluster *cluster;
    struct metal metal;
};

static void pass(struct run *run, int64_t seconds)
{
    fake_platform_run(run->bed->fake, seconds * SECOND_MS);
}

#define AWAIT(run, condition)                                                 \
    for (int seconds = 0; !(condition); seconds++) {                          \
        if (seconds > 120)                                                    \
            fail_msg("seed %d: never %s", (int)(run)->bed->seed, #condition); \
        pass(run, 1);                                                         \
    }

static const struct json *machine(const struct run *run, const char *name)
{
    return metal_get(&run->metal, "machines", name);
}

static const struct json *first(const struct run *run, const char *plural)
{
    const struct api_shelf *shelf = api_store_shelf(run->bed->store, plural);

    return shelf->live.count ? shelf->live.items[0]->object : NULL;
}

static bool is_held_at(const struct run *run, const char *name, const char *stage)
{
    return text_equal(capi_condition(machine(run, name), "Deleting").reason, stage);
}

static void play(void **story)
{
    struct seeds seeds = testbed_seeds(DEFAULT_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++) {
        struct run run = {testbed_new(seed)};
        struct actors *actors = actors_new(run.bed->store);
        struct kube_cluster *cluster = testbed_connect(run.bed, false);
        struct interner interner;

        run.cluster = cluster;
        metal_init(&run.metal, run.bed, seed % 2 ? "v1beta2" : "v1beta1");
        interner_init(&interner);

        struct clusterapi *tenon = clusterapi_new(&(struct clusterapi_options){
            .cluster = cluster, .interner = &interner, .table = capi_table()});

        ((void (*)(struct run *)) * story)(&run);

        clusterapi_free(tenon);
        kube_cluster_free(cluster);
        interner_done(&interner);
        metal_done(&run.metal);
        actors_free(actors);
        testbed_free(run.bed);
    }
}

/* Makes two control-plane Machines, and deletes `leaver`, whose pod no kubelet ever lets go. */
static void delete_member(struct run *run, const char *owner, const char *annotations)
{
    const struct json *plane = first(run, "metalcontrolplanes");

    metal_add_machine(&run->metal, "stayer", IN_CONTROL_PLANE);
    metal_add_machine(&run->metal, "leaver",
                      arena_printf(&run->metal.arena,
                                   IN_CONTROL_PLANE ", annotations: {%s}, ownerReferences:"
                                                    " [{apiVersion: example.com/v1, kind: %s,"
                                                    " name: main, uid: '%s', controller: true}]",
                                   annotations, owner, capi_uid(plane)));
    AWAIT(run, capi_is_true(machine(run, "leaver"), "Ready"));
    testbed_apply(
        run->bed, "pods",
        "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default},"
        " spec: {nodeName: leaver, containers: [{name: web}]}, status: {phase: Running}}");
    testbed_delete(run->bed, "machines", "default/leaver");
    pass(run, 20);
}

static void a_kubeadm_member_is_drained_only_until_it_has_left_etcd(struct run *run)
{
    delete_member(run, "KubeadmControlPlane", ETCD_HOOK ": ''");
    assert_true(is_held_at(run, "leaver", "DrainingNode"));
    assert_true(capi_is_deleting(first(run, "pods")));

    metal_apply(&run->metal, "Machine", "leaver", "annotations: {" ETCD_HOOK ": null}", "");
    AWAIT(run, !machine(run, "leaver"));
    assert_null(metal_get(&run->metal, METAL_MACHINES, "leaver"));
    assert_null(testbed_get(run->bed, "nodes", "leaver"));
}

static void a_drained_kubeadm_member_waits_for_its_hook(struct run *run)
{
    AUTO_JSON struct json *at_once = json_new_object();

    delete_member(run, "KubeadmControlPlane", ETCD_HOOK ": ''");
    json_set_int(at_once, "gracePeriodSeconds", 0);
    api_succeeded(
        api_store_delete(run->bed->store, api_key_of("pods", first(run, "pods")), at_once));
    pass(run, 60);
    assert_true(is_held_at(run, "leaver", "WaitingForPreTerminateHook"));
    assert_non_null(metal_get(&run->metal, METAL_MACHINES, "leaver"));
}

static void another_control_planes_member_is_drained_without_that_hook(struct run *run)
{
    delete_member(run, "MetalControlPlane", "");
    pass(run, 60);
    assert_true(is_held_at(run, "leaver", "DrainingNode"));
}

static const char *expiry_after(struct run *run, const char *kind, const char *name,
                                const char *value)
{
    metal_apply(&run->metal, kind, name,
                arena_printf(&run->metal.arena, "annotations: {" EXPIRY ": %s}", value), "");
    pass(run, 5);
    return json_string_or(json_at(machine(run, name), "status.certificatesExpiryDate"), "none");
}

static void certificate_expiry_comes_from_the_machine_or_else_its_config(struct run *run)
{
    static const char *const steps[][3] = {
        {"MetalConfig", "'2027-01-01T02:00:00+02:00'", "2027-01-01T00:00:00Z"},
        {"Machine", "'2026-09-01T00:00:00Z'", "2026-09-01T00:00:00Z"},
        {"Machine", "soon", "2026-09-01T00:00:00Z"},
        {"Machine", "null", "2027-01-01T00:00:00Z"},
        {"MetalConfig", "null", "none"},
    };

    metal_add_machine(&run->metal, "member", IN_CONTROL_PLANE);
    metal_add_machine(&run->metal, "worker", "");
    for (size_t i = 0; i < LENGTH(steps); i++)
        assert_string_equal(expiry_after(run, steps[i][0], "member", steps[i][1]), steps[i][2]);
    assert_string_equal(expiry_after(run, "Machine", "worker", steps[1][1]), "none");
}

static void min_ready_seconds_hold_a_rollout_back(struct run *run)
{
    metal_add_deployment(&run->metal, "workers", "small", 1);
    AWAIT(run, capi_is_true(first(run, "machines"), "Available"));

    const char *old = capi_name(first(run, "machines"));

    metal_apply(&run->metal, "MachineDeployment", "workers", "",
                metal_either(&run->metal,
                             "minReadySeconds: 60, template: {spec: {version: v1.33.1}}",
                             "template: {spec: {version: v1.33.1, minReadySeconds: 60}}"));
    AWAIT(run, testbed_count(run->bed, "nodes") == 2);

    const char *new = capi_name(vec_last(&api_store_shelf(run->bed->store, "nodes")->live)->object);

    AWAIT(run, capi_is_true(machine(run, new), "Ready"));
    pass(run, 55);
    assert_string_equal(capi_condition(machine(run, new), "Available").reason,
                        "WaitingForMinReadySeconds");
    assert_false(capi_is_deleting(machine(run, old)));
    pass(run, 10);
    assert_true(capi_is_true(machine(run, new), "Available"));
    AWAIT(run, !machine(run, old));
}

/* Applies once more the request that made the first Machine, as a server that had stalled it. */
static const char *resurrect(struct run *run)
{
    const struct json *born =
        api_store_shelf(run->bed->store, "machines")->history.items[0]->object;

    assert_true(
        api_succeeded(api_store_create(run->bed->store, api_key_of("machines", born), born)));
    return capi_name(born);
}

static void a_machine_that_a_late_request_brings_back_is_replaced(struct run *run)
{
    metal_add_deployment(&run->metal, "workers", "small", 1);
    AWAIT(run, testbed_count(run->bed, "nodes") == 1);
    metal_apply(&run->metal, "MachineDeployment", "workers", "", "replicas: 0");
    AWAIT(run, !first(run, "machines"));
    metal_apply(&run->metal, "MachineDeployment", "workers", "", "replicas: 1");
    metal_apply(&run->metal, "MachineSet", capi_name(first(run, "machinesets")), "", "replicas: 1");

    const char *name = resurrect(run);

    AWAIT(run, !machine(run, name) && capi_is_true(first(run, "machines"), "Available"));
    assert_int_equal(testbed_count(run->bed, "machines"), 1);
}

static void a_machine_that_comes_back_after_its_cluster_goes_too(struct run *run)
{
    metal_add_deployment(&run->metal, "workers", "small", 1);
    AWAIT(run, testbed_count(run->bed, "nodes") == 1);
    testbed_delete(run->bed, "clusters", "default/main");
    AWAIT(run, !first(run, "clusters"));
    resurrect(run);
    AWAIT(run, !first(run, "machines"));
}

static void what_never_had_a_cluster_can_be_deleted(struct run *run)
{
    static const char *const kinds[][2] = {{"MachineDeployment", "machinedeployments"},
                                           {"MachineSet", "machinesets"}};

    for (size_t i = 0; i < LENGTH(kinds); i++) {
        metal_apply(&run->metal, kinds[i][0], "stray", "", "clusterName: missing, replicas: 1");
        pass(run, 10);
        testbed_delete(run->bed, kinds[i][1], "default/stray");
        AWAIT(run, !first(run, kinds[i][1]));
    }
}

static void a_machine_that_has_run_is_kept_without_its_infrastructure(struct run *run)
{
    metal_add_deployment(&run->metal, "workers", "small", 1);
    AWAIT(run, capi_is_true(first(run, "machines"), "Available"));
    api_succeeded(api_store_delete(run->bed->store,
                                   api_key_of(METAL_MACHINES, first(run, METAL_MACHINES)), NULL));
    pass(run, 120);
    assert_false(capi_is_deleting(first(run, "machines")));
    assert_int_equal(testbed_count_created(run->bed, "machines"), 1);
}

static void infrastructure_is_not_deleted_on_a_view_without_its_provider_id(struct run *run)
{
    metal_add_machine(&run->metal, "late", "");
    pass(run, 3);
    run->bed->faults->rates.plural = METAL_MACHINES;
    faults_lag_watches(run->bed->faults, MINUTE_MS, MINUTE_MS);
    AWAIT(run, testbed_get(run->bed, "nodes", "late"));
    testbed_apply(run->bed, "pods",
                  "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default},"
                  " spec: {nodeName: late, containers: [{name: web}]}, status: {phase: Running}}");
    testbed_delete(run->bed, "machines", "default/late");
    pass(run, 10);
    assert_true(is_held_at(run, "late", "DrainingNode"));
    assert_false(capi_is_deleting(metal_get(&run->metal, METAL_MACHINES, "late")));
}

/* As if the server had just dated a reply, with a clock that agrees with tenon's. */
static void agree_on_time(struct run *run)
{
    const struct platform *platform = &run->bed->fake->platform;
    time_t now = platform_now_ms(platform) / SECOND_MS;
    struct http_response response = {200};
    char header[64];

    strftime(header, sizeof(header), "Date: %a, %d %b %Y %T GMT\n",
             gmtime_r(&now, &(struct tm){0}));
    buf_add_text(&response.headers, header);
    kube_clock_note(run->cluster, &response, platform_monotonic_ms(platform));
    buf_done(&response.headers);
}

static void jump_clock(struct run *run, int64_t by_ms)
{
    agree_on_time(run);
    run->bed->fake->wall_offset_ms += by_ms;
}

static void a_clock_that_jumps_cuts_no_drain_short(struct run *run)
{
    delete_member(run, "MetalControlPlane", "");
    jump_clock(run, 2 * HOUR_MS);
    metal_apply(&run->metal, "Machine", "leaver", "",
                metal_either(&run->metal, "nodeDrainTimeout: 1h",
                             "deletion: {nodeDrainTimeoutSeconds: 3600}"));
    pass(run, 300);
    assert_true(is_held_at(run, "leaver", "DrainingNode"));
    agree_on_time(run);
    AWAIT(run, !machine(run, "leaver"));
}

static void a_clock_that_jumps_condemns_no_machine(struct run *run)
{
    metal_add_deployment(&run->metal, "workers", "small", 1);
    AWAIT(run, capi_is_true(first(run, "machines"), "Available"));

    const char *name = capi_name(first(run, "machines"));

    testbed_apply(run->bed, "nodes",
                  "{metadata: {name: %s}, status: {conditions: [{type: Ready, status: 'False',"
                  " lastTransitionTime: '%s'}]}}",
                  name, time_format(platform_now_ms(&run->bed->fake->platform)).text);
    jump_clock(run, 2 * HOUR_MS);
    metal_apply(&run->metal, "MachineHealthCheck", "all", "",
                metal_either(&run->metal,
                             "clusterName: main, selector: {}, unhealthyConditions:"
                             " [{type: Ready, status: 'False', timeout: 1h}]",
                             "clusterName: main, selector: {}, checks: {unhealthyNodeConditions:"
                             " [{type: Ready, status: 'False', timeoutSeconds: 3600}]}"));
    pass(run, 300);
    assert_true(machine(run, name) && !capi_is_deleting(machine(run, name)));
    agree_on_time(run);
    AWAIT(run, !machine(run, name));
}

#define STORY(story)                           \
    {                                          \
#story, play, .initial_state = (story) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_kubeadm_member_is_drained_only_until_it_has_left_etcd),
        STORY(a_drained_kubeadm_member_waits_for_its_hook),
        STORY(another_control_planes_member_is_drained_without_that_hook),
        STORY(certificate_expiry_comes_from_the_machine_or_else_its_config),
        STORY(min_ready_seconds_hold_a_rollout_back),
        STORY(a_machine_that_a_late_request_brings_back_is_replaced),
        STORY(a_machine_that_comes_back_after_its_cluster_goes_too),
        STORY(what_never_had_a_cluster_can_be_deleted),
        STORY(a_machine_that_has_run_is_kept_without_its_infrastructure),
        STORY(infrastructure_is_not_deleted_on_a_view_without_its_provider_id),
        STORY(a_clock_that_jumps_cuts_no_drain_short),
        STORY(a_clock_that_jumps_condemns_no_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
