/* Each extender in turn may strike out candidates for preemption, and change their victims. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/scheduler/extenders/extender.h"

struct review {
    struct operation operation;
    struct arena arena;
    struct extenders *extenders;
    struct state *state;
    const struct pod *pod;
    extenders_preemptions_fn *done;
    void *context;

    struct preemptions candidates;
    struct operation *step; /* the wait for the pod, or a question */
    uint32_t asked;         /* how many extenders have had their turn */
};

static void review_free(struct operation *operation)
{
    struct review *review = CONTAINER_OF(operation, struct review, operation);

    operation_free(review->step);
    arena_done(&review->arena);
    free(review);
}

static void finish(struct review *review, const struct error *err)
{
    CLEANUP(arena_done) struct arena arena = review->arena; /* outlasts the operation */
    struct preemptions candidates = err ? (struct preemptions){0} : review->candidates;

    operation_clear(&review->step);
    review->arena = (struct arena){0};
    review->done(review->context, &candidates, err);
}

static const struct pod *hold(struct review *review, const struct pod *pod)
{
    object_retain(pod);
    object_give(&review->arena, pod);
    return pod;
}

/* A victim whose original has gone needs no evicting, and is left out. */
static void add_victims(struct buf *body, const struct review *review,
                        const struct preemption *candidate, bool whole)
{
    const char *separator = "";

    buf_add_json_string(body, candidate->node_name);
    buf_add_text(body, ":{\"Pods\":[");
    VEC_EACH(victim, &candidate->victims) {
        const char *text = whole ? originals_pod(review->extenders->originals, *victim) : "";

        if (!text)
            continue;
        buf_printf(body, "%s%s", separator, text);
        if (!whole) {
            buf_add_text(body, "{\"UID\":");
            buf_add_json_string(body, (*victim)->meta.uid);
            buf_add_char(body, '}');
        }
        separator = ",";
    }
    buf_printf(body, "],\"NumPDBViolations\":%" PRIu32 "}", candidate->budget_violations);
}

static void add_candidates(struct buf *body, const struct review *review, bool whole)
{
    buf_add_text(body, whole ? ",\"NodeNameToMetaVictims\":null,\"NodeNameToVictims\":{"
                             : ",\"NodeNameToVictims\":null,\"NodeNameToMetaVictims\":{");
    VEC_EACH(candidate, &review->candidates) {
        if (candidate != review->candidates.items)
            buf_add_char(body, ',');
        add_victims(body, review, candidate, whole);
    }
    buf_add_text(body, "}}");
}

static const struct pod *find_pod(const struct pod *const *pods, uint32_t count, const char *uid)
{
    for (uint32_t i = 0; i < count; i++)
        if (text_equal(pods[i]->meta.uid, uid))
            return pods[i];
    return NULL;
}

static bool add_victim(struct review *review, const struct preemption *offered, const char *uid,
                       struct preemption *chosen, struct error *err)
{
    const struct host *host = state_host_of_node(review->state, offered->node_name);
    const struct pod *victim = find_pod(offered->victims.items, offered->victims.count, uid);

    if (!victim && host)
        victim = find_pod(host->pods.items, host->pods.count, uid);
    if (!victim)
        return error_set(err, ERROR_INVALID, "no pod of %s has the UID \"%.64s\"",
                         offered->node_name, uid);
    if (victim->class->priority >= review->pod->class->priority)
        return error_set(err, ERROR_INVALID, "the victim %s is not of lower priority",
                         object_key(&review->arena, &victim->meta));
    if (!find_pod(chosen->victims.items, chosen->victims.count, uid))
        vec_push_in(&review->arena, &chosen->victims, hold(review, victim));
    return true;
}

static bool read_victims(struct review *review, const struct preemption *offered,
                         const struct json *entry, struct preemption *chosen, struct error *err)
{
    const struct json *pods = NULL;
    const struct json *violations = NULL;

    if (!reply_get(entry, "Pods", JSON_ARRAY, &pods, err) ||
        !reply_get(entry, "NumPDBViolations", JSON_NUMBER, &violations, err))
        return false;
    *chosen = (struct preemption){
        .node_name = offered->node_name,
        .budget_violations = (uint32_t)MAX(0, MIN(json_int_or(violations, 0), INT32_MAX)),
    };
    JSON_EACH(pod, pods) {
        const struct json *uid = NULL;

        if (!reply_get(pod, "UID", JSON_STRING, &uid, err) ||
            !add_victim(review, offered, json_string_or(uid, ""), chosen, err))
            return false;
    }
    vec_sort(&chosen->victims, victims_compare);
    return true;
}

/* Changes nothing unless the whole reply is sound. A node without victims is no candidate. */
static bool apply_reply(struct review *review, const struct json *reply, struct error *err)
{
    const struct json *nodes = NULL;
    struct preemptions kept = {0};
    size_t known = 0;

    if (!reply_get(reply, "NodeNameToMetaVictims", JSON_OBJECT, &nodes, err))
        return false;
    VEC_EACH(offered, &review->candidates) {
        const struct json *entry = json_get(nodes, offered->node_name);
        struct preemption chosen = {0};

        known += entry != NULL;
        if (!read_victims(review, offered, entry, &chosen, err))
            return false;
        if (chosen.victims.count)
            vec_push_in(&review->arena, &kept, chosen);
    }
    if (known != json_count(nodes))
        return error_set(err, ERROR_INVALID, "the reply names a node that was not offered");
    review->candidates = kept;
    return true;
}

static void ask_next(void *context);

static void on_reply(void *context, const struct json *reply, const struct error *failure)
{
    struct review *review = context;
    struct extender *extender = &review->extenders->items[review->asked - 1];
    struct error err = failure ? *failure : (struct error){0};

    if (failure || !apply_reply(review, reply, &err)) {
        if (!extender->config->ignorable) {
            extender_blame(extender, extender->config->preempt_verb, &err);
            finish(review, &err);
            return;
        }
        extender_overlook(extender, extender->config->preempt_verb, &err);
    }
    ask_next(review);
}

static void ask(struct review *review, struct extender *extender)
{
    SCOPED_BUF(body);
    struct error err;

    if (!question_open(&body, review->extenders->originals, review->pod, &err)) {
        finish(review, &err);
        return;
    }
    add_candidates(&body, review, !extender->config->node_cache_capable);
    operation_free(review->step);
    review->step = extender_ask(extender, extender->config->preempt_verb, &body, on_reply, review);
}

static void ask_next(void *context)
{
    struct review *review = context;

    while (review->asked < review->extenders->count && review->candidates.count) {
        struct extender *extender = &review->extenders->items[review->asked++];

        if (extender->config->preempt_verb && extender_wants(extender, review->pod)) {
            ask(review, extender);
            return;
        }
    }
    finish(review, NULL);
}

struct operation *extenders_preempt(struct extenders *extenders, struct state *state,
                                    const struct pod *pod, const struct preemptions *candidates,
                                    extenders_preemptions_fn *done, void *context)
{
    struct review *review = NEW(struct review);

    *review = (struct review){{review_free}, {0}, extenders, state, pod, done, context};
    hold(review, pod);
    VEC_EACH(candidate, candidates) {
        struct preemption copy = {arena_strdup(&review->arena, candidate->node_name),
                                  .budget_violations = candidate->budget_violations};

        VEC_EACH(victim, &candidate->victims)
            vec_push_in(&review->arena, &copy.victims, hold(review, *victim));
        vec_push_in(&review->arena, &review->candidates, copy);
    }
    review->step = originals_await(extenders->originals, pod, (struct texts){0}, ask_next, review);
    return &review->operation;
}
