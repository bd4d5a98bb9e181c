/* Structured logging: a message and key-value pairs, one line each, as JSON or as text. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

/* Small enough to copy: a component takes a copy and sets its own name. */
struct log {
    FILE *stream; /* NULL discards everything */
    enum log_level level;
    bool json;
    const char *name;                 /* the component, or NULL */
    int64_t (*now_ms)(void *context); /* NULL leaves the time out */
    void *context;
};

/* After the message come pairs of strings, key then value; a NULL value leaves its pair out.
 * The message is a constant: what varies goes in the pairs. */
#define log_debug(log, ...) log_write(log, LOG_LEVEL_DEBUG, __VA_ARGS__, NULL)
#define log_info(log, ...) log_write(log, LOG_LEVEL_INFO, __VA_ARGS__, NULL)
#define log_warn(log, ...) log_write(log, LOG_LEVEL_WARN, __VA_ARGS__, NULL)
#define log_error(log, ...) log_write(log, LOG_LEVEL_ERROR, __VA_ARGS__, NULL)

/* Formats a short value, such as a number, for use within the enclosing block. */
#define LOG_VALUE(...) log_format_value((char[LOG_VALUE_SIZE]){""}, __VA_ARGS__)
#define LOG_VALUE_SIZE 128

void log_write(const struct log *log, enum log_level level, const char *message, ...)
    __attribute__((sentinel));
const char *log_format_value(char *out, const char *format, ...) PRINTF(2, 3);

/* Reads "debug", "info", "warn" or "error". */
MUST_CHECK bool log_level_parse(const char *text, enum log_level *out);
