/* The set of extenders, and binding through one. */
#include <assert.h>

#include "base/alloc.h"
#include "control/scheduler/extenders/extender.h"

struct binding {
    struct operation operation;
    const struct extender *extender;
    struct operation *question;
    extenders_bound_fn *done;
    void *context;
};

static bool advises(const struct extender_config *config)
{
    return config->filter_verb || config->prioritize_verb;
}

static bool preempts(const struct extender_config *config)
{
    return config->preempt_verb;
}

static bool binds(const struct extender_config *config)
{
    return config->bind_verb;
}

static struct originals_wanted needs_of(const struct scheduler_config *config)
{
    struct originals_wanted wanted = {0};

    VEC_EACH(extender, &config->extenders) {
        wanted.pending_pods |= advises(extender) || extender->preempt_verb;
        wanted.all_pods |= extender->preempt_verb && !extender->node_cache_capable;
        wanted.nodes |= advises(extender) && !extender->node_cache_capable;
    }
    return wanted;
}

bool extenders_new(struct kube_cluster *cluster, const struct scheduler_config *config,
                   struct extenders **out, struct error *err)
{
    *out = NULL;
    if (config->extenders.count == 0)
        return true;

    struct extenders *extenders = NEW(struct extenders);

    extenders->items = xcalloc(config->extenders.count, sizeof(struct extender));
    VEC_EACH(item, &config->extenders) {
        if (!extender_init(&extenders->items[extenders->count++], cluster, item, err)) {
            extenders_free(extenders);
            return false;
        }
    }
    extenders->originals = originals_new(cluster, needs_of(config));
    *out = extenders;
    return true;
}

void extenders_free(struct extenders *extenders)
{
    if (!extenders)
        return;
    originals_free(extenders->originals);
    VEC_EACH(extender, extenders)
        extender_done(extender);
    free(extenders->items);
    free(extenders);
}

static struct extender *first_with(const struct extenders *extenders, const struct pod *pod,
                                   bool (*has_verb)(const struct extender_config *config))
{
    if (!extenders)
        return NULL;
    VEC_EACH(extender, extenders)
        if (has_verb(extender->config) && extender_wants(extender, pod))
            return extender;
    return NULL;
}

bool extenders_advise_on(const struct extenders *extenders, const struct pod *pod)
{
    return first_with(extenders, pod, advises);
}

bool extenders_preempt_for(const struct extenders *extenders, const struct pod *pod)
{
    return first_with(extenders, pod, preempts);
}

bool extenders_bind_for(const struct extenders *extenders, const struct pod *pod)
{
    return first_with(extenders, pod, binds);
}

static void binding_free(struct operation *operation)
{
    struct binding *binding = CONTAINER_OF(operation, struct binding, operation);

    operation_free(binding->question);
    free(binding);
}

static void on_bound(void *context, const struct json *reply, const struct error *failure)
{
    const struct binding *binding = context;
    struct error err = failure ? *failure : (struct error){0};
    bool bound = !failure && reply_check(reply, &err);

    if (!bound)
        extender_blame(binding->extender, binding->extender->config->bind_verb, &err);
    binding->done(binding->context, bound ? NULL : &err);
}

struct operation *extenders_bind(struct extenders *extenders, const struct pod *pod,
                                 const char *node_name, extenders_bound_fn *done, void *context)
{
    struct extender *extender = first_with(extenders, pod, binds);
    struct binding *binding = NEW(struct binding);
    AUTO_JSON struct json *arguments = json_new_object();
    SCOPED_BUF(body);

    assert(extender);
    json_set_string(arguments, "PodName", pod->meta.name);
    json_set_string(arguments, "PodNamespace", atom_text(pod->meta.namespace));
    json_set_string(arguments, "PodUID", pod->meta.uid);
    json_set_string(arguments, "Node", node_name);
    json_write(&body, arguments);
    *binding = (struct binding){{binding_free}, extender, NULL, done, context};
    binding->question =
        extender_ask(extender, extender->config->bind_verb, &body, on_bound, binding);
    return &binding->operation;
}
