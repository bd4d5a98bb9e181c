/* A fixture for tests that decode objects from YAML. What it hands out ends with the test. */
#pragma once

#include "codec/decode.h"
#include "support/test.h"

struct decoding {
    struct interner interner;
    struct arena arena;
    struct error err;
};

int decoding_setup(void **state);
int decoding_teardown(void **state);

#define DECODING_TEST(test) cmocka_unit_test_setup_teardown(test, decoding_setup, decoding_teardown)

const struct atom *decoding_atom(struct decoding *t, const char *text);
struct json *decoding_json(struct decoding *t, const char *yaml);

/* The object; the test fails if there is none. */
const void *decoded(struct decoding *t, enum kind kind, const char *format, ...) PRINTF(3, 4);

/* The error's text; the test fails if the object decodes. */
const char *decoding_error(struct decoding *t, enum kind kind, const char *format, ...)
    PRINTF(3, 4);

/* "cpu=1 pods=1", and "a in [x]; b exists". */
const char *resources_text(struct decoding *t, struct resources resources);
const char *requirements_text(struct decoding *t, struct requirements requirements);
