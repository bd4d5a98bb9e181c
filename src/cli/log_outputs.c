#include "cli/log_outputs.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/flags.h"

#define FILE_SCHEME "file://"

struct outputs {
    VEC(FILE *) streams;
};

/* One that is full or broken must not silence the others. */
static ssize_t write_all(void *cookie, const char *bytes, size_t length)
{
    const struct outputs *outputs = cookie;

    VEC_EACH(stream, &outputs->streams) {
        fwrite(bytes, 1, length, *stream);
        fflush(*stream);
    }
    return (ssize_t)length;
}

static int close_all(void *cookie)
{
    struct outputs *outputs = cookie;

    VEC_EACH(stream, &outputs->streams)
        if (*stream != stdout && *stream != stderr)
            fclose(*stream);
    vec_done(&outputs->streams);
    free(outputs);
    return 0;
}

static FILE *open_one(const char *path)
{
    if (text_equal(path, "stdout"))
        return stdout;
    if (text_equal(path, "stderr"))
        return stderr;
    return fopen(path + (text_starts_with(path, FILE_SCHEME) ? strlen(FILE_SCHEME) : 0), "ae");
}

FILE *log_outputs_open(const char *paths, struct error *err)
{
    SCOPED_ARENA(arena);
    struct flag_list list = flag_list_split((struct flag_list){&paths, 1}, &arena);

    if (!list.count) {
        error_set(err, ERROR_USAGE, "expected stdout, stderr or a file");
        return NULL;
    }

    struct outputs *outputs = NEW(struct outputs);

    VEC_EACH(path, &list) {
        FILE *stream = open_one(*path);

        if (!stream) {
            error_set(err, ERROR_FAILED, "cannot open %s: %s", *path, strerror(errno));
            close_all(outputs);
            return NULL;
        }
        vec_push(&outputs->streams, stream);
    }

    FILE *all =
        fopencookie(outputs, "w", (cookie_io_functions_t){.write = write_all, .close = close_all});

    if (!all)
        abort();
    return all;
}
