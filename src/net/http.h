/* HTTP requests and responses as the platform's transport sees them: see platform_http.
 *
 * Redirects are not followed, and any status is a response, not an error. */
#pragma once

#include "base/buf.h"

#define HTTP_DEFAULT_BODY_LIMIT ((size_t)16 << 20)

/* How to reach and trust a server. Requests with equal settings share connections. */
struct http_connection {
    const char *ca_pem;          /* NULL trusts the system's authorities */
    const char *certificate_pem; /* the client's, or NULL */
    const char *key_pem;
    const char *server_name; /* to ask for and verify in place of the URL's host, or NULL */
    const char *proxy_url;   /* NULL follows HTTPS_PROXY and NO_PROXY; "" uses none */
    const char *pool;        /* a name that keeps connections apart, or NULL */
    bool insecure;           /* skips verification of the server */
};

struct http_request {
    const char *method;
    const char *url;
    const char *const *headers; /* "Name: value", NULL-terminated; may be NULL */
    const char *body;           /* NULL for none */
    size_t body_length;
    struct http_connection connection;
    int64_t timeout_ms;      /* for the whole exchange; 0 for none */
    int64_t idle_timeout_ms; /* between bytes of the response; 0 for none */
    size_t body_limit;       /* of a collected body; 0 for the default */
    bool frequent; /* thousands like it may follow, which is worth a connection of their own */
};

struct http_response {
    int status;         /* 0 if none arrived */
    struct buf headers; /* "Name: value\n" for each */
    struct buf body;    /* empty if it was streamed */
};

struct http_handler {
    /* Optional. Asked when there is a connection, just before the request leaves; it must only
     * answer. False ends the call with ERROR_READ_ONLY. */
    bool (*may_send)(void *context);

    /* Optional. Receives the body of a 2xx response in pieces, of which the first may be empty
     * to say that the response has begun. Other bodies are collected. */
    void (*data)(void *context, const char *bytes, size_t length);

    /* `err` is NULL if a whole response arrived; ERROR_UNREACHABLE if the request never left;
     * ERROR_UNKNOWN if it may have. Only GET and HEAD are ever sent twice. Both arguments last
     * until the callback returns, even if it frees the call. */
    void (*done)(void *context, const struct http_response *response, const struct error *err);
};

void http_response_done(struct http_response *response);

/* Appends the first value of a header, whatever the case of its name; false if it is absent. */
bool http_response_header(const struct http_response *response, const char *name, struct buf *out);

/* Retry-After, where it is given in seconds; else 0. */
int64_t http_retry_after_ms(const struct http_response *response);

static inline bool http_is_success(int status)
{
    return status >= 200 && status < 300;
}
