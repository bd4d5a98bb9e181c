/* What a KubeSchedulerConfiguration, or a legacy one, comes to. Which documents are accepted is
 * compared with kube-scheduler in tests/e2e/test_scheduler_configuration.py. */
#include <string.h>

#include "base/vec.h"
#include "codec/scheduler/config.h"
#include "codec/scheduler/legacy.h"
#include "model/names.h"
#include "support/decoding.h"

#define HEAD "apiVersion: " SCHEDULER_CONFIG_VERSION "\nkind: " SCHEDULER_CONFIG_KIND "\n"
#define OLD_HEAD "apiVersion: componentconfig/v1alpha1\nkind: " SCHEDULER_CONFIG_KIND "\n"
#define ARGS(plugin, args) "profiles: [{pluginConfig: [{name: " plugin ", args: " args "}]}]"

static const struct log quiet = {0};

static void release(void *config)
{
    scheduler_config_free(config);
}

static const struct scheduler_config *keep(struct decoding *t, struct scheduler_config *config)
{
    assert_ok(config, &t->err);
    arena_defer(&t->arena, release, config);
    return config;
}

static struct scheduler_config *parse(struct decoding *t, const char *body)
{
    return scheduler_config_parse(&t->interner, arena_printf(&t->arena, HEAD "%s", body), &t->err);
}

static const struct profile *profile_of(struct decoding *t, const char *body)
{
    return keep(t, parse(t, body))->profiles.items;
}

static const char *refusal(struct decoding *t, const char *body)
{
    assert_null(parse(t, body));
    return t->err.text;
}

static const char *filters(struct decoding *t, const struct profile *profile)
{
    const char *text = "";

    VEC_EACH(plugin, &profile->filters)
        text = arena_printf(&t->arena, "%s%s%s", text, *text ? " " : "", plugin_name(*plugin));
    return text;
}

static const char *weights(struct decoding *t, const struct profile *profile)
{
    const char *text = "";

    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++)
        if (profile->weights[plugin])
            text = arena_printf(&t->arena, "%s%s%s=%d", text, *text ? " " : "", plugin_name(plugin),
                                profile->weights[plugin]);
    return text;
}

static bool preempts(const struct profile *profile)
{
    return profile->enabled & PLUGIN_BIT(PLUGIN_DEFAULT_PREEMPTION);
}

static void defaults_are_kube_schedulers(void **state)
{
    struct decoding *t = *state;
    const struct scheduler_config *config = keep(t, scheduler_config_default(&t->interner));
    const struct profile *profile =
        scheduler_config_profile(config, decoding_atom(t, "default-scheduler"));

    assert_string_equal(weights(t, profile),
                        "TaintToleration=3 NodeAffinity=2 NodeResourcesFit=1 PodTopologySpread=2 "
                        "InterPodAffinity=2 NodeResourcesBalancedAllocation=1 ImageLocality=1");
    assert_int_equal(profile->filters.count, 13);
    assert_true(preempts(profile) && (profile->enabled & PLUGIN_BIT(PLUGIN_SCHEDULING_GATES)));
    assert_true(profile->system_spreads && profile->default_spreads.items[1].max_skew == 5);
    assert_ptr_equal(profile->scored_resources.items[1].name, KNOWN(RESOURCE_MEMORY));
    assert_int_equal(profile->bind_timeout_ms, 600000);
    assert_int_equal(profile->min_candidates, 100);
    assert_true(config->election.enabled && config->election.renew_deadline_ms == 10000);
    assert_string_equal(config->election.namespace, "kube-system");
    assert_true(config->client.qps == 50 && config->client.burst == 100);
    assert_true(config->initial_backoff_ms == 1000 && config->max_backoff_ms == 10000);
    assert_null(scheduler_config_profile(config, decoding_atom(t, "other")));
}

static void a_point_overrides_multi_point(void **state)
{
    struct decoding *t = *state;
    const struct profile *profile = profile_of(
        t,
        "profiles:\n- plugins:\n"
        "    multiPoint:\n"
        "      disabled: [{name: '*'}]\n"
        "      enabled: [{name: PrioritySort}, {name: DefaultBinder}, {name: DefaultPreemption},\n"
        "        {name: NodeAffinity, weight: 7}, {name: TaintToleration}, {name: NodePorts}]\n"
        "    filter: {enabled: [{name: NodeName}, {name: NodePorts}]}\n"
        "    score: {enabled: [{name: NodeAffinity, weight: 4}]}\n"
        "    postFilter: {disabled: [{name: '*'}]}\n");

    assert_string_equal(filters(t, profile), "NodePorts NodeAffinity TaintToleration NodeName");
    assert_string_equal(weights(t, profile), "TaintToleration=1 NodeAffinity=4");
    assert_false(preempts(profile));
    assert_false(profile->enabled & PLUGIN_BIT(PLUGIN_SCHEDULING_GATES));
}

static void arguments_reach_their_own_profile(void **state)
{
    struct decoding *t = *state;
    const struct profile *plain = profile_of(
        t, "percentageOfNodesToScore: 30\n"
           "profiles:\n- schedulerName: a\n- schedulerName: b\n"
           "  percentageOfNodesToScore: 0\n"
           "  pluginConfig:\n"
           "  - {name: InterPodAffinity, args: {hardPodAffinityWeight: 0,\n"
           "      ignorePreferredTermsOfExistingPods: true}}\n"
           "  - {name: NodeResourcesFit, args: {ignoredResourceGroups: [x.io], scoringStrategy: {\n"
           "      type: RequestedToCapacityRatio, resources: [{name: x.io/a, weight: 3}],\n"
           "      requestedToCapacityRatio: {shape: [{}, {utilization: 80, score: 9}]}}}}\n"
           "  - {name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [\n"
           "      {maxSkew: 2, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]}}\n"
           "  - {name: NodeAffinity, args: {addedAffinity: {\n"
           "      requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [\n"
           "        {matchExpressions: [{key: team, operator: In, values: [b]}]}]},\n"
           "      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 6, preference:\n"
           "        {matchExpressions: [{key: ssd, operator: Exists}]}}]}}}\n");
    const struct profile *tuned = plain + 1;

    assert_true(plain->percentage_to_score == 30 && tuned->percentage_to_score == 0);
    assert_true(plain->hard_affinity_weight == 1 && tuned->hard_affinity_weight == 0);
    assert_true(!plain->ignore_existing_preferences && tuned->ignore_existing_preferences);
    assert_true(tuned->strategy == STRATEGY_CAPACITY_RATIO && tuned->ratio_shape.count == 2);
    assert_int_equal(tuned->ratio_shape.items[1].utilization, 80);
    assert_int_equal(tuned->scored_resources.items[0].weight, 3);
    assert_string_equal(tuned->ignored_resource_groups.items[0]->text, "x.io");
    assert_true(!tuned->system_spreads && !tuned->default_spreads.items[0].soft);
    assert_string_equal(requirements_text(t, tuned->added_affinity.items[0]), "team in [b]");
    assert_int_equal(tuned->added_preferences.items[0].weight, 6);
}

static void ignorable_extenders_come_last_and_secrets_are_not_shown(void **state)
{
    struct decoding *t = *state;
    const struct scheduler_config *config = keep(
        t, parse(t, "extenders:\n"
                    "- {urlPrefix: 'http://me:hush@a/', filterVerb: f, ignorable: true}\n"
                    "- managedResources: [{name: x.io/a, ignoredByScheduler: true}]\n"
                    "- {urlPrefix: 'https://b', bindVerb: b, enableHTTPS: true, httpTimeout: 1m,\n"
                    "   tlsConfig: {certFile: c.pem, keyData: S0VZ}}\n"));
    const struct extender_config *first = config->extenders.items;
    SCOPED_BUF(shown);

    assert_int_equal(config->extenders.count, 2);
    assert_true(first->tls.insecure && first->timeout_ms == 60000);
    assert_string_equal(first->tls.key, "KEY");
    assert_string_equal(first[1].url_prefix, "http://me:hush@a");
    assert_true(!first[1].tls.insecure && first[1].timeout_ms == 5000);
    assert_string_equal(config->profiles.items->ignored_resources.items[0]->text, "x.io/a");
    scheduler_config_show(&shown, config);
    assert_contains(shown.data, "\"http://a/\"");
    assert_null(strstr(shown.data, "S0VZ"));
}

static void errors_name_the_field_and_line(void **state)
{
    static const char *const cases[][2] = {
        {"profiles:\n- schedulername: a",
         "profiles[0].schedulername: unknown field; did you mean schedulerName? (line 4)"},
        {"profiles:\n- plugins:\n    score:\n      disabled:\n      - name: ImageLocalty",
         "profiles[0].plugins.score.disabled[0].name: unknown plugin \"ImageLocalty\"; did you "
         "mean ImageLocality? (line 7)"},
        {"profiles: [{plugins: {filter: {enabled: [{name: EBSLimits}]}}}]", "use NodeVolumeLimits"},
        {"profiles: [{plugins: {preBind: {disabled: [{name: '*'}]}}}]",
         "plugins.preBind: VolumeBinding runs at filter"},
        {"parallelism: 1\nparallelism: 2", "line 4: the key \"parallelism\" is given twice"},
        {"profiles: [null]", "profiles[0]: must not be empty"},
        {"leaderElection: {leaseDuration: 15}", "leaseDuration: must be a duration such as"},
        {"leaderElection: {retryPeriod: 9s}", "renewDeadline: must be longer than 1.2 times"},
        {"podMaxBackoffSeconds: 99999999999999999999", "podMaxBackoffSeconds: must be"},
        {ARGS("NodePorts", "{a: 1}"), "pluginConfig[0].args: NodePorts takes no arguments"},
        {ARGS("VolumeBinding", "{shape: []}"), "args.shape: scoring by storage capacity"},
    };
    struct decoding *t = *state;

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_contains(refusal(t, cases[i][0]), cases[i][1]);
    assert_null(
        scheduler_config_parse(&t->interner, "{\"kind\": \"a\", \"kind\": \"b\"}", &t->err));
    assert_contains(t->err.text, "the key \"kind\" is given twice");
}

static void a_merged_key_may_be_overridden(void **state)
{
    const struct profile *profiles =
        profile_of(*state, "profiles:\n- &a {schedulerName: a, percentageOfNodesToScore: 9}\n"
                           "- {<<: *a, schedulerName: b}");

    assert_string_equal(profiles[1].name->text, "b");
    assert_int_equal(profiles[1].percentage_to_score, 9);
}

/* NULL on an error. */
static const struct scheduler_config *translate(struct decoding *t, const char *policy)
{
    struct json *document = decoding_json(t, HEAD);

    if (!legacy_apply_policy(document, decoding_json(t, policy), &quiet, &t->err))
        return NULL;
    return keep(t, scheduler_config_decode(&t->interner, document, &t->err));
}

static void a_policy_becomes_a_profile(void **state)
{
    struct decoding *t = *state;
    const struct scheduler_config *config = translate(
        t,
        "kind: Policy\napiVersion: v1\nhardPodAffinitySymmetricWeight: 10\n"
        "predicates: [{name: GeneralPredicates}, {name: MaxEBSVolumeCount, order: 2}]\n"
        "priorities: [{name: MostRequestedPriority, weight: 2}, {name: EqualPriority, weight: 1},\n"
        "  {name: SelectorSpreadPriority, weight: 1}, {name: EvenPodsSpreadPriority, weight: 3}]\n"
        "extenders: [{urlPrefix: 'https://a', BindVerb: b, enableHttps: true,\n"
        "  httpTimeout: 30000000000, tlsConfig: {CAFile: ca.pem}}]\n");

    assert_ok(config, &t->err);

    const struct profile *profile = config->profiles.items;

    assert_string_equal(filters(t, profile),
                        "NodeUnschedulable NodeName TaintToleration NodeAffinity NodePorts "
                        "NodeResourcesFit NodeVolumeLimits DynamicResources");
    assert_string_equal(weights(t, profile), "NodeResourcesFit=2 PodTopologySpread=4");
    assert_true(profile->strategy == STRATEGY_MOST_ALLOCATED && profile->system_spreads);
    assert_int_equal(profile->hard_affinity_weight, 10);
    assert_string_equal(config->extenders.items->bind_verb, "b");
    assert_string_equal(config->extenders.items->tls.ca_file, "ca.pem");
    assert_int_equal(config->extenders.items->timeout_ms, 30000);
}

static void an_absent_list_means_defaults_and_an_empty_one_nothing(void **state)
{
    struct decoding *t = *state;
    const struct profile *profile = translate(t, "predicates: []")->profiles.items;

    assert_string_equal(filters(t, profile), "NodeUnschedulable TaintToleration DynamicResources");
    assert_int_equal(profile->weights[PLUGIN_POD_TOPOLOGY_SPREAD], 2);
    profile = translate(t, "priorities: []")->profiles.items;
    assert_int_equal(profile->filters.count, 13);
    assert_string_equal(weights(t, profile), "");
}

static void a_ratio_keeps_its_shape(void **state)
{
    struct decoding *t = *state;
    const struct profile *profile =
        translate(t, "priorities: [{name: Mine, weight: 2, argument: {"
                     "requestedToCapacityRatioArguments: {shape: [{utilization: 50, score: 7}],"
                     "resources: [{name: x.io/a, weight: 5}]}}}]")
            ->profiles.items;

    assert_true(profile->strategy == STRATEGY_CAPACITY_RATIO && profile->ratio_shape.count == 1);
    assert_int_equal(profile->ratio_shape.items->score, 7);
    assert_int_equal(profile->scored_resources.items->weight, 5);
    profile = translate(t, "priorities: [{name: RequestedToCapacityRatioPriority, weight: 1}]")
                  ->profiles.items;
    assert_true(profile->ratio_shape.count == 2 && profile->ratio_shape.items->score == 10);
}

static void a_policy_without_an_equivalent_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"priorities: [{name: NodePreferAvoidPodsPriority, weight: 10000}]",
         "NodePreferAvoidPodsPriority has no equivalent; the nearest is a PreferNoSchedule taint"},
        {"predicates: [{name: Racks, argument: {labelsPresence: {labels: [rack]}}}]",
         "predicates[0].argument.labelsPresence: has no equivalent; the nearest is NodeAffinity's"},
        {"predicates: [{name: PodFitsResource}]", "did you mean PodFitsResources?"},
        {"predicates: [{name: HostName}, {name: HostName}]", "HostName is listed twice"},
        {"priorities: [{name: LeastRequestedPriority, weight: 1},"
         "{name: MostRequestedPriority, weight: 1}]",
         "priorities[1].name: MostRequestedPriority is a second priority"},
        {"priorities: [{name: ImageLocalityPriority}]", "priorities[0].weight: is required"},
        {"extenders: [{httpTimeout: 30}]", "httpTimeout: is in nanoseconds"},
        {"extenders: [{url: a}]", "extenders[0].url: unknown field"},
        {"kind: ConfigMap", "expected a document with kind: Policy"},
    };
    struct decoding *t = *state;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_null(translate(t, cases[i][0]));
        assert_contains(t->err.text, cases[i][1]);
    }
}

static void an_old_document_is_upgraded(void **state)
{
    struct decoding *t = *state;
    struct json *old = decoding_json(
        t, OLD_HEAD "schedulerName: old\ndisablePreemption: true\nbindTimeoutSeconds: 30\n"
                    "hardPodAffinitySymmetricWeight: 4\nhealthzBindAddress: 0.0.0.0:10251\n"
                    "algorithmSource: {policy: {configMap: {name: rules}}}\n"
                    "clientConnection: {kubeconfig: k.yaml}\n"
                    "leaderElection: {resourceLock: endpoints, lockObjectName: mine}\n");
    struct algorithm_source source;
    AUTO_JSON struct json *document = legacy_config_upgrade(old, &source, &quiet, &t->err);

    assert_ok(legacy_config_is(old) && document, &t->err);

    const struct scheduler_config *config =
        keep(t, scheduler_config_decode(&t->interner, document, &t->err));
    const struct profile *profile = config->profiles.items;

    assert_string_equal(source.config_map, "rules");
    assert_string_equal(config->election.name, "mine");
    assert_string_equal(config->client.kubeconfig, "k.yaml");
    assert_string_equal(profile->name->text, "old");
    assert_true(!preempts(profile) && profile->bind_timeout_ms == 30000);
    assert_int_equal(profile->hard_affinity_weight, 4);

    old = decoding_json(t, OLD_HEAD "algorithmSource: {provider: a, policy: {file: {path: b}}}");
    assert_null(legacy_config_upgrade(old, &source, &quiet, &t->err));
    assert_contains(t->err.text, "algorithmSource: takes one of");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(defaults_are_kube_schedulers),
        DECODING_TEST(a_point_overrides_multi_point),
        DECODING_TEST(arguments_reach_their_own_profile),
        DECODING_TEST(ignorable_extenders_come_last_and_secrets_are_not_shown),
        DECODING_TEST(errors_name_the_field_and_line),
        DECODING_TEST(a_merged_key_may_be_overridden),
        DECODING_TEST(a_policy_becomes_a_profile),
        DECODING_TEST(an_absent_list_means_defaults_and_an_empty_one_nothing),
        DECODING_TEST(a_ratio_keeps_its_shape),
        DECODING_TEST(a_policy_without_an_equivalent_is_refused),
        DECODING_TEST(an_old_document_is_upgraded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
