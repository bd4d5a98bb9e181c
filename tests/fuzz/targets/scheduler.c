/* The scheduler's configuration, and what its extenders answer. */
#include <string.h>

#include "base/text.h"
#include "codec/decode.h"
#include "codec/scheduler/config.h"
#include "codec/scheduler/legacy.h"
#include "control/scheduler/extenders.h"
#include "fuzz.h"
#include "support/fake_platform.h"

/* What is shown as the configuration in force must be one. */
static void check_config(const struct fuzz_input *in, const struct json *document)
{
    struct scheduler_config *config = scheduler_config_decode(in->interner, document, in->err);
    SCOPED_BUF(shown);

    if (!fuzz_accepted(in, config))
        return;

    struct scheduler_config *again =
        scheduler_config_decode(in->interner, config->document, in->err);

    assert(again && again->profiles.count == config->profiles.count);
    scheduler_config_show(&shown, config);
    scheduler_config_free(again);
    scheduler_config_free(config);
}

/* A document of v1 or v1alpha1, or a Policy. */
void fuzz_scheduler_config(const struct fuzz_input *in)
{
    struct json *document = json_first(in->documents);
    AUTO_JSON struct json *made = NULL;
    const struct log log = {0};

    if (text_equal(json_string(json_get(document, "kind")), "Policy")) {
        made = scheduler_config_blank();
        if (!fuzz_accepted(in, legacy_apply_policy(made, document, &log, in->err)))
            return;
    } else if (legacy_config_is(document)) {
        made = legacy_config_upgrade(document, &(struct algorithm_source){0}, &log, in->err);
        if (!fuzz_accepted(in, made))
            return;
    }
    check_config(in, made ? made : document);
}

#define POD "{\"metadata\": {\"name\": \"p\", \"uid\": \"p\"}, \"spec\": {\"priority\": 9}}"
#define VICTIM "{metadata: {name: low, uid: low}, spec: {nodeName: a}}"
#define LIST(items) "{\"metadata\": {\"resourceVersion\": \"1\"}, \"items\": [" items "]}"
#define NODE(name) "{\"metadata\": {\"name\": \"" name "\"}}"

static const char CONFIG[] =
    "{apiVersion: " SCHEDULER_CONFIG_VERSION ", kind: " SCHEDULER_CONFIG_KIND ", extenders: ["
    "{urlPrefix: 'http://x.test', filterVerb: filter, prioritizeVerb: score, weight: 1,"
    " preemptVerb: preempt, bindVerb: bind, nodeCacheCapable: true},"
    "{urlPrefix: 'http://y.test', filterVerb: whole, ignorable: true}]}";

/* The input has a reply under each verb. */
static void serve(void *replies, struct fake_exchange *exchange)
{
    SCOPED_BUF(body);

    json_write(&body, json_get(replies, exchange->path + 1));
    if (text_equal(exchange->request.method, "POST"))
        fake_reply(exchange, 200, body.data);
    else if (!strstr(exchange->query, "watch"))
        fake_reply(exchange, 200,
                   text_ends_with(exchange->path, "pods") ? LIST(POD)
                                                          : LIST(NODE("a") "," NODE("b")));
}

static void check_advice(void *ended, const struct node_advice *advice, uint32_t count,
                         const struct error *err)
{
    for (uint32_t i = 0; i < count; i++)
        assert(advice[i].score >= 0 && advice[i].score <= 100);
    ++*(int *)ended;
}

static void check_victims(void *ended, const struct preemptions *preemptions,
                          const struct error *err)
{
    VEC_EACH(candidate, preemptions)
        VEC_EACH(victim, &candidate->victims)
            assert(text_equal((*victim)->meta.name, "low"));
    ++*(int *)ended;
}

static void note_bound(void *ended, const struct error *err)
{
    ++*(int *)ended;
}

static const struct pod *add_pod(const struct fuzz_input *in, struct state *state, const char *yaml)
{
    struct object *pod = NULL;

    if (!object_decode(in->interner, KIND_POD, fuzz_constant(in, yaml), &pod, in->err))
        abort();
    state_put(state, pod);
    object_give(in->arena, pod);
    return (const struct pod *)pod;
}

static void consult(const struct fuzz_input *in, struct extenders *extenders,
                    struct fake_platform *fake)
{
    static const char *const nodes[] = {"a", "b"};
    struct state *state = state_new(in->interner);
    const struct pod *pod = add_pod(in, state, POD);
    const struct pod *victim = add_pod(in, state, VICTIM);
    struct preemption offer = {"a", {&victim, 1}};
    int ended = 0;
    struct operation *operations[] = {
        extenders_advise(extenders, pod, (struct texts){nodes, 2}, check_advice, &ended),
        extenders_preempt(extenders, state, pod, &(struct preemptions){&offer, 1}, check_victims,
                          &ended),
        extenders_bind(extenders, pod, "a", note_bound, &ended),
    };

    fake_platform_run(fake, SECOND_MS);
    assert(ended == LENGTH(operations));
    for (size_t i = 0; i < LENGTH(operations); i++)
        operation_free(operations[i]);
    state_free(state);
}

void fuzz_extender(const struct fuzz_input *in)
{
    struct fake_platform *fake = fake_platform_new(1);
    struct kube_cluster *cluster = kube_cluster_new_take(
        &fake->platform, kube_config_new("https://api.test"), &(struct kube_cluster_options){0});
    struct scheduler_config *config = scheduler_config_parse(in->interner, CONFIG, in->err);
    struct extenders *extenders = NULL;

    fake->serve = serve;
    fake->serve_context = json_first(in->documents);
    if (!config || !extenders_new(cluster, config, &extenders, in->err))
        abort();
    consult(in, extenders, fake);
    extenders_free(extenders);
    scheduler_config_free(config);
    kube_cluster_free(cluster);
    fake_platform_free(fake);
}
