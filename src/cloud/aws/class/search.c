/* One failed query fails the search: half an answer would look like a change of selection. */
#include "cloud/aws/class/search.h"

#include <string.h>

#include "base/text.h"

void *search_new(struct inquiry *inquiry, size_t size, const struct search_kind *kind,
                 void (*finish)(struct search *search, struct json *found))
{
    struct search *search = errand_new(inquiry, size);

    search->kind = kind;
    search->finish = finish;
    search->queries = errand_array(&search->errand);
    search->by_id = map_new_in(&search->errand.arena);
    return search;
}

struct json *search_tagged(struct search *search, const struct json *tags)
{
    struct json *query = json_append(search->queries, json_new_object());

    json_set_int(query, "MaxResults", search->kind->page_size);
    JSON_EACH(tag, tags) {
        const char *value = json_string_or(tag, "");

        if (text_equal(value, "*"))
            aws_add_filter(query, "tag-key", json_key(tag));
        else
            aws_add_filter(query, arena_printf(&search->errand.arena, "tag:%s", json_key(tag)),
                           value);
    }
    return query;
}

struct json *search_where(struct search *search, const char *filter, const char *value)
{
    struct json *query = search_tagged(search, NULL);

    aws_add_filter(query, filter, value);
    return query;
}

struct json *search_named(struct search *search, const char *parameter, const char *value)
{
    struct json *query = json_append(search->queries, json_new_object());

    json_append(json_ensure_array(query, parameter), json_new_string(value));
    return query;
}

static void keep_item(struct search *search, const struct json *item)
{
    const struct search_kind *kind = search->kind;
    const char *id = text_at(item, kind->fields[0].source);

    if (!*id || map_get(search->by_id, id))
        return;

    struct json *kept = errand_object(&search->errand);

    for (size_t i = 0; i < SEARCH_FIELDS_MAX && kind->fields[i].key; i++)
        if (*text_at(item, kind->fields[i].source))
            json_set_string(kept, kind->fields[i].key, text_at(item, kind->fields[i].source));
    map_put(search->by_id, id, kept);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void conclude(struct search *search)
{
    struct json *found = errand_array(&search->errand);
    VEC(const char *) ids = {0};

    MAP_EACH(entry, search->by_id)
        vec_push_in(&search->errand.arena, &ids, entry->key);
    vec_sort(&ids, by_text);
    VEC_EACH(id, &ids)
        json_append(found, json_copy(map_get(search->by_id, *id)));
    search->finish(search, found);
}

/* EC2 answers a query by name or ID with an error if there is no such thing. */
static bool says_none(const char *code)
{
    return strstr(code, ".NotFound") || strstr(code, ".Malformed") ||
           text_equal(code, "InvalidPlacementGroup.Unknown");
}

static void run_query(struct search *search, const struct json *query);

static void on_page(void *context, const struct aws_reply *reply)
{
    struct search *search = context;

    if (reply->error.kind && !says_none(reply->code)) {
        errand_fail(&search->errand, &reply->error);
        return;
    }
    JSON_EACH(item, json_get(reply->body, search->kind->list))
        keep_item(search, item);
    if (reply->last || reply->error.kind)
        run_query(search, json_next(search->query));
}

static void run_query(struct search *search, const struct json *query)
{
    search->query = query;
    if (query)
        errand_call(&search->errand,
                    &(struct aws_request){AWS_EC2, search->kind->action, query, .paged = true},
                    on_page);
    else
        conclude(search);
}

static bool is_selective(const struct json *query)
{
    JSON_EACH(filter, json_get(query, "Filter"))
        if (!text_equal(text_at(filter, "Name"), "state"))
            return true;
    return !json_get(query, "MaxResults") || json_get(query, "Owner");
}

void search_run(struct search *search, const char *field)
{
    JSON_EACH(query, search->queries) {
        if (!is_selective(query)) {
            errand_refuse(&search->errand, "InvalidSelector",
                          "%s: an empty term would match everything", field);
            return;
        }
    }
    run_query(search, json_first(search->queries));
}
