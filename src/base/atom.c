#include "base/atom.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"

static bool has_text(const void *item, const void *text)
{
    return strcmp(((const struct atom *)item)->text, text) == 0;
}

/* One object can bring a hundred thousand texts. */
static uint64_t hash_of(const char *text)
{
    return hash_bytes_secretly(text, strlen(text));
}

void atom_pool_init(struct atom_pool *atoms, const struct atom *constants, size_t count)
{
    *atoms = (struct atom_pool){.pool.destroy = free};
    for (size_t i = 0; i < count; i++) {
        assert(!atom_find(atoms, constants[i].text));
        shared_pool_add(&atoms->pool, hash_of(constants[i].text), (void *)&constants[i]);
    }
}

void atom_pool_done(struct atom_pool *atoms)
{
    shared_pool_done(&atoms->pool);
}

const struct atom *atom_intern(struct atom_pool *atoms, const char *text)
{
    size_t length = strlen(text);
    uint64_t hash = hash_bytes_secretly(text, length);
    struct atom *atom = shared_pool_find(&atoms->pool, hash, has_text, text);

    if (atom)
        return atom;
    atom = xmalloc(sizeof(*atom) + length + 1);
    *atom = (struct atom){{1}, (uint32_t)length, memcpy(atom + 1, text, length + 1)};
    shared_pool_add(&atoms->pool, hash, atom);
    return atom;
}

const struct atom *atom_intern_in(struct atom_pool *atoms, struct arena *arena, const char *text)
{
    const struct atom *atom = atom_intern(atoms, text);

    shared_give(arena, atom);
    return atom;
}

const struct atom *atom_find(const struct atom_pool *atoms, const char *text)
{
    return table_find(&atoms->pool.table, hash_of(text), has_text, text);
}

const char *atom_text(const struct atom *atom)
{
    return atom ? atom->text : "";
}

int atom_compare(const struct atom *a, const struct atom *b)
{
    if (a == b)
        return 0;
    if (!a || !b)
        return a ? 1 : -1;
    return strcmp(a->text, b->text);
}

int atom_compare_indirect(const void *a, const void *b)
{
    return atom_compare(*(const struct atom *const *)a, *(const struct atom *const *)b);
}
