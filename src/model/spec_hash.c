#include "model/spec_hash.h"

#include "base/text.h"

bool stamp_equal(struct stamp a, struct stamp b)
{
    return text_equal(a.hash, b.hash) && text_equal(a.version, b.version);
}

static bool is_whole(struct stamp stamp)
{
    return stamp.hash && stamp.version;
}

static bool is_private(struct stamp stamp)
{
    return text_equal(stamp.version, PRIVATE_HASH_VERSION);
}

struct stamp spec_hash_read(const struct spec_hash *parent, const struct labels *annotations)
{
    return (struct stamp){labels_get_text(annotations, parent->key),
                          labels_get_text(annotations, parent->version_key)};
}

struct stamp spec_hash_wanted(const struct spec_hash *parent)
{
    struct stamp computed = parent->computed;
    struct stamp stored = parent->stored;
    bool edited = parent->seen && !text_equal(parent->seen, computed.hash);

    if (!is_whole(stored) || stamp_equal(stored, computed) ||
        stamp_equal(stored, (struct stamp){parent->seen, computed.version}))
        return computed;
    if (edited || is_private(stored))
        return (struct stamp){computed.hash, PRIVATE_HASH_VERSION};
    return stored;
}

struct stamp spec_hash_for_claim(const struct spec_hash *parent, struct stamp own, bool drifted)
{
    struct stamp wanted = spec_hash_wanted(parent);

    if (text_equal(own.version, wanted.version))
        return own;

    /* Nothing says what a parent without a stamp used to be, so its claims count as current. */
    if (!is_whole(parent->stored))
        return (struct stamp){drifted ? own.hash : wanted.hash, wanted.version};
    if (!is_private(wanted) || !is_whole(own))
        return own;
    if (text_equal(own.hash, parent->stored.hash) && parent->seen)
        own.hash = parent->seen;
    return (struct stamp){own.hash, wanted.version};
}

bool spec_hash_drifted(const struct spec_hash *parent, const struct labels *annotations)
{
    struct stamp wanted = spec_hash_wanted(parent);
    struct stamp own = spec_hash_for_claim(parent, spec_hash_read(parent, annotations), false);

    return is_whole(own) && text_equal(own.version, wanted.version) &&
           !text_equal(own.hash, wanted.hash);
}
