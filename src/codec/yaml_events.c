/* Builds documents from libyaml's events, with their anchors, aliases and merge keys. */
#include <string.h>
#include <yaml.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "codec/unicode.h"
#include "codec/yaml_scalar.h"
#include "codec/yaml_stream.h"

#define UNRENDERED "is this a template that was not rendered?"
#define VALUE_BYTES 96 /* about what a value takes in memory, its text aside */

struct anchor {
    const struct json *value; /* NULL while it is being read */
    size_t bytes;
    int height;
};

struct reader {
    struct document_stream *stream;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t bytes;         /* of all values so far */
    size_t aliased_bytes; /* the share of aliases */
    int deepest;          /* within the value being read */

    /* For one document. */
    struct arena arena;
    struct map *anchors;
    struct json *spares; /* values outside the document that an anchor may still name */
};

static int event_line(const struct reader *reader)
{
    return reader->stream->line + (int)reader->event.start_mark.line;
}

static struct json *refuse(struct reader *reader, const char *problem)
{
    stream_refuse(reader->stream, event_line(reader), problem);
    return NULL;
}

static bool reach_depth(struct reader *reader, int depth)
{
    reader->deepest = MAX(reader->deepest, depth);
    return stream_allows_depth(reader->stream, event_line(reader), depth);
}

/* Whether the line around `at` has a directive of Helm's or Terraform's, before any quote. */
static bool is_template_line(const struct reader *reader, const char *at)
{
    while (at > reader->stream->text && at[-1] != '\n')
        at--;
    for (; at + 1 < reader->stream->end && !strchr("\n\"'", *at); at++)
        if ((at[0] == '{' || at[0] == '%') && at[1] == '{')
            return true;
    return false;
}

/* What the text at a fault shows of its cause, which libyaml does not name; or "". */
static const char *explain_fault(const struct reader *reader)
{
    const char *at = reader->stream->text;

    /* libyaml counts characters, not bytes. */
    for (size_t left = reader->parser.problem_mark.index; left && at < reader->stream->end; left--)
        at += MAX(utf8_length(at), 1U);
    if (at >= reader->stream->end)
        return "";
    if (*at == '\t')
        return "; indent with spaces, not tabs";
    if (is_template_line(reader, at))
        return "; " UNRENDERED;
    return *at == '`' ? "; remove the Markdown fence" : "";
}

static bool syntax_error(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    int line = reader->stream->line + (int)parser->problem_mark.line;

    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0;
             i < parser->problem_offset && reader->stream->text + i < reader->stream->end; i++)
            line += reader->stream->text[i] == '\n';
    if (!parser->context)
        return error_set(reader->stream->err, ERROR_INVALID, "line %d: not valid YAML: %s%s", line,
                         parser->problem ? parser->problem : "out of memory",
                         explain_fault(reader));
    return error_set(reader->stream->err, ERROR_INVALID,
                     "line %d: not valid YAML: %s %s from line %d%s", line, parser->problem,
                     parser->context, reader->stream->line + (int)parser->context_mark.line,
                     explain_fault(reader));
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || syntax_error(reader);
}

static struct json *read_value(struct reader *reader, int depth);

static struct json *read_scalar(struct reader *reader)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    bool resolves = tag ? text_equal(tag, YAML_INT_TAG) || text_equal(tag, YAML_FLOAT_TAG) ||
                              text_equal(tag, YAML_BOOL_TAG) || text_equal(tag, YAML_NULL_TAG)
                        : reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    if (strlen(text) != reader->event.data.scalar.length)
        return refuse(reader, NUL_IN_STRING);
    reader->bytes += reader->event.data.scalar.length;

    struct json *value = resolves ? yaml_scalar_resolve(text) : json_new_string(text);

    return value ? value : refuse(reader, "a number is not finite");
}

static bool count_copy(struct reader *reader, size_t bytes)
{
    reader->aliased_bytes += bytes;
    return reader->aliased_bytes <= (size_t)reader->stream->most_aliased_mib << 20 ||
           error_set(reader->stream->err, ERROR_INVALID,
                     "line %d: aliases expand to more than %d MiB", event_line(reader),
                     reader->stream->most_aliased_mib);
}

static struct json *read_alias(struct reader *reader, int depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = map_get(reader->anchors, name);

    if (!anchor || !anchor->value) {
        error_set(reader->stream->err, ERROR_INVALID, "line %d: alias *%s %s", event_line(reader),
                  name, anchor ? "is inside its own anchor" : "has no anchor before it");
        return NULL;
    }
    if (!count_copy(reader, anchor->bytes) || !reach_depth(reader, depth + anchor->height))
        return NULL;
    reader->bytes += anchor->bytes;
    return json_copy(anchor->value);
}

static bool read_items(struct reader *reader, struct json *array, int depth)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;

        struct json *item = read_value(reader, depth + 1);

        if (!item)
            return false;
        json_append(array, item);
    }
    return false;
}

static bool merge_mapping(struct reader *reader, struct json *object, const struct json *source)
{
    if (json_type(source) != JSON_OBJECT)
        return refuse(reader, "<< needs a mapping or a list of mappings");
    JSON_EACH(member, source)
        json_add(object, json_key(member), json_copy(member));
    return true;
}

/* Earlier mappings of a list take precedence, so they are added last. */
static bool merge(struct reader *reader, struct json *object, const struct json *source)
{
    if (json_type(source) != JSON_ARRAY)
        return merge_mapping(reader, object, source);

    size_t count = 0;
    const struct json **items =
        ARENA_ARRAY(&reader->arena, const struct json *, json_count(source));

    JSON_EACH(item, source)
        items[count++] = item;
    while (count--)
        if (!merge_mapping(reader, object, items[count]))
            return false;
    return true;
}

/* `own` gathers the keys that did not come from a merge, if the reader is strict. */
static bool add_member(struct reader *reader, struct json *object, struct map *own,
                       const struct json *key, struct json *value)
{
    SCOPED_BUF(spelling);

    if (json_type(key) == JSON_BOOL || json_type(key) == JSON_NUMBER)
        json_write(&spelling, key);

    const char *text = json_string_or(key, spelling.data);

    json_set_line(value, json_line(key));
    if (text) {
        json_add(object, text, value);
        return !reader->stream->strict || !map_put(own, json_key(value), value) ||
               stream_refuse_repeat(reader->stream, value);
    }
    json_free(value);
    return refuse(reader, json_type(key) == JSON_OBJECT
                              ? "a key is a mapping; " UNRENDERED
                              : "a key must be a string, a number or a boolean");
}

static bool read_member(struct reader *reader, struct json *object, struct map *own, int depth)
{
    bool scalar = reader->event.type == YAML_SCALAR_EVENT;
    bool merges = scalar && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                  text_equal((const char *)reader->event.data.scalar.value, "<<");
    bool spare_key = !scalar || reader->event.data.scalar.anchor;
    struct json *key = read_value(reader, depth + 1);
    AUTO_JSON struct json *owned_key = spare_key ? NULL : key;
    size_t bytes = reader->bytes;

    if (key && spare_key)
        json_append(reader->spares, key);

    struct json *value = key && advance(reader) ? read_value(reader, depth + 1) : NULL;

    if (!value)
        return false;
    if (!merges)
        return add_member(reader, object, own, key, value);
    json_append(reader->spares, value);
    return count_copy(reader, reader->bytes - bytes) && merge(reader, object, value);
}

static bool read_members(struct reader *reader, struct json *object, int depth)
{
    CLEANUP(map_done) struct map own = {0};

    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            object_drop_overridden(object, reader->spares);
            return true;
        }
        if (!read_member(reader, object, &own, depth))
            return false;
    }
    return false;
}

static struct json *read_container(struct reader *reader, int depth)
{
    bool mapping = reader->event.type == YAML_MAPPING_START_EVENT;
    struct json *container = mapping ? json_new_object() : json_new_array();

    if (mapping ? read_members(reader, container, depth) : read_items(reader, container, depth))
        return container;
    json_free(container);
    return NULL;
}

static struct anchor *declare_anchor(struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    const yaml_char_t *name = event->data.scalar.anchor;

    if (event->type == YAML_MAPPING_START_EVENT)
        name = event->data.mapping_start.anchor;
    else if (event->type == YAML_SEQUENCE_START_EVENT)
        name = event->data.sequence_start.anchor;
    if (!name)
        return NULL;

    struct anchor *anchor = ARENA_NEW(&reader->arena, struct anchor);

    map_put(reader->anchors, (const char *)name, anchor);
    return anchor;
}

/* Reads the value that starts at the current event, and stops at its last event. */
static struct json *read_value(struct reader *reader, int depth)
{
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth);

    struct anchor *anchor = declare_anchor(reader);
    int line = event_line(reader);
    int deepest_before = reader->deepest;
    size_t bytes_before = reader->bytes;

    reader->deepest = 0;
    reader->bytes += VALUE_BYTES;
    if (!reach_depth(reader, depth))
        return NULL;

    struct json *value = reader->event.type == YAML_SCALAR_EVENT ? read_scalar(reader)
                                                                 : read_container(reader, depth);

    json_set_line(value, line);
    if (anchor)
        *anchor = (struct anchor){value, reader->bytes - bytes_before, reader->deepest - depth};
    reader->deepest = MAX(reader->deepest, deepest_before);
    return value;
}

static bool read_document(struct reader *reader)
{
    reader->anchors = map_new_in(&reader->arena);
    reader->spares = json_new_array();

    struct json *document = advance(reader) ? read_value(reader, 0) : NULL;

    json_free(reader->spares);
    arena_done(&reader->arena);
    return document && stream_deliver(reader->stream, document);
}

bool stream_read_yaml(struct document_stream *stream)
{
    struct reader reader = {stream};
    bool ok = true;

    if (!yaml_parser_initialize(&reader.parser))
        abort(); /* out of memory */
    yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)stream->text,
                                 (size_t)(stream->end - stream->text));
    while (ok && reader.event.type != YAML_STREAM_END_EVENT)
        ok = advance(&reader) &&
             (reader.event.type != YAML_DOCUMENT_START_EVENT || read_document(&reader));
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return ok;
}
