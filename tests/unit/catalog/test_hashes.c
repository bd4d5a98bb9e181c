/* Hashes against values that Karpenter has computed, and the rules for taking them over. */
#include "catalog/ec2_hash.h"
#include "support/decoding.h"

#define DISKS(size)                                                                           \
    "blockDeviceMappings: [{deviceName: map-device-1, rootVolume: false, ebs: {"              \
    " deleteOnTermination: false, encrypted: false, iops: 0, kmsKeyID: fakeKMSKeyID,"         \
    " snapshotID: fakeSnapshot, throughput: 0, volumeSize: " size ", volumeType: standard}}," \
    " {deviceName: map-device-2}]"

static const char *changed_class_hash(struct decoding *t, const struct json *change)
{
    struct json *class = decoding_json(
        t, "spec: {role: role-1, tags: {keyTag-1: valueTag-1, keyTag-2: valueTag-2},"
           " context: fake-context, detailedMonitoring: false, associatePublicIPAddress: false,"
           " metadataOptions: {httpEndpoint: disabled, httpProtocolIPv6: disabled,"
           "  httpPutResponseHopLimit: 1, httpTokens: optional},"
           " userData: userdata-test-1, " DISKS("2G") "}");

    json_merge(json_get(class, "spec"), change);
    return ec2_class_hash(class, "test-ca-bundle", &t->arena).computed.hash;
}

static const char *class_hash(struct decoding *t, const char *change)
{
    return changed_class_hash(t, decoding_json(t, change));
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

static void each_field_of_a_disk_counts_as_in_karpenter(void **state)
{
    static const char *const cases[][2] = {
        {"deviceName: map-device-test-3", "13986335469721503441"},
        {"rootVolume: true", "14242690863945643402"},
        {"ebs: {deleteOnTermination: true}", "12316454167870753581"},
        {"ebs: {encrypted: true}", "17753517657333560591"},
        {"ebs: {iops: 10}", "2249322442135400321"},
        {"ebs: {kmsKeyID: test}", "12259594419287406661"},
        {"ebs: {snapshotID: test}", "1149563513090550380"},
        {"ebs: {throughput: 10}", "12068199760789564545"},
        {"ebs: {volumeType: io1}", "16361719363399715944"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct json *change = decoding_json(*state, DISKS("2G"));

        json_merge(json_first(json_get(change, "blockDeviceMappings")),
                   decoding_json(*state, cases[i][0]));
        assert_string_equal(changed_class_hash(*state, change), cases[i][1]);
    }
}

/* From Karpenter 1.14.1's code, for fields that its tests give no value for. */
static void other_class_hashes_are_karpenters(void **state)
{
    static const char *const cases[][2] = {
        {"{}", "16280745031732288215"},
        {"amiSelectorTerms: [{alias: al2023@latest}]", "12096051768328887766"},
        {"amiSelectorTerms: [{alias: windows2025@latest}]", "14097273393840708170"},
        {"{userData: '', tags: {}, kubelet: {}, blockDeviceMappings: []}", "503596318269712428"},
        {"kubelet: {clusterDNS: [10.0.0.1, 10.0.0.2], maxPods: 110, podsPerCore: 0, cpuCFSQuota: "
         "false}",
         "8486470299177933665"},
        {"kubelet: {systemReserved: {cpu: 100m}, kubeReserved: {}, evictionHard: "
         "{memory.available: 5%}}",
         "13251779622981934441"},
        {"kubelet: {evictionSoft: {pid.available: 5%}, evictionSoftGracePeriod: {pid.available: "
         "1.5h}}",
         "386081700852444303"},
        {"kubelet: {evictionMaxPodGracePeriod: 60, imageGCHighThresholdPercent: 85, "
         "imageGCLowThresholdPercent: 80}",
         "6892907892327588546"},
        {"placementGroupSelector: {name: near, id: pg-1}", "2993538572974435636"},
        {"networkInterfaces: [{networkCardIndex: 1, deviceIndex: 0, interfaceType: efa-only}]",
         "15878835360812567084"},
        {"blockDeviceMappings: [{ebs: {volumeSize: 1024Gi, volumeInitializationRate: 100}}]",
         "6624354608913426806"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct json *class = decoding_json(*state, "{}");

        json_set(class, "spec", json_copy(decoding_json(*state, cases[i][0])));
        assert_string_equal(
            ec2_class_hash(class, "", &((struct decoding *)*state)->arena).computed.hash,
            cases[i][1]);
    }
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

/* Read from pools that a running Karpenter 1.14.1 had stamped. */
static void varied_pool_hashes_are_karpenters(void **state)
{
    static const struct {
        const char *change;
        uint64_t hash;
    } cases[] = {
        {"{}", UINT64_C(12745407319442031341)},
        {"metadata: {}", UINT64_C(12745407319442031341)},
        {"metadata: {labels: {}}", UINT64_C(5327702334917744615)},
        {"metadata: {annotations: {}}", UINT64_C(12213481875490685897)},
        {"metadata: {labels: {a: ''}}", UINT64_C(3496410445805860152)},
        {"metadata: {labels: {a: b, example.com/team: web}}", UINT64_C(15791635556415550539)},
        {"metadata: {annotations: {note: zürich}}", UINT64_C(2889926708252428453)},
        {"spec: {taints: []}", UINT64_C(845502862369909111)},
        {"spec: {startupTaints: []}", UINT64_C(11636300583069838828)},
        {"spec: {taints: [{key: a, value: b, effect: NoSchedule}, {key: c, effect: NoExecute}]}",
         UINT64_C(10993805213601510592)},
        {"spec: {startupTaints: [{key: a, effect: NoSchedule}]}", UINT64_C(12706844799566542396)},
        {"spec: {taints: [{key: a, effect: NoSchedule, timeAdded: '2024-06-02T03:04:05+02:00'}]}",
         UINT64_C(15808737247232473703)},
        {"spec: {expireAfter: Never}", UINT64_C(7428780003907761376)},
        {"spec: {expireAfter: 0s}", UINT64_C(13546070544088512816)},
        {"spec: {expireAfter: 1h30m}", UINT64_C(9535377861789542859)},
        {"spec: {terminationGracePeriod: 0s}", UINT64_C(16848824146983765585)},
        {"spec: {terminationGracePeriod: 48h}", UINT64_C(3992773213575227589)},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct json *template = decoding_json(
            *state,
            "spec: {nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}}");

        json_merge(template, decoding_json(*state, cases[i].change));
        assert_int_equal(pool_template_hash(template), cases[i].hash);
    }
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
        {{"odd", "tenon"}, "old", {"odd", "v3"}, {"new", "tenon"}, {"old", "tenon"}},
        {{"odd", "tenon"}, "new", {"odd", "v3"}, {"new", "tenon"}, {"new", "tenon"}},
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
        DECODING_TEST(each_field_of_a_disk_counts_as_in_karpenter),
        DECODING_TEST(other_class_hashes_are_karpenters),
        DECODING_TEST(class_hashes_ignore_spelling),
        DECODING_TEST(pool_hashes_are_karpenters),
        DECODING_TEST(varied_pool_hashes_are_karpenters),
        DECODING_TEST(pool_hashes_cover_all_but_requirements),
        DECODING_TEST(stamps_are_taken_over_without_drift),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
