#include "cloud/aws/api/sign.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/time.h"
#include "net/encoding.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

struct digest {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
};

static void add_hex(struct buf *out, struct digest digest)
{
    for (size_t i = 0; i < sizeof(digest.bytes); i++)
        buf_printf(out, "%02x", digest.bytes[i]);
}

static struct digest hash(const char *text)
{
    struct digest digest;

    if (!SHA256((const unsigned char *)text, strlen(text), digest.bytes))
        abort();
    return digest;
}

static struct digest keyed_hash(const void *key, size_t key_length, const char *text)
{
    struct digest digest;

    if (!HMAC(EVP_sha256(), key, (int)key_length, (const unsigned char *)text, strlen(text),
              digest.bytes, NULL))
        abort();
    return digest;
}

/* 20260601T120000Z */
static const char *timestamp(struct arena *arena, int64_t now_ms)
{
    struct time_text time = time_format(now_ms);
    SCOPED_BUF(out);

    for (const char *c = time.text; *c; c++)
        if (*c != '-' && *c != ':')
            buf_add_char(&out, *c);
    return arena_strdup(arena, buf_text(&out));
}

/* Each segment is escaped once more than in the URL, and empty ones are dropped. */
static void add_path(struct buf *out, struct arena *arena, const char *url)
{
    const char *path = strchrnul(strstr(url, "://") + 3, '/');

    do {
        path += strspn(path, "/");

        size_t length = strcspn(path, "/");

        buf_add_char(out, '/');
        url_escape(out, arena_strndup(arena, path, length));
        path += length;
    } while (*path);
}

/* No name that is signed here begins with another. */
static int compare_headers(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_headers(struct buf *out, struct buf *names, struct arena *arena,
                        struct aws_message *message)
{
    vec_sort(&message->headers, compare_headers);
    VEC_EACH(header, &message->headers) {
        size_t length = strcspn(*header, ":");
        char *name = arena_strndup(arena, *header, length);

        for (char *c = name; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        buf_printf(out, "%s:%s\n", name, *header + length + 2);
        buf_separate(names, ";");
        buf_add_text(names, name);
    }
}

void aws_sign(struct arena *arena, struct aws_message *message, const struct aws_keys *keys,
              const char *service, const char *region, int64_t now_ms)
{
    const char *time = timestamp(arena, now_ms);
    const char *day = arena_strndup(arena, time, 8);
    const char *scope = arena_printf(arena, "%s/%s/%s/aws4_request", day, region, service);
    SCOPED_BUF(host);
    SCOPED_BUF(request);
    SCOPED_BUF(names);
    SCOPED_BUF(statement);
    SCOPED_BUF(header);

    url_authority(&host, message->url);
    vec_push_in(arena, &message->headers, arena_printf(arena, "Host: %s", buf_text(&host)));
    vec_push_in(arena, &message->headers, arena_printf(arena, "X-Amz-Date: %s", time));
    if (keys->token)
        vec_push_in(arena, &message->headers,
                    arena_printf(arena, "X-Amz-Security-Token: %s", keys->token));

    buf_printf(&request, "%s\n", message->method);
    add_path(&request, arena, message->url);
    buf_add_text(&request, "\n\n");
    add_headers(&request, &names, arena, message);
    buf_printf(&request, "\n%s\n", buf_text(&names));
    add_hex(&request, hash(message->body ? message->body : ""));

    buf_printf(&statement, ALGORITHM "\n%s\n%s\n", time, scope);
    add_hex(&statement, hash(buf_text(&request)));

    const char *seed = arena_printf(arena, "AWS4%s", keys->secret);
    const char *steps[] = {region, service, "aws4_request", buf_text(&statement)};
    struct digest digest = keyed_hash(seed, strlen(seed), day);

    for (size_t i = 0; i < LENGTH(steps); i++)
        digest = keyed_hash(digest.bytes, sizeof(digest.bytes), steps[i]);
    buf_printf(&header,
               "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=",
               keys->id, scope, buf_text(&names));
    add_hex(&header, digest);
    vec_push_in(arena, &message->headers, arena_strdup(arena, buf_text(&header)));
}
