/* What the simulated cloud sells: a catalog for each class, less what has run out. */
#pragma once

#include "cloud/sim/record.h"

struct market_class {
    const struct node_class *class;
    struct error problem; /* why it cannot launch, if its kind is not ERROR_NONE */
    struct sim_settings settings;
    const struct catalog *listed;  /* NULL while there is a problem */
    const struct catalog *offered; /* `listed`, with what can be had now */
    struct shortages shortages;
};

struct market {
    const struct provider *provider; /* whose handler is told of catalogs */
    struct platform *platform;
    struct interner *interner;
    const struct sim_options *options;
    struct buf ca_bundle;      /* what class hashes cover besides the class */
    struct json *kwok_types;   /* NULL for the defaults */
    struct json *catalog_file; /* NULL, or the types of every class */
    struct map classes;        /* struct market_class, by key */
    struct map reserved;       /* the reserved offering that each claim holds, by UID */
    struct timer recovery;
};

/* The caller has filled the members up to `options`. */
MUST_CHECK bool market_init(struct market *market, struct error *err);
void market_done(struct market *market);

const struct market_class *market_put_class(struct market *market, const struct node_class *class);
void market_remove_class(struct market *market, const char *key);
bool market_class_is_kwok(const struct market_class *entry);

/* As the provider's operations of these names. */
MUST_CHECK bool market_class_hash(const struct market *market, const struct node_class *class,
                                  struct arena *arena, struct spec_hash *out);
MUST_CHECK bool market_drift(const struct market *market, const struct node_claim *claim,
                             const char **reason);
void market_set_aside(struct market *market, const struct node_claim *claim);

/* Picks the claim's machine and decides its fate. The order borrows from `arena` and the claim.
 * Errors are those of provider_launch. */
MUST_CHECK bool market_sell(struct market *market, struct arena *arena,
                            const struct node_claim *claim, struct record_order *out,
                            struct error *err);

/* Counts a claim's machine against its offering, if that is a reservation, or stops counting it. */
void market_hold(struct market *market, const char *claim_uid, const char *offering);
void market_release(struct market *market, const char *claim_uid);
