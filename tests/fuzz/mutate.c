#include "mutate.h"

#include <string.h>

#include "base/text.h"
#include "base/vec.h"

#define GROWTH 32 /* of a string, in one step */

/* Values at the edges of the types and notations that fields have. */
static const char EDGES[] =
    "[null, true, false, [], {}, [null], [{}], [[]], [\"\"], 0, 1, 2, -1, 0.5, 100, 101, 65536,"
    " 2147483647, 2147483648, -2147483648, 4294967295, 4294967296, 9007199254740992,"
    " 9e15, 9.2e18, -9.2e18, 1e19, 1e308, -1e308, 5e-324,"
    " \"\", \"0\", \"-1\", \"2147483647\", \"4294967296\", \"9223372036854775807\","
    " \"-9223372036854775808\", \"18446744073709551616\", \"1e308\", \"1e-308\", \"nan\", \"inf\","
    " \"7Ei\", \"8Ei\", \"9e18\", \"9223372036854775807m\", \"1n\", \"0%\", \"100%\", \"-100%\","
    " \"9223372036854775807%\", \"0s\", \"1ns\", \"2562047h\", \"-2562047h\", \"Never\","
    " \"0001-01-01T00:00:00Z\", \"9999-12-31T23:59:59Z\", \"*\", \"/\", \"a\\nb\", \"\\u00e9\"]";

struct place {
    struct json *parent;
    struct json *value;
    const char *label; /* the parent's key, or the nearest above it */
};

struct places {
    struct place *items;
    uint32_t count;
    uint32_t capacity;
};

static void gather(struct arena *arena, struct places *places, struct json *parent,
                   const char *label)
{
    JSON_EACH(value, parent) {
        vec_push_in(arena, places, (struct place){parent, value, label});
        gather(arena, places, value, json_type(parent) == JSON_OBJECT ? json_key(value) : label);
    }
}

static struct places places_in(struct arena *arena, struct json *root)
{
    struct places places = {0};

    gather(arena, &places, root, "");
    return places;
}

static struct place pick(struct places places, struct rng *rng)
{
    return places.items[rng_below(rng, places.count)];
}

static struct json *new_edge(struct rng *rng)
{
    static struct json *edges;
    struct error err;

    if (!edges)
        edges = json_parse(EDGES, strlen(EDGES), &err);

    const struct json *edge = json_first(edges);

    for (uint64_t left = rng_below(rng, json_count(edges)); left; left--)
        edge = json_next(edge);
    return json_copy(edge);
}

static const char *mutated_text(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    char *copy = memcpy(arena_alloc(arena, length + GROWTH + 1, 1), text, length + 1);

    copy[LLVMFuzzerMutate((uint8_t *)copy, length, length + GROWTH)] = '\0';
    return copy;
}

static struct json *new_variant(struct arena *arena, const struct json *value, struct rng *rng)
{
    if (json_type(value) == JSON_STRING)
        return json_new_string(mutated_text(arena, json_string(value)));
    if (json_type(value) == JSON_NUMBER)
        return json_new_number(json_number_or(value, 0) * (double)rng_below(rng, 4) +
                               (double)rng_below(rng, 5) - 2);
    return new_edge(rng);
}

static void add_take(struct json *parent, const char *key, struct json *value)
{
    if (json_type(parent) == JSON_OBJECT)
        json_set(parent, key, value);
    else
        json_append(parent, value);
}

static void replace_take(struct place place, struct json *value)
{
    AUTO_JSON struct json *old = json_detach(place.parent, place.value);

    add_take(place.parent, json_key(old), value);
}

void mutate_value(struct json *root, struct rng *rng)
{
    SCOPED_ARENA(arena);
    struct places places = places_in(&arena, root);
    struct place place = pick(places, rng);
    const char *key = json_type(place.parent) == JSON_OBJECT ? json_key(place.value) : "";
    uint64_t choice = rng_below(rng, 10);

    if (choice < 3)
        replace_take(place, new_variant(&arena, place.value, rng));
    else if (choice < 7)
        replace_take(place, new_edge(rng));
    else if (choice < 8)
        replace_take(place, json_copy(pick(places, rng).value));
    else if (choice < 9)
        add_take(place.parent, mutated_text(&arena, key), json_copy(place.value));
    else
        json_free(json_detach(place.parent, place.value));
}

void mutate_by_graft(struct json *root, struct json *donor, struct rng *rng)
{
    SCOPED_ARENA(arena);
    struct place scion = pick(places_in(&arena, donor), rng);
    struct places places = places_in(&arena, root);
    struct places alike = {0};

    VEC_EACH(place, &places)
        if (text_equal(place->label, scion.label) &&
            json_type(place->parent) == json_type(scion.parent))
            vec_push_in(&arena, &alike, *place);
    if (alike.count)
        add_take(pick(alike, rng).parent, json_key(scion.value), json_copy(scion.value));
}
