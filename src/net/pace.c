/* Backoff and token buckets. */
#include "net/pace.h"

#include <math.h>

#include "base/time.h"

int64_t backoff_next_ms(struct backoff *backoff, struct rng *rng)
{
    int64_t delay_ms =
        multiply_saturating(backoff->first_ms, INT64_C(1) << MIN(backoff->failures, 62));

    delay_ms = MIN(delay_ms, backoff->limit_ms);
    backoff->failures++;
    return delay_ms - (int64_t)rng_below(rng, (uint64_t)delay_ms / 2 + 1);
}

int64_t jitter_ms(struct rng *rng, int64_t duration_ms, double fraction)
{
    return add_saturating(duration_ms,
                          (int64_t)((double)duration_ms * fraction * rng_fraction(rng)));
}

int64_t token_bucket_take(struct token_bucket *bucket, int64_t monotonic_ms)
{
    if (bucket->per_second <= 0)
        return 0;

    double per_ms = bucket->per_second / (double)SECOND_MS;
    double refill = (double)(monotonic_ms - bucket->updated_ms) * per_ms;

    bucket->used = fmax(0, bucket->used - refill);
    bucket->updated_ms = monotonic_ms;

    double missing = bucket->used + 1 - fmax(bucket->burst, 1);

    if (missing > 1e-9)
        return (int64_t)ceil(fmin(missing / per_ms, (double)HOUR_MS));
    bucket->used += 1;
    return 0;
}
