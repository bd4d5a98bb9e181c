#include "cli/typo.h"

#include <string.h>

#include "base/text.h"

#define SHORTEST_HINT 3 /* fewer letters are near too many words */
#define SHORT_WORD 4

struct typo typo_start(const char *typed)
{
    size_t length = strlen(typed);

    return (struct typo){{typed, (size_t)(length >= SHORTEST_HINT) + (length > SHORT_WORD)}};
}

void typo_offer(struct typo *typo, const char *word)
{
    const char *typed = typo->guess.typed;

    guess_offer(&typo->guess, word);
    if (!typo->completion && strlen(typed) >= SHORTEST_HINT && text_starts_with(word, typed))
        typo->completion = word;
}

bool typo_advise(const struct typo *typo, const char *prefix, struct error *err)
{
    const char *meant = typo->guess.best ? typo->guess.best : typo->completion;
    struct error plain = *err;

    return meant && error_set(err, plain.kind, "%s; did you mean %s%s?", plain.text, prefix, meant);
}
