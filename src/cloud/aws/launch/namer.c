#include "cloud/aws/launch/namer.h"

#include "base/alloc.h"
#include "base/list.h"
#include "cloud/aws/boot/boot.h"
#include "cloud/aws/launch/inventory.h"
#include "cloud/aws/launch/tags.h"

#define MOST_FAILURES 5

struct naming {
    struct list_link link;
    char *provider_id;
    char *name;
    char *claim_name;
    uint32_t failures;
};

struct namer {
    struct aws_instances *instances;
    struct list queue;           /* of struct naming */
    struct map queued;           /* the same, by provider ID */
    struct operation *operation; /* for the first in the queue */
    struct timer pause;
};

static void naming_free(void *value)
{
    struct naming *naming = value;

    list_remove(&naming->link);
    free(naming->provider_id);
    free(naming->name);
    free(naming->claim_name);
    free(naming);
}

static struct naming *first(const struct namer *namer)
{
    return LIST_FIRST_ITEM(&namer->queue, struct naming, link);
}

static void drop_first(struct namer *namer)
{
    naming_free(map_remove(&namer->queued, first(namer)->provider_id));
}

static bool is_named(const struct aws_instance *instance)
{
    return *instance->name && *instance->claim_name;
}

static bool has_name(const struct namer *namer, const char *provider_id)
{
    const struct aws_instance *instance = aws_instances_cached(namer->instances, provider_id);

    return instance && is_named(instance);
}

static void finish(struct namer *namer, const struct error *err)
{
    struct naming *naming = first(namer);

    if (err->kind == ERROR_NONE) {
        drop_first(namer);
    } else if (err->kind != ERROR_DENIED && ++naming->failures < MOST_FAILURES) {
        list_append(&namer->queue, &naming->link);
    } else {
        log_warn(&namer->instances->aws->log, "cannot name an instance", "provider-id",
                 naming->provider_id, "error", err->text);
        drop_first(namer);
    }
    operation_clear(&namer->operation);
    timer_after(&namer->pause, SECOND_MS);
}

static void on_tagged(void *context, const struct aws_reply *reply)
{
    finish(context, &reply->error);
}

static void on_found(void *context, const struct finding *finding)
{
    struct namer *namer = context;
    const struct aws_instance *instance =
        finding->instances.count ? finding->instances.items[0] : NULL;

    if (!instance || is_named(instance) || aws_instance_is_ending(instance)) {
        finish(namer, &finding->error);
        return;
    }

    AUTO_JSON struct json *parameters = json_new_object();
    struct aws_request request = {AWS_EC2, "CreateTags", parameters, .writes = true};

    json_append(json_ensure_array(parameters, "ResourceId"), json_new_string(instance->id));
    if (!*instance->name)
        boot_add_tag(json_ensure_array(parameters, "Tag"), TAG_NAME, first(namer)->name);
    if (!*instance->claim_name)
        boot_add_tag(json_ensure_array(parameters, "Tag"), TAG_NODE_CLAIM,
                     first(namer)->claim_name);
    operation_free(namer->operation);
    namer->operation = aws_call(namer->instances->aws->client, &request, on_tagged, namer);
}

static void name_next(void *context)
{
    struct namer *namer = context;

    while (first(namer) && has_name(namer, first(namer)->provider_id))
        drop_first(namer);
    if (first(namer))
        namer->operation = inventory_find(namer->instances,
                                          &(struct instance_ref){"", "", first(namer)->provider_id},
                                          on_found, namer);
}

struct namer *namer_new(struct aws_instances *instances)
{
    struct namer *namer = NEW(struct namer);

    namer->instances = instances;
    timer_init(&namer->pause, instances->aws->platform, name_next, namer);
    return namer;
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    operation_free(namer->operation);
    timer_stop(&namer->pause);
    map_done_with(&namer->queued, naming_free);
    free(namer);
}

void namer_add(struct namer *namer, const struct node_claim *claim, const char *name)
{
    const char *provider_id = claim->provider_id;

    if (!provider_id_instance(provider_id) || has_name(namer, provider_id) ||
        map_get(&namer->queued, provider_id))
        return;

    struct naming *naming = NEW(struct naming);

    naming->provider_id = xstrdup(provider_id);
    naming->name = xstrdup(name);
    naming->claim_name = xstrdup(claim->meta.name);
    map_put(&namer->queued, provider_id, naming);
    list_append(&namer->queue, &naming->link);
    if (!namer->operation && !timer_is_set(&namer->pause))
        timer_after(&namer->pause, 0);
}
