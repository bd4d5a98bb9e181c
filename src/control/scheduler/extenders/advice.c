/* Filtering, by one extender after another, then scoring, by all at once. A reply is checked whole
 * before any of it is used, so a faulty one from an ignorable extender changes nothing. */
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "control/scheduler/extenders/extender.h"

enum {
    TOP_SCORE = 10,
    SCORE_SCALE = 10, /* to the plugins' range */
    REFUSAL_LIMIT = 256,
};

struct consultation {
    struct operation operation;
    struct arena arena;
    struct extenders *extenders;
    const struct pod *pod;
    extenders_advice_fn *done;
    void *context;

    struct node_advice *items;
    uint32_t count;
    struct map *accepted; /* so far: by name, to the items */
    struct operation *wait;
    struct inquiry *inquiries; /* one for each extender */
    uint32_t next_filter;
    uint32_t scores_awaited;
};

struct inquiry {
    struct consultation *consultation;
    struct extender *extender;
    struct operation *question;
};

static void cancel_questions(struct consultation *consultation)
{
    operation_clear(&consultation->wait);
    for (uint32_t i = 0; consultation->inquiries && i < consultation->extenders->count; i++)
        operation_free(consultation->inquiries[i].question);
    consultation->inquiries = NULL;
}

static void consultation_free(struct operation *operation)
{
    struct consultation *consultation = CONTAINER_OF(operation, struct consultation, operation);

    cancel_questions(consultation);
    arena_done(&consultation->arena);
    free(consultation);
}

static void finish(struct consultation *consultation, const struct error *err)
{
    CLEANUP(arena_done) struct arena arena = consultation->arena; /* outlasts the operation */

    cancel_questions(consultation);
    consultation->arena = (struct arena){0};
    consultation->done(consultation->context, consultation->items, err ? 0 : consultation->count,
                       err);
}

static void refuse(struct consultation *consultation, struct node_advice *node, const char *why,
                   bool unresolvable)
{
    node->refusal = !why || !*why
                        ? "node(s) were refused by an extender"
                        : arena_strndup(&consultation->arena, why, strnlen(why, REFUSAL_LIMIT));
    node->unresolvable = unresolvable;
    map_remove(consultation->accepted, node->node_name);
}

/* Appends the accepted nodes, whole or by name. Those that have gone meanwhile are refused. */
static void add_nodes(struct buf *body, struct consultation *consultation, bool whole)
{
    const char *separator = "";

    VEC_EACH(node, consultation) {
        const char *text =
            whole ? originals_node(consultation->extenders->originals, node->node_name) : "";

        if (!text && !node->refusal)
            refuse(consultation, node, "node(s) no longer existed", true);
        if (!text || node->refusal)
            continue;
        buf_add_text(body, separator);
        if (whole)
            buf_add_text(body, text);
        else
            buf_add_json_string(body, node->node_name);
        separator = ",";
    }
}

static bool ask(struct inquiry *inquiry, const char *verb, extender_reply_fn *done,
                struct error *err)
{
    struct consultation *consultation = inquiry->consultation;
    bool whole = !inquiry->extender->config->node_cache_capable;
    SCOPED_BUF(body);

    if (!question_open(&body, consultation->extenders->originals, consultation->pod, err))
        return false;
    buf_add_text(&body, whole ? ",\"Nodes\":{\"metadata\":{},\"items\":["
                              : ",\"Nodes\":null,\"NodeNames\":[");
    add_nodes(&body, consultation, whole);
    buf_add_text(&body, whole ? "]},\"NodeNames\":null}" : "]}");
    operation_free(inquiry->question);
    inquiry->question = extender_ask(inquiry->extender, verb, &body, done, inquiry);
    return true;
}

/* Fills `scores`, by the index of each node. Other hosts are passed over. */
static bool read_scores(const struct inquiry *inquiry, const struct json *reply, int64_t *scores,
                        struct error *err)
{
    const struct consultation *consultation = inquiry->consultation;

    if (json_type(reply) != JSON_ARRAY && json_type(reply) != JSON_NULL)
        return error_set(err, ERROR_INVALID, "the reply is %s, not a list", json_type_name(reply));
    JSON_EACH(entry, reply) {
        const struct json *host = NULL;
        const struct json *score = NULL;

        if (!reply_get(entry, "Host", JSON_STRING, &host, err) ||
            !reply_get(entry, "Score", JSON_NUMBER, &score, err))
            return false;

        const struct node_advice *node = map_get(consultation->accepted, json_string_or(host, ""));
        double given = json_number_or(score, 0);
        double used = MAX(0, MIN(given, TOP_SCORE));

        if (node)
            scores[node - consultation->items] = (int64_t)used;
        if (used != given) {
            error_set(err, ERROR_INVALID, "the score %g was taken as %g", given, used);
            extender_overlook(inquiry->extender, inquiry->extender->config->prioritize_verb, err);
        }
    }
    return true;
}

/* A failure to score never stops a pod, whether or not the extender is ignorable. */
static void on_scored(void *context, const struct json *reply, const struct error *failure)
{
    struct inquiry *inquiry = context;
    struct consultation *consultation = inquiry->consultation;
    const struct extender_config *config = inquiry->extender->config;
    int64_t *scores = ARENA_ARRAY(&consultation->arena, int64_t, consultation->count);
    struct error err;

    if (!failure && read_scores(inquiry, reply, scores, &err))
        for (uint32_t i = 0; i < consultation->count; i++)
            consultation->items[i].score += scores[i] * SCORE_SCALE * config->weight;
    else
        extender_overlook(inquiry->extender, config->prioritize_verb, failure ? failure : &err);
    if (--consultation->scores_awaited == 0)
        finish(consultation, NULL);
}

static void score(struct consultation *consultation)
{
    struct error err;

    for (uint32_t i = 0; i < consultation->extenders->count; i++) {
        struct inquiry *inquiry = &consultation->inquiries[i];
        const char *verb = inquiry->extender->config->prioritize_verb;

        if (map_count(consultation->accepted) < 2 || !verb ||
            !extender_wants(inquiry->extender, consultation->pod))
            continue;
        if (!ask(inquiry, verb, on_scored, &err)) {
            finish(consultation, &err);
            return;
        }
        consultation->scores_awaited++;
    }
    if (consultation->scores_awaited == 0)
        finish(consultation, NULL);
}

static bool read_node_name(const struct json *item, bool whole, const char **out, struct error *err)
{
    const struct json *metadata = NULL;

    if (whole && (!reply_get(item, "metadata", JSON_OBJECT, &metadata, err) ||
                  !reply_get(metadata, "name", JSON_STRING, &item, err)))
        return false;
    *out = json_string_or(item, "");
    return true;
}

/* Marks in `kept`, by their index, the nodes that the reply accepts. */
static bool read_kept(const struct inquiry *inquiry, const struct json *reply, bool *kept,
                      struct error *err)
{
    const struct consultation *consultation = inquiry->consultation;
    const struct json *names = NULL;
    const struct json *list = NULL;
    const struct json *nodes = NULL;

    if (!reply_get(reply, "NodeNames", JSON_ARRAY, &names, err) ||
        !reply_get(reply, "Nodes", JSON_OBJECT, &list, err) ||
        !reply_get(list, "items", JSON_ARRAY, &nodes, err))
        return false;

    bool whole = !names || !inquiry->extender->config->node_cache_capable;

    JSON_EACH(item, whole ? nodes : names) {
        const char *name = NULL;

        if (!read_node_name(item, whole, &name, err))
            return false;

        const struct node_advice *node = map_get(consultation->accepted, name);

        if (!node)
            return error_set(err, ERROR_INVALID,
                             "the reply accepts the node \"%.253s\", which was not offered", name);
        kept[node - consultation->items] = true;
    }
    return true;
}

static void refuse_named(struct consultation *consultation, const struct json *reasons,
                         const bool *kept, bool unresolvable)
{
    JSON_EACH(reason, reasons) {
        struct node_advice *node = map_get(consultation->accepted, json_key(reason));

        if (node && !kept[node - consultation->items])
            refuse(consultation, node, json_string(reason), unresolvable);
    }
}

static bool apply_filter(const struct inquiry *inquiry, const struct json *reply, struct error *err)
{
    struct consultation *consultation = inquiry->consultation;
    bool *kept = ARENA_ARRAY(&consultation->arena, bool, consultation->count);
    const struct json *failed = NULL;
    const struct json *hopeless = NULL;

    if (!reply_check(reply, err) || !read_kept(inquiry, reply, kept, err) ||
        !reply_get(reply, "FailedNodes", JSON_OBJECT, &failed, err) ||
        !reply_get(reply, "FailedAndUnresolvableNodes", JSON_OBJECT, &hopeless, err))
        return false;
    refuse_named(consultation, hopeless, kept, true);
    refuse_named(consultation, failed, kept, false);
    for (uint32_t i = 0; i < consultation->count; i++)
        if (!kept[i] && !consultation->items[i].refusal)
            refuse(consultation, &consultation->items[i], NULL, true);
    return true;
}

static void filter_next(void *context);

static void on_filtered(void *context, const struct json *reply, const struct error *failure)
{
    struct inquiry *inquiry = context;
    const struct extender_config *config = inquiry->extender->config;
    struct error err = failure ? *failure : (struct error){0};

    if (failure || !apply_filter(inquiry, reply, &err)) {
        if (!config->ignorable) {
            extender_blame(inquiry->extender, config->filter_verb, &err);
            finish(inquiry->consultation, &err);
            return;
        }
        extender_overlook(inquiry->extender, config->filter_verb, &err);
    }
    filter_next(inquiry->consultation);
}

static void filter_next(void *context)
{
    struct consultation *consultation = context;
    struct error err;

    while (consultation->next_filter < consultation->extenders->count &&
           map_count(consultation->accepted) > 0) {
        struct inquiry *inquiry = &consultation->inquiries[consultation->next_filter++];
        const char *verb = inquiry->extender->config->filter_verb;

        if (verb && extender_wants(inquiry->extender, consultation->pod)) {
            if (!ask(inquiry, verb, on_filtered, &err))
                finish(consultation, &err);
            return;
        }
    }
    score(consultation);
}

struct operation *extenders_advise(struct extenders *extenders, const struct pod *pod,
                                   struct texts node_names, extenders_advice_fn *done,
                                   void *context)
{
    struct consultation *consultation = NEW(struct consultation);
    struct arena *arena = &consultation->arena;

    *consultation = (struct consultation){{consultation_free}, {0}, extenders, pod, done, context};
    object_retain(pod);
    object_give(arena, pod);
    consultation->inquiries = ARENA_ARRAY(arena, struct inquiry, extenders->count);
    for (uint32_t i = 0; i < extenders->count; i++)
        consultation->inquiries[i] = (struct inquiry){consultation, &extenders->items[i]};

    const char **names = ARENA_ARRAY(arena, const char *, node_names.count);

    consultation->items = ARENA_ARRAY(arena, struct node_advice, node_names.count);
    consultation->count = node_names.count;
    consultation->accepted = map_new_in(arena);
    for (uint32_t i = 0; i < node_names.count; i++) {
        names[i] = consultation->items[i].node_name = arena_strdup(arena, node_names.items[i]);
        map_put(consultation->accepted, names[i], &consultation->items[i]);
    }
    consultation->wait =
        originals_await(extenders->originals, pod, (struct texts){names, node_names.count},
                        filter_next, consultation);
    return &consultation->operation;
}
