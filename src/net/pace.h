/* Pacing: backoff with jitter, and token buckets. Time and randomness are arguments. */
#pragma once

#include "base/rng.h"

struct backoff {
    int64_t first_ms;
    int64_t limit_ms;
    uint32_t failures; /* set to 0 after a success */
};

/* Counts a failure and returns the wait: between half and all of a doubling, limited delay. */
int64_t backoff_next_ms(struct backoff *backoff, struct rng *rng);

/* `duration_ms`, lengthened at random by up to `fraction` of itself. */
int64_t jitter_ms(struct rng *rng, int64_t duration_ms, double fraction);

/* Set the first two members; it starts full. A rate of 0 or less is no limit. */
struct token_bucket {
    double per_second;
    double burst;
    double used;
    int64_t updated_ms;
};

/* Takes a token and returns 0, or returns how long it is until there is one. */
int64_t token_bucket_take(struct token_bucket *bucket, int64_t monotonic_ms);
