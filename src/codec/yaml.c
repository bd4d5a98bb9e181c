/* Reading streams of documents. JSON goes to the JSON library, since libyaml refuses some of it
 * (surrogate pairs, long keys, values one after another); the rest goes to libyaml. */
#include "codec/yaml.h"

#include "codec/unicode.h"
#include "codec/yaml_stream.h"

/* `stream` has all but its text. */
static bool read_stream(struct document_stream stream, const char *text, size_t length)
{
    SCOPED_BUF(converted);

    if (!length)
        return true;
    if (!unicode_normalize(&text, &length, &converted, stream.err))
        return false;
    stream.text = text;
    stream.end = text + length;
    stream.line = 1;
    return stream_read_json(&stream) && stream_read_yaml(&stream);
}

bool yaml_parse_each(const char *text, size_t length, yaml_document_fn *visit, void *context,
                     struct error *err)
{
    struct document_stream stream = {
        .visit = visit, .context = context, .err = err, .most_aliased_mib = YAML_MAX_ALIASED_MIB};

    return read_stream(stream, text, length);
}

static bool keep_only(void *context, struct json *document, struct error *err)
{
    struct json **only = context;
    int line = json_line(document);

    if (!*only) {
        *only = document;
        return true;
    }
    json_free(document);
    return error_set(err, ERROR_INVALID, "line %d: expected only one document", line);
}

static struct json *parse_only(const char *text, size_t length, bool strict, struct error *err)
{
    struct json *only = NULL;
    struct document_stream stream = {
        .visit = keep_only, .context = (void *)&only, .err = err, .strict = strict};

    /* A running tenon reads such documents from Secrets, so a short one must stay small. */
    stream.most_aliased_mib = (int)MIN(1 + (length >> 14), YAML_MAX_ALIASED_MIB);
    if (read_stream(stream, text, length))
        return only ? only : json_new_null();
    json_free(only);
    return NULL;
}

struct json *yaml_parse(const char *text, size_t length, struct error *err)
{
    return parse_only(text, length, false, err);
}

struct json *yaml_parse_strict(const char *text, size_t length, struct error *err)
{
    return parse_only(text, length, true, err);
}
