/* Within net: the real loop's workers. */
#pragma once

#include "net/loop.h"

struct operation *worker_start(struct loop *loop, work_fn *work, work_fn *done, void *context);
