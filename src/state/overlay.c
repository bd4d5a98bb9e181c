/* Amendments: what replies have said and what tenon intends, on top of what a watch reported.
 *
 * Versions are compared only within one resource, where they rise with every write. */
#include "state/overlay.h"

#include "base/alloc.h"
#include "base/text.h"
#include "state/internal.h"

enum intent_type {
    INTENT_CREATE,
    INTENT_DELETE,
    INTENT_TAINT,
    INTENT_UNTAINT,
    INTENT_BIND,
    INTENT_SET_ASIDE,
    INTENT_SELECT_NODE,
};

struct intent {
    struct state *state;
    struct amendment *amendment; /* NULL once it no longer shows */
    enum intent_type type;
    const struct object *object; /* the one to create, or the one meant */
    struct taint taint;
    const struct atom *node_name;
    const struct volume_claim *claim;
    int64_t deleted_ms;
    bool confirmed;
    bool left; /* it has no owner, and goes when it stops showing */
};

struct amendment {
    const struct object *namesake; /* some object of this kind and name */
    const struct object *reported;
    const struct object *learnt;      /* from a reply; newer than anything reported */
    VEC(const struct object *) ended; /* gone, though the watch has yet to say so */
    VEC(struct intent *) intents;     /* oldest first */
};

static bool amends(const void *item, const void *name)
{
    const struct amendment *amendment = item;

    return object_name_equal(object_name_of(amendment->namesake),
                             *(const struct object_name *)name);
}

static void **amendment_slot(const struct state *state, enum kind kind, struct object_name name)
{
    const struct table *table = &state->amendments[kind];

    return table->count ? table_slot(table, object_name_hash(name), amends, &name) : NULL;
}

static struct amendment *amendment_find(const struct state *state, enum kind kind,
                                        struct object_name name)
{
    void **slot = amendment_slot(state, kind, name);

    return slot ? *slot : NULL;
}

static struct amendment *amendment_for(struct state *state, const struct object *object)
{
    struct object_name name = object_name_of(object);
    struct amendment *amendment = amendment_find(state, object->kind, name);

    if (amendment)
        return amendment;

    const struct object *reported = object_set_get(&state->shown[object->kind], name);

    amendment = NEW(struct amendment);
    OBJECT_ASSIGN(&amendment->namesake, object);
    OBJECT_ASSIGN(&amendment->reported, reported);
    table_add(&state->amendments[object->kind], object_name_hash(name), amendment);
    return amendment;
}

static void intent_free(struct intent *intent)
{
    object_release(intent->object);
    object_release(intent->claim);
    shared_release(intent->taint.key);
    shared_release(intent->taint.value);
    shared_release(intent->node_name);
    free(intent);
}

static void forget_replies(struct amendment *amendment)
{
    OBJECT_ASSIGN(&amendment->learnt, NULL);
    VEC_EACH(ended, &amendment->ended)
        object_release(*ended);
    vec_done(&amendment->ended);
}

static void amendment_free(struct amendment *amendment)
{
    forget_replies(amendment);
    VEC_EACH(intent, &amendment->intents)
        intent_free(*intent);
    vec_done(&amendment->intents);
    object_release(amendment->namesake);
    object_release(amendment->reported);
    free(amendment);
}

static bool same_uid(const struct object *a, const struct object *b)
{
    return a && b && text_equal(a->uid, b->uid);
}

static const struct object *confirmed_object(const struct amendment *amendment)
{
    const struct object *newest = amendment->learnt ? amendment->learnt : amendment->reported;

    VEC_EACH(ended, &amendment->ended)
        if (same_uid(*ended, newest))
            return NULL;
    return newest;
}

static void drop_overtaken(struct amendment *amendment, uint64_t position)
{
    const struct object *reported = amendment->reported;

    if (amendment->learnt &&
        amendment->learnt->version <= MAX(position, reported ? reported->version : 0))
        OBJECT_ASSIGN(&amendment->learnt, NULL);

    /* A watch that has passed the object's creation and lacks it has seen its deletion. */
    for (uint32_t i = amendment->ended.count; i-- > 0;) {
        const struct object *ended = amendment->ended.items[i];

        if (ended->version <= position && !same_uid(ended, reported)) {
            object_release(ended);
            vec_swap_remove(&amendment->ended, i);
        }
    }
}

static bool has_taint(const struct object *node, const struct taint *taint)
{
    return taints_find(((const struct node *)node)->taints, taint->key, taint->effect) != NULL;
}

static bool is_fulfilled(const struct intent *intent, const struct object *object)
{
    bool present = same_uid(intent->object, object);

    switch (intent->type) {
    case INTENT_CREATE:
        return object != NULL;
    case INTENT_DELETE:
        return !present || object->deleted_ms;
    case INTENT_TAINT:
        return present && has_taint(object, &intent->taint);
    case INTENT_UNTAINT:
        return present && !has_taint(object, &intent->taint);
    case INTENT_BIND:
        return present && ((const struct pod *)object)->node_name == intent->node_name;
    case INTENT_SET_ASIDE:
        return present && volume_is_set_aside_for((const struct volume *)object, intent->claim);
    case INTENT_SELECT_NODE:
        return present && text_equal(((const struct volume_claim *)object)->selected_node,
                                     intent->node_name->text);
    }
    return false;
}

/* Whether it can never be fulfilled: its object has gone, or is spoken for otherwise. */
static bool is_moot(const struct intent *intent, const struct object *object)
{
    if (intent->type == INTENT_CREATE)
        return false;
    return !same_uid(intent->object, object) ||
           (intent->type == INTENT_BIND && ((const struct pod *)object)->node_name) ||
           (intent->type == INTENT_SET_ASIDE && ((const struct volume *)object)->claim_name) ||
           (intent->type == INTENT_SELECT_NODE &&
            ((const struct volume_claim *)object)->selected_node);
}

/* A change to a taint that undoes an earlier one looks fulfilled before either has happened. */
static bool waits_its_turn(const struct intent *intent, struct intent *const *earlier,
                           uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (intent->taint.key && earlier[i]->taint.key == intent->taint.key)
            return true;
    return false;
}

static void drop_settled(struct amendment *amendment, const struct object *object)
{
    struct intent **intents = amendment->intents.items;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < amendment->intents.count; i++) {
        struct intent *intent = intents[i];

        intent->confirmed = is_fulfilled(intent, object) && !waits_its_turn(intent, intents, kept);
        if (!intent->confirmed && !is_moot(intent, object))
            intents[kept++] = intent;
        else if (intent->left)
            intent_free(intent);
        else
            intent->amendment = NULL;
    }
    amendment->intents.count = kept;
}

static void apply_taint(const struct intent *intent, struct node *node)
{
    struct arena *arena = node->meta.arena;
    struct taint taint = intent->taint;

    if (intent->type == INTENT_UNTAINT) {
        node->taints = taints_without(arena, node->taints, &taint);
        return;
    }
    node->taints = taints_with(arena, node->taints, &taint);
    shared_retain(taint.key);
    shared_give(arena, taint.key);
    shared_retain(taint.value);
    shared_give(arena, taint.value);
}

static void apply_claim(const struct object *claim, struct volume *volume)
{
    struct arena *arena = volume->meta.arena;

    volume->claim_namespace = arena_strdup(arena, atom_text(claim->namespace));
    volume->claim_name = arena_strdup(arena, claim->name);
    volume->claim_uid = arena_strdup(arena, claim->uid);
}

static void apply(const struct intent *intent, struct object *object)
{
    switch (intent->type) {
    case INTENT_CREATE:
        break;
    case INTENT_DELETE:
        object->deleted_ms = intent->deleted_ms;
        break;
    case INTENT_TAINT:
    case INTENT_UNTAINT:
        apply_taint(intent, (struct node *)object);
        break;
    case INTENT_BIND:
        ((struct pod *)object)->node_name = intent->node_name;
        shared_retain(intent->node_name);
        shared_give(object->arena, intent->node_name);
        break;
    case INTENT_SET_ASIDE:
        apply_claim(&intent->claim->meta, (struct volume *)object);
        break;
    case INTENT_SELECT_NODE:
        ((struct volume_claim *)object)->selected_node =
            arena_strdup(object->arena, intent->node_name->text);
        break;
    }
}

/* Returns a new reference, or NULL. */
static const struct object *intended_object(const struct amendment *amendment,
                                            const struct object *confirmed)
{
    const struct object *object = confirmed;

    if (confirmed && amendment->intents.count) {
        struct object *changed = object_derive(confirmed);

        VEC_EACH(intent, &amendment->intents)
            apply(*intent, changed);
        return changed;
    }
    /* Where nothing exists, only creations are left. */
    if (amendment->intents.count)
        object = amendment->intents.items[0]->object;
    object_retain(object);
    return object;
}

/* Shows the result of an amendment that has changed, and frees it if it adds nothing. */
static void refresh(struct state *state, struct amendment *amendment)
{
    enum kind kind = amendment->namesake->kind;
    struct object_name name = object_name_of(amendment->namesake);

    drop_overtaken(amendment, feed_position(state, kind, name.name));

    const struct object *confirmed = confirmed_object(amendment);

    drop_settled(amendment, confirmed);

    const struct object *intended = intended_object(amendment, confirmed);

    state_show(state, kind, name, intended);
    object_release(intended);
    if (!amendment->learnt && !amendment->ended.count && !amendment->intents.count) {
        table_remove(&state->amendments[kind], amendment_slot(state, kind, name));
        amendment_free(amendment);
    }
}

static void refresh_and_announce(struct state *state, struct amendment *amendment)
{
    refresh(state, amendment);
    state_announce(state);
}

const struct object *overlay_reported(const struct state *state, enum kind kind,
                                      struct object_name name)
{
    const struct amendment *amendment = amendment_find(state, kind, name);

    return amendment ? amendment->reported : object_set_get(&state->shown[kind], name);
}

void overlay_report(struct state *state, enum kind kind, struct object_name name,
                    const struct object *object)
{
    struct amendment *amendment = amendment_find(state, kind, name);

    if (!amendment) {
        state_show(state, kind, name, object);
        return;
    }
    /* The watch's echo of a reply is no news. */
    if (same_uid(object, amendment->learnt) && object->version == amendment->learnt->version)
        object = amendment->learnt;
    OBJECT_ASSIGN(&amendment->reported, object);
    refresh(state, amendment);
}

void overlay_collect_reported(const struct state *state, enum kind kind, const char *prefix,
                              struct object_set *out)
{
    uint32_t cursor = 0;

    *out = object_set_select(&state->shown[kind], prefix);
    for (struct amendment *amendment; (amendment = table_next(&state->amendments[kind], &cursor));)
        if (text_starts_with(amendment->namesake->name, prefix))
            object_set_assign(out, object_name_of(amendment->namesake), amendment->reported);
}

void overlay_after_list(struct state *state, enum kind kind, const char *prefix, bool rewound)
{
    VEC(struct amendment *) affected = {0};
    uint32_t cursor = 0;

    for (struct amendment *amendment; (amendment = table_next(&state->amendments[kind], &cursor));)
        if (text_starts_with(amendment->namesake->name, prefix))
            vec_push(&affected, amendment);
    VEC_EACH(amendment, &affected) {
        if (rewound)
            forget_replies(*amendment);
        refresh(state, *amendment);
    }
    vec_done(&affected);
}

void overlay_done(struct state *state)
{
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        uint32_t cursor = 0;

        for (void *amendment; (amendment = table_next(&state->amendments[kind], &cursor));)
            amendment_free(amendment);
        table_done(&state->amendments[kind]);
    }
}

const void *state_get_confirmed(const struct state *state, enum kind kind,
                                const struct atom *namespace, const char *name)
{
    const struct amendment *amendment =
        amendment_find(state, kind, (struct object_name){namespace, name});

    return amendment ? confirmed_object(amendment) : state_get(state, kind, namespace, name);
}

void state_learn(struct state *state, const void *object)
{
    const struct object *meta = object;
    struct amendment *amendment = amendment_for(state, meta);

    if (!amendment->learnt || meta->version > amendment->learnt->version)
        OBJECT_ASSIGN(&amendment->learnt, meta);
    refresh_and_announce(state, amendment);
}

void state_learn_gone(struct state *state, const void *object)
{
    struct amendment *amendment = amendment_for(state, object);

    object_retain(object);
    vec_push(&amendment->ended, object);
    refresh_and_announce(state, amendment);
}

static struct intent *enter(struct state *state, struct intent draft)
{
    struct intent *intent = NEW(struct intent);

    *intent = draft;
    intent->state = state;
    intent->amendment = amendment_for(state, intent->object);
    object_retain(intent->object);
    object_retain(intent->claim);
    shared_retain(intent->taint.key);
    shared_retain(intent->taint.value);
    vec_push(&intent->amendment->intents, intent);
    refresh_and_announce(state, intent->amendment);
    return intent;
}

struct intent *intent_create(struct state *state, const void *object)
{
    return enter(state, (struct intent){.type = INTENT_CREATE, .object = object});
}

struct intent *intent_delete(struct state *state, const void *object, int64_t deleted_ms)
{
    return enter(
        state, (struct intent){.type = INTENT_DELETE, .object = object, .deleted_ms = deleted_ms});
}

struct intent *intent_taint(struct state *state, const struct node *node, const struct taint *taint)
{
    return enter(state,
                 (struct intent){.type = INTENT_TAINT, .object = &node->meta, .taint = *taint});
}

struct intent *intent_untaint(struct state *state, const struct node *node,
                              const struct taint *taint)
{
    return enter(state,
                 (struct intent){.type = INTENT_UNTAINT, .object = &node->meta, .taint = *taint});
}

struct intent *intent_bind(struct state *state, const struct pod *pod, const char *node_name)
{
    const struct atom *node = atom_intern(&state->interner->atoms, node_name);

    return enter(state,
                 (struct intent){.type = INTENT_BIND, .object = &pod->meta, .node_name = node});
}

struct intent *intent_set_aside(struct state *state, const struct volume *volume,
                                const struct volume_claim *claim)
{
    return enter(
        state, (struct intent){.type = INTENT_SET_ASIDE, .object = &volume->meta, .claim = claim});
}

struct intent *intent_select_node(struct state *state, const struct volume_claim *claim,
                                  const char *node_name)
{
    const struct atom *node = atom_intern(&state->interner->atoms, node_name);

    return enter(state, (struct intent){
                            .type = INTENT_SELECT_NODE, .object = &claim->meta, .node_name = node});
}

bool intent_is_confirmed(const struct intent *intent)
{
    return intent->confirmed;
}

void intent_withdraw(struct intent *intent)
{
    if (!intent)
        return;

    struct amendment *amendment = intent->amendment;

    if (amendment) {
        uint32_t kept = 0;

        VEC_EACH(other, &amendment->intents)
            if (*other != intent)
                amendment->intents.items[kept++] = *other;
        amendment->intents.count = kept;
        refresh_and_announce(intent->state, amendment);
    }
    intent_free(intent);
}

void intent_leave(struct intent *intent)
{
    if (intent && intent->amendment)
        intent->left = true;
    else
        intent_withdraw(intent);
}
