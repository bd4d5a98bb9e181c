/* Text encodings used on the wire: URL escapes and base64. */
#pragma once

#include "base/base64.h"

/* Appends `text` with all but RFC 3986's unreserved characters escaped. */
void url_escape(struct buf *out, const char *text);

/* Appends "?key=value" or "&key=value", escaped. A NULL or empty value adds nothing. */
void url_add_query(struct buf *url, const char *key, const char *value);

/* Appends the unescaped value of `key` in a query ("a=1&b=2"); false if it is absent. */
bool url_query_value(const char *query, const char *key, struct buf *out);

/* Appends "host:port", or "host", as the URL has it. */
void url_authority(struct buf *out, const char *url);
