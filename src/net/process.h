/* Within net: the real loop's subprocesses. */
#pragma once

#include "net/loop.h"

struct operation *process_start(struct loop *loop, const struct process_request *request,
                                process_done_fn *done, void *context);
