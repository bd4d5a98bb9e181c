/* What an unquoted scalar means to kubectl, whose YAML is version 1.1 without sexagesimals. */
#pragma once

#include "codec/json.h"

#define LARGEST_EXACT_INTEGER (1ULL << 53)

/* Null, a boolean, a number or a string. A number that a double cannot hold, such as an integer
 * above 2^53, becomes a string of its digits: a quantity keeps its value, and any other field
 * refuses it. Returns NULL for .inf and .nan, which JSON lacks. */
struct json *yaml_scalar_resolve(const char *text);
