/* An errand that runs several EC2 Describe calls of one kind and gathers what they find. */
#pragma once

#include "cloud/aws/class/inquiry.h"

#define SEARCH_FIELDS_MAX 10

struct search_kind {
    const char *action;
    const char *list; /* in the reply */
    int page_size;

    /* What to keep of each item, and under which key. The first is its "id". */
    struct {
        const char *key;
        const char *source;
    } fields[SEARCH_FIELDS_MAX];
};

struct search {
    struct errand errand;
    const struct search_kind *kind;
    struct json *queries;
    const struct json *query; /* in flight */
    struct map *by_id;

    /* Ends the errand. `found` is in order of ID, each once, and its members are strings. */
    void (*finish)(struct search *search, struct json *found);
};

/* errand_new for a struct that starts with a search. */
void *search_new(struct inquiry *inquiry, size_t size, const struct search_kind *kind,
                 void (*finish)(struct search *search, struct json *found));

/* Each adds a query, and returns its parameters. */
struct json *search_where(struct search *search, const char *filter, const char *value);
struct json *search_named(struct search *search, const char *parameter, const char *value);

/* A query for whatever has these `tags` of a selector term, which may be NULL. */
struct json *search_tagged(struct search *search, const struct json *tags);

/* Refuses, naming `field`, if a query would match everything. */
void search_run(struct search *search, const char *field);
