/* The AWS provider's market and launching parts on a fake EC2, with one resolved class.
 *
 * It sells c5.large, m5.large and c5.4xlarge, in order of price, in us-west-2a (subnet-a) and
 * us-west-2b (subnet-b), and c6g.large, which is the cheapest but has no image. */
#pragma once

#include "aws/fake_ec2.h"
#include "cloud/aws/launch/instances.h"
#include "cloud/aws/launch/templates.h"
#include "support/decoding.h"

#define OUR_TAGS_OF(class)                                      \
    "eks:eks-cluster-name: test, karpenter.sh/nodepool: pool, " \
    "karpenter.k8s.aws/ec2nodeclass: " class
#define OUR_TAGS OUR_TAGS_OF("default")

struct rig {
    struct decoding *decoding;
    struct arena *arena;
    struct fake_platform *fake;
    struct fake_aws *api;
    struct fake_ec2 *ec2;
    struct aws aws;
    struct aws_class class;
    struct aws_resolved resolved; /* follow a change with rig_resolved */
    const char *class_hash;
    VEC(struct answer *) answers;
};

/* The reply to one request. */
struct answer {
    struct rig *rig;
    struct operation *operation; /* NULL once it has replied */
    struct error error;
    const char *action;
    const char *text; /* provider IDs, or a template's name */
    uint32_t count;
    struct json *labels; /* and annotations */
    const char *capacity;
};

int launch_rig_setup(void **state);
int launch_rig_teardown(void **state);

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, launch_rig_setup, launch_rig_teardown)

void rig_resolved(struct rig *rig);
void rig_add_subnet(struct rig *rig, const char *id, const char *zone, int64_t free_addresses);

/* Replaces the class's spec, in YAML. */
void rig_set_class(struct rig *rig, const char *spec);

/* Replaces the types that EC2 lists, as of the next restart. */
void rig_sell(struct rig *rig, const char *const *types, size_t count);

/* Cancels every request and forgets everything that the process knew. */
void rig_restart(struct rig *rig);

/* Named claim-N, with the UID uid-N. `requirements` is the inside of a YAML list. */
const struct node_claim *rig_claim(struct rig *rig, int number, const char *requirements);

/* Such a claim with this value of ANNOTATION_LAUNCH_BATCH, created 1,000 seconds into 1970. */
const struct node_claim *rig_annotated(struct rig *rig, int number, const char *batch);

/* The members of a batch are the `size` claims from the number `first` on. */
const struct node_claim *rig_member(struct rig *rig, int first, int index, int size);

#define ONLY(key, values) "{key: " key ", operator: In, values: [" values "]},"
#define ON_DEMAND ONLY("karpenter.sh/capacity-type", "on-demand")

/* To pass, with one of the two callbacks, to a request whose operation goes in the answer. */
struct answer *rig_answer(struct rig *rig);
void answer_provider(void *context, const struct provider_reply *reply);
void answer_template(void *context, const struct aws_template_reply *reply);

/* Runs until it has replied. */
struct answer *awaited(struct answer *answer);

/* These start a request. */
struct answer *rig_launch(struct rig *rig, const struct node_claim *claim);
struct answer *rig_get(struct rig *rig, const char *claim_uid, const char *provider_id);
struct answer *rig_terminate(struct rig *rig, const char *claim_uid, const char *provider_id);

#define assert_answer(answer, wanted)                                              \
    do {                                                                           \
        const struct error *error_ = &awaited(answer)->error;                      \
        if (error_->kind != (wanted))                                              \
            fail_msg("error %d, not " #wanted ": %s", error_->kind, error_->text); \
    } while (0)
