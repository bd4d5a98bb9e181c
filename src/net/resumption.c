/* Curl keeps sessions only in parsed form, and reads all credentials for each connection. So it is
 * given neither when there is a ticket, and OpenSSL asks here if the server turns that down. */
#include "net/resumption.h"

#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <strings.h>

#include "base/alloc.h"
#include "net/dial.h"
#include "net/pem.h"
#include "net/pool.h"

#define TICKET_LIMIT (16 << 10)

struct ticket {
    int64_t until_ms;
    int length;
    unsigned char session[];
};

struct resumption {
    struct tickets *tickets;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct ticket
        *offered; /* or NULL; it is used once, so a failure is followed by a fresh start */
    char *ca_pem, *certificate_pem, *key_pem;
};

void tickets_done(struct tickets *tickets)
{
    map_done_with(&tickets->by_digest, free);
}

static void sweep(struct tickets *tickets, int64_t now_ms)
{
    struct map lasting = {0};

    MAP_EACH(entry, &tickets->by_digest) {
        if (now_ms < ((const struct ticket *)entry->value)->until_ms)
            map_entry_for(&lasting, entry->key, entry->key_length)->value = entry->value;
        else
            free(entry->value);
    }
    map_done(&tickets->by_digest);
    tickets->by_digest = lasting;
    tickets->sweep_ms = now_ms + RESUMPTION_MS;
}

static struct resumption *resumption_of(const SSL *tls)
{
    return SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
}

/* The cut keeps servers that were first met together from being verified together for ever. */
static int64_t trusted_until_ms(const struct resumption *resumption, const SSL *tls)
{
    struct platform *platform = resumption->tickets->platform;

    if (resumption->offered && SSL_session_reused(tls))
        return resumption->offered->until_ms;
    return platform_monotonic_ms(platform) + RESUMPTION_MS -
           (int64_t)rng_below(&platform->rng, RESUMPTION_MS / 2);
}

static int keep_session(SSL *tls, SSL_SESSION *session)
{
    struct resumption *resumption = resumption_of(tls);
    int length = i2d_SSL_SESSION(session, NULL);

    if (length <= 0 || length > TICKET_LIMIT)
        return 0;

    struct ticket *ticket = xmalloc(sizeof(*ticket) + (size_t)length);
    unsigned char *end = ticket->session;
    struct map_entry *entry = map_entry_for(&resumption->tickets->by_digest, resumption->digest,
                                            sizeof(resumption->digest));

    ticket->until_ms = trusted_until_ms(resumption, tls);
    ticket->length = i2d_SSL_SESSION(session, &end);
    free(entry->value);
    entry->value = ticket;
    return 0; /* OpenSSL still owns the session */
}

/* Curl hands out only the context. This is the first sight of the connection. */
static void offer_session(const SSL *tls, int where, int result)
{
    const struct ticket *ticket = resumption_of(tls)->offered;
    const unsigned char *bytes = ticket->session;

    (void)result;
    if (!(where & SSL_CB_HANDSHAKE_START) || SSL_get_session(tls))
        return;

    SSL_SESSION *session = d2i_SSL_SESSION(NULL, &bytes, ticket->length);

    SSL_set_session((SSL *)tls, session);
    SSL_SESSION_free(session);
}

/* As curl does, it lets an intermediate be the authority. */
static int verify_server(X509_STORE_CTX *check, void *context)
{
    struct error err;
    CLEANUP(certificates_free)
    STACK_OF(X509) *roots = certificates_read(((const struct resumption *)context)->ca_pem, &err);

    if (!roots) {
        X509_STORE_CTX_set_error(check, X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY);
        return 0;
    }
    X509_STORE_CTX_set0_trusted_stack(check, roots);
    X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
    return X509_verify_cert(check) == 1;
}

static int identify_client(SSL *tls, void *context)
{
    const struct resumption *resumption = context;
    struct key_pair pair;
    struct error err;

    if (!resumption->certificate_pem || !resumption->key_pem)
        return 1;
    if (!key_pair_read(resumption->certificate_pem, resumption->key_pem, &pair, &err))
        return 0;

    int used = SSL_use_cert_and_key(tls, pair.leaf, pair.key, pair.chain, 1);

    key_pair_done(&pair);
    return used;
}

static CURLcode set_up_context(CURL *easy, void *tls, void *context)
{
    struct resumption *resumption = context;

    (void)easy;
    SSL_CTX_set_app_data(tls, resumption);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(tls, keep_session);
    if (resumption->offered) {
        SSL_CTX_set_info_callback(tls, offer_session);
        SSL_CTX_set_cert_verify_callback(tls, verify_server, resumption);
        SSL_CTX_set_cert_cb(tls, identify_client, resumption);
    }
    return CURLE_OK;
}

static bool is_https(const char *url)
{
    return url && strncasecmp(url, "https:", 6) == 0;
}

/* Curl would set up the proxy's context like the server's. */
static bool proxy_may_speak_tls(const struct http_connection *connection)
{
    static const char *const VARIABLES[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"};

    for (size_t i = 0; i < LENGTH(VARIABLES) && !connection->proxy_url; i++)
        if (is_https(getenv(VARIABLES[i])))
            return true;
    return is_https(connection->proxy_url);
}

static void take_ticket(struct resumption *resumption, const struct http_request *request)
{
    struct tickets *tickets = resumption->tickets;
    int64_t now_ms = platform_monotonic_ms(tickets->platform);
    SCOPED_BUF(key);

    pool_key(&key, request);
    buf_add_char(&key, '\0');
    buf_add_text(&key, request->connection.key_pem ? request->connection.key_pem : "");
    SHA256((const unsigned char *)key.data, key.length, resumption->digest);
    if (now_ms >= tickets->sweep_ms)
        sweep(tickets, now_ms);

    struct ticket *ticket =
        map_remove_bytes(&tickets->by_digest, resumption->digest, sizeof(resumption->digest));

    if (ticket && now_ms < ticket->until_ms)
        resumption->offered = ticket;
    else
        free(ticket);
}

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

struct resumption *resumption_new(struct tickets *tickets, CURL *easy,
                                  const struct http_request *request)
{
    const struct http_connection *connection = &request->connection;

    if (!is_https(request->url) || !connection->ca_pem || connection->insecure ||
        proxy_may_speak_tls(connection) || !dial_shares_our_tls())
        return NULL;

    struct resumption *resumption = NEW(struct resumption);

    resumption->tickets = tickets;
    take_ticket(resumption, request);
    curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, set_up_context);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, resumption);
    if (!resumption->offered)
        return resumption;
    resumption->ca_pem = xstrdup(connection->ca_pem);
    resumption->certificate_pem = copy_or_null(connection->certificate_pem);
    resumption->key_pem = copy_or_null(connection->key_pem);
    curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, NULL);
    curl_easy_setopt(easy, CURLOPT_SSLCERT_BLOB, NULL);
    curl_easy_setopt(easy, CURLOPT_SSLKEY_BLOB, NULL);
    return resumption;
}

void resumption_free(struct resumption *resumption)
{
    if (!resumption)
        return;
    free(resumption->offered);
    free(resumption->ca_pem);
    free(resumption->certificate_pem);
    free(resumption->key_pem);
    free(resumption);
}
