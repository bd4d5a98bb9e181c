/* Which claim holds which of a MachineDeployment's Machines, and what to write next. No I/O.
 *
 * The ledger is one annotation of the MachineDeployment. It changes in the same patch as
 * spec.replicas, on condition that the object is unchanged. So a replica is added once and taken
 * away once for each claim, and no Machine is held twice, whoever dies and whatever reply is lost.
 *
 *   ordered   replicas was raised; the entry says which Machines were there before
 *   bound     it names a Machine that was born since
 *   released  that Machine was marked and replicas lowered; the entry goes when the Machine has
 *
 * If Cluster API replaces a bound Machine, the entry becomes an order again, for an heir. */
#pragma once

#include "kube/capi/cache.h"

/* The provider ID under which an entry is listed while it has no Machine with one. */
#define PLACEHOLDER_ID "clusterapi-pending://"

enum wish_kind {
    WISH_LAUNCH,
    WISH_RESUME, /* a launch that may not raise replicas */
    WISH_TERMINATE,
};

enum verdict {
    VERDICT_NONE, /* ask again after the writes */
    VERDICT_LAUNCHED,
    VERDICT_WAITING,
    VERDICT_REFUSED, /* of a launch: the claim has no entry, and gets none */
    VERDICT_LEAVING,
    VERDICT_GONE,
    VERDICT_REPLACED, /* gone, and an heir is to hold its replacement */
    VERDICT_FAILED,
};

struct wish {
    enum wish_kind kind;
    const char *claim;
    const char *provider_id; /* that the claim recorded, or "" */

    /* The answer holds once the plan's patch is stored. Its texts live in `arena`. */
    struct arena arena;
    enum verdict verdict;
    const char *text;    /* why; or the Machine's provider ID; or the heir's name */
    const char *machine; /* its name, once launched */
};

/* The MachineDeployment must have been read before its Machines. */
struct ledger_facts {
    const struct json *deployment;
    struct capi_objects machines;
    bool paused;
    int64_t now_ms;
};

/* In the order in which they are to be written. */
struct ledger_plan {
    struct json *patch;          /* for the MachineDeployment, or NULL */
    struct capi_objects marks;   /* Machines to give the delete-machine annotation */
    struct capi_objects deletes; /* released Machines that their MachineSet has not deleted */
};

/* Answers the wishes. The plan lives in `arena`. */
struct ledger_plan ledger_plan(const struct ledger_facts *facts, struct wish *const *wishes,
                               uint32_t count, struct arena *arena);

/* The entries by claim name, in `arena`; NULL if the annotation is malformed. */
MUST_CHECK struct json *ledger_read(const struct json *deployment, struct arena *arena,
                                    struct error *err);

/* The claim's entry or, if that has passed on, its heir's; else NULL. */
struct json *ledger_find(const struct json *entries, const char *claim);

/* Each accepts NULL. */
const char *entry_machine(const struct json *entry); /* NULL while it is an order */
bool entry_is_released(const struct json *entry);
bool entry_is_heir(const struct json *entry);
int64_t entry_ordered_ms(const struct json *entry);
const char *machine_provider_id(const struct json *machine); /* "" if it has none */

/* Whether those of `machines` that are the MachineDeployment's belong to several MachineSets. */
bool deployment_is_rolling(const struct json *deployment, struct capi_objects machines);

/* Answers a launch whose claim holds this Machine. */
void wish_report_machine(struct wish *wish, const struct json *machine);
void wish_answer(struct wish *wish, enum verdict verdict, const char *format, ...) PRINTF(3, 4);
