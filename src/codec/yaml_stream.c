#include "codec/yaml_stream.h"

#include <string.h>

#include "base/map.h"

#define SMALL_MAPPING 12

bool stream_deliver(struct document_stream *stream, struct json *document)
{
    if (json_type(document) != JSON_NULL)
        return stream->visit(stream->context, document, stream->err);
    json_free(document);
    return true;
}

bool stream_refuse(struct document_stream *stream, int line, const char *problem)
{
    return error_set(stream->err, ERROR_INVALID, "line %d: %s", line, problem);
}

bool stream_refuse_repeat(struct document_stream *stream, const struct json *member)
{
    return error_set(stream->err, ERROR_INVALID, "line %d: the key \"%.80s\" is given twice",
                     json_line(member), json_key(member));
}

bool stream_allows_depth(struct document_stream *stream, int line, int depth)
{
    return depth <= YAML_MAX_DEPTH ||
           error_set(stream->err, ERROR_INVALID, "line %d: nested more than %d levels deep", line,
                     YAML_MAX_DEPTH);
}

static struct json *find_later_twin(const struct json *member)
{
    struct json *twin = json_next(member);

    while (twin && strcmp(json_key(twin), json_key(member)) != 0)
        twin = json_next(twin);
    return twin;
}

void object_drop_overridden(struct json *object, struct json *spares)
{
    struct map last = {0};
    bool small = json_count(object) <= SMALL_MAPPING;
    struct json *next = NULL;

    for (struct json *member = json_first(object); member; member = next) {
        struct json *loser = NULL;

        next = json_next(member);
        if (!small)
            loser = map_put(&last, json_key(member), member);
        else if (find_later_twin(member))
            loser = member;
        if (loser)
            json_append(spares, json_detach(object, loser));
    }
    map_done(&last);
}
