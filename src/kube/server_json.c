#include "kube/server_json.h"

#include <string.h>

#include "base/buf.h"

#define ESCAPED_NUL "\\u0000"
#define REPLACEMENT "\\ufffd"
#define ESCAPE_LENGTH (sizeof(ESCAPED_NUL) - 1)

/* Returns the end of the string whose opening quote is at `at`. */
static const char *string_end(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    return at < end ? at + 1 : end;
}

static void add_token(struct buf *out, const char *start, const char *end)
{
    size_t at = out->length;

    buf_add(out, start, (size_t)(end - start));
    for (; at + ESCAPE_LENGTH <= out->length; at += out->data[at] == '\\' ? 2 : 1)
        if (memcmp(out->data + at, ESCAPED_NUL, ESCAPE_LENGTH) == 0)
            memcpy(out->data + at, REPLACEMENT, ESCAPE_LENGTH);
}

static void tame(struct buf *out, const char *at, const char *end)
{
    int64_t depth = 0;

    for (const char *next = NULL; at < end; at = next) {
        bool opens = *at == '{' || *at == '[';

        next = *at == '"' ? string_end(at, end) : at + 1;
        depth += opens;
        if (depth <= SERVER_JSON_DEPTH)
            add_token(out, at, next);
        else if (opens && depth == SERVER_JSON_DEPTH + 1)
            buf_add_text(out, "null");
        depth -= *at == '}' || *at == ']';
    }
}

struct json *server_json_parse(const char *text, size_t length, struct error *err)
{
    bool has_nul = memmem(text, length, ESCAPED_NUL, ESCAPE_LENGTH);
    struct json *value = has_nul ? NULL : json_parse(text, length, err);
    SCOPED_BUF(tamed);

    if (value)
        return value;
    tame(&tamed, text, text + length);
    return json_parse(buf_text(&tamed), tamed.length, err);
}
