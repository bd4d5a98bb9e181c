/* Which instances count as launched by Karpenter for a claim that has not recorded one. */
#include "aws/launch_rig.h"
#include "cloud/aws/launch/strays.h"
#include "model/names.h"

#define HASHED "karpenter.sh/nodepool-hash: '1'"

static const struct node_claim *claim_with(struct rig *rig, const char *labels,
                                           const char *annotations, const char *spec)
{
    return decoded(rig->decoding, KIND_NODE_CLAIM,
                   "{metadata: {name: claim, uid: uid, creationTimestamp: '1970-01-01T00:16:40Z',"
                   " labels: {karpenter.sh/nodepool: pool, %s}, annotations: {%s}}, spec: {%s,"
                   " nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}",
                   labels, annotations, spec);
}

/* A c5.large on demand in us-west-2a, as old as the claim. */
static struct aws_instance described(struct rig *rig, const char *tags)
{
    struct aws_instance instance =
        *inventory_described(rig->aws.instances, fake_ec2_add_instance(rig->ec2, tags)->item);

    instance.launched_ms = 1000 * SECOND_MS;
    return instance;
}

static void only_karpenters_claims_have_strays(void **state)
{
    const char *spec = "requirements: []";

    assert_true(claim_may_have_stray(claim_with(*state, "", HASHED, spec)));
    assert_false(claim_may_have_stray(claim_with(*state, "", "", spec)));
    assert_false(
        claim_may_have_stray(claim_with(*state, "", HASHED ", " ANNOTATION_SEATS ": ''", spec)));
}

static void a_stray_is_one_that_the_claim_allows(void **state)
{
    static const struct {
        bool suits;
        const char *labels, *spec;
    } cases[] = {
        {true, "", "requirements: [" ONLY(LABEL_INSTANCE_TYPE, "c5.large, m5.large") ON_DEMAND "]"},
        {true, "team: a", "requirements: [" ONLY("team", "a, b") ONLY(LABEL_ARCH, "amd64") "]"},
        {true, LABEL_INSTANCE_TYPE ": c5.large, " LABEL_ZONE ": us-west-2a", "requirements: []"},
        {false, LABEL_INSTANCE_TYPE ": m5.large", "requirements: []"},
        {false, LABEL_CAPACITY_TYPE ": spot", "requirements: []"},
        {false, "", "requirements: [" ONLY(LABEL_INSTANCE_TYPE, "m5.large") "]"},
        {false, "", "requirements: [" ONLY(LABEL_ZONE, "us-west-2b") "]"},
        {false, "", "requirements: [" ONLY(LABEL_CAPACITY_TYPE, "spot") "]"},
        {false, "", "requirements: [], resources: {requests: {vpc.amazonaws.com/efa: 1}}"},
    };
    struct rig *rig = *state;
    struct aws_instance instance = described(rig, "{" OUR_TAGS "}");

    for (size_t i = 0; i < LENGTH(cases); i++)
        if (stray_suits(&rig->aws, &instance,
                        claim_with(rig, cases[i].labels, HASHED, cases[i].spec)) != cases[i].suits)
            fail_msg("case %zu", i);
}

static void an_instance_with_another_past_is_no_stray(void **state)
{
    static const char *const tags[] = {
        "{" OUR_TAGS ", karpenter.sh/nodeclaim: other}",
        "{" OUR_TAGS ", tenon.sh/nodeclaim-uid: other}",
        "{" OUR_TAGS ", tenon.sh/launch-batch: 1-b}",
        "{" OUR_TAGS_OF("other") "}",
    };
    struct rig *rig = *state;
    const struct node_claim *claim = claim_with(rig, "", HASHED, "requirements: []");
    struct aws_instance stray = described(rig, "{" OUR_TAGS "}");
    struct aws_instance others[] = {stray, stray, stray, stray};

    others[0].launched_ms -= MINUTE_MS;
    others[1].state = "shutting-down";
    others[2].pool_name = "other";
    others[3].type = "x9.unknown";
    assert_true(stray_suits(&rig->aws, &stray, claim));
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_false(stray_suits(&rig->aws, &others[i], claim));
    for (size_t i = 0; i < LENGTH(tags); i++) {
        struct aws_instance tagged = described(rig, tags[i]);

        assert_false(stray_suits(&rig->aws, &tagged, claim));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(only_karpenters_claims_have_strays),
        RIG_TEST(a_stray_is_one_that_the_claim_allows),
        RIG_TEST(an_instance_with_another_past_is_no_stray),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
