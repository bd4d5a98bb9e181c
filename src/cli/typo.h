/* Suggestions for a word of the command line that means nothing. */
#pragma once

#include "base/error.h"
#include "base/spelling.h"

/* Offer each known word in turn. They and `typed` must outlast it. */
struct typo {
    struct guess guess;
    const char *completion; /* the first word that begins with what was typed */
};

struct typo typo_start(const char *typed);
void typo_offer(struct typo *typo, const char *word);

/* Ends the error with the word that was probably meant, after `prefix`, if there is one. Returns
 * false. */
bool typo_advise(const struct typo *typo, const char *prefix, struct error *err);
