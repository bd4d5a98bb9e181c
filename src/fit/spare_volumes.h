/* Gives unbound claims the PersistentVolumes that an administrator has made in advance, such as
 * local disks. Each volume goes to one claim. */
#pragma once

#include "model/volume.h"
#include "state/snapshot.h"

struct spare_volumes;

struct spare_volumes *spare_volumes_new(const struct snapshot *snapshot, struct arena *arena);

/* The volume of class `class_name` that is to serve the pod's claim, or NULL if none is left that
 * matches. A claim always gets the same answer. */
const struct volume *spare_volumes_assign(struct spare_volumes *spares, const struct pod *pod,
                                          const struct volume_claim *claim, const char *class_name);
