/* Quantities as text. Parsing is exact for any number of digits, and takes linear time. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model/names.h"
#include "model/resources.h"

#define MOST_MILLI ((quantity_milli)INT64_MAX * 1000)
#define DIGITS "0123456789"
#define SPACES " \t\r\n"
#define HUGE_EXPONENT (INT64_C(1) << 40) /* more than any text has digits */

/* The digits, times ten to the `exponent`, times two to the `shift`. */
struct number {
    const char *digits; /* a point may follow the first `whole` of them */
    int64_t whole;
    int64_t count;
    int64_t exponent;
    int shift;
};

static const struct suffix {
    const char *text;
    int exponent;
    int shift;
} suffixes[] = {
    {"Ei", 0, 60}, {"E", 18, 0}, {"Pi", 0, 50}, {"P", 15, 0}, {"Ti", 0, 40}, {"T", 12, 0},
    {"Gi", 0, 30}, {"G", 9, 0},  {"Mi", 0, 20}, {"M", 6, 0},  {"Ki", 0, 10}, {"k", 3, 0},
    {"", 0, 0},    {"m", -3, 0}, {"u", -6, 0},  {"n", -9, 0},
};

static unsigned digit_at(const struct number *number, int64_t index)
{
    if (index < 0 || index >= number->count)
        return 0;
    return (unsigned)(number->digits[index + (index >= number->whole)] - '0');
}

static bool is_blank(const char *text)
{
    return !text[strspn(text, SPACES)];
}

static bool read_exponent(const char *text, int64_t *out)
{
    int64_t sign = *text == '-' ? -1 : 1;
    int64_t size = 0;

    text += *text == '-' || *text == '+';
    if (!isdigit((unsigned char)*text))
        return false;
    for (; isdigit((unsigned char)*text); text++)
        size = MIN(size * 10 + (*text - '0'), HUGE_EXPONENT);
    *out = sign * size;
    return is_blank(text);
}

static bool read_suffix(const char *text, struct number *number)
{
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        size_t length = strlen(suffixes[i].text);

        if (strncmp(text, suffixes[i].text, length) == 0 && is_blank(text + length)) {
            number->exponent = suffixes[i].exponent;
            number->shift = suffixes[i].shift;
            return true;
        }
    }
    return (*text == 'e' || *text == 'E') && read_exponent(text + 1, &number->exponent);
}

/* What the digits from `point` on are worth after the shift, rounded up: long multiplication. */
static quantity_milli fraction_value(const struct number *number, int64_t point)
{
    quantity_milli carry = 0;
    bool inexact = false;

    for (int64_t i = number->count - 1; i >= point && (i >= 0 || carry); i--) {
        carry += (quantity_milli)digit_at(number, i) << number->shift;
        inexact |= carry % 10 != 0;
        carry /= 10;
    }
    return carry + inexact;
}

static quantity_milli milli_value(const struct number *number)
{
    int64_t point = number->whole + number->exponent + 3;
    quantity_milli whole = 0;

    for (int64_t i = 0; i < point && (i < number->count || whole); i++) {
        whole = whole * 10 + digit_at(number, i);
        if (whole > MOST_MILLI >> number->shift)
            return MOST_MILLI;
    }
    return (whole << number->shift) + fraction_value(number, point);
}

bool quantity_parse_milli(const char *text, quantity_milli *out, struct error *err)
{
    const char *start = text + strspn(text, SPACES);
    struct number number = {.digits = start + (*start == '-' || *start == '+')};
    const char *end = number.digits + strspn(number.digits, DIGITS);

    number.whole = number.count = end - number.digits;
    if (*end == '.') {
        end += 1 + strspn(end + 1, DIGITS);
        number.count = end - number.digits - 1;
    }
    if (!number.count || !read_suffix(end, &number))
        return error_set(err, ERROR_INVALID, "\"%.64s\" is not a quantity such as 250m, 2 or 512Mi",
                         text);

    quantity_milli milli = milli_value(&number);

    if (milli && *start == '-')
        return error_set(err, ERROR_INVALID, "\"%.64s\" is negative", text);
    *out = milli;
    return true;
}

int64_t quantity_round(quantity_milli milli, const struct atom *name)
{
    quantity_milli amount = name == KNOWN(RESOURCE_CPU) ? milli : (milli + 999) / 1000;

    return amount > INT64_MAX ? INT64_MAX : (int64_t)amount;
}

bool quantity_parse(const char *text, const struct atom *name, int64_t *out, struct error *err)
{
    quantity_milli milli = 0;

    if (!quantity_parse_milli(text, &milli, err))
        return false;
    *out = quantity_round(milli, name);
    return true;
}

static struct quantity_text spell(int64_t count, const char *suffix)
{
    struct quantity_text out;

    snprintf(out.text, sizeof(out.text), "%" PRId64 "%s", count, suffix);
    return out;
}

static size_t spelt_length(int64_t count, const char *suffix)
{
    size_t digits = 1;

    while (count /= 10)
        digits++;
    return digits + strlen(suffix);
}

struct quantity_text quantity_format(const struct atom *name, int64_t amount)
{
    if (name == KNOWN(RESOURCE_CPU))
        return amount % 1000 ? spell(amount, "m") : spell(amount / 1000, "");

    int64_t best_count = amount;
    const char *best_suffix = "";

    for (const struct suffix *suffix = suffixes; *suffix->text; suffix++) {
        int64_t unit = INT64_C(1) << suffix->shift;

        for (int i = 0; i < suffix->exponent; i++)
            unit *= 10;
        if (amount % unit == 0 &&
            spelt_length(amount / unit, suffix->text) < spelt_length(best_count, best_suffix)) {
            best_count = amount / unit;
            best_suffix = suffix->text;
        }
    }
    return spell(best_count, best_suffix);
}
