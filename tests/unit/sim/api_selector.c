/* Selectors are parsed once, since a watch asks its own about every revision. */
#include "sim/api_selector.h"

#include <string.h>

#include "base/text.h"

static const char *take_until(struct arena *arena, const char **text, const char *stops)
{
    size_t length = strcspn(*text, stops);

    *text += length;
    return arena_strndup(arena, *text - length, length);
}

static struct api_term take_term(struct arena *arena, const char **text)
{
    struct api_term term = {.negated = **text == '!'};

    *text += term.negated;
    term.key = take_until(arena, text, "!=, ");
    term.negated |= **text == '!' || text_starts_with(*text, " notin");
    if (**text == ' ') {
        for (*text = strchrnul(*text, '('); **text && **text != ')';) {
            ++*text;
            vec_push_in(arena, &term.values, take_until(arena, text, ",)"));
        }
    } else if (**text && **text != ',') {
        *text += strspn(*text, "!=");
        vec_push_in(arena, &term.values, take_until(arena, text, ","));
    }
    *text += strspn(*text, "),");
    return term;
}

void api_selector_add(struct api_selector *selector, struct arena *arena, const char *text,
                      bool on_labels)
{
    while (*text) {
        struct api_term term = take_term(arena, &text);

        term.on_labels = on_labels;
        vec_push_in(arena, &selector->terms, term);
    }
}

static bool meets(const struct api_term *term, const struct json *object)
{
    const char *value = term->on_labels
                            ? json_string(json_get(json_at(object, "metadata.labels"), term->key))
                            : json_string_or(json_at(object, term->key), "");
    bool found = value && !term->values.count;

    VEC_EACH(wanted, &term->values)
        found |= text_equal(value, *wanted);
    return found != term->negated;
}

bool api_selector_matches(const struct api_selector *selector, const struct json *object)
{
    VEC_EACH(term, &selector->terms)
        if (!meets(term, object))
            return false;
    return true;
}
