/* The account as a part of the world, and as the cloud of `--provider aws`. */
#include <stdlib.h>
#include <string.h>

#include "cloud/aws/aws.h"
#include "codec/yaml.h"
#include "sim/world/aws/account.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"
#include "support/test.h"

int64_t account_now_ms(const struct account *account)
{
    return account->world->bed->fake->monotonic_ms;
}

struct time_text account_time(const struct account *account, int64_t at_ms)
{
    return time_format(at_ms + account->world->bed->fake->wall_offset_ms);
}

int64_t account_shows_ms(struct account *account)
{
    return account_now_ms(account) + world_between(account->world, 0, account->weather.lag_ms);
}

bool account_is_blind(const struct account *account)
{
    return account_now_ms(account) < account->blind_until_ms;
}

struct json *account_add_item(struct json *parent, const char *list)
{
    return json_append(json_ensure_array(parent, list), json_new_object());
}

struct json *account_yaml(struct account *account, const char *yaml)
{
    struct error err;
    struct json *value = yaml_parse(yaml, strlen(yaml), &err);

    assert_ok(value, &err);
    json_give(account->arena, value);
    return value;
}

/* Each lacks, or contradicts, one of the tags that make a thing tenon's. */
static void add_foreign_things(struct account *account)
{
    static const char *const tags[] = {
        "{}",
        "{eks:eks-cluster-name: other, kubernetes.io/cluster/other: owned,"
        " karpenter.sh/nodepool: main, karpenter.k8s.aws/ec2nodeclass: main}",
        "{kubernetes.io/cluster/test: owned, eks:nodegroup-name: system}",
        "{eks:eks-cluster-name: test, kubernetes.io/cluster/test: owned,"
        " karpenter.k8s.aws/ec2nodeclass: main}",
    };

    for (uint32_t i = 0; i < LENGTH(tags); i++) {
        struct machine *machine = machine_add(account, &MACHINE_TYPES[0], 0);
        struct machine_template *template =
            template_add(account, arena_printf(account->arena, "karpenter.k8s.aws/%u", i));

        machine->foreign = template->foreign = true;
        machine->tags = template->tags = account_yaml(account, tags[i]);
        machine_launched(account->world, machine->provider_id, NULL);
    }
    account->profiles = account_yaml(
        account, "{theirs: {InstanceProfileName: theirs, Path: /karpenter/us-west-2/test/x/,"
                 " Tags: [{Key: team, Value: other}]}}");
}

static void setup(struct sim_world *world, void *state)
{
    struct account *account = state;

    *account = (struct account){world, .arena = &world->arena};
    account->shortened = account_yaml(account, "{}");
    calls_start(account);
    kubelets_start(account);
    weather_clear(account);
    add_foreign_things(account);
    weather_draw(account);

    /* They name the model's endpoint, and turn instance metadata off. */
    JSON_EACH(variable, account->api->environment)
        setenv(json_key(variable), json_string(variable), 1);
    unsetenv("AWS_CA_BUNDLE"); /* the model has no TLS, and each request would copy it */
    testbed_apply(world->bed, "ec2nodeclasses",
                  "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: main},"
                  " spec: {role: node, amiFamily: AL2023, amiSelectorTerms: [{ssmParameter: /ami}],"
                  " subnetSelectorTerms: [{tags: {cluster: test}}],"
                  " securityGroupSelectorTerms: [{tags: {cluster: test}}]}}");
}

static bool serve(struct sim_world *world, void *state, struct fake_exchange *exchange)
{
    return fake_aws_serve(((struct account *)state)->api, exchange);
}

static void check(struct sim_world *world, void *state, const struct revision *revision)
{
    if (is_of(revision, "nodeclaims"))
        check_claim(state, revision);
}

static void calm(struct sim_world *world, void *state)
{
    weather_clear(state);
}

static bool settled(struct sim_world *world, void *state, struct error *err)
{
    return check_leftovers(state, err);
}

static void done(struct sim_world *world, void *state)
{
    struct account *account = state;

    map_done(&account->fleets);
    fake_aws_free(account->api);
}

const struct part AWS_CLOUD_PART = {
    .state_size = sizeof(struct account),
    .setup = setup,
    .deeds = WEATHER_DEEDS,
    .serve = serve,
    .check = check,
    .calm = calm,
    .settled = settled,
    .done = done,
};

static struct provider *open_provider(struct replica *replica, struct kube_cluster *cluster)
{
    static const struct aws_options options = {
        .cluster_name = ACCOUNT_CLUSTER,
        .interruption_queue = ACCOUNT_QUEUE,
        .eks_control_plane = true,
        .isolated_vpc = true,
        .vm_memory_overhead_percent = 0.075,
    };
    struct error err;
    struct provider *provider = aws_provider_new(cluster, &replica->interner, &options, &err);

    assert_ok(provider, &err);
    return provider;
}

const struct cloud AWS_CLOUD = {
    .class_ref = "{group: karpenter.k8s.aws, kind: EC2NodeClass, name: main}",
    .types = {"c5.large", "m5.large", "c5.xlarge"},
    .open = open_provider,
};
