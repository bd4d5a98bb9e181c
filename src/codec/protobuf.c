#include "codec/protobuf.h"

#include "base/text.h"
#include "base/time.h"

/* The years 0 to 9999, which are all that JSON can spell. */
#define FIRST_SECOND INT64_C(-62167219200)
#define LAST_SECOND INT64_C(253402300799)

enum wire_type {
    WIRE_NUMBER = 0,
    WIRE_FIXED_64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED_32 = 5,
};

struct span {
    const char *at;
    const char *end;
};

struct field {
    struct protobuf_head head;
    struct span bytes;
};

struct reader {
    struct buf key;
    struct buf text;
    bool damaged;
};

static bool read_varint(const char **cursor, const char *end, uint64_t *out)
{
    *out = 0;
    for (unsigned shift = 0; shift < 64 && *cursor < end; shift += 7) {
        unsigned char byte = (unsigned char)*(*cursor)++;

        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool protobuf_read_head(const char **cursor, const char *end, struct protobuf_head *out)
{
    const char *at = *cursor;
    uint64_t tag = 0;
    bool whole = read_varint(&at, end, &tag);
    uint64_t type = tag & 7;

    *out = (struct protobuf_head){.number = tag >> 3, .is_number = type == WIRE_NUMBER};
    if (type == WIRE_FIXED_64 || type == WIRE_FIXED_32)
        out->length = type == WIRE_FIXED_64 ? 8 : 4;
    else if (type == WIRE_NUMBER || type == WIRE_BYTES)
        whole = whole && read_varint(&at, end, out->is_number ? &out->value : &out->length);
    else
        whole = false;
    if (whole)
        *cursor = at;
    return whole;
}

static bool next_field(struct reader *reader, struct span *message, struct field *out)
{
    if (message->at == message->end || reader->damaged)
        return false;
    if (!protobuf_read_head(&message->at, message->end, &out->head) ||
        out->head.length > (size_t)(message->end - message->at)) {
        reader->damaged = true;
        return false;
    }
    out->bytes = (struct span){message->at, message->at + out->head.length};
    message->at = out->bytes.end;
    return true;
}

/* An empty field if the message has none of that number. */
static struct field find_field(struct reader *reader, struct span message, uint64_t number)
{
    struct field field;

    while (next_field(reader, &message, &field))
        if (field.head.number == number)
            return field;
    return (struct field){.bytes = {message.end, message.end}};
}

static bool is_plain(struct span bytes)
{
    while (bytes.at < bytes.end && (signed char)*bytes.at > 0)
        bytes.at++;
    return bytes.at == bytes.end;
}

/* A NUL, and each byte that is not UTF-8, reads as U+FFFD, as it does in the server's JSON. */
static const char *read_text(struct buf *out, struct span bytes)
{
    buf_truncate(out, 0);
    buf_add(out, bytes.at, (size_t)(bytes.end - bytes.at));
    if (is_plain(bytes))
        return buf_text(out);

    struct buf raw = *out;

    *out = (struct buf){0};
    for (size_t at = 0, length = 0; at < raw.length; at += MAX(length, 1)) {
        length = raw.data[at] ? utf8_length(raw.data + at) : 0;
        if (length)
            buf_add(out, raw.data + at, length);
        else
            buf_add_text(out, "\uFFFD");
    }
    buf_done(&raw);
    return buf_text(out);
}

static struct json *new_text(struct reader *reader, struct span bytes)
{
    return json_new_string(read_text(&reader->text, bytes));
}

/* The zero time is an empty message. */
static void add_time(struct reader *reader, struct json *object, const char *name, struct span time)
{
    if (time.at == time.end)
        return;

    int64_t seconds = (int64_t)find_field(reader, time, 1).head.value;

    seconds = MAX(MIN(seconds, LAST_SECOND), FIRST_SECOND);
    json_add(object, name, json_new_string(time_format(seconds * SECOND_MS).text));
}

/* A map is a repeated message of a key and a value, and a quantity a message of one text. */
static void add_entry(struct reader *reader, struct json *map, struct span entry, bool quantity)
{
    struct span value = find_field(reader, entry, 2).bytes;

    json_add(map, read_text(&reader->key, find_field(reader, entry, 1).bytes),
             new_text(reader, quantity ? find_field(reader, value, 1).bytes : value));
}

static struct json *container(struct json *object, const char *name, struct json *(*make)(void))
{
    struct json *found = json_get(object, name);

    return found ? found : json_add(object, name, make());
}

static void read_message(struct reader *reader, const struct protobuf_field *rules,
                         struct span message, struct json *object);

static void add_field(struct reader *reader, const struct protobuf_field *rule,
                      const struct field *field, struct json *object)
{
    const char *name = rule->name;

    switch (rule->type) {
    case PROTOBUF_TEXT:
        if (field->head.length)
            json_add(object, name, new_text(reader, field->bytes));
        break;
    case PROTOBUF_INT:
        json_add(object, name, json_new_number((double)(int64_t)field->head.value));
        break;
    case PROTOBUF_BOOL:
        json_add(object, name, json_new_bool(field->head.value != 0));
        break;
    case PROTOBUF_TIME:
        add_time(reader, object, name, field->bytes);
        break;
    case PROTOBUF_MESSAGE:
        read_message(reader, rule->members, field->bytes, container(object, name, json_new_object));
        break;
    case PROTOBUF_INLINE:
        read_message(reader, rule->members, field->bytes, object);
        break;
    case PROTOBUF_TEXTS:
        json_append(container(object, name, json_new_array), new_text(reader, field->bytes));
        break;
    case PROTOBUF_MESSAGES:
        read_message(reader, rule->members, field->bytes,
                     json_append(container(object, name, json_new_array), json_new_object()));
        break;
    case PROTOBUF_TEXT_MAP:
    case PROTOBUF_QUANTITY_MAP:
        add_entry(reader, container(object, name, json_new_object), field->bytes,
                  rule->type == PROTOBUF_QUANTITY_MAP);
        break;
    }
}

static void read_message(struct reader *reader, const struct protobuf_field *rules,
                         struct span message, struct json *object)
{
    struct field field;

    while (next_field(reader, &message, &field)) {
        const struct protobuf_field *rule = rules;

        while (rule->number && rule->number != field.head.number)
            rule++;
        if (!rule->number)
            continue;
        if (field.head.is_number == (rule->type == PROTOBUF_INT || rule->type == PROTOBUF_BOOL))
            add_field(reader, rule, &field, object);
        else
            reader->damaged = true;
    }
}

struct json *protobuf_read(const struct protobuf_field *message, const char *bytes, size_t length,
                           struct error *err)
{
    struct reader reader = {0};
    struct json *object = json_new_object();

    read_message(&reader, message, (struct span){bytes, bytes + length}, object);
    buf_done(&reader.key);
    buf_done(&reader.text);
    if (!reader.damaged)
        return object;
    json_free(object);
    error_set(err, ERROR_INVALID, "not valid protobuf");
    return NULL;
}
