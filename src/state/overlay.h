/* Read your own writes: what tenon has asked of the server, shown before the watch reports it.
 *
 * A write enters an intent before it is sent. The intent shows in the state until the server's
 * word confirms it or its owner withdraws it. sync/writer.h does all this for controllers. */
#pragma once

#include "model/volume.h"
#include "state/state.h"

struct intent;

/* `object` has no UID yet, by which readers can tell it from one that exists. */
struct intent *intent_create(struct state *state, const void *object);

/* These apply to the object of that UID alone. */
struct intent *intent_delete(struct state *state, const void *object, int64_t deleted_ms);
struct intent *intent_taint(struct state *state, const struct node *node,
                            const struct taint *taint);
struct intent *intent_untaint(struct state *state, const struct node *node,
                              const struct taint *taint);
struct intent *intent_bind(struct state *state, const struct pod *pod, const char *node_name);
struct intent *intent_set_aside(struct state *state, const struct volume *volume,
                                const struct volume_claim *claim);
struct intent *intent_select_node(struct state *state, const struct volume_claim *claim,
                                  const char *node_name);

/* Whether the server's word has shown the intended result, even if that has been undone since. */
bool intent_is_confirmed(const struct intent *intent);

/* Each intent is ended by one of these two, before the state is freed. Both accept NULL.
 *
 * Withdraw it once the write has failed or its reply has been given to state_learn. Leave it when
 * a deletion or binding succeeded with no object in the reply: it stays until it is confirmed. */
void intent_withdraw(struct intent *intent);
void intent_leave(struct intent *intent);

/* Takes in an object from a reply. It counts only if it is newer than all that the state has heard
 * of that name, and stands until the watch catches up. */
void state_learn(struct state *state, const void *object);

/* Takes in a reply which said that the object of this UID no longer exists. */
void state_learn_gone(struct state *state, const void *object);
