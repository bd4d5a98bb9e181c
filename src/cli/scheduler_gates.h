/* Kubernetes' feature gates, as `tenon scheduler` takes them. */
#pragma once

#include "cli/flags.h"

/* Each item is "NAME=BOOL,...", where a name may follow "kube:". Refuses an unknown gate, and a
 * value at which kube-scheduler would place pods otherwise than tenon does. */
MUST_CHECK bool scheduler_gates_check(struct flag_list gates, struct error *err);
