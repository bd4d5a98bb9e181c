/* Interned strings: two atoms of one pool are equal exactly when their addresses are. */
#pragma once

#include "base/shared.h"

struct atom {
    struct shared shared;
    uint32_t length;
    const char *text;
};

/* Initializes a constant atom, for atom_pool_init. */
#define ATOM_CONSTANT(literal)                         \
    {                                                  \
        {SHARED_FOREVER}, sizeof(literal) - 1, literal \
    }

struct atom_pool {
    struct shared_pool pool;
};

/* The pool answers with the `constants` for their texts, which must differ. */
void atom_pool_init(struct atom_pool *atoms, const struct atom *constants, size_t count);
void atom_pool_done(struct atom_pool *atoms);

/* Returns a new reference, for shared_release. */
RETURNS_NONNULL const struct atom *atom_intern(struct atom_pool *atoms, const char *text);

/* The same, held until `arena` is done. */
RETURNS_NONNULL const struct atom *atom_intern_in(struct atom_pool *atoms, struct arena *arena,
                                                  const char *text);

/* The atom if it exists, without a reference; else NULL. */
const struct atom *atom_find(const struct atom_pool *atoms, const char *text);

/* "" for NULL. */
RETURNS_NONNULL const char *atom_text(const struct atom *atom);

/* By text, so that order never depends on addresses. NULL comes first. */
int atom_compare(const struct atom *a, const struct atom *b);

/* atom_compare for sorting an array of atoms. */
int atom_compare_indirect(const void *a, const void *b);
