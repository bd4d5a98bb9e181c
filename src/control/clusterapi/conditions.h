/* Conditions of Cluster API's objects, wherever their version keeps them.
 *
 * Setters edit one condition of `object` (pass->object, or from capi_edit) and leave the others.
 * A transition time moves only with the status. Strings are copied; a message may be NULL. */
#pragma once

#include "control/clusterapi/pass.h"

struct capi_condition {
    bool present;
    enum condition_status status; /* Unknown if it is absent */
    const char *reason;           /* never NULL when read */
    const char *message;          /* never NULL when read */
    const char *severity;         /* of a legacy condition; never NULL when read */
    int64_t changed_ms;
    int64_t generation;
};

/* Of a core object, which may be NULL. */
struct capi_condition capi_condition(const struct json *object, const char *type);
bool capi_is_true(const struct json *object, const char *type);
struct capi_condition capi_legacy_condition(const struct json *object, const char *type);

/* Of a provider's object: from status.v1beta2.conditions if it has them, else status.conditions. */
struct capi_condition capi_provider_condition(const struct json *object, const char *type);

void capi_set_condition(const struct capi_pass *pass, struct json *object, const char *type,
                        enum condition_status status, const char *reason, const char *message);
void capi_remove_condition(struct json *object, const char *type);

/* `severity` is "Error", "Warning" or "Info". A true condition keeps none of the last three. */
void capi_set_legacy(const struct capi_pass *pass, struct json *object, const char *type,
                     enum condition_status status, const char *severity, const char *reason,
                     const char *message);

/* The rest sets conditions of the pass's own object. */

/* A condition's reason for each status. */
struct capi_reasons {
    const char *when_true;
    const char *when_false;
    const char *when_unknown;
};

/* Copies the `source` condition of a provider's object, or goes by `fallback` if it has none. */
void capi_mirror(struct capi_pass *pass, const char *type, const struct json *provider,
                 const char *source, bool fallback, struct capi_reasons reasons);

/* The same among legacy conditions. `reason` explains a false `fallback`. */
void capi_mirror_legacy(struct capi_pass *pass, const char *type, const struct json *provider,
                        const char *source, bool fallback, const char *reason);

struct capi_part {
    const char *type;
    bool negative; /* True is the bad state, as for Deleting */
    bool optional; /* ignored if absent; otherwise that counts as Unknown */
};

/* False if any part is bad, else Unknown if any is, else True. The message lists those parts.
 * `gates` is NULL, or a list of further parts as {conditionType, polarity}. */
void capi_summarize(struct capi_pass *pass, const char *type, const struct capi_part *parts,
                    size_t count, const struct json *gates, struct capi_reasons reasons);

/* Legacy Ready: the worst of the NULL-terminated legacy `types` that are present. */
void capi_summarize_legacy(struct capi_pass *pass, const char *const *types);

/* The same over one condition of many objects, core or providers'; the message names a few. With
 * `source.negative` the result is negative too: True if any is. No objects give the good state. */
void capi_aggregate(struct capi_pass *pass, const char *type, struct capi_objects objects,
                    struct capi_part source, struct capi_reasons reasons);
