#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Stores as much as fits, marking a cut. */
static void store(struct error *err, const char *text, size_t length)
{
    size_t room = sizeof(err->text) - 1;
    size_t kept = MIN(length, room);

    memcpy(err->text, text, kept);
    err->text[kept] = '\0';
    if (length > room)
        memset(err->text + room - 3, '.', 3);
}

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    char text[sizeof(err->text) + 1]; /* the arguments may point into err->text */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    err->kind = kind;
    store(err, text, strlen(text));
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    char context[sizeof(err->text) / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context, sizeof(context), format, arguments);
    va_end(arguments);
    return error_set(err, err->kind, "%s: %s", context, err->text);
}
