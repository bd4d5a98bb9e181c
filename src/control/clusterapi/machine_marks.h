/* The labels, annotations and taints that a Machine puts on its Node.
 *
 * The Node's annotations list which are the Machine's, so that only those are ever removed. */
#pragma once

#include "codec/json.h"
#include "control/clusterapi/machine_keys.h"

struct machine_traits {
    const struct machine_keys *keys; /* or NULL */
    bool interruptible;              /* its infrastructure says so */
    bool outdated;                   /* its MachineDeployment has a later revision */
};

/* What the Machine asks of its Node. The caller frees it. */
struct json *machine_marks_new(const struct json *machine, struct machine_traits traits);

/* Edits the Node to match, and removes its uninitialized taint. */
void machine_marks_apply(const struct json *marks, struct json *node);
