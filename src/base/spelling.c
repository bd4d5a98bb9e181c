#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 80

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;

            if (i && j) {
                least = 1U + MIN(edits[i - 1][j], edits[i][j - 1]);
                least = MIN(least, (size_t)edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                least = MIN(least, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (uint8_t)least;
        }
    }
    return edits[a_length][b_length];
}

void guess_offer(struct guess *guess, const char *word)
{
    size_t typed = strlen(guess->typed);
    size_t length = strlen(word);

    guess->known |= strcmp(guess->typed, word) == 0;
    if (MAX(typed, length) > LONGEST_WORD ||
        MAX(typed, length) - MIN(typed, length) > guess->most_edits)
        return;

    size_t edits = count_edits(guess->typed, typed, word, length);

    if (edits < guess->most_edits || (edits == guess->most_edits && !guess->best)) {
        guess->best = word;
        guess->most_edits = edits;
    }
}
