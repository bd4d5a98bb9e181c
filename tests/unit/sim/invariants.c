/* The checks. An instance of the simulated cloud is a ConfigMap that names its claim. */
#include "sim/invariants.h"

#include "base/text.h"
#include "kube/resource.h"
#include "model/names.h"

#define INSTANCES "configmaps"

static const char *claim_of(const struct json *instance)
{
    return json_string_or(json_at(instance, "data.claim"), "");
}

static uint32_t count_launches(const struct api_store *store, const char *claim)
{
    uint32_t count = 0;

    VEC_EACH(revision, &store->history)
        count += !(*revision)->before && text_equal((*revision)->plural, INSTANCES) &&
                 text_equal(claim_of((*revision)->object), claim);
    return count;
}

static bool no_extra_claim(const struct invariants *invariants, const struct revision *revision,
                           struct error *err)
{
    if (revision->before ||
        testbed_count_created(invariants->bed, revision->plural) <= invariants->claims_needed)
        return true;
    return error_set(err, ERROR_FAILED, "claim %s is more than the %u needed",
                     kube_metadata(revision->object, "name"), invariants->claims_needed);
}

static bool one_launch_for_a_claim(const struct invariants *invariants,
                                   const struct revision *revision, struct error *err)
{
    const char *claim = claim_of(revision->object);

    if (revision->before)
        return true;
    if (!testbed_get(invariants->bed, "nodeclaims", claim))
        return error_set(err, ERROR_FAILED, "claim %s was launched, but does not exist", claim);
    if (count_launches(invariants->bed->store, claim) > 1)
        return error_set(err, ERROR_FAILED, "claim %s was launched twice", claim);
    return true;
}

static bool provider_id_stands(const struct invariants *invariants, const struct revision *revision,
                               struct error *err)
{
    const struct json *id = json_at(revision->before, "status.providerID");

    if (!id || json_equal(id, json_at(revision->object, "status.providerID")))
        return true;
    return error_set(err, ERROR_FAILED, "claim %s lost its provider ID",
                     kube_metadata(revision->object, "name"));
}

static void on_commit(void *context, const struct revision *revision)
{
    static const struct {
        const char *plural;
        bool (*holds)(const struct invariants *, const struct revision *, struct error *);
    } checks[] = {
        {"nodeclaims", no_extra_claim},
        {"nodeclaims", provider_id_stands},
        {INSTANCES, one_launch_for_a_claim},
    };
    struct invariants *invariants = context;

    for (size_t i = 0; i < LENGTH(checks) && invariants->broken.kind == ERROR_NONE; i++)
        if (text_equal(revision->plural, checks[i].plural))
            checks[i].holds(invariants, revision, &invariants->broken);
}

void invariants_watch(struct invariants *invariants, struct testbed *bed)
{
    *invariants = (struct invariants){.bed = bed};
    api_store_listen(bed->store, on_commit, invariants);
}

static bool claim_is_up(const struct testbed *bed, const struct json *claim)
{
    const struct json *node =
        testbed_get(bed, "nodes", json_string_or(json_at(claim, "status.nodeName"), ""));

    return !json_at(claim, "metadata.deletionTimestamp") &&
           !json_at(node, "metadata.deletionTimestamp") &&
           json_get(json_at(node, "metadata.labels"), LABEL_INITIALIZED);
}

bool invariants_settled(const struct invariants *invariants, struct error *err)
{
    const struct testbed *bed = invariants->bed;
    SCOPED_ARENA(arena);
    struct api_list pods = api_store_list(bed->store, "pods", &arena);
    struct api_list claims = api_store_list(bed->store, "nodeclaims", &arena);
    uint32_t instances = testbed_count(bed, INSTANCES);
    uint32_t nodes = testbed_count(bed, "nodes");

    VEC_EACH(pod, &pods)
        if (!text_equal(json_string(json_at((*pod)->object, "status.phase")), "Running") ||
            json_at((*pod)->object, "metadata.deletionTimestamp"))
            return error_set(err, ERROR_FAILED, "pod %s is not running",
                             kube_metadata((*pod)->object, "name"));
    VEC_EACH(claim, &claims)
        if (!claim_is_up(bed, (*claim)->object))
            return error_set(err, ERROR_FAILED, "claim %s has no working Node",
                             kube_metadata((*claim)->object, "name"));
    if (instances != claims.count || nodes != claims.count)
        return error_set(err, ERROR_FAILED, "%u claims have %u instances and %u Nodes",
                         claims.count, instances, nodes);
    return true;
}
