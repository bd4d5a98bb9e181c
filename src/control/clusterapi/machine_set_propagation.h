/* What passes in place from a MachineDeployment to its MachineSets, and on to their Machines.
 *
 * The parent records the keys in an annotation. A key that it drops is removed from its children,
 * and one that somebody else gave a child stays. */
#pragma once

#include "catalog/cluster_api.h"
#include "kube/capi/object.h"

struct propagation {
    struct json *wanted;         /* by dotted path in a child, the members to have there */
    const struct json *previous; /* by path, a list of keys */
};

/* Everything lives in `arena`. */
struct propagation propagation_begin(struct arena *arena, const struct json *parent);

/* `members` and `value` are copied, and may be NULL for none. */
void propagation_add_all(struct propagation *propagation, const char *path,
                         const struct json *members);
void propagation_add(struct propagation *propagation, const char *path, const struct json *value);

/* The parent's timeouts, readiness gates and so on, for the Machine spec at `path` in a child. */
void propagation_add_machine_spec(struct propagation *propagation, const struct json *parent,
                                  const char *path);

/* Edits the paths that start with `prefix`. Returns whether the child changed. */
bool propagation_apply(const struct propagation *propagation, const char *prefix,
                       struct json *child);

/* Adds any new keys to the record, and returns whether there were some. That must be stored before
 * a child gets them, or a key that is dropped meanwhile would stay on it for ever. */
bool propagation_announce(const struct propagation *propagation, struct json *parent);

/* Whether the record has a key that is no longer wanted. */
bool propagation_is_dropping(const struct propagation *propagation);

/* Once every child has been brought up to date. */
void propagation_record(const struct propagation *propagation, struct json *parent);
