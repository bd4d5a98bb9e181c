#include "base/buf.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"

void buf_done(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");

    *buf = (struct buf){0};
    return text;
}

static void reserve(struct buf *buf, size_t extra)
{
    size_t needed = buf->length + extra + 1;

    if (buf->data && needed <= buf->capacity)
        return;
    buf->capacity = MAX(MAX(needed, buf->capacity * 2), 64);
    buf->data = xreallocarray(buf->data, buf->capacity, 1);
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    reserve(buf, length);
    if (length)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

void buf_add_spaces(struct buf *buf, size_t count)
{
    reserve(buf, count);
    memset(buf->data + buf->length, ' ', count);
    buf->length += count;
    buf->data[buf->length] = '\0';
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    va_list first;

    reserve(buf, 0);
    va_copy(first, arguments);
    int length = vsnprintf(buf->data + buf->length, buf->capacity - buf->length, format, first);
    va_end(first);
    if (length < 0) {
        buf->data[buf->length] = '\0';
        return;
    }
    if ((size_t)length >= buf->capacity - buf->length) {
        reserve(buf, (size_t)length);
        vsnprintf(buf->data + buf->length, (size_t)length + 1, format, arguments);
    }
    buf->length += (size_t)length;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_separate(struct buf *buf, const char *separator)
{
    if (buf->length)
        buf_add_text(buf, separator);
}

static void add_json_escape(struct buf *buf, unsigned char c)
{
    if (c == '"' || c == '\\')
        buf_printf(buf, "\\%c", c);
    else if (c == '\n')
        buf_add_text(buf, "\\n");
    else
        buf_printf(buf, "\\u%04x", c < 0x80 ? c : 0xfffd);
}

void buf_add_json_string(struct buf *buf, const char *text)
{
    const char *plain = text;

    buf_add_char(buf, '"');
    while (*text) {
        unsigned char c = (unsigned char)*text;
        size_t length = c < 0x80 ? 1 : utf8_length(text);

        if (length && c >= 0x20 && c != '"' && c != '\\' && c != 0x7f) {
            text += length;
            continue;
        }
        buf_add(buf, plain, (size_t)(text - plain));
        add_json_escape(buf, c);
        plain = ++text;
    }
    buf_add(buf, plain, (size_t)(text - plain));
    buf_add_char(buf, '"');
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void buf_consume(struct buf *buf, size_t length)
{
    if (!length)
        return;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length + 1);
}

static bool add_stream(struct buf *buf, FILE *file, size_t limit, struct error *err)
{
    struct stat status;
    bool too_large = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
                     (size_t)status.st_size > limit;
    size_t start = buf->length;

    while (!too_large && !feof(file)) {
        char block[16384];
        size_t length = fread(block, 1, sizeof(block), file);

        if (ferror(file))
            return error_set(err, ERROR_FAILED, "%s", strerror(errno));
        buf_add(buf, block, length);
        too_large = buf->length - start > limit;
    }
    return !too_large || error_set(err, ERROR_INVALID, "larger than the limit of %zu bytes", limit);
}

bool buf_add_file(struct buf *buf, const char *path, size_t limit, struct error *err)
{
    if (text_equal(path, "-"))
        return add_stream(buf, stdin, limit, err) || error_wrap(err, "standard input");

    FILE *file = fopen(path, "rbe");

    if (!file)
        return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "%s: %s", path,
                         strerror(errno));

    bool added = add_stream(buf, file, limit, err);

    fclose(file);
    return added || error_wrap(err, "%s", path);
}
