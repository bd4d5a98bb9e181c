/* An informer, ended after its first list, reads any number of claims in pages. */
#include "cloud/aws/census.h"

#include "base/alloc.h"
#include "base/text.h"
#include "kube/informer.h"

struct counter {
    struct operation operation;
    struct arena arena;
    struct claim_census census;
    struct kube_informer *informer;
    census_fn *done;
    void *context;
};

static void counter_free(struct operation *operation)
{
    struct counter *counter = CONTAINER_OF(operation, struct counter, operation);

    kube_informer_free(counter->informer);
    map_done(&counter->census.by_class);
    map_done(&counter->census.by_profile);
    map_done(&counter->census.by_provider_id);
    map_done(&counter->census.unannotated);
    arena_done(&counter->arena);
    free(counter);
}

static void count_claim(void *context, enum kube_change change, struct json *claim)
{
    struct counter *counter = context;
    const char *class = json_string_or(json_at(claim, "spec.nodeClassRef.name"), "");
    const char *kind = json_string_or(json_at(claim, "spec.nodeClassRef.kind"), "");
    const char *provider_id = json_string_or(json_at(claim, "status.providerID"), "");
    const char *profile =
        json_string(json_get(json_at(claim, "metadata.annotations"), ANNOTATION_INSTANCE_PROFILE));

    (void)change;
    if (!text_equal(kind, KUBE_EC2_NODE_CLASSES.kind))
        return;

    char *name = arena_strdup(&counter->arena, kube_metadata(claim, "name"));

    map_put(&counter->census.by_class, class, name);
    map_put(&counter->census.by_provider_id, provider_id, name);
    if (text_empty(profile))
        map_put(&counter->census.unannotated, class, name);
    else
        map_put(&counter->census.by_profile, profile, name);
}

static void on_listed(void *context, const char *resource_version)
{
    struct counter *counter = context;

    (void)resource_version;
    kube_informer_free(counter->informer);
    counter->informer = NULL;
    counter->done(counter->context, &counter->census);
}

struct operation *claim_census_start(struct aws *aws, census_fn *done, void *context)
{
    static const struct kube_selection claims = {.resource = &KUBE_NODE_CLAIMS};
    static const struct kube_informer_handler handler = {.object = count_claim,
                                                         .list_end = on_listed};
    struct counter *counter = NEW(struct counter);

    *counter = (struct counter){{counter_free}, .done = done, .context = context};
    counter->informer = kube_informer_new(aws->cluster, &claims, &handler, counter);
    return &counter->operation;
}
