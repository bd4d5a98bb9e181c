#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool text_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool text_empty(const char *text)
{
    return !text || !*text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t wanted = strlen(suffix);

    return length >= wanted && memcmp(text + length - wanted, suffix, wanted) == 0;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool text_to_int(const char *text, int64_t *out)
{
    char *end = NULL;

    if (!is_digit(text[*text == '-' || *text == '+']))
        return false;
    errno = 0;

    long long value = strtoll(text, &end, 10);

    if (errno || *end)
        return false;
    *out = value;
    return true;
}

int text_compare_natural(const char *a, const char *b)
{
    size_t at = 0;
    bool in_number = false;

    for (; a[at] && a[at] == b[at]; at++)
        in_number = is_digit(a[at]);
    if (in_number || (is_digit(a[at]) && is_digit(b[at]))) {
        size_t end = at;

        while (is_digit(a[end]) && is_digit(b[end]))
            end++;
        if (is_digit(a[end]) != is_digit(b[end]))
            return is_digit(a[end]) ? 1 : -1;
    }
    return COMPARE((unsigned char)a[at], (unsigned char)b[at]);
}

size_t utf8_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }

    bool surrogate = code >= 0xd800 && code <= 0xdfff;

    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}
