/* A simulated machine's durable form: a ConfigMap named after its claim's UID.
 *
 * The name makes a second launch for one claim impossible. The record holds the Node that the
 * machine will register, and is never changed; deleting it terminates the machine. */
#pragma once

#include "cloud/offerings.h"
#include "cloud/sim/settings.h"

/* On a record and on its Node. The value is the claim's UID. */
#define LABEL_SIM_INSTANCE SIM_PREFIX "instance"

struct record_order {
    const struct node_claim *claim;
    struct choice choice;
    bool kwok;
    int64_t launched_ms;
    int64_t join_ms; /* when it registers its Node, or NEVER_MS */
    int64_t ready_ms;
    int64_t startup_taint_ms;
    bool has_class_hash;
    struct spec_hash class_hash;
};

struct record {
    struct instance_ref ref;
    const char *offering; /* its choice_name */
    const char *node_name;
    int64_t launched_ms;
    int64_t join_ms;
    int64_t ready_ms;
    int64_t startup_taint_ms;
    const struct json *node;
    const struct json *startup_taints;
    const struct json *labels; /* those that the cloud decided */
};

const char *record_name(struct arena *arena, const char *claim_uid);

/* Whether a provider ID has the form of a simulated machine's. */
bool record_owns_provider_id(const char *provider_id);

/* The caller owns the ConfigMap. */
struct json *record_encode(const char *namespace, const struct record_order *order);

/* The record lives in `arena` and borrows from `config_map`. */
MUST_CHECK bool record_decode(struct arena *arena, const struct json *config_map,
                              struct record *out, struct error *err);

/* The record as a launch reports it, living in `arena`. */
MUST_CHECK bool record_describe(struct arena *arena, struct interner *interner,
                                const struct record *record, struct instance *out,
                                struct error *err);
