/* Printing YAML in block style, so that readers of versions 1.1 and 1.2 agree on its meaning. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "codec/yaml.h"
#include "codec/yaml_scalar.h"

#define LONGEST_SIMPLE_KEY 1000 /* YAML allows 1,024 characters */

static bool may_be_plain(const char *text)
{
    if (!isalpha((unsigned char)*text))
        return false;
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-_./", *c))
            return false;

    AUTO_JSON struct json *meaning = yaml_scalar_resolve(text);

    return json_type(meaning) == JSON_STRING;
}

/* A JSON string is a YAML string, but for characters that YAML forbids or takes for line ends. */
static void write_string(struct buf *out, const char *text)
{
    SCOPED_BUF(quoted);

    if (may_be_plain(text)) {
        buf_add_text(out, text);
        return;
    }
    buf_add_json_string(&quoted, text);
    for (const unsigned char *c = (const unsigned char *)buf_text(&quoted); *c; c++) {
        if (c[0] == 0xc2 && c[1] < 0xa0) {
            buf_printf(out, "\\u%04x", *++c);
        } else if ((c[0] == 0xe2 && c[1] == 0x80) || c[0] == 0xef) {
            buf_printf(out, "\\u%04x", (c[0] & 0xfU) << 12 | (c[1] & 0x3fU) << 6 | (c[2] & 0x3fU));
            c += 2;
        } else {
            buf_add_char(out, (char)*c);
        }
    }
}

static void write_scalar(struct buf *out, const struct json *value)
{
    SCOPED_BUF(text);

    if (json_type(value) == JSON_STRING) {
        write_string(out, json_string(value));
        return;
    }
    if (fabs(json_number_or(value, 0)) > (double)LARGEST_EXACT_INTEGER &&
        isfinite(json_number_or(value, 0)))
        buf_printf(&text, "%.16e", json_number_or(value, 0)); /* digits alone would be a string */
    else
        json_write(&text, value);

    /* YAML 1.1 reads 1e-05 as a string, and 1.0e-05 as a number. */
    const char *spelling = buf_text(&text);
    int mantissa = (int)strcspn(spelling, ".e");
    bool needs_point = json_type(value) == JSON_NUMBER && spelling[mantissa] == 'e';

    buf_printf(out, "%.*s%s%s", mantissa, spelling, needs_point ? ".0" : "", spelling + mantissa);
}

static void write_key(struct buf *out, const char *key, int indent)
{
    SCOPED_BUF(text);

    write_string(&text, key);
    if (text.length > LONGEST_SIMPLE_KEY)
        buf_printf(out, "? %s\n%*s:", buf_text(&text), indent, "");
    else
        buf_printf(out, "%s:", buf_text(&text));
}

/* The first line's indentation has been written. */
static void write_value(struct buf *out, const struct json *value, int indent)
{
    if (!json_first(value)) {
        write_scalar(out, value);
        buf_add_char(out, '\n');
    }
    JSON_EACH(member, value) {
        if (member != json_first(value))
            buf_add_spaces(out, (size_t)indent);
        if (json_type(value) == JSON_ARRAY)
            buf_add_char(out, '-');
        else
            write_key(out, json_key(member), indent);
        if (json_type(value) == JSON_OBJECT && json_first(member))
            buf_printf(out, "\n%*s", indent + 2, "");
        else
            buf_add_char(out, ' ');
        write_value(out, member, indent + 2);
    }
}

void yaml_write(struct buf *out, const struct json *value)
{
    write_value(out, value, 0);
}
