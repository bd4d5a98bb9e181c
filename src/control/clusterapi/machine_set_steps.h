/* The steps of a MachineSet's pass. */
#pragma once

#include "control/clusterapi/machine_set_children.h"
#include "control/clusterapi/machine_set_propagation.h"
#include "control/clusterapi/machine_set_rules.h"
#include "control/clusterapi/machine_set_status.h"

/* At most this many Machines are created or deleted before the size is read again. */
#define SET_BATCH 16

struct set_memory {
    struct children children;

    /* The kinds that the templates make, each with a hash of its name; 0 until it is known. */
    enum capi_kind kinds[ROLE_COUNT];
    uint64_t kind_hashes[ROLE_COUNT];

    /* The latest attempt to create Machines. */
    bool attempted;
    uint64_t attempt_state;
    char *refusal;
    int64_t pause_ms;
    int64_t retry_ms;
};

struct set_pass {
    struct capi_pass *pass;
    struct set_memory *memory;
    const struct json *set;
    const struct json *deployment; /* NULL if it stands alone */
    struct capi_objects machines;
    struct set_templates templates;
    struct propagation propagation;

    const char *obstacle;      /* what keeps it from scaling, or NULL */
    const char *legacy_reason; /* the same, for MachinesCreated */
    int64_t next_ms;
};

/* machine_set_create.c: makes up to `wanted` Machines, and clears up after interrupted attempts. */
void set_create_machines(struct set_pass *s, int64_t wanted);

/* Deletes a Machine that has never run and lacks a provider's object. True if there was one. */
bool set_delete_stranded(struct set_pass *s);

/* A name from a naming template, which may be NULL. Returns NULL if the template is not valid. */
const char *set_machine_name(struct arena *arena, const char *pattern, const struct json *set,
                             const char *random);

/* machine_set_preflight.c: whether the control plane can take new Machines. `*why` is set unless
 * it can, or that is not known yet. */
bool set_preflight(const struct set_pass *s, const char **why);

/* The checks themselves. Returns the first that fails, in words, or NULL. */
const char *set_preflight_check(struct arena *arena, const struct json *set,
                                const struct json *control_plane);

/* machine_set_remediation.c: true if it deleted a Machine. */
bool set_remediate(struct set_pass *s);
