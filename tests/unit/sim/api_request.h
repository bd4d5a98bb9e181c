/* A request to the model API server, parsed, and free of the connection that brought it. */
#pragma once

#include "sim/api_selector.h"
#include "sim/api_store.h"
#include "support/fake_platform.h"

struct api_request {
    struct arena arena;
    const char *method;
    struct api_key key; /* without a name for a collection */
    const char *subresource;
    bool custom; /* of a CRD */
    const char *content_type;
    const char *query;
    struct json *body;
    struct api_selector selector;
    const char *agent;   /* the User-Agent, which tells clients apart */
    int64_t received_ms; /* on the wall clock; it may be applied much later */
};

struct api_request *api_request_new(const struct fake_exchange *exchange);
void api_request_free(struct api_request *request);

/* "" if it is absent. */
const char *api_request_parameter(struct api_request *request, const char *name);
uint64_t api_request_number(struct api_request *request, const char *name);

bool api_request_is_write(const struct api_request *request);
bool api_request_is_watch(struct api_request *request);

/* Whether the object, which is of its resource, is in its namespace and meets its selectors. */
bool api_request_selects(const struct api_request *request, const struct json *object);
