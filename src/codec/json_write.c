/* Printing JSON. The library's printer writes 10^15 as 1e+15, which the API server refuses for
 * an integer, and passes malformed UTF-8 through. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/json.h"

#define COMPACT (-1)

static void write_value(struct buf *out, const struct json *value, int depth);

static void write_number(struct buf *out, const struct json *value)
{
    double number = json_number_or(value, 0);
    int64_t whole = json_int_or(value, INT64_MIN);
    char text[32];

    if (whole != INT64_MIN) {
        buf_printf(out, "%" PRId64, whole);
        return;
    }
    snprintf(text, sizeof(text), "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof(text), "%.17g", number);
    buf_add_text(out, isfinite(number) ? text : "null");
}

static void break_line(struct buf *out, int depth)
{
    if (depth == COMPACT)
        return;
    buf_add_char(out, '\n');
    buf_add_spaces(out, 2 * (size_t)depth);
}

static void write_members(struct buf *out, const struct json *container, int depth)
{
    bool object = json_type(container) == JSON_OBJECT;
    int inner = depth == COMPACT ? COMPACT : depth + 1;

    buf_add_char(out, object ? '{' : '[');
    JSON_EACH(member, container) {
        break_line(out, inner);
        if (object) {
            buf_add_json_string(out, json_key(member));
            buf_add_text(out, depth == COMPACT ? ":" : ": ");
        }
        write_value(out, member, inner);
        if (json_next(member))
            buf_add_char(out, ',');
        else
            break_line(out, depth);
    }
    buf_add_char(out, object ? '}' : ']');
}

static void write_value(struct buf *out, const struct json *value, int depth)
{
    switch (json_type(value)) {
    case JSON_NULL:
        buf_add_text(out, "null");
        break;
    case JSON_BOOL:
        buf_add_text(out, json_is_true(value) ? "true" : "false");
        break;
    case JSON_NUMBER:
        write_number(out, value);
        break;
    case JSON_STRING:
        buf_add_json_string(out, json_string(value));
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        write_members(out, value, depth);
        break;
    }
}

void json_write(struct buf *out, const struct json *value)
{
    write_value(out, value, COMPACT);
}

void json_write_pretty(struct buf *out, const struct json *value)
{
    write_value(out, value, 0);
}

void json_write_nested(struct buf *out, const struct json *value, int depth)
{
    write_value(out, value, depth);
}
