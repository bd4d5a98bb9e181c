#include "net/exposition.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static size_t plain_length(const char *text)
{
    size_t length = 0;

    while (text[length] >= ' ' && text[length] <= '~' && text[length] != '\\' &&
           text[length] != '"')
        length++;
    return length;
}

/* One byte that is not UTF-8 would make Prometheus reject the whole scrape. */
static void add_escaped(struct buf *out, const char *text, bool quoted)
{
    while (*text) {
        size_t plain = plain_length(text);
        size_t length = plain ? plain : utf8_length(text);

        if (*text == '\n')
            buf_add_text(out, "\\n");
        else if (*text == '\\' || (quoted && *text == '"'))
            buf_printf(out, "\\%c", *text);
        else if (length == 0)
            buf_add_text(out, "\uFFFD");
        else
            buf_add(out, text, length);
        text += MAX(length, 1);
    }
}

/* Counts, millicores and ages in milliseconds, which make up a large scrape, need no printf. */
static bool add_thousandths(struct buf *out, double number)
{
    if (!(number >= 0 && number < 1e12))
        return false;

    uint64_t rest = (uint64_t)llround(number * 1000);
    char text[20];
    char *end = text + sizeof(text);
    char *at = end;

    if ((double)rest / 1000 != number)
        return false;
    for (int place = -3; place <= 0 || rest; place++, rest /= 10) {
        if (place == 0 && at != end)
            *--at = '.';
        if (place >= 0 || at != end || rest % 10)
            *--at = (char)('0' + rest % 10);
    }
    buf_add(out, at, (size_t)(end - at));
    return true;
}

static void add_number(struct buf *out, double number)
{
    char text[32];

    if (!isfinite(number)) {
        const char *infinity = number > 0 ? "+Inf" : "-Inf";

        buf_add_text(out, isnan(number) ? "NaN" : infinity);
        return;
    }
    if (add_thousandths(out, number))
        return;
    snprintf(text, sizeof(text), "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof(text), "%.17g", number);
    buf_add_text(out, text);
}

void exposition_header(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s ", name);
    add_escaped(out, help, false);
    buf_printf(out, "\n# TYPE %s %s\n", name, type);
}

static void open_label(struct buf *labels, const char *name)
{
    buf_separate(labels, ",");
    buf_add_text(labels, name);
    buf_add_text(labels, "=\"");
}

/* Most labels are short and need no escapes, and so go in with one call. */
static bool add_plain_label(struct buf *labels, const char *name, const char *value)
{
    char text[256];
    size_t name_length = strlen(name);
    size_t value_length = plain_length(value);
    char *at = text;

    if (value[value_length] || name_length + value_length > sizeof(text) - sizeof(",=\"\""))
        return false;
    if (labels->length)
        *at++ = ',';
    at = mempcpy(at, name, name_length);
    at = mempcpy(at, "=\"", 2);
    at = mempcpy(at, value, value_length);
    *at++ = '"';
    buf_add(labels, text, (size_t)(at - text));
    return true;
}

void exposition_label(struct buf *labels, const char *name, const char *value)
{
    if (add_plain_label(labels, name, value))
        return;
    open_label(labels, name);
    add_escaped(labels, value, true);
    buf_add_char(labels, '"');
}

void exposition_number_label(struct buf *labels, const char *name, double value)
{
    open_label(labels, name);
    add_number(labels, value);
    buf_add_char(labels, '"');
}

void exposition_sample(struct buf *out, const char *name, const char *suffix, const char *labels,
                       double value)
{
    buf_add_text(out, name);
    buf_add_text(out, suffix);
    if (*labels) {
        buf_add_char(out, '{');
        buf_add_text(out, labels);
        buf_add_char(out, '}');
    }
    buf_add_char(out, ' ');
    add_number(out, value);
    buf_add_char(out, '\n');
}
