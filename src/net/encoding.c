#include "net/encoding.h"

#include <event2/http.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

void url_escape(struct buf *out, const char *text)
{
    AUTO_FREE char *escaped = evhttp_encode_uri(text);

    if (!escaped)
        abort();
    buf_add_text(out, escaped);
}

void url_add_query(struct buf *url, const char *key, const char *value)
{
    if (text_empty(value))
        return;
    buf_add_char(url, strchr(buf_text(url), '?') ? '&' : '?');
    url_escape(url, key);
    buf_add_char(url, '=');
    url_escape(url, value);
}

bool url_query_value(const char *query, const char *key, struct buf *out)
{
    size_t key_length = strlen(key);

    while (*query) {
        size_t length = strcspn(query, "&");

        if (strncmp(query, key, key_length) == 0 && query[key_length] == '=') {
            AUTO_FREE char *escaped = xstrndup(query + key_length + 1, length - key_length - 1);
            AUTO_FREE char *value = evhttp_uridecode(escaped, true, NULL);

            if (!value)
                abort();
            buf_add_text(out, value);
            return true;
        }
        query += length + (query[length] == '&');
    }
    return false;
}

void url_authority(struct buf *out, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *start = scheme_end ? scheme_end + 3 : url;
    const char *end = start + strcspn(start, "/?#");
    const char *user_end = memrchr(start, '@', (size_t)(end - start));

    start = user_end ? user_end + 1 : start;
    buf_add(out, start, (size_t)(end - start));
}
