/* Strict documents: tables of their fields, which check types and ranges and fill in defaults. */
#pragma once

#include "codec/field.h"

enum schema_type {
    SCHEMA_STRING,
    SCHEMA_KEY, /* a string in the form of a label's key */
    SCHEMA_BOOL,
    SCHEMA_INT,
    SCHEMA_NUMBER,
    SCHEMA_DURATION, /* in Go's notation; not negative */
    SCHEMA_OBJECT,
};

/* A table of these ends with a NULL name. */
struct schema_field {
    const char *name;
    enum schema_type type;
    const char *fallback;              /* as JSON; NULL leaves a missing field out */
    const struct schema_field *fields; /* an object's; NULL leaves them unchecked */
    int32_t min, max;                  /* an integer's range; unchecked if both are 0 */
    bool list;
    bool required;
    bool zero_is_unset; /* 0, "", "0s" and [] count as missing */
};

enum schema_case {
    SCHEMA_EXACT_CASE,
    SCHEMA_ANY_CASE, /* keys are rewritten as the table spells them */
};

/* Checks `object` and completes it in place. Nulls are removed. An unknown or repeated field is
 * malformed. Returns whether the decoder is still free of faults. */
bool schema_apply(struct decoder *d, struct json *object, const struct schema_field *fields,
                  enum schema_case letter_case);
