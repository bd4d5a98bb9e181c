/* The hashes by which a claim shows which spec of its pool, and of its class, it was made from.
 *
 * They are Karpenter's, so that either program can take over from the other without drift. */
#pragma once

#include "model/labels.h"

#define ANNOTATION_POOL_HASH "karpenter.sh/nodepool-hash"
#define POOL_HASH_VERSION "v3"

/* On a pool or class: what tenon computed when it last looked. It tells an edit from a stored
 * hash that tenon cannot reproduce. */
#define ANNOTATION_SEEN_HASH "tenon.sh/seen-hash"

/* A version that Karpenter does not know, and so stamps anew without causing drift. */
#define PRIVATE_HASH_VERSION "tenon"

/* A pair of annotations. Either is NULL where it is absent. */
struct stamp {
    const char *hash;
    const char *version;
};

/* The hash of a parent: a pool or a class. */
struct spec_hash {
    const char *key; /* of the annotation */
    const char *version_key;
    struct stamp computed; /* from the spec as it is now */
    struct stamp stored;
    const char *seen;
};

bool stamp_equal(struct stamp a, struct stamp b);

/* The stamp among a claim's annotations. */
struct stamp spec_hash_read(const struct spec_hash *parent, const struct labels *annotations);

/* What the parent and its new claims should carry. A stored stamp that tenon cannot reproduce is
 * kept until the spec changes. */
struct stamp spec_hash_wanted(const struct spec_hash *parent);

/* What a claim that carries `own` should carry. Its hash changes only where that cannot alter
 * whether it has drifted. */
struct stamp spec_hash_for_claim(const struct spec_hash *parent, struct stamp own, bool drifted);

/* Whether a claim with these annotations was made from another spec. */
bool spec_hash_drifted(const struct spec_hash *parent, const struct labels *annotations);
