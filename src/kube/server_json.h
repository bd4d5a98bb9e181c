/* JSON as the API server writes it, which is more than the parser takes. Any user can store a NUL
 * in a string, or nest managedFields and custom fields thousands deep. */
#pragma once

#include "codec/json.h"

enum {
    SERVER_JSON_DEPTH = 500
};

/* As json_parse, but a NUL reads as U+FFFD, where it would end its string, and what lies
 * more than SERVER_JSON_DEPTH levels deep may read as null. */
MUST_CHECK struct json *server_json_parse(const char *text, size_t length, struct error *err);
