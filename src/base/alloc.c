#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *must(void *memory)
{
    if (!memory) {
        fputs("tenon: out of memory\n", stderr);
        abort();
    }
    return memory;
}

size_t checked_size(size_t count, size_t size)
{
    size_t total = 0;

    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX)
        must(NULL);
    return total;
}

void *xmalloc(size_t size)
{
    return must(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    size_t total = checked_size(count, size);

    return must(realloc(memory, MAX(total, 1)));
}

char *xstrdup(const char *text)
{
    return must(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return must(strndup(text, length));
}

char *xprintf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}
