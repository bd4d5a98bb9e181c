/* Each reason for drift, and what must not count as one. */
#include "base/text.h"
#include "base/time.h"
#include "solve/drift.h"
#include "support/decoding.h"

#define CREATED_MS INT64_C(1780315200000)
#define CLASS_REF "nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: main}"
#define ZONE "topology.kubernetes.io/zone"
#define ZONE_IN(zone) "requirements: [{key: " ZONE ", operator: In, values: [" zone "]}]"
#define BY_DEFAULT "tenon.sh/default-requirements: " ZONE
#define STAMP(hash, version) \
    "karpenter.sh/nodepool-hash: '" hash "', karpenter.sh/nodepool-hash-version: " version

/* The claim is a c5.large in zone b that lives for 10 hours. Texts are YAML, and may be NULL. */
struct story {
    const char *reason;
    const char *pool_annotations;
    const char *template;
    const char *claim_annotations;
    const char *pod_spec;
    int64_t age_ms;
    bool type_withdrawn;
    bool provisional;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const char *drift_of(struct decoding *t, const struct story *story)
{
    const struct node_pool *pool =
        decoded(t, KIND_NODE_POOL,
                "{metadata: {name: main, annotations: {%s}}, spec: {template: {spec: {" CLASS_REF
                ", %s}}}}",
                or_empty(story->pool_annotations), or_empty(story->template));
    struct host host = {
        .claim = decoded(t, KIND_NODE_CLAIM,
                         "{metadata: {name: a, creationTimestamp: '%s', annotations: {%s}, labels:"
                         " {" ZONE ": b, node.kubernetes.io/instance-type: c5.large}},"
                         " spec: {" CLASS_REF ", expireAfter: 10h},"
                         " status: {conditions: [{type: Launched, status: 'True'}]}}",
                         time_format(CREATED_MS).text, or_empty(story->claim_annotations)),
    };
    struct instance_type other = {decoding_atom(t, "m5.large")};
    struct catalog catalog = {.types = {&other, 1}, .provisional = story->provisional};

    assert_null(pool->invalid);
    if (story->pod_spec)
        vec_push_in(&t->arena, &host.pods,
                    decoded(t, KIND_POD,
                            "{metadata: {name: p}, spec: {containers: [{name: c}], %s}}",
                            story->pod_spec));
    return claim_drift(&(struct drift_case){&host, pool, &catalog, story->type_withdrawn,
                                            CREATED_MS + story->age_ms});
}

static void each_story_has_its_reason(void **state)
{
    static const struct story stories[] = {
        {NULL},
        {DRIFT_POOL, .claim_annotations = STAMP("1", "v3")},
        {NULL, STAMP("1", "v3"), .claim_annotations = STAMP("1", "v3")},
        {NULL, STAMP("1", "v3"), .claim_annotations = STAMP("2", "v2")},
        {NULL, STAMP("1", "v3")},
        {DRIFT_POOL, STAMP("1", "v3"), .claim_annotations = STAMP("2", "v3")},
        {DRIFT_POOL, STAMP("1", "v3") ", tenon.sh/seen-hash: '5'",
         .claim_annotations = STAMP("1", "v3")},

        {NULL, NULL, ZONE_IN("a, b")},
        {DRIFT_REQUIREMENTS, NULL, ZONE_IN("a")},
        {DRIFT_REQUIREMENTS, NULL, "requirements: [{key: team, operator: Exists}]"},
        {DRIFT_REQUIREMENTS, BY_DEFAULT, ZONE_IN("a"), .pod_spec = ""},
        {NULL, BY_DEFAULT, ZONE_IN("a"), .pod_spec = "nodeSelector: {" ZONE ": b}"},
        {NULL, BY_DEFAULT, ZONE_IN("a"), "tenon.sh/overridden-defaults: " ZONE},
        {DRIFT_REQUIREMENTS, NULL, ZONE_IN("a"), "tenon.sh/overridden-defaults: " ZONE,
         "nodeSelector: {" ZONE ": b}"},

        {NULL, .type_withdrawn = true, .age_ms = HOUR_MS},
        {DRIFT_INSTANCE_TYPE, .type_withdrawn = true, .age_ms = HOUR_MS + 1},
        {NULL, .type_withdrawn = true, .age_ms = HOUR_MS + 1, .provisional = true},

        {NULL, .age_ms = 11 * HOUR_MS},
        {NULL, "tenon.sh/rotate-before: 1h", .age_ms = 9 * HOUR_MS - 1},
        {DRIFT_ROTATION, "tenon.sh/rotate-before: 1h", .age_ms = 9 * HOUR_MS},
        {NULL, "tenon.sh/rotate-before: 24h", .age_ms = 5 * HOUR_MS - 1},
        {DRIFT_ROTATION, "tenon.sh/rotate-before: 24h", .age_ms = 5 * HOUR_MS},
    };

    for (size_t i = 0; i < LENGTH(stories); i++) {
        const char *reason = drift_of(*state, &stories[i]);

        if (!text_equal(reason, stories[i].reason))
            fail_msg("story %zu gives \"%s\"", i, or_empty(reason));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {DECODING_TEST(each_story_has_its_reason)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
