/* One survey serves all who wait: it lists the instances, and after them the claims, so that an
 * instance which any claim has recorded is never taken for a stray. */
#include "cloud/aws/launch/strays.h"

#include <string.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/text.h"
#include "catalog/ec2_spec.h"
#include "cloud/aws/census.h"
#include "cloud/aws/launch/receipt.h"
#include "model/names.h"

#define SURVEY_LASTS_MS (10 * SECOND_MS)
#define CLOCK_SKEW_MS (5 * SECOND_MS) /* between EC2 and the API server */

struct strays {
    struct aws *aws;
    struct list seekers;
    struct operation *survey;
    struct arena arena;
    VEC(const char *) provider_ids; /* in `arena`; of the strays, once the survey has ended */
    int64_t until_ms;               /* monotonic; when it goes out of date */
    struct map takers;              /* claims' UIDs, by provider ID */
};

struct seeker {
    struct operation operation;
    struct strays *strays;
    const struct node_claim *claim;
    struct list_link link;
    struct timer answer;
    struct error error;
    finding_fn *done;
    void *context;
};

/* Karpenter records an instance's labels before its ID, so a claim may have them already. */
static bool contradicts(const struct labels *recorded, const struct labels *actual)
{
    static const char *const keys[] = {LABEL_INSTANCE_TYPE, LABEL_ZONE, LABEL_CAPACITY_TYPE};

    for (size_t i = 0; i < LENGTH(keys); i++) {
        const char *value = labels_get_text(recorded, keys[i]);

        if (value && !text_equal(value, labels_get_text(actual, keys[i])))
            return true;
    }
    return false;
}

bool stray_suits(struct aws *aws, const struct aws_instance *instance,
                 const struct node_claim *claim)
{
    const struct aws_class *class = map_get(&aws->classes, claim->spec.class_ref.key);

    if (*instance->claim_name || *instance->claim_uid || *instance->batch_id ||
        !(text_equal(instance->state, "pending") || text_equal(instance->state, "running")) ||
        !text_equal(instance->pool_name, labels_get_text(claim->meta.labels, LABEL_NODE_POOL)) ||
        !text_equal(instance->class_name, claim->spec.class_ref.name) ||
        instance->launched_ms < claim->meta.created_ms - CLOCK_SKEW_MS)
        return false;

    /* Its tags do not say whether it was given an EFA. */
    VEC_EACH(request, &claim->requests)
        if (text_equal(request->name->text, ec2_resource_name(EC2_EFA)))
            return false;

    SCOPED_ARENA(arena);
    struct instance receipt = receipt_for(aws, &arena, class, claim, instance);
    const struct labels *labels = labels_merge(aws->interner, claim->meta.labels, receipt.labels);

    shared_give(&arena, labels);
    return receipt.capacity.count && !contradicts(claim->meta.labels, receipt.labels) &&
           !requirements_unmet(claim->spec.requirements, labels);
}

static const struct aws_instance *take_stray(struct strays *strays, const struct node_claim *claim)
{
    const struct aws_instance *best = NULL;

    VEC_EACH(id, &strays->provider_ids) {
        const struct aws_instance *instance = aws_instances_cached(strays->aws->instances, *id);
        const char *taker = map_get(&strays->takers, *id);

        if (instance && text_equal(taker, claim->meta.uid))
            return instance;
        if (instance && !taker && stray_suits(strays->aws, instance, claim) &&
            (!best || instance->launched_ms < best->launched_ms))
            best = instance;
    }
    if (best)
        map_put(&strays->takers, best->provider_id, xstrdup(claim->meta.uid));
    return best;
}

static void answer(void *context)
{
    struct seeker *seeker = context;
    SCOPED_ARENA(arena);
    struct finding finding = {seeker->error};
    const struct aws_instance *stray =
        finding.error.kind == ERROR_NONE ? take_stray(seeker->strays, seeker->claim) : NULL;

    if (stray)
        vec_push_in(&arena, &finding.instances, stray);
    seeker->done(seeker->context, &finding);
}

static void end_survey(struct strays *strays, const struct error *err)
{
    struct seeker *seeker = NULL;

    while ((seeker = LIST_FIRST_ITEM(&strays->seekers, struct seeker, link))) {
        if (err)
            seeker->error = *err;
        list_remove(&seeker->link);
        timer_after(&seeker->answer, 0);
    }
    operation_clear(&strays->survey);
}

static void on_census(void *context, const struct claim_census *census)
{
    struct strays *strays = context;
    uint32_t kept = 0;

    VEC_EACH(id, &strays->provider_ids)
        if (!map_get(&census->by_provider_id, *id))
            strays->provider_ids.items[kept++] = *id;
    strays->provider_ids.count = kept;
    strays->until_ms = platform_monotonic_ms(strays->aws->platform) + SURVEY_LASTS_MS;
    end_survey(strays, NULL);
}

static void on_listed(void *context, const struct provider_reply *reply)
{
    struct strays *strays = context;

    if (reply->error.kind != ERROR_NONE) {
        end_survey(strays, &reply->error);
        return;
    }
    arena_done(&strays->arena);
    strays->arena = (struct arena){0};
    memset(&strays->provider_ids, 0, sizeof(strays->provider_ids));
    for (uint32_t i = 0; i < reply->count; i++)
        if (text_empty(reply->instances[i].ref.claim_name))
            vec_push_in(&strays->arena, &strays->provider_ids,
                        arena_strdup(&strays->arena, reply->instances[i].ref.provider_id));
    operation_free(strays->survey);
    strays->survey = claim_census_start(strays->aws, on_census, strays);
}

static void seeker_free(struct operation *operation)
{
    struct seeker *seeker = CONTAINER_OF(operation, struct seeker, operation);

    list_remove(&seeker->link);
    timer_stop(&seeker->answer);
    if (!seeker->strays->seekers.count)
        operation_clear(&seeker->strays->survey);
    free(seeker);
}

struct operation *strays_find(struct strays *strays, const struct node_claim *claim,
                              finding_fn *done, void *context)
{
    struct aws *aws = strays->aws;
    struct seeker *seeker = NEW(struct seeker);

    *seeker = (struct seeker){{seeker_free}, strays, claim, .done = done, .context = context};
    timer_init(&seeker->answer, aws->platform, answer, seeker);
    if (platform_monotonic_ms(aws->platform) < strays->until_ms) {
        timer_after(&seeker->answer, 0);
        return &seeker->operation;
    }
    list_append(&strays->seekers, &seeker->link);
    if (!strays->survey)
        strays->survey = aws_instances_list(aws->instances, on_listed, strays);
    return &seeker->operation;
}

struct strays *strays_new(struct aws *aws)
{
    struct strays *strays = NEW(struct strays);

    strays->aws = aws;
    return strays;
}

void strays_free(struct strays *strays)
{
    arena_done(&strays->arena);
    map_done_with(&strays->takers, free);
    free(strays);
}
