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

/* East Asian input methods type U+FF01 to U+FF5E in place of ASCII. Returns the length, which is
 * over LONGEST_WORD if the text did not fit. */
static size_t narrow(const char *text, char out[static LONGEST_WORD + 1])
{
    const unsigned char *at = (const unsigned char *)text;
    size_t length = 0;

    while (*at && length <= LONGEST_WORD) {
        bool wide = at[0] == 0xef && (at[1] == 0xbc || at[1] == 0xbd) && at[2];

        out[length++] = (char)(wide ? ' ' + ((at[1] & 1) << 6 | (at[2] & 0x3f)) : *at);
        at += wide ? 3 : 1;
    }
    return length;
}

void guess_offer(struct guess *guess, const char *word)
{
    char letters[LONGEST_WORD + 1];
    size_t typed = narrow(guess->typed, letters);
    size_t length = strlen(word);

    guess->known |= strcmp(guess->typed, word) == 0;
    if (MAX(typed, length) > LONGEST_WORD ||
        MAX(typed, length) - MIN(typed, length) > guess->most_edits)
        return;

    size_t edits = count_edits(letters, typed, word, length);

    if (edits < guess->most_edits || (edits == guess->most_edits && !guess->best)) {
        guess->best = word;
        guess->most_edits = edits;
    }
}
