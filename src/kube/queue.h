/* A controller's work queue: calls `reconcile(key)` for each key that is added or falls due.
 *
 * A key waits at most once. Keys run in the order in which they became due, in batches, and the
 * loop has a turn between batches. Deadlines are instants of platform_now_ms, as timestamps in
 * objects are. */
#pragma once

#include "net/platform.h"

struct work_queue;

/* Returns when to run again at the latest, or NEVER_MS; this replaces the key's earlier deadline.
 * It may add any key, its own too, but not free the queue. */
typedef int64_t reconcile_fn(void *context, const char *key);

struct work_queue *work_queue_new(struct platform *platform, reconcile_fn *reconcile,
                                  void *context);
void work_queue_free(struct work_queue *queue);

/* Runs the key soon; or, after work_queue_fail, when its backoff is over. */
void work_queue_add(struct work_queue *queue, const char *key);

/* Runs the key at `deadline_ms`, unless it is due sooner. */
void work_queue_add_at(struct work_queue *queue, const char *key, int64_t deadline_ms);

/* Counts a failure and runs the key after a backoff, which doubles from 250 ms to a minute, and
 * not before. Call it from `reconcile` or from a completion. Returns the wait. */
int64_t work_queue_fail(struct work_queue *queue, const char *key);

/* Forgets the key's failures: after a success, and when its object has gone. */
void work_queue_succeed(struct work_queue *queue, const char *key);

/* A paused queue gathers keys and runs none, as a standby's does. It starts unpaused. */
void work_queue_pause(struct work_queue *queue, bool paused);

/* How many keys are due now. */
size_t work_queue_depth(const struct work_queue *queue);

/* How many times a key has fallen due. */
uint64_t work_queue_additions(const struct work_queue *queue);

/* For `reconcile`: when its key fell due, on the monotonic clock. */
int64_t work_queue_due_since_ms(const struct work_queue *queue);
