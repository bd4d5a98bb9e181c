/* The children that an object picks by selector: a MachineSet's Machines, and a
 * MachineDeployment's MachineSets. */
#pragma once

#include "control/clusterapi/pass.h"

/* The controller's `data`, to be freed with free(). It watches for orphans. */
void *children_watch_new(struct capi *capi, enum capi_kind parent, enum capi_kind child);

/* Part of a parent's memory. */
struct children {
    struct capi *capi;
    char *key;
    uint64_t searched; /* the orphans and generation for which the last search found nothing */

    /* The latest reading of the server. */
    struct operation *reading;
    struct json *parent;
    uint64_t digest;
    int64_t again_ms; /* the earliest time for another */
    struct error failure;
};

void children_done(struct children *children);

/* A name as a label's value: hashed as upstream does it, if it is too long. */
const char *children_label_value(struct arena *arena, const char *name);

/* spec.selector, or its default; and the labels of spec.template, with theirs. */
struct json *children_selector(struct arena *arena, const struct json *parent);
struct json *children_labels(struct arena *arena, const struct json *parent);

/* A selector in the notation of status.selector. */
const char *children_selector_text(struct arena *arena, const struct json *selector);

/* Why the parent's spec.replicas or spec.selector cannot be acted on, or NULL. */
const char *children_check(struct arena *arena, const struct json *parent);

/* capi_begin for a parent. It also fills in a missing spec.replicas, which /scale needs, and lets a
 * deleted parent go that has never had a Cluster. False ends the pass. */
bool children_begin(struct capi_pass *pass, const char *finalizer);

/* Those that `parent` controls; Machines must also match its selector. */
struct capi_objects children_list(const struct capi_view *view, enum capi_kind kind,
                                  const struct json *parent);

/* Takes control of the orphans that the pass's object selects. True if there were any. */
bool children_adopt(struct capi_pass *pass, struct children *children);

/* Ask before creating or deleting. True if the API server has just listed the same children as
 * `cached`, with the same marks for deletion. Otherwise the key runs again, by `*next_ms`. */
bool children_confirm(struct capi_pass *pass, struct children *children, struct capi_objects cached,
                      int64_t *next_ms);

/* For a parent that is being deleted: deletes the children, then releases `finalizer`. */
void children_finalize(struct capi_pass *pass, struct children *children,
                       struct capi_objects cached, const char *finalizer, int64_t *next_ms);
