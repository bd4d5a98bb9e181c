/* cmocka, with the headers that it needs first and a few assertions of ours. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails, showing both, unless `text` contains `part`. */
#define assert_contains(text, part) test_assert_contains(text, part, __FILE__, __LINE__)

/* Fails with the error's text unless `call` returned true. */
#define assert_ok(call, err)             \
    do {                                 \
        if (!(call))                     \
            fail_msg("%s", (err)->text); \
    } while (0)

void test_assert_contains(const char *text, const char *part, const char *file, int line);
