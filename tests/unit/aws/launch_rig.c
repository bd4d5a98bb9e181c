#include "aws/launch_rig.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/launch/launcher.h"
#include "cloud/aws/market/market.h"
#include "model/names.h"

static void ignore_catalog(void *context, const struct catalog *catalog)
{
}

static bool class_hash(struct provider *provider, const struct node_class *class,
                       struct arena *arena, struct spec_hash *out)
{
    *out = (struct spec_hash){.computed = {((struct rig *)provider->context)->class_hash, "v5"}};
    return true;
}

static const struct provider_ops OPS = {.class_hash = class_hash};

void rig_sell(struct rig *rig, const char *const *types, size_t count)
{
    SCOPED_BUF(list);

    for (size_t i = 0; i < count; i++)
        buf_printf(&list,
                   "{instanceType: %s, processorInfo: {supportedArchitectures: [%s]},"
                   " vCpuInfo: {defaultVCpus: 2}, memoryInfo: {sizeInMiB: 4096},"
                   " supportedUsageClasses: [on-demand, spot],"
                   " placementGroupInfo: {supportedStrategies: [partition]},"
                   " networkInfo: {networkCards: [{maximumNetworkInterfaces: 3}],"
                   " ipv4AddressesPerInterface: 10,"
                   " efaInfo: {maximumEfaInterfaces: 1}}},",
                   types[i], text_starts_with(types[i], "c6g") ? "arm64" : "x86_64");
    fake_aws_always(rig->api, "DescribeInstanceTypes",
                    arena_printf(rig->arena, "{instanceTypeSet: [%s]}", buf_text(&list)));
}

void rig_add_subnet(struct rig *rig, const char *id, const char *zone, int64_t free_addresses)
{
    vec_push_in(rig->arena, &rig->resolved.subnets,
                (struct aws_subnet){id, zone, "", free_addresses});
}

void rig_set_class(struct rig *rig, const char *spec)
{
    rig->class.object = decoded(rig->decoding, KIND_NODE_CLASS,
                                "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass,"
                                " metadata: {name: default}, spec: %s}",
                                spec);
}

void rig_resolved(struct rig *rig)
{
    rig->resolved.generation++;
    aws_market_class_resolved(rig->aws.market, &rig->class);
    while (!rig->class.catalog)
        assert_true(fake_platform_step(rig->fake, rig->fake->monotonic_ms + MINUTE_MS));
}

static void start_process(struct rig *rig)
{
    struct aws *aws = &rig->aws;

    *aws = (struct aws){
        .provider = {&OPS, .handler = {ignore_catalog}, .context = rig},
        .options = {"test", .isolated_vpc = true, .reserved_capacity = true},
        .platform = &rig->fake->platform,
        .interner = &rig->decoding->interner,
        .client = fake_aws_client(rig->api),
        .started = true,
        .facts = {"test", "https://cluster.example", "Y2E=", "1.34", "10.100.0.0/16"},
    };
    aws->market = aws_market_new(aws);
    aws->templates = aws_templates_new(aws);
    aws->instances = aws_instances_new(aws);
    aws->launcher = aws_launcher_new(aws);
    map_put(&aws->classes, rig->class.object->meta.name, &rig->class);
    rig_resolved(rig);
}

static void end_process(struct rig *rig)
{
    VEC_EACH(answer, &rig->answers)
        operation_clear(&(*answer)->operation);
    aws_launcher_free(rig->aws.launcher);
    aws_instances_free(rig->aws.instances);
    aws_templates_free(rig->aws.templates);
    aws_market_free(rig->aws.market);
    aws_client_free(rig->aws.client);
    map_done(&rig->aws.classes);
    object_release(rig->class.catalog);
    rig->class.catalog = NULL;
}

void rig_restart(struct rig *rig)
{
    end_process(rig);
    start_process(rig);
}

int launch_rig_setup(void **state)
{
    static const char *const types[] = {"c6g.large", "c5.large", "m5.large", "c5.4xlarge"};
    struct rig *rig = NEW(struct rig);

    decoding_setup(state);
    rig->decoding = *state;
    rig->arena = &rig->decoding->arena;
    rig->fake = fake_platform_new(1);
    rig->api = fake_aws_new(rig->fake);
    rig->ec2 = fake_ec2_new(rig->api);
    rig->class = (struct aws_class){.resolved = &rig->resolved, .ready = true};
    rig->class_hash = "111";
    rig_sell(rig, types, LENGTH(types));
    fake_aws_always(rig->api, "DescribeInstanceTypeOfferings", "{}");
    fake_aws_always(rig->api, "DescribeSpotPriceHistory", "{}");
    rig_set_class(rig, "{amiFamily: Custom, tags: {team: blue}}");
    rig_add_subnet(rig, "subnet-a", "us-west-2a", 1000);
    rig_add_subnet(rig, "subnet-b", "us-west-2b", 1000);

    const struct atom *amd64 = decoding_atom(rig->decoding, "amd64");
    struct requirement arch = requirement_in(rig->arena, KNOWN(LABEL_ARCH), &amd64, 1);

    vec_push_in(rig->arena, &rig->resolved.images,
                (struct aws_image){"ami-1", "", false, requirements_make(rig->arena, &arch, 1)});
    vec_push_in(rig->arena, &rig->resolved.security_groups, "sg-1");
    rig->resolved.instance_profile = "profile";
    start_process(rig);
    *state = rig;
    return 0;
}

int launch_rig_teardown(void **state)
{
    struct rig *rig = *state;

    end_process(rig);
    fake_ec2_free(rig->ec2);
    fake_aws_free(rig->api);
    fake_platform_free(rig->fake);
    *state = rig->decoding;
    free(rig);
    return decoding_teardown(state);
}

const struct node_claim *rig_claim(struct rig *rig, int number, const char *requirements)
{
    return decoded(
        rig->decoding, KIND_NODE_CLAIM,
        "{metadata: {name: claim-%d, uid: uid-%d, labels: {karpenter.sh/nodepool: pool}},"
        " spec: {requirements: [%s], nodeClassRef:"
        " {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}",
        number, number, requirements);
}

const struct node_claim *rig_annotated(struct rig *rig, int number, const char *batch)
{
    return decoded(rig->decoding, KIND_NODE_CLAIM,
                   "{metadata: {name: claim-%d, uid: uid-%d, labels: {karpenter.sh/nodepool: pool},"
                   " creationTimestamp: '1970-01-01T00:16:40Z', annotations: {%s: '%s'}},"
                   " spec: {requirements: [], nodeClassRef:"
                   " {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}",
                   number, number, ANNOTATION_LAUNCH_BATCH, batch);
}

const struct node_claim *rig_member(struct rig *rig, int first, int index, int size)
{
    return rig_annotated(
        rig, first + index,
        arena_printf(rig->arena, "1000-b%d/%d/%d/claim-%d", first, index, size, first + index));
}

struct answer *rig_answer(struct rig *rig)
{
    struct answer *answer = ARENA_NEW(rig->arena, struct answer);

    *answer = (struct answer){rig, .labels = json_new_object()};
    json_give(rig->arena, answer->labels);
    vec_push_in(rig->arena, &rig->answers, answer);
    return answer;
}

static void add_labels(struct json *object, const struct labels *labels)
{
    if (labels)
        VEC_EACH(label, labels)
            json_set_string(object, label->key->text, label->value->text);
}

/* Both free the operation first, since a reply must outlast it. */
void answer_provider(void *context, const struct provider_reply *reply)
{
    struct answer *answer = context;
    SCOPED_BUF(ids);

    operation_clear(&answer->operation);
    answer->error = reply->error;
    answer->count = reply->count;
    for (uint32_t i = 0; i < reply->count; i++) {
        const struct instance *instance = &reply->instances[i];

        buf_separate(&ids, " ");
        buf_add_text(&ids, instance->ref.provider_id);
        add_labels(answer->labels, instance->labels);
        add_labels(answer->labels, instance->annotations);
        answer->capacity = resources_text(answer->rig->decoding, instance->capacity);
    }
    answer->text = arena_strdup(answer->rig->arena, buf_text(&ids));
}

void answer_template(void *context, const struct aws_template_reply *reply)
{
    struct answer *answer = context;

    operation_clear(&answer->operation);
    answer->error = reply->error;
    answer->action = arena_strdup(answer->rig->arena, reply->action);
    answer->text = arena_strdup(answer->rig->arena, reply->name ? reply->name : reply->code);
}

struct answer *awaited(struct answer *answer)
{
    int64_t until_ms = answer->rig->fake->monotonic_ms + 10 * MINUTE_MS;

    while (answer->operation)
        assert_true(fake_platform_step(answer->rig->fake, until_ms));
    return answer;
}

struct answer *rig_launch(struct rig *rig, const struct node_claim *claim)
{
    struct answer *answer = rig_answer(rig);

    answer->operation = aws_launch(rig->aws.launcher, claim, answer_provider, answer);
    return answer;
}

struct answer *rig_get(struct rig *rig, const char *claim_uid, const char *provider_id)
{
    struct answer *answer = rig_answer(rig);
    struct instance_ref ref = {"claim", claim_uid, provider_id};

    answer->operation = aws_instances_get(rig->aws.instances, &ref, answer_provider, answer);
    return answer;
}

struct answer *rig_terminate(struct rig *rig, const char *claim_uid, const char *provider_id)
{
    struct answer *answer = rig_answer(rig);
    struct instance_ref ref = {"claim", claim_uid, provider_id};

    answer->operation = aws_instances_terminate(rig->aws.instances, &ref, answer_provider, answer);
    return answer;
}
