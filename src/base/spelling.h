/* Guessing which known word was meant. */
#pragma once

#include "base/macros.h"

/* Offer each known word in turn, and read `best`. */
struct guess {
    const char *typed;
    size_t most_edits; /* insertions, deletions, changes and swaps; case and width are free */
    const char *best;  /* the nearest word within `most_edits`, the first of equals; or NULL */
    bool known;        /* `typed` itself was offered */
};

void guess_offer(struct guess *guess, const char *word);
