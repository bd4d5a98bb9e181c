/* What others may ask of the controller that keeps claims' marks. */
#pragma once

#include "control/control.h"

#define DRIFT_WITHDRAWN "its node is no longer drifted"

/* Whether the host's claim says Drifted only because the write that takes that back has yet to be
 * made, as just after an edit to its pool was undone. The host must have a claim. */
bool drift_mark_is_stale(const struct control *control, const struct host *host);
