/* Within kube: a request's HTTP form, and the meaning of the server's refusals. No I/O. */
#pragma once

#include "kube/call.h"

struct wire_request {
    enum kube_verb verb;
    const struct kube_resource *resource;
    const char *namespace; /* these three are "" for none */
    const char *name;
    const char *subresource;
    const char *method;
    const char *url;
    const char *content_type; /* NULL without a body */
    const char *body;
    bool writes;
};

/* Everything lives in `arena`. Fills `out` even if it refuses the request. */
MUST_CHECK bool wire_encode(struct arena *arena, const char *server,
                            const struct kube_request *request, struct wire_request *out,
                            struct error *err);

/* Prepends what was tried, such as "patch pods/status default/web". */
void wire_describe(const struct wire_request *request, struct error *err);

/* Sets `error` and `unserved` from `status` and `object`, which are those of a failure. */
void wire_explain(const struct wire_request *request, struct kube_reply *reply);

enum error_kind wire_error_kind(int status);
