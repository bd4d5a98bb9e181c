/* Label and field selectors, in the form that they have in a query. */
#pragma once

#include "base/vec.h"
#include "codec/json.h"

struct api_term {
    const char *key;
    bool on_labels;
    bool negated;
    VEC(const char *) values; /* with none, the term asks whether the label exists */
};

/* A zeroed selector selects everything. */
struct api_selector {
    VEC(struct api_term) terms;
};

/* Adds terms of the forms `k`, `!k`, `k=v`, `k==v`, `k!=v`, `k in (a,b)` and `k notin (a,b)`. */
void api_selector_add(struct api_selector *selector, struct arena *arena, const char *text,
                      bool on_labels);
bool api_selector_matches(const struct api_selector *selector, const struct json *object);
