/* What the process itself uses, under Prometheus's usual names. */
#pragma once

#include "cli/process.h"

void process_meters_start(struct process *process);
