/* Reading replies and building requests: the small helpers of client.h. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "cloud/aws/api/client.h"

int64_t aws_int(const struct json *value, int64_t fallback)
{
    const char *text = json_string(value);
    int64_t number = 0;

    if (!text)
        return json_int_or(value, fallback);
    return text_to_int(text, &number) ? number : fallback;
}

double aws_number(const struct json *value, double fallback)
{
    const char *text = json_string(value);
    char *end = NULL;

    if (!text)
        return json_number_or(value, fallback);

    double number = strtod(text, &end);

    return end > text && !*end && isfinite(number) ? number : fallback;
}

bool aws_is_true(const struct json *value)
{
    const char *text = json_string(value);

    return json_is_true(value) || text_equal(text, "true") || text_equal(text, "True");
}

struct json *aws_add_filter(struct json *parameters, const char *name, const char *value)
{
    struct json *filter = json_append(json_ensure_array(parameters, "Filter"), json_new_object());

    json_set_string(filter, "Name", name);

    struct json *values = json_ensure_array(filter, "Value");

    if (value)
        json_append(values, json_new_string(value));
    return values;
}

const char *aws_tag(const struct json *tags, const char *key)
{
    JSON_EACH(tag, tags) {
        if (text_equal(json_string(json_get(tag, "key")), key))
            return json_string_or(json_get(tag, "value"), "");
        if (text_equal(json_string(json_get(tag, "Key")), key))
            return json_string_or(json_get(tag, "Value"), "");
    }
    return NULL;
}
