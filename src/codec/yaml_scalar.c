#include "codec/yaml_scalar.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define DIGITS "0123456789"
#define DOUBLE_DIGITS 17

/* `words` has a space before and after each word. */
static bool is_among(const char *text, const char *words)
{
    size_t length = strlen(text);

    if (length > sizeof("false") || strchr(text, ' '))
        return false;
    for (const char *word = strstr(words, text); word; word = strstr(word + 1, text))
        if (word[-1] == ' ' && word[length] == ' ')
            return true;
    return false;
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

static int take_base(const char **digits)
{
    if (**digits != '0')
        return 10;

    int letter = tolower((unsigned char)(*digits)[1]);

    if (letter != 'x' && letter != 'o' && letter != 'b')
        return 8;
    *digits += 2;
    if (letter == 'x')
        return 16;
    return letter == 'o' ? 8 : 2;
}

static struct json *resolve_integer(const char *text)
{
    const char *digits = skip_sign(text);
    int base = take_base(&digits);
    char *end = NULL;
    char decimal[32];

    if (!*digits || digits[strspn(digits, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS)])
        return NULL;
    errno = 0;

    unsigned long long value = strtoull(digits, &end, base);

    if (errno || *end)
        return NULL;
    if (value <= LARGEST_EXACT_INTEGER)
        return json_new_number(*text == '-' ? -(double)value : (double)value);
    snprintf(decimal, sizeof(decimal), "%s%llu", *text == '-' ? "-" : "", value);
    return json_new_string(decimal);
}

static struct json *resolve_float(const char *text)
{
    const char *digits = skip_sign(text);
    char *end = NULL;

    if (digits[strspn(digits, DIGITS ".eE+-")])
        return NULL;
    errno = 0;

    double value = strtod(text, &end);
    const char *significant = digits + strspn(digits, "0.");
    size_t length = strcspn(significant, "eE");

    if (end == text || *end)
        return NULL;
    while (length && strchr("0.", significant[length - 1]))
        length--;
    length -= memchr(significant, '.', length) != NULL;
    if (errno || length > DOUBLE_DIGITS || strspn(significant, DIGITS) >= DOUBLE_DIGITS)
        return json_new_string(text);
    return json_new_number(value);
}

static struct json *resolve_number(const char *text)
{
    AUTO_FREE char *bare = xstrdup(text);
    size_t length = 0;

    for (; *text; text++)
        if (*text != '_')
            bare[length++] = *text;
    bare[length] = '\0';

    struct json *integer = resolve_integer(bare);

    return integer ? integer : resolve_float(bare);
}

struct json *yaml_scalar_resolve(const char *text)
{
    struct json *number = NULL;

    if (!*text || is_among(text, " ~ null Null NULL "))
        return json_new_null();
    if (is_among(text, " y Y yes Yes YES on On ON true True TRUE "))
        return json_new_bool(true);
    if (is_among(text, " n N no No NO off Off OFF false False FALSE "))
        return json_new_bool(false);
    if (strchr(DIGITS "+-.", *text)) {
        const char *word = skip_sign(text);

        if (*word && is_among(word, " .inf .Inf .INF .nan .NaN .NAN "))
            return NULL;
        number = resolve_number(text);
    }
    return number ? number : json_new_string(text);
}
