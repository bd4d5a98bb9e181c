/* One list and watch, flowing into the state.
 *
 * A feed knows how far its watch has come, so a reply that the watch has overtaken is ignored, and
 * a watch or list that lags behind a reply does not undo it. */
#pragma once

#include "state/state.h"

struct feed;

/* Speaks for the objects of `kind` whose names start with `prefix`: "" for all, or a node class's
 * "group/kind/". Free it before the state; its objects stay. */
struct feed *feed_new(struct state *state, enum kind kind, const char *prefix);
void feed_free(struct feed *feed);

/* A list may begin again without having ended. Its end removes what it did not bring. */
void feed_list_begin(struct feed *feed);
void feed_list_end(struct feed *feed, uint64_t version);

/* An item of a list, or a change. The state takes a reference of its own. */
void feed_put(struct feed *feed, const void *object);
void feed_remove(struct feed *feed, const struct atom *namespace, const char *name,
                 uint64_t version);

/* For an item of a list. If the feed has already brought this very version, keeps that and returns
 * true, which saves decoding it. */
bool feed_keep(struct feed *feed, const struct atom *namespace, const char *name, const char *uid,
               uint64_t version);

/* For an object that cannot be read: keeps the version that the feed last brought, if it has this
 * UID. */
void feed_pass(struct feed *feed, const struct atom *namespace, const char *name, const char *uid,
               uint64_t version);
