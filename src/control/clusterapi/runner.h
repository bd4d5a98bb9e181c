/* Runs a table of Cluster API's controllers on the manager. */
#pragma once

#include "control/clusterapi/table.h"

/* The CAPI_BITs that the table's controllers need in the cache. */
uint32_t capi_table_kinds(struct capi_table table);

/* Sets `capi->runner`. No key runs before capi_runner_start. Free the cache right after it. */
struct capi_runner *capi_runner_new(struct capi *capi, struct capi_table table);
void capi_runner_free(struct capi_runner *runner);
void capi_runner_start(struct capi_runner *runner);

/* For good. Returns whether it abandoned requests, which may yet take effect. */
bool capi_runner_stop(struct capi_runner *runner);

/* Whether the object passes --watch-filter. */
bool capi_is_watched(const struct capi *capi, const struct json *object);

struct capi_shadow_write {
    const char *verb, *kind, *key;
    const char *detail; /* may be NULL */

    /* A write of one verb, kind and identity is told again only if `state` has changed. */
    const char *identity, *state;
};

void capi_runner_shadow(struct capi_runner *runner, const struct log *log,
                        const struct capi_shadow_write *write);
