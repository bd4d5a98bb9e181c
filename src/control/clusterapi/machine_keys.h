/* Which of a Machine's labels and annotations its Node gets. Pure. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "base/vec.h"

/* Regular expressions for keys, beyond those that always go. Zeroed, it matches none. */
struct key_patterns {
    VEC(regex_t *) list;
};

struct machine_keys {
    struct key_patterns labels;
    struct key_patterns annotations;
};

/* Refuses what POSIX would read otherwise than Go, for which the pattern may have been written. */
MUST_CHECK bool key_patterns_add(struct key_patterns *patterns, const char *pattern,
                                 struct error *err);
void machine_keys_done(struct machine_keys *keys);

/* `keys` may be NULL. */
bool machine_shares_label(const struct machine_keys *keys, const char *key);
bool machine_shares_annotation(const struct machine_keys *keys, const char *key);
