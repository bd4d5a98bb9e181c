/* Keeps a state, and a list of Machines, in step with a cluster that it never writes to. The state
 * holds what a reading by sync/live.h would: its pools count as Ready, and have catalogs. */
#pragma once

#include "kube/config.h"
#include "net/platform.h"
#include "sync/files.h"
#include "sync/machines.h"

struct follower;

/* Borrows `state` and `machines`, and copies `options`. */
struct follower *follower_new_take(struct platform *platform, struct kube_config *config,
                                   struct state *state, struct machines *machines,
                                   const struct files_options *options);
void follower_free(struct follower *follower);

bool follower_synced(const struct follower *follower);

/* Why it is not keeping up, or NULL. */
const struct error *follower_error(const struct follower *follower);

/* Whether anything has changed since the last call. It brings the catalogs up to date. */
bool follower_take_news(struct follower *follower);
