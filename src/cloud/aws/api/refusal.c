#include "cloud/aws/api/refusal.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cloud/aws/api/xml.h"

struct meaning {
    const char *pattern;
    enum error_kind kind;
    bool blames_signer;
};

/* The first match stands. The code outranks the status: EC2 throttles with 503, and reports a lack
 * of capacity with 500. */
static const struct meaning MEANINGS[] = {
    {"*Throttl*", ERROR_THROTTLED},
    {"RequestLimitExceeded", ERROR_THROTTLED},
    {"TooManyRequestsException", ERROR_THROTTLED},
    {"LimitExceededException", ERROR_THROTTLED},
    {"BandwidthLimitExceeded", ERROR_THROTTLED},
    {"PriorRequestNotComplete", ERROR_THROTTLED},
    {"SlowDown", ERROR_THROTTLED},
    {"ExpiredToken*", ERROR_DENIED, true},
    {"RequestExpired", ERROR_DENIED, true},
    {"RequestInTheFuture", ERROR_DENIED, true},
    {"RequestTimeTooSkewed", ERROR_DENIED, true},
    {"AuthFailure", ERROR_DENIED, true},
    {"InvalidClientTokenId", ERROR_DENIED, true},
    {"UnrecognizedClientException", ERROR_DENIED, true},
    {"InvalidSignatureException", ERROR_DENIED, true},
    {"SignatureDoesNotMatch", ERROR_DENIED, true},
    {"AuthFailure.*", ERROR_DENIED},
    {"*AccessDenied*", ERROR_DENIED},
    {"*UnauthorizedOperation", ERROR_DENIED},
    {"*NotFound*", ERROR_NOT_FOUND},
    {"NoSuchEntity*", ERROR_NOT_FOUND},
    {"QueueDoesNotExist", ERROR_NOT_FOUND},
    {"*NonExistentQueue", ERROR_NOT_FOUND},
    {"*AlreadyExists*", ERROR_EXISTS},
    {"*.Duplicate", ERROR_EXISTS},
    {"Insufficient*Capacity", ERROR_INVALID},
    {"RequestTimeout*", ERROR_UNKNOWN},
    {"Internal*", ERROR_UNKNOWN},
    {"IDPCommunicationError", ERROR_UNKNOWN},
};

/* A bare 404 may come from a proxy, so it does not say that a thing is gone. */
static struct meaning meaning_of(const char *code, int status)
{
    for (size_t i = 0; i < LENGTH(MEANINGS); i++)
        if (fnmatch(MEANINGS[i].pattern, code, 0) == 0)
            return MEANINGS[i];
    if (status == 429)
        return (struct meaning){.kind = ERROR_THROTTLED};
    if (status == 401 || status == 403)
        return (struct meaning){.kind = ERROR_DENIED};
    return (struct meaning){.kind = status >= 500 || status == 408 ? ERROR_UNKNOWN : ERROR_INVALID};
}

/* The object that holds the code and the message. Even JSON services may refuse in XML. */
static const struct json *find_details(struct arena *arena, const struct buf *body)
{
    struct error ignored;
    struct json *document = json_parse(buf_text(body), body->length, &ignored);

    if (document) {
        json_give(arena, document);
        return document;
    }
    document = aws_xml_parse(buf_text(body), body->length, &ignored);
    json_give(arena, document);

    const struct json *root = json_first(document);
    const struct json *errors = json_get(root, "Errors");
    const struct json *error = json_get(errors ? errors : root, "Error");

    return error ? error : root;
}

static const char *either(const struct json *details, const char *key, const char *other_key)
{
    return json_string_or(json_get(details, key), json_string_or(json_get(details, other_key), ""));
}

/* "com.amazonaws.sqs#QueueDoesNotExist:http://..." holds the code in its middle. */
static void read_code(const struct http_response *response, const struct json *details,
                      struct aws_refusal *out)
{
    const char *code = either(details, "__type", "Code");
    SCOPED_BUF(header);

    if (!*code && http_response_header(response, "X-Amzn-ErrorType", &header))
        code = buf_text(&header);
    if (code[strcspn(code, "#:")] == '#')
        code = strchr(code, '#') + 1;
    snprintf(out->code, sizeof(out->code), "%.*s", (int)strcspn(code, ":"), code);
}

/* Later lines quote the request, and the encoded message is long and differs at each call. */
static const char *abridge(struct arena *arena, const char *message, const char *const *secrets,
                           size_t secret_count)
{
    message += strspn(message, " \r\n");

    char *text = arena_strndup(arena, message, strcspn(message, "\r\n"));
    char *found = strstr(text, " Encoded authorization failure message");

    if (found)
        *found = '\0';
    for (size_t i = 0; i < secret_count; i++)
        if (!text_empty(secrets[i]) && (found = strstr(text, secrets[i])))
            *found = '\0';
    return text;
}

void aws_refusal_read(const struct http_response *response, const char *const *secrets,
                      size_t secret_count, struct aws_refusal *out)
{
    SCOPED_ARENA(arena);
    const struct json *details = find_details(&arena, &response->body);
    const char *message =
        abridge(&arena, either(details, "message", "Message"), secrets, secret_count);

    read_code(response, details, out);

    struct meaning meaning = meaning_of(out->code, response->status);

    out->blames_signer = meaning.blames_signer;
    error_set(&out->error, meaning.kind, "%s%s%s",
              *out->code ? out->code : arena_printf(&arena, "HTTP %d", response->status),
              *message ? ": " : "", message);
}
