#include "cloud/aws/api/xml.h"

#include <expat.h>
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    DEPTH_LIMIT = 32,
    ELEMENT_LIMIT = 1000000
};

struct reader {
    XML_Parser parser;
    struct json *open[DEPTH_LIMIT + 1]; /* the document, then elements; NULL before a first child */
    int depth;
    int elements;
    struct buf text;
    const char *refusal;
};

static void refuse(struct reader *reader, const char *why)
{
    reader->refusal = why;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct reader *reader = context;
    struct json **parent = &reader->open[reader->depth];

    (void)attributes;
    if (reader->depth == DEPTH_LIMIT || ++reader->elements > ELEMENT_LIMIT) {
        refuse(reader, "too many elements, or nested too deeply");
        return;
    }
    if (!*parent)
        *parent = text_equal(name, "item") || text_equal(name, "member") ? json_new_array()
                                                                         : json_new_object();
    reader->open[++reader->depth] = NULL;
    buf_truncate(&reader->text, 0);
}

static void on_end(void *context, const char *name)
{
    struct reader *reader = context;

    if (reader->refusal)
        return;

    struct json *value = reader->open[reader->depth--];
    struct json *parent = reader->open[reader->depth];

    if (!value)
        value = json_new_string(buf_text(&reader->text));
    if (json_type(parent) == JSON_ARRAY)
        json_append(parent, value);
    else
        json_add(parent, name, value);
}

static void on_text(void *context, const char *text, int length)
{
    struct reader *reader = context;

    if (!reader->open[reader->depth])
        buf_add(&reader->text, text, (size_t)length);
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    refuse(context, "it declares a document type");
}

struct json *aws_xml_parse(const char *text, size_t length, struct error *err)
{
    struct reader reader = {.parser = XML_ParserCreate(NULL), .open = {json_new_object()}};
    struct json *document = reader.open[0];

    if (!reader.parser)
        abort();
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    if (XML_Parse(reader.parser, text, (int)MIN(length, INT_MAX), true) != XML_STATUS_OK) {
        error_set(err, ERROR_INVALID, "bad XML: %s",
                  reader.refusal ? reader.refusal
                                 : XML_ErrorString(XML_GetErrorCode(reader.parser)));
        for (int i = 0; i <= reader.depth; i++)
            json_free(reader.open[i]);
        document = NULL;
    }
    XML_ParserFree(reader.parser);
    buf_done(&reader.text);
    return document;
}
