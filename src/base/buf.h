/* A growable byte string on the heap. A zeroed buffer is empty. */
#pragma once

#include <stdarg.h>

#include "base/error.h"

struct buf {
    char *data; /* NUL-terminated, or NULL before the first addition: see buf_text */
    size_t length;
    size_t capacity;
};

void buf_done(struct buf *buf);

/* Declares a buffer that lasts for the scope. */
#define SCOPED_BUF(name) CLEANUP(buf_done) struct buf name = {0}

/* The contents, never NULL; valid until the next change. */
RETURNS_NONNULL const char *buf_text(const struct buf *buf);

/* Hands the contents to the caller to free, and leaves the buffer empty. */
RETURNS_NONNULL char *buf_take(struct buf *buf);

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_add_text(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char c);
void buf_add_spaces(struct buf *buf, size_t count);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments) PRINTF(2, 0);

/* Adds `separator` unless the buffer is empty. */
void buf_separate(struct buf *buf, const char *separator);

/* Adds `text` as a quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void buf_add_json_string(struct buf *buf, const char *text);

void buf_truncate(struct buf *buf, size_t length);

/* Drops the first `length` bytes. */
void buf_consume(struct buf *buf, size_t length);

/* Adds a file's contents ("-" is standard input), refusing more than `limit` bytes. */
MUST_CHECK bool buf_add_file(struct buf *buf, const char *path, size_t limit, struct error *err);
