/* The documents of a stream that are JSON. The library keeps neither lines nor digits, so its
 * values are walked beside their text, which is known by then to be well formed. */
#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "codec/yaml_scalar.h"
#include "codec/yaml_stream.h"

static void skip_any(struct document_stream *stream, const char *characters)
{
    for (; stream->text < stream->end; stream->text++) {
        if ((unsigned char)*stream->text > ' ' && !strchr(characters, *stream->text))
            break;
        stream->line += *stream->text == '\n';
    }
}

static bool skip_string(struct document_stream *stream)
{
    for (stream->text++; *stream->text != '"'; stream->text++) {
        if (*stream->text == '\\')
            stream->text++;
        else if (*stream->text)
            continue;
        if (!*stream->text || strncmp(stream->text, "u0000", strlen("u0000")) == 0)
            return stream_refuse(stream, stream->line, NUL_IN_STRING);
    }
    stream->text++;
    return true;
}

/* Returns the value to keep: `value` itself, or a more exact one. */
static struct json *walk_word(struct document_stream *stream, struct json *value)
{
    const char *start = stream->text;

    while (isalnum((unsigned char)*stream->text) || strchr("+-.", *stream->text))
        stream->text++;
    if (json_type(value) != JSON_NUMBER)
        return value;

    AUTO_FREE char *digits = xstrndup(start, (size_t)(stream->text - start));

    json_free(value);
    return yaml_scalar_resolve(digits);
}

static bool walk_container(struct document_stream *stream, struct json *container,
                           struct json *spares, int depth)
{
    bool object = json_type(container) == JSON_OBJECT;

    if (!stream_allows_depth(stream, stream->line, depth))
        return false;
    json_set_line(container, stream->line);
    stream->text++;
    for (size_t left = json_count(container); left; left--) {
        skip_any(stream, ",");
        if (object && !skip_string(stream))
            return false;
        skip_any(stream, ":");

        /* Each member goes from the front to the back, so that it can be exchanged on its way. */
        struct json *member = json_detach(container, json_first(container));
        AUTO_FREE char *key = object ? xstrdup(json_key(member)) : NULL;
        enum json_type type = json_type(member);

        if (type < JSON_STRING)
            member = walk_word(stream, member);
        json_set_line(member, stream->line);
        member = object ? json_add(container, key, member) : json_append(container, member);
        if (type == JSON_STRING
                ? !skip_string(stream)
                : type > JSON_STRING && !walk_container(stream, member, spares, depth + 1))
            return false;
    }
    skip_any(stream, "");
    stream->text++;
    if (object)
        object_drop_overridden(container, spares);
    return !stream->strict || !json_first(spares) ||
           stream_refuse_repeat(stream, json_first(spares));
}

bool stream_read_json(struct document_stream *stream)
{
    for (;;) {
        struct document_stream start = *stream;
        struct error ignored;
        size_t used = 0;
        struct json *document = NULL;

        skip_any(stream, "");
        if (stream->text < stream->end && strchr("{[", *stream->text))
            document = json_parse_prefix(stream->text, (size_t)(stream->end - stream->text), &used,
                                         &ignored);
        if (!document) {
            if (stream->text < stream->end)
                *stream = start; /* YAML needs the indentation */
            return true;
        }

        struct json *spares = json_new_array();
        bool walked = walk_container(stream, document, spares, 0);

        json_free(spares);
        if (!walked)
            json_free(document);
        if (!walked || !stream_deliver(stream, document))
            return false;
    }
}
