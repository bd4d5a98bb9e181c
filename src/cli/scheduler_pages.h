/* What the scheduler's port serves: probes, metrics and /configz. */
#pragma once

#include "cli/scheduler_server.h"
#include "net/server.h"

struct scheduler_pages;

/* Adds the routes. `disabled_metrics` is NULL-terminated, and borrowed. */
struct scheduler_pages *scheduler_pages_new(struct server *server,
                                            const struct scheduler_server_parts *parts,
                                            const char *const *disabled_metrics);
void scheduler_pages_free(struct scheduler_pages *pages);
