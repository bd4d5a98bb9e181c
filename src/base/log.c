#include "base/log.h"

#include <stdarg.h>
#include <strings.h>

#include "base/buf.h"
#include "base/time.h"

static const char *const level_names[] = {"DEBUG", "INFO", "WARN", "ERROR"};

bool log_level_parse(const char *text, enum log_level *out)
{
    for (size_t i = 0; i < LENGTH(level_names); i++) {
        if (strcasecmp(text, level_names[i]) == 0) {
            *out = (enum log_level)i;
            return true;
        }
    }
    return false;
}

static bool needs_quotes(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '"' || *at == '=')
            return true;
    return !*text;
}

static void add_pair(const struct log *log, struct buf *line, const char *key, const char *value)
{
    if (!value)
        return;
    if (log->json) {
        buf_add_char(line, line->length ? ',' : '{');
        buf_add_json_string(line, key);
        buf_add_char(line, ':');
    } else {
        buf_separate(line, " ");
        buf_printf(line, "%s=", key);
    }
    if (log->json || needs_quotes(value))
        buf_add_json_string(line, value);
    else
        buf_add_text(line, value);
}

void log_write(const struct log *log, enum log_level level, const char *message, ...)
{
    if (!log || !log->stream || level < log->level)
        return;

    SCOPED_BUF(line);
    va_list pairs;

    add_pair(log, &line, "level", level_names[level]);
    if (log->now_ms) {
        struct time_text now = time_format_micro(log->now_ms(log->context));

        add_pair(log, &line, "time", now.text);
    }
    add_pair(log, &line, "logger", log->name);
    add_pair(log, &line, "message", message);
    va_start(pairs, message);
    for (const char *key = va_arg(pairs, const char *); key; key = va_arg(pairs, const char *))
        add_pair(log, &line, key, va_arg(pairs, const char *));
    va_end(pairs);
    buf_add_text(&line, log->json ? "}\n" : "\n");
    fwrite(line.data, 1, line.length, log->stream);
    fflush(log->stream);
}

const char *log_format_value(char *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(out, LOG_VALUE_SIZE, format, arguments);
    va_end(arguments);
    return out;
}
