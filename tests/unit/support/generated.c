#include "support/generated.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define END_MARK "end: generated"
#define FILE_LIMIT (1 << 20)

void test_read_file(struct buf *out, const char *path)
{
    struct error err;

    assert_ok(buf_add_file(out, path, FILE_LIMIT, &err), &err);
}

void expect_generated(const char *source, const char *name, const char *expected)
{
    AUTO_FREE char *path = xprintf("%s/%s", TENON_SOURCE_DIR, name);
    AUTO_FREE char *begin_mark = xprintf("begin: generated from %s", source);
    SCOPED_BUF(file);

    test_read_file(&file, path);
    assert_contains(buf_text(&file), begin_mark);

    const char *text = buf_text(&file);
    const char *begin = strchr(strstr(text, begin_mark), '\n') + 1;
    const char *end = strstr(begin, END_MARK);

    assert_non_null(end);
    while (end[-1] != '\n')
        end--;

    AUTO_FREE char *wanted = xprintf("%.*s%s%s", (int)(begin - text), text, expected, end);

    if (getenv("TENON_REGENERATE")) {
        FILE *stream = fopen(path, "w");

        assert_true(stream && fputs(wanted, stream) >= 0 && fclose(stream) == 0);
    } else if (strcmp(text, wanted) != 0) {
        fail_msg("%s is out of date; run this test with TENON_REGENERATE=1", name);
    }
}
