/* Tables, maps, arenas and bitsets. */
#include <stdio.h>
#include <stdlib.h>

#include <string.h>

#include "base/arena_room.h"
#include "base/atom.h"
#include "base/bitset.h"
#include "base/buf.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/rng.h"
#include "support/test.h"

enum {
    KEYS = 300,
    STEPS = 30000,
    SEED = 7,
};

static bool is_same(const void *item, const void *key)
{
    return item == key;
}

/* Few hashes, near the table's end, so that runs are long and wrap around. */
static uint64_t poor_hash(size_t key)
{
    return UINT64_MAX - key % 7;
}

static bool drop_by_chance(void *item, void *rng)
{
    bool *present = item;

    *present = rng_below(rng, 3) != 0;
    return !*present;
}

static void a_table_agrees_with_an_array(void **state)
{
    CLEANUP(table_done) struct table table = {0};
    struct rng rng = {SEED};
    bool present[KEYS] = {0};
    uint32_t count = 0;

    for (int step = 1; step <= STEPS; step++) {
        size_t key = rng_below(&rng, KEYS);
        void **slot = table_slot(&table, poor_hash(key), is_same, &present[key]);

        assert_int_equal(slot != NULL, present[key]);
        if (slot)
            table_remove(&table, slot);
        else
            table_add(&table, poor_hash(key), &present[key]);
        present[key] = !slot;
        if (step % 500 == 0)
            table_drop_if(&table, drop_by_chance, &rng);
    }
    for (size_t key = 0; key < KEYS; key++)
        count += present[key];
    assert_int_equal(table.count, count);
}

static void a_map_agrees_with_an_array(void **state)
{
    CLEANUP(map_done) struct map map = {0};
    struct rng rng = {SEED};
    char values[KEYS];
    void *wanted[KEYS] = {0};
    uint32_t count = 0;

    for (int step = 0; step < STEPS; step++) {
        size_t index = rng_below(&rng, KEYS);
        void *value = rng_below(&rng, 2) ? &values[rng_below(&rng, KEYS)] : NULL;
        char key[24];

        snprintf(key, sizeof(key), "%zu", index);
        assert_ptr_equal(map_get(&map, key), wanted[index]);
        assert_ptr_equal(value ? map_put(&map, key, value) : map_remove(&map, key), wanted[index]);
        count += (value != NULL) - (wanted[index] != NULL);
        wanted[index] = value;
    }
    assert_int_equal(map_count(&map), count);
    MAP_EACH(entry, &map)
        count -= entry->value == wanted[strtol(entry->key, NULL, 10)];
    assert_int_equal(count, 0);
}

static void arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    static const size_t sizes[] = {1, 7, 500, 3, 200000, 9, 70000, 1};
    SCOPED_ARENA(arena);
    unsigned char *blocks[LENGTH(sizes)];

    for (size_t i = 0; i < LENGTH(sizes); i++) {
        blocks[i] = arena_alloc(&arena, sizes[i], 1);
        assert_int_equal((uintptr_t)blocks[i] % 8, 0);
        for (size_t at = 0; at < sizes[i]; at++)
            blocks[i][at] += (unsigned char)(i + 1);
    }
    for (size_t i = 0; i < LENGTH(sizes); i++)
        for (size_t at = 0; at < sizes[i]; at++)
            assert_int_equal(blocks[i][at], i + 1);
}

static void add_a(void *buf)
{
    buf_add_char(buf, 'a');
}

static void add_b(void *buf)
{
    buf_add_char(buf, 'b');
}

static void deferred_calls_run_once_newest_first(void **state)
{
    SCOPED_BUF(calls);
    struct arena arena = {0};

    arena_defer(&arena, add_a, &calls);
    arena_defer(&arena, add_b, &calls);
    arena_done(&arena);
    arena_done(&arena);
    assert_string_equal(calls.data, "ba");
}

static void count_down(void *next)
{
    int *number = next;

    assert_int_equal(number[1], -1);
    number[0] = -1;
}

static size_t fill_arena(struct arena arena)
{
    int numbers[201] = {[200] = -1};

    for (size_t i = 0; i < 200; i++) {
        memset(arena_alloc(&arena, i, 1), 1, i);
        arena_defer(&arena, count_down, &numbers[i]);
    }

    size_t room = arena_room_used(&arena);

    arena_done(&arena);
    assert_int_equal(numbers[0], -1);
    return room;
}

static void the_room_that_was_used_is_enough(void **state)
{
    size_t least = fill_arena(arena_with_room(1 << 20));

    assert_true(fill_arena((struct arena){0}) > least); /* each chunk heads its deferrals anew */
    assert_int_equal(fill_arena(arena_with_room(least)), least);
}

static void bitsets_cross_word_boundaries(void **state)
{
    SCOPED_ARENA(arena);
    uint64_t *full = bitset_new_full(&arena, 130);
    uint64_t *some = bitset_new(&arena, 3);

    bitset_add(some, 63);
    bitset_add(some, 129);
    assert_int_equal(bitset_count(full, 3), 130);
    assert_int_equal(bitset_next(some, 3, 64), 129);
    assert_int_equal(bitset_next(some, 3, 130), BITSET_END);
    assert_true(bitset_is_subset(some, full, 3));
    assert_false(bitset_is_subset(full, some, 3));
    assert_true(bitset_intersect(full, some, 3));
    assert_int_equal(bitset_count(full, 3), 2);
}

static uint32_t longest_run(const struct table *table)
{
    uint32_t longest = 0;

    for (uint32_t i = 0, run = 0; i < table->capacity; i++) {
        run = table->items[i] ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

static void texts_that_are_chosen_to_collide_are_scattered(void **state)
{
    const uint32_t count = 512;
    struct atom_pool atoms;
    struct arena arena = {0};
    char text[16];

    atom_pool_init(&atoms, NULL, 0);
    for (uint32_t i = 0; atoms.pool.table.count < count; i++) {
        snprintf(text, sizeof(text), "%u", i);
        if (hash_text(text) % 1024 < 8)
            atom_intern_in(&atoms, &arena, text);
    }
    assert_in_range(longest_run(&atoms.pool.table), 1, count / 2);
    arena_done(&arena);
    atom_pool_done(&atoms);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_agrees_with_an_array),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(deferred_calls_run_once_newest_first),
        cmocka_unit_test(the_room_that_was_used_is_enough),
        cmocka_unit_test(bitsets_cross_word_boundaries),
        cmocka_unit_test(texts_that_are_chosen_to_collide_are_scattered),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
