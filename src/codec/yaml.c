/* Reading streams of documents. JSON goes to the JSON library, since libyaml refuses some of it
 * (surrogate pairs, long keys, values one after another); the rest goes to libyaml. */
#include "codec/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "codec/unicode.h"
#include "codec/yaml_scalar.h"

#define VALUE_BYTES 96 /* about what a value takes in memory, its text aside */
#define SMALL_MAPPING 12

struct anchor {
    const struct json *value; /* NULL while it is being read */
    size_t bytes;
    int height;
};

struct reader {
    const char *text; /* what is left to read */
    const char *end;
    int line; /* of `text` */
    yaml_document_fn *visit;
    void *context;
    struct error *err;
    bool strict; /* a repeated key is an error */
    int most_aliased_mib;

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
    return reader->line + (int)reader->event.start_mark.line;
}

static struct json *refuse(struct reader *reader, const char *problem)
{
    error_set(reader->err, ERROR_INVALID, "line %d: %s", event_line(reader), problem);
    return NULL;
}

static bool reach_depth(struct reader *reader, int depth)
{
    reader->deepest = MAX(reader->deepest, depth);
    return depth <= YAML_MAX_DEPTH ||
           error_set(reader->err, ERROR_INVALID, "line %d: nested more than %d levels deep",
                     event_line(reader), YAML_MAX_DEPTH);
}

static struct json *find_later_twin(const struct json *member)
{
    struct json *twin = json_next(member);

    while (twin && strcmp(json_key(twin), json_key(member)) != 0)
        twin = json_next(twin);
    return twin;
}

/* Of the members with one key, kubectl keeps the last. */
static void drop_overridden(struct json *object, struct json *spares)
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

static bool refuse_repeat(struct reader *reader, const struct json *member)
{
    return error_set(reader->err, ERROR_INVALID, "line %d: the key \"%.80s\" is given twice",
                     json_line(member), json_key(member));
}

/* YAML */

/* What the text at a fault shows of its cause, which libyaml does not name; or "". */
static const char *explain_fault(const struct reader *reader)
{
    const char *at = reader->text;

    /* libyaml counts characters, not bytes. */
    for (size_t left = reader->parser.problem_mark.index; left && at < reader->end; left--)
        at += MAX(utf8_length(at), 1U);
    if (at >= reader->end)
        return "";
    if (*at == '\t')
        return "; indent with spaces, not tabs";
    return *at == '`' ? "; remove the Markdown fence" : "";
}

static bool syntax_error(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    int line = reader->line + (int)parser->problem_mark.line;

    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < parser->problem_offset && reader->text + i < reader->end; i++)
            line += reader->text[i] == '\n';
    if (!parser->context)
        return error_set(reader->err, ERROR_INVALID, "line %d: not valid YAML: %s", line,
                         parser->problem ? parser->problem : "out of memory");
    return error_set(reader->err, ERROR_INVALID, "line %d: not valid YAML: %s %s from line %d%s",
                     line, parser->problem, parser->context,
                     reader->line + (int)parser->context_mark.line, explain_fault(reader));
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
        return refuse(reader, "a string holds a NUL character");
    reader->bytes += reader->event.data.scalar.length;

    struct json *value = resolves ? yaml_scalar_resolve(text) : json_new_string(text);

    return value ? value : refuse(reader, "a number is not finite");
}

static bool count_copy(struct reader *reader, size_t bytes)
{
    reader->aliased_bytes += bytes;
    return reader->aliased_bytes <= (size_t)reader->most_aliased_mib << 20 ||
           error_set(reader->err, ERROR_INVALID, "line %d: aliases expand to more than %d MiB",
                     event_line(reader), reader->most_aliased_mib);
}

static struct json *read_alias(struct reader *reader, int depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = map_get(reader->anchors, name);

    if (!anchor || !anchor->value) {
        error_set(reader->err, ERROR_INVALID, "line %d: alias *%s %s", event_line(reader), name,
                  anchor ? "is inside its own anchor" : "has no anchor before it");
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
        return !reader->strict || !map_put(own, json_key(value), value) ||
               refuse_repeat(reader, value);
    }
    json_free(value);
    return refuse(reader, json_type(key) == JSON_OBJECT
                              ? "a key is a mapping; is this a template that was not rendered?"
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
            drop_overridden(object, reader->spares);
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

static bool deliver(struct reader *reader, struct json *document)
{
    if (json_type(document) != JSON_NULL)
        return reader->visit(reader->context, document, reader->err);
    json_free(document);
    return true;
}

static bool read_document(struct reader *reader)
{
    reader->anchors = map_new_in(&reader->arena);
    reader->spares = json_new_array();

    struct json *document = advance(reader) ? read_value(reader, 0) : NULL;

    json_free(reader->spares);
    arena_done(&reader->arena);
    return document && deliver(reader, document);
}

static bool read_yaml(struct reader *reader)
{
    bool ok = true;

    if (!yaml_parser_initialize(&reader->parser))
        abort(); /* out of memory */
    yaml_parser_set_input_string(&reader->parser, (const yaml_char_t *)reader->text,
                                 (size_t)(reader->end - reader->text));
    while (ok && reader->event.type != YAML_STREAM_END_EVENT)
        ok = advance(reader) &&
             (reader->event.type != YAML_DOCUMENT_START_EVENT || read_document(reader));
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    return ok;
}

/* JSON. The library keeps neither lines nor digits, so its values are walked beside their text,
 * which is known by then to be well formed. */

static void skip_any(struct reader *reader, const char *characters)
{
    for (; reader->text < reader->end; reader->text++) {
        if ((unsigned char)*reader->text > ' ' && !strchr(characters, *reader->text))
            break;
        reader->line += *reader->text == '\n';
    }
}

static bool skip_string(struct reader *reader)
{
    for (reader->text++; *reader->text != '"'; reader->text++) {
        if (*reader->text == '\\')
            reader->text++;
        else if (*reader->text)
            continue;
        if (!*reader->text || strncmp(reader->text, "u0000", strlen("u0000")) == 0)
            return refuse(reader, "a string holds a NUL character");
    }
    reader->text++;
    return true;
}

/* Returns the value to keep: `value` itself, or a more exact one. */
static struct json *walk_word(struct reader *reader, struct json *value)
{
    const char *start = reader->text;

    while (isalnum((unsigned char)*reader->text) || strchr("+-.", *reader->text))
        reader->text++;
    if (json_type(value) != JSON_NUMBER)
        return value;

    AUTO_FREE char *digits = xstrndup(start, (size_t)(reader->text - start));

    json_free(value);
    return yaml_scalar_resolve(digits);
}

static bool walk_container(struct reader *reader, struct json *container, int depth)
{
    bool object = json_type(container) == JSON_OBJECT;

    if (!reach_depth(reader, depth))
        return false;
    json_set_line(container, reader->line);
    reader->text++;
    for (size_t left = json_count(container); left; left--) {
        skip_any(reader, ",");
        if (object && !skip_string(reader))
            return false;
        skip_any(reader, ":");

        /* Each member goes from the front to the back, so that it can be exchanged on its way. */
        struct json *member = json_detach(container, json_first(container));
        AUTO_FREE char *key = object ? xstrdup(json_key(member)) : NULL;
        enum json_type type = json_type(member);

        if (type < JSON_STRING)
            member = walk_word(reader, member);
        json_set_line(member, reader->line);
        member = object ? json_add(container, key, member) : json_append(container, member);
        if (type == JSON_STRING ? !skip_string(reader)
                                : type > JSON_STRING && !walk_container(reader, member, depth + 1))
            return false;
    }
    skip_any(reader, "");
    reader->text++;
    if (object)
        drop_overridden(container, reader->spares);
    return !reader->strict || !json_first(reader->spares) ||
           refuse_repeat(reader, json_first(reader->spares));
}

/* Reads objects and arrays for as long as they are JSON. */
static bool read_json(struct reader *reader)
{
    for (;;) {
        struct reader start = *reader;
        struct error ignored;
        size_t used = 0;
        struct json *document = NULL;

        skip_any(reader, "");
        if (reader->text < reader->end && strchr("{[", *reader->text))
            document = json_parse_prefix(reader->text, (size_t)(reader->end - reader->text), &used,
                                         &ignored);
        if (!document) {
            if (reader->text < reader->end)
                *reader = start; /* YAML needs the indentation */
            return true;
        }
        reader->spares = json_new_array();

        bool walked = walk_container(reader, document, 0);

        json_free(reader->spares);
        if (!walked)
            json_free(document);
        if (!walked || !deliver(reader, document))
            return false;
    }
}

/* `reader` has all but its text. */
static bool read_stream(struct reader reader, const char *text, size_t length)
{
    SCOPED_BUF(converted);

    if (!length)
        return true;
    if (!unicode_normalize(&text, &length, &converted, reader.err))
        return false;
    reader.text = text;
    reader.end = text + length;
    reader.line = 1;
    return read_json(&reader) && read_yaml(&reader);
}

bool yaml_parse_each(const char *text, size_t length, yaml_document_fn *visit, void *context,
                     struct error *err)
{
    struct reader reader = {
        .visit = visit, .context = context, .err = err, .most_aliased_mib = YAML_MAX_ALIASED_MIB};

    return read_stream(reader, text, length);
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
    struct reader reader = {
        .visit = keep_only, .context = (void *)&only, .err = err, .strict = strict};

    /* A running tenon reads such documents from Secrets, so a short one must stay small. */
    reader.most_aliased_mib = (int)MIN(1 + (length >> 14), YAML_MAX_ALIASED_MIB);
    if (read_stream(reader, text, length))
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
