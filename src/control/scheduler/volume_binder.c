/* A binding goes by what the server has confirmed, and looks again whenever that changes. So a
 * write that met a conflict, lost its reply or was made by another pod or process needs no case of
 * its own. Each write is on condition of the version that was just checked. */
#include "control/scheduler/volume_binder.h"

#include "base/alloc.h"
#include "base/list.h"
#include "base/text.h"
#include "base/time.h"
#include "fit/volume_supply.h"
#include "net/timer.h"
#include "state/overlay.h"

enum {
    MOST_WRITES = 4, /* for one claim */
    GATHER_MS = 10,  /* changes within this time are looked at together */
};

struct volume_binder {
    const struct control *control;
    struct list bindings;
    struct timer changed;
};

/* One claim's way to a volume. */
struct step {
    const struct volume_claim *claim;
    const struct volume *volume; /* NULL to have one made */
    struct intent *intent;
    uint32_t writes;
    bool asked; /* the server has shown the claimRef, or the selected node */
};

struct binding {
    struct operation operation;
    struct list_link link;
    const struct control *control;
    struct arena arena;
    const struct pod *pod;
    const char *node_name;
    VEC(struct step) steps;

    struct operation *write;
    struct step *writing;
    struct timer timer;
    int64_t deadline_ms;
    struct error failure;
    volumes_bound_fn *done;
    void *context;
};

/* The claim, volume or pod as it now is; NULL if it has gone, even if another has its name. */
static const void *confirmed(const struct binding *binding, const struct object *object)
{
    const struct object *current =
        state_get_confirmed(binding->control->state, object->kind, object->namespace, object->name);

    return current && text_equal(current->uid, object->uid) ? current : NULL;
}

static bool fail(struct binding *binding, const struct object *object, const char *fault)
{
    return error_set(&binding->failure, ERROR_FAILED, "%s %s %s", kind_name(object->kind),
                     object_key(&binding->arena, object), fault);
}

/* Writing. */

static void on_written(void *context, const struct kube_reply *reply)
{
    struct binding *binding = context;
    struct step *step = binding->writing;
    enum error_kind kind = reply->error.kind;
    bool worth_a_look = kind == ERROR_CONFLICT || kind == ERROR_UNKNOWN || kind == ERROR_NOT_FOUND;

    if (kind == ERROR_NONE)
        step->asked = true;
    else if (!worth_a_look || step->writes == MOST_WRITES)
        binding->failure = reply->error;
    operation_clear(&binding->write);
    timer_after(&binding->timer, 0);
}

/* One at a time: what is written cannot be taken back, so little should precede a failure. */
static void write_take(struct binding *binding, struct step *step, const void *object,
                       struct json *patch)
{
    if (!binding->write) {
        step->writes++;
        binding->writing = step;
        binding->write = writer_patch(binding->control->writer, object, patch, WRITE_IF_UNCHANGED,
                                      on_written, binding);
    }
    json_free(patch);
}

/* The annotation lets the volume controller free the volume if the claim gets another. A claimRef
 * that a person wrote is theirs to undo. */
static struct json *claim_ref_patch(const struct volume *volume, const struct volume_claim *claim)
{
    struct json *patch = json_new_object();
    struct json *reference = json_ensure_object(patch, "spec.claimRef");

    json_set_string(reference, "apiVersion", "v1");
    json_set_string(reference, "kind", kind_name(KIND_VOLUME_CLAIM));
    json_set_string(reference, "namespace", atom_text(claim->meta.namespace));
    json_set_string(reference, "name", claim->meta.name);
    json_set_string(reference, "uid", claim->meta.uid);
    if (!volume->claim_name)
        json_set_string(json_ensure_object(patch, "metadata.annotations"),
                        "pv.kubernetes.io/bound-by-controller", "yes");
    return patch;
}

static struct json *selection_patch(const char *node_name)
{
    struct json *patch = json_new_object();

    json_set_string(json_ensure_object(patch, "metadata.annotations"), ANNOTATION_SELECTED_NODE,
                    node_name);
    return patch;
}

/* Looking. These return false once they have set the binding's failure. */

static bool ask_for_volume(struct binding *binding, struct step *step,
                           const struct volume_claim *claim)
{
    const struct volume *volume = confirmed(binding, &step->volume->meta);

    if (volume && volume->claim_uid && volume_is_set_aside_for(volume, claim))
        step->asked = true;
    else if (!volume || step->asked || !volume_serves(volume, claim, step->volume->storage_class))
        return fail(binding, &step->volume->meta, "is no longer available");
    else
        write_take(binding, step, volume, claim_ref_patch(volume, claim));
    return true;
}

/* A provisioner removes the selected node to say that it cannot make the volume there. */
static bool ask_provisioner(struct binding *binding, struct step *step,
                            const struct volume_claim *claim)
{
    if (text_equal(claim->selected_node, binding->node_name))
        step->asked = true;
    else if (claim->selected_node)
        return fail(binding, &claim->meta, "is being provisioned for another node");
    else if (step->asked)
        return fail(binding, &claim->meta, "could not be provisioned for the selected node");
    else
        write_take(binding, step, claim, selection_patch(binding->node_name));
    return true;
}

static bool take_step(struct binding *binding, struct step *step, const struct site *site,
                      uint32_t *bound)
{
    const struct volume_claim *claim = confirmed(binding, &step->claim->meta);

    if (!claim || claim->meta.deleted_ms)
        return fail(binding, &step->claim->meta, "has been deleted");
    if (!claim->volume_name)
        return step->volume ? ask_for_volume(binding, step, claim)
                            : ask_provisioner(binding, step, claim);

    /* It need not be the chosen one, and its watch may be behind the claim's. */
    const struct volume *volume =
        state_get(binding->control->state, KIND_VOLUME, NULL, claim->volume_name);

    if (volume && !site_meets_terms(site, &volume->stated_affinity))
        return fail(binding, &volume->meta, "has a node affinity that the node does not match");
    *bound += volume && volume_claim_is_bound(claim);
    return true;
}

static bool find_site(struct binding *binding, struct host *host, struct site *site)
{
    host->node = state_get(binding->control->state, KIND_NODE, NULL, binding->node_name);
    if (!host->node)
        return error_set(&binding->failure, ERROR_FAILED, "Node %s has gone", binding->node_name);
    *site = (struct site){.host = host, .labels = host->node->meta.labels};
    return true;
}

/* Returns whether the binding is over, for better or worse. */
static bool advance(struct binding *binding)
{
    struct host host = {0};
    struct site site = {0};
    uint32_t bound = 0;

    if (binding->failure.kind != ERROR_NONE || !find_site(binding, &host, &site))
        return true;
    if (!confirmed(binding, &binding->pod->meta))
        return !fail(binding, &binding->pod->meta, "has gone");
    VEC_EACH(step, &binding->steps)
        if (!take_step(binding, step, &site, &bound))
            return true;
    if (bound == binding->steps.count)
        return true;
    if (platform_monotonic_ms(binding->control->platform) >= binding->deadline_ms)
        return !error_set(&binding->failure, ERROR_FAILED, "timed out, with %u of %u claims bound",
                          bound, binding->steps.count);
    return false;
}

static void stop(struct binding *binding)
{
    list_remove(&binding->link);
    timer_stop(&binding->timer);
    operation_clear(&binding->write);
    VEC_EACH(step, &binding->steps) {
        intent_withdraw(step->intent);
        step->intent = NULL;
    }
}

static void on_timer(void *context)
{
    struct binding *binding = context;

    if (!advance(binding)) {
        timer_at(&binding->timer, binding->deadline_ms);
        return;
    }

    struct error err = binding->failure;

    if (err.kind != ERROR_NONE)
        error_wrap(&err, "binding volumes");
    stop(binding);
    binding->done(binding->context, err.kind == ERROR_NONE ? NULL : &err);
}

static void binding_free(struct operation *operation)
{
    struct binding *binding = CONTAINER_OF(operation, struct binding, operation);

    stop(binding);
    arena_done(&binding->arena);
    free(binding);
}

/* Starting. */

static void hold(struct binding *binding, const void *object)
{
    if (!object)
        return;
    object_retain(object);
    object_give(&binding->arena, object);
}

static void add_steps(struct binding *binding, const struct volume_supply *supply, bool existing)
{
    VEC_EACH(unbound, supply) {
        if ((unbound->chosen != NULL) != existing)
            continue;
        hold(binding, unbound->claim);
        hold(binding, unbound->chosen);
        vec_push_in(&binding->arena, &binding->steps,
                    (struct step){unbound->claim, unbound->chosen});
    }
}

/* Volumes that exist come first, since someone else may take them. */
static void choose(struct binding *binding, struct volume_supply *supply)
{
    struct state *state = binding->control->state;
    struct host host = {0};
    struct site site = {0};

    if (!find_site(binding, &host, &site))
        return;
    if (volume_supply_choose(supply, &site) != SUPPLY_FOUND) {
        fail(binding, &host.node->meta, "has no volume for one of the pod's claims");
        return;
    }
    add_steps(binding, supply, true);
    add_steps(binding, supply, false);
    VEC_EACH(step, &binding->steps)
        step->intent = step->volume ? intent_set_aside(state, step->volume, step->claim)
                                    : intent_select_node(state, step->claim, binding->node_name);
}

struct operation *volume_binder_bind(struct volume_binder *binder, const struct pod *pod,
                                     const char *node_name, const struct profile *profile,
                                     volumes_bound_fn *done, void *context)
{
    const struct control *control = binder->control;

    if (!pod->extras->volume_claims.count ||
        !(profile->enabled & PLUGIN_BIT(PLUGIN_VOLUME_BINDING)))
        return NULL;

    SCOPED_ARENA(scratch);
    struct volume_supply supply = volume_supply_find(control->state, pod, &scratch);

    if (!supply.count)
        return NULL;

    struct binding *binding = NEW(struct binding);

    *binding = (struct binding){
        {binding_free}, .control = control, .pod = pod, .done = done, .context = context};
    hold(binding, pod);
    binding->node_name = arena_strdup(&binding->arena, node_name);
    binding->deadline_ms =
        add_saturating(platform_monotonic_ms(control->platform), profile->bind_timeout_ms);
    timer_init(&binding->timer, control->platform, on_timer, binding);
    timer_after(&binding->timer, 0);
    list_append(&binder->bindings, &binding->link);
    choose(binding, &supply);
    return &binding->operation;
}

static void wake_all(void *context)
{
    const struct volume_binder *binder = context;

    for (struct list_link *link = binder->bindings.first; link; link = link->next)
        timer_after(&CONTAINER_OF(link, struct binding, link)->timer, 0);
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct volume_binder *binder = context;
    bool matters = kind == KIND_VOLUME_CLAIM || kind == KIND_VOLUME ||
                   (!after && (kind == KIND_POD || kind == KIND_NODE));

    (void)before;
    if (matters && binder->bindings.count && !timer_is_set(&binder->changed))
        timer_after(&binder->changed, GATHER_MS);
}

struct volume_binder *volume_binder_new(const struct control *control)
{
    struct volume_binder *binder = NEW(struct volume_binder);

    binder->control = control;
    timer_init(&binder->changed, control->platform, wake_all, binder);
    state_observe(control->state, observe, binder);
    return binder;
}

void volume_binder_free(struct volume_binder *binder)
{
    if (!binder)
        return;
    state_forget(binder->control->state, binder);
    timer_stop(&binder->changed);
    free(binder);
}
