/* Hashes against values that Karpenter has computed, and the rules for taking them over. */
#include "catalog/ec2_hash.h"
#include "support/decoding.h"

#define DISKS(size)                                                                           \
    "blockDeviceMappings: [{deviceName: map-device-1, rootVolume: false, ebs: {"              \
    " deleteOnTermination: false, encrypted: false, iops: 0, kmsKeyID: fakeKMSKeyID,"         \
    " snapshotID: fakeSnapshot, throughput: 0, volumeSize: " size ", volumeType: standard}}," \
    " {deviceName: map-device-2}]"

static const char *class_hash(struct decoding *t, const char *change)
{
    struct json *class = decoding_json(
        t, "spec: {role: role-1, tags: {keyTag-1: valueTag-1, keyTag-2: valueTag-2},"
           " context: fake-context, detailedMonitoring: false, associatePublicIPAddress: false,"
           " metadataOptions: {httpEndpoint: disabled, httpProtocolIPv6: disabled,"
           "  httpPutResponseHopLimit: 1, httpTokens: optional},"
           " userData: userdata-test-1, " DISKS("2G") "}");

    json_merge(json_get(class, "spec"), decoding_json(t, change));
    return ec2_class_hash(class, "test-ca-bundle", &t->arena).computed.hash;
}

static void class_hashes_are_karpenters(void **state)
{
    static const char *const cases[][2] = {
        {"{}", "2608468723537941485"},
        {"{subnetSelectorTerms: [{id: a}], ipPrefixCount: 2}", "2608468723537941485"},
        {"userData: userdata-test-2", "2153344579995979450"},
        {"tags: {keyTag-test-3: valueTag-test-3}", "4608386791045313156"},
        {"context: context-2", "11612053647989098410"},
        {"detailedMonitoring: true", "11845605438531206428"},
        {"instanceStorePolicy: RAID0", "6430637013089544585"},
        {"associatePublicIPAddress: true", "6811176403923819181"},
        {"metadataOptions: {httpEndpoint: enabled}", "8158886403801636337"},
        {"metadataOptions: {httpProtocolIPv6: enabled}", "12355196004817691031"},
        {"metadataOptions: {httpPutResponseHopLimit: 10}", "8968306366664488826"},
        {"metadataOptions: {httpTokens: required}", "12408995450371615650"},
        {"connectionTracking: {tcpEstablishedTimeout: 300}", "12177489405137904098"},
        {"connectionTracking: {udpStreamTimeout: 120}", "17567831983996427"},
        {"connectionTracking: {udpTimeout: 45}", "5078825826133662844"},
        {"cpuOptions: {nestedVirtualization: enabled}", "17001101224536964682"},
        {DISKS("10G"), "3564293065344858862"},
        {"{role: null, instanceProfile: test-instance-profile}", "3585768058063247698"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_string_equal(class_hash(*state, cases[i][0]), cases[i][1]);
}

static void class_hashes_ignore_spelling(void **state)
{
    assert_string_equal(class_hash(*state, DISKS("2048Gi")), class_hash(*state, DISKS("2Ti")));
    assert_string_equal(class_hash(*state, DISKS("3000G")), class_hash(*state, DISKS("3T")));
    assert_string_equal(class_hash(*state, "amiSelectorTerms: [{alias: al2023@latest}]"),
                        class_hash(*state, "amiFamily: AL2023"));
    assert_string_not_equal(class_hash(*state, "amiFamily: AL2023"), class_hash(*state, "{}"));
}

static uint64_t template_hash(struct decoding *t, const char *change)
{
    struct json *template = decoding_json(
        t, "spec: {nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: default}}");

    json_merge(template, decoding_json(t, change));
    return pool_template_hash(template);
}

#define AUTO_MODE "expireAfter: 336h, terminationGracePeriod: 24h0m0s"

/* These are the hashes that EKS Auto Mode's two built-in pools carry. */
static void pool_hashes_are_karpenters(void **state)
{
    assert_int_equal(template_hash(*state, "{metadata: {}, spec: {" AUTO_MODE "}}"),
                     UINT64_C(4012513481623584108));
    assert_int_equal(template_hash(*state, "spec: {" AUTO_MODE ", taints: [{key: "
                                           "CriticalAddonsOnly, effect: NoSchedule}]}"),
                     UINT64_C(4982684901400657622));
}

static void pool_hashes_cover_all_but_requirements(void **state)
{
    static const char *const same[] = {"metadata: {}", "spec: {expireAfter: 720h0m0s}",
                                       "spec: {requirements: [{key: a, operator: Exists}]}"};
    static const char *const different[] = {
        "metadata: {labels: {a: b}}",
        "metadata: {annotations: {a: b}}",
        "spec: {expireAfter: Never}",
        "spec: {expireAfter: 0s}",
        "spec: {terminationGracePeriod: 0s}",
        "spec: {terminationGracePeriod: 1h}",
        "spec: {taints: []}",
        "spec: {taints: [{key: a, effect: NoSchedule}]}",
        "spec: {startupTaints: [{key: a, effect: NoSchedule}]}",
        "spec: {nodeClassRef: {name: other}}",
        "{}",
    };

    for (size_t i = 0; i < LENGTH(same); i++)
        assert_int_equal(template_hash(*state, same[i]), template_hash(*state, "{}"));
    for (size_t i = 0; i < LENGTH(different); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(template_hash(*state, different[i]),
                                 template_hash(*state, different[j]));
    assert_int_equal(template_hash(*state, "spec: {taints: [{key: a}, {key: b, value: ''}]}"),
                     template_hash(*state, "spec: {taints: [{key: b}, {key: a}]}"));
}

static void stamps_are_taken_over_without_drift(void **state)
{
    static const struct {
        struct stamp stored;
        const char *seen;
        struct stamp own, wanted, restamped;
    } cases[] = {
        /* Karpenter's own, unedited and edited. */
        {{"new", "v3"}, NULL, {"old", "v3"}, {"new", "v3"}, {"old", "v3"}},
        {{"old", "v3"}, "old", {"old", "v3"}, {"new", "v3"}, {"old", "v3"}},
        /* Never stamped. */
        {{0}, NULL, {0}, {"new", "v3"}, {"new", "v3"}},
        /* Not reproduced: kept, until an edit moves all to the private version. */
        {{"odd", "v3"}, NULL, {"odd", "v3"}, {"odd", "v3"}, {"odd", "v3"}},
        {{"odd", "v9"}, "new", {"odd", "v9"}, {"odd", "v9"}, {"odd", "v9"}},
        {{"odd", "v9"}, "old", {"odd", "v9"}, {"new", "tenon"}, {"old", "tenon"}},
        {{"old", "tenon"}, "old", {"old", "tenon"}, {"new", "tenon"}, {"old", "tenon"}},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct spec_hash parent = {
            "key", "key-version", {"new", "v3"}, cases[i].stored, cases[i].seen};

        assert_true(stamp_equal(spec_hash_wanted(&parent), cases[i].wanted));
        assert_true(
            stamp_equal(spec_hash_for_claim(&parent, cases[i].own, false), cases[i].restamped));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(class_hashes_are_karpenters),
        DECODING_TEST(class_hashes_ignore_spelling),
        DECODING_TEST(pool_hashes_are_karpenters),
        DECODING_TEST(pool_hashes_cover_all_but_requirements),
        DECODING_TEST(stamps_are_taken_over_without_drift),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
