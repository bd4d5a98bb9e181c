/* The status and the templates that MachineSets and MachineDeployments have in common. */
#pragma once

#include "control/clusterapi/conditions.h"

struct tally {
    int64_t desired; /* 0 during deletion */
    int64_t machines;
    int64_t ready;
    int64_t available;
    int64_t up_to_date;
    int64_t outdated;
    int64_t ready_nodes;
};

/* Writes the counters, selector and shared conditions of the pass's object. `obstacle` is NULL, or
 * says what keeps it from scaling. */
struct tally set_report(struct capi_pass *pass, struct capi_objects machines, const char *obstacle);

/* A condition whose reason is its type, or "Not" and its type. */
void set_report_flag(struct capi_pass *pass, const char *type, bool truth, const char *message);
void set_report_count(struct capi_pass *pass, struct capi_field field, int64_t count);

enum template_role {
    ROLE_BOOTSTRAP,
    ROLE_INFRASTRUCTURE,
    ROLE_COUNT
};

struct set_templates {
    const struct json *objects[ROLE_COUNT]; /* NULL if none is named, or it was not found */
    bool usable;
    bool pending;         /* the server is being asked */
    const char *obstacle; /* why not, once that is known */
};

/* The path of a reference within a Machine's spec. */
const char *template_role_path(enum template_role role);

struct set_templates set_templates_find(struct capi_pass *pass);

/* Gives them the Cluster as an owner, so that they go with it. */
void set_templates_own(struct capi_pass *pass, const struct set_templates *templates);
