/* The one door to the TOML library. */
#pragma once

#include "codec/json.h"

/* Appends the TOML document `text` with the members of `over` set in it, in order of key and
 * without comments. A table whose key is among `shared`, which ends with NULL, keeps its other
 * members; any other value is replaced whole. Numbers in `over` are whole. Errors name the line or
 * the key. */
MUST_CHECK bool toml_overlay(const char *text, const struct json *over, const char *const *shared,
                             struct buf *out, struct error *err);
