/* Dispatch to a provider's implementation. */
#include "cloud/provider.h"

#include "base/text.h"

struct instance_ref instance_ref_of(const struct node_claim *claim)
{
    return (struct instance_ref){claim->meta.name, claim->meta.uid, claim->provider_id,
                                 launch_batch_of(claim)};
}

void provider_free(struct provider *provider)
{
    if (provider)
        provider->ops->free(provider);
}

const struct kube_resource *provider_class_kind(const struct provider *provider,
                                                const struct class_ref *ref)
{
    for (uint32_t i = 0; i < provider->class_kind_count; i++) {
        const struct kube_resource *kind = provider->class_kinds[i];

        if (text_equal(kind->group, ref->group) && text_equal(kind->kind, ref->kind))
            return kind;
    }
    return NULL;
}

void provider_class_changed(struct provider *provider, const struct node_class *class)
{
    provider->ops->class_changed(provider, class);
}

void provider_class_removed(struct provider *provider, const char *key)
{
    provider->ops->class_removed(provider, key);
}

const struct catalog *provider_catalog_for(const struct provider *provider,
                                           const struct catalog *catalog,
                                           const struct node_claim *claim, struct arena *arena)
{
    if (claim && provider->handler.overlay)
        catalog = provider->handler.overlay(provider->context, catalog, claim);
    else
        object_retain(catalog);
    object_give(arena, catalog);
    return catalog;
}

void provider_start(struct provider *provider)
{
    provider->ops->start(provider);
}

void provider_stop(struct provider *provider)
{
    provider->ops->stop(provider);
}

struct operation *provider_launch(struct provider *provider, const struct node_claim *claim,
                                  provider_reply_fn *done, void *context)
{
    return provider->ops->launch(provider, claim, done, context);
}

struct start_timeouts provider_timeouts(struct provider *provider, const char *key)
{
    return provider->ops->timeouts ? provider->ops->timeouts(provider, key)
                                   : (struct start_timeouts){0};
}

bool provider_batches(struct provider *provider, const struct offering *offering)
{
    return provider->ops->batches && provider->ops->batches(offering);
}

struct operation *provider_get(struct provider *provider, const struct instance_ref *ref,
                               provider_reply_fn *done, void *context)
{
    return provider->ops->get(provider, ref, done, context);
}

struct operation *provider_terminate(struct provider *provider, const struct instance_ref *ref,
                                     provider_reply_fn *done, void *context)
{
    return provider->ops->terminate(provider, ref, done, context);
}

struct operation *provider_list(struct provider *provider, provider_reply_fn *done, void *context)
{
    return provider->ops->list(provider, done, context);
}

bool provider_class_hash(struct provider *provider, const struct node_class *class,
                         struct arena *arena, struct spec_hash *out)
{
    return provider->ops->class_hash(provider, class, arena, out);
}

bool provider_drift(struct provider *provider, const struct node_claim *claim, const char **reason)
{
    *reason = NULL;
    return provider->ops->drift(provider, claim, reason);
}

void provider_set_aside(struct provider *provider, const struct node_claim *claim)
{
    provider->ops->set_aside(provider, claim);
}

void provider_node_seen(struct provider *provider, const struct node_claim *claim,
                        const struct node *node)
{
    if (provider->ops->node_seen)
        provider->ops->node_seen(provider, claim, node);
}

bool provider_left_reservation(struct provider *provider, const struct node_claim *claim,
                               struct texts *label_keys)
{
    return provider->ops->left_reservation &&
           provider->ops->left_reservation(provider, claim, label_keys);
}

void provider_acknowledge(struct provider *provider, const char *id)
{
    provider->ops->acknowledge(provider, id);
}
