/* Reading responses. */
#include "net/http.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/time.h"

void http_response_done(struct http_response *response)
{
    buf_done(&response->headers);
    buf_done(&response->body);
}

bool http_response_header(const struct http_response *response, const char *name, struct buf *out)
{
    size_t length = strlen(name);

    for (const char *line = buf_text(&response->headers); *line;) {
        const char *end = strchrnul(line, '\n');

        if (strncasecmp(line, name, length) == 0 && line[length] == ':') {
            const char *value = line + length + 1;

            value += strspn(value, " \t");
            buf_add(out, value, (size_t)(end - value));
            return true;
        }
        line = *end ? end + 1 : end;
    }
    return false;
}

int64_t http_retry_after_ms(const struct http_response *response)
{
    SCOPED_BUF(value);
    int64_t seconds = 0;

    if (!http_response_header(response, "Retry-After", &value) ||
        !text_to_int(buf_text(&value), &seconds) || seconds < 0)
        return 0;
    return multiply_saturating(seconds, SECOND_MS);
}
