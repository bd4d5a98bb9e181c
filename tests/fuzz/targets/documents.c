/* JSON, YAML and merge patches. */
#include <string.h>

#include "base/text.h"
#include "codec/yaml.h"
#include "fuzz.h"
#include "kube/capi/object.h"

/* Writing mends bad UTF-8 and infinities. What it has written must read back as it is. */
void fuzz_json(const struct fuzz_input *in)
{
    SCOPED_BUF(pretty);
    SCOPED_BUF(compact);
    AUTO_JSON struct json *value = json_parse(in->text, in->length, in->err);

    if (!fuzz_accepted(in, value))
        return;
    json_write_pretty(&pretty, value);

    AUTO_JSON struct json *mended = json_parse(pretty.data, pretty.length, in->err);

    json_write(&compact, mended);

    AUTO_JSON struct json *again = json_parse(compact.data, compact.length, in->err);

    assert(mended && again && json_equal(mended, again));
}

/* JSON's parser lets bad UTF-8 through, which is not written back. */
static bool is_utf8(const char *text, size_t length)
{
    for (const char *end = text + length; text < end; text += MAX(utf8_length(text), 1U))
        if (*text && !utf8_length(text))
            return false;
    return true;
}

void fuzz_yaml(const struct fuzz_input *in)
{
    SCOPED_BUF(written);
    AUTO_JSON struct json *strict = yaml_parse_strict(in->text, in->length, in->err);
    AUTO_JSON struct json *value = yaml_parse(in->text, in->length, in->err);

    assert(!strict || (value && json_equal(strict, value)));
    if (!fuzz_accepted(in, value) || !is_utf8(in->text, in->length))
        return;
    yaml_write(&written, value);

    AUTO_JSON struct json *again = yaml_parse_strict(written.data, written.length, in->err);

    assert(again && json_equal(again, value));
}

/* A merge patch cannot set null. */
static void drop_nulls(struct json *value)
{
    struct json *next = NULL;

    for (struct json *member = json_first(value); member; member = next) {
        next = json_next(member);
        if (json_type(member) == JSON_NULL)
            json_free(json_detach(value, member));
    }
}

/* The difference between two objects turns the first into the second. */
void fuzz_patch(const struct fuzz_input *in)
{
    struct json *before = json_first(in->documents);
    const struct json *after = json_next(before);

    if (json_type(before) != JSON_OBJECT || json_type(after) != JSON_OBJECT)
        return;
    fuzz_walk(in->documents, drop_nulls);

    AUTO_JSON struct json *patch = capi_diff(before, after);

    json_merge(before, patch);
    assert(json_equal(before, after));
}
