/* Small questions about C strings. */
#pragma once

#include "base/macros.h"

/* Either may be NULL, which equals only NULL. */
bool text_equal(const char *a, const char *b);

/* True for NULL and "". */
bool text_empty(const char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Reads the whole of `text` as a decimal integer with an optional sign. */
MUST_CHECK bool text_to_int(const char *text, int64_t *out);

/* Orders runs of digits by value, so that web-2 precedes web-10. Zero only for equal texts. */
int text_compare_natural(const char *a, const char *b);

/* The length of the UTF-8 character that `text` starts with, or 0 if it is malformed. */
size_t utf8_length(const char *text);
