/* On OpenSSL, whose queue of errors is shared with the HTTP client and so is always left empty. */
#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/vec.h"
#include "net/pem.h"
#include "net/self_signed.h"

#define FILE_LIMIT ((size_t)1 << 20)
#define DEFAULT_CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

struct tls_server {
    struct arena arena;
    struct log log;
    const char *certificate_file, *key_file, *client_ca_file;
    const char *ciphers;
    int min_version;
    SSL_CTX *context;
    X509_STORE *authorities;
    uint64_t pair_hash, authorities_hash; /* of what was last tried, so that it is tried once */
};

static bool choose_version(struct tls_server *tls, const char *name, struct error *err)
{
    static const char *const NAMES[] = {"VersionTLS10", "VersionTLS11", "VersionTLS12",
                                        "VersionTLS13"};

    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        if (text_equal(NAMES[i], text_empty(name) ? "VersionTLS12" : name)) {
            tls->min_version = TLS1_VERSION + (int)i;
            return true;
        }
    }
    return error_set(err, ERROR_USAGE,
                     "unknown TLS version \"%s\": use VersionTLS12 or VersionTLS13", name);
}

static bool choose_ciphers(struct tls_server *tls, const char *const *suites, struct error *err)
{
    SCOPED_BUF(list);

    tls->ciphers = DEFAULT_CIPHERS;
    if (!suites || !*suites)
        return true;
    for (; *suites; suites++) {
        /* Go also knows two suites by shorter names. */
        AUTO_FREE char *suite =
            xprintf("%s%s", *suites, text_ends_with(*suites, "_POLY1305") ? "_SHA256" : "");
        const char *name = OPENSSL_cipher_name(suite);

        /* Hardening guides still list these, which OpenSSL has dropped. */
        if (strstr(suite, "_WITH_3DES_") || strstr(suite, "_WITH_RC4_"))
            continue;
        if (text_equal(name, "(NONE)") || strstr(suite, "_NULL_") || strstr(suite, "_anon_"))
            return error_set(err, ERROR_USAGE, "unknown TLS cipher suite \"%s\"", *suites);
        if (strstr(suite, "_WITH_")) {
            buf_separate(&list, ":");
            buf_add_text(&list, name);
        }
    }
    if (list.length)
        tls->ciphers = arena_strdup(&tls->arena, buf_text(&list));
    else
        tls->min_version = TLS1_3_VERSION;
    return true;
}

static bool use_pair(SSL_CTX *context, const char *certificate, const char *key_pem,
                     struct error *err)
{
    struct key_pair pair;

    if (!key_pair_read(certificate, key_pem, &pair, err))
        return false;

    bool used = SSL_CTX_use_cert_and_key(context, pair.leaf, pair.key, pair.chain, 1) == 1;

    key_pair_done(&pair);
    return used || openssl_error(err, "not a certificate and its private key");
}

static int judge_later(X509_STORE_CTX *verification, void *context)
{
    (void)verification;
    (void)context;
    return 1;
}

static bool serve_pair(struct tls_server *tls, const struct buf *certificate, const struct buf *key,
                       struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());

    if (!context)
        return openssl_error(err, "cannot set up TLS");
    SSL_CTX_set_min_proto_version(context, tls->min_version);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, judge_later, NULL);
    /* A resumed session would lack the client's chain. */
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);

    bool usable = SSL_CTX_set_cipher_list(context, tls->ciphers) == 1
                      ? use_pair(context, buf_text(certificate), buf_text(key), err)
                      : openssl_error(err, "none of the cipher suites can be used");

    SSL_CTX_free(usable ? tls->context : context);
    if (usable)
        tls->context = context;
    return usable;
}

bool tls_server_trust(struct tls_server *tls, const char *pem, struct error *err)
{
    CLEANUP(certificates_free) STACK_OF(X509) *roots = pem ? certificates_read(pem, err) : NULL;

    if (pem && !roots)
        return false;
    X509_STORE_free(tls->authorities);
    tls->authorities = roots ? X509_STORE_new() : NULL;
    for (int i = 0; i < sk_X509_num(roots); i++)
        X509_STORE_add_cert(tls->authorities, sk_X509_value(roots, i));
    return true;
}

/* Whether `hash` differs from `*last`, which it becomes. */
static bool is_news(uint64_t *last, uint64_t hash)
{
    bool differs = *last != hash;

    *last = hash;
    return differs;
}

/* These two fail once for each change. */
static bool load_pair(struct tls_server *tls, struct error *err)
{
    SCOPED_BUF(certificate);
    SCOPED_BUF(key);
    bool readable = buf_add_file(&certificate, tls->certificate_file, FILE_LIMIT, err) &&
                    buf_add_file(&key, tls->key_file, FILE_LIMIT, err);
    uint64_t hash = hash_mix(hash_text(buf_text(&certificate)), hash_text(buf_text(&key)));

    if (!is_news(&tls->pair_hash, hash | 1))
        return true;
    return readable && (serve_pair(tls, &certificate, &key, err) ||
                        error_wrap(err, "%s and %s", tls->certificate_file, tls->key_file));
}

static bool load_authorities(struct tls_server *tls, struct error *err)
{
    SCOPED_BUF(pem);
    bool readable = buf_add_file(&pem, tls->client_ca_file, FILE_LIMIT, err);

    if (!is_news(&tls->authorities_hash, hash_text(buf_text(&pem)) | 1))
        return true;
    return readable && (tls_server_trust(tls, buf_text(&pem), err) ||
                        error_wrap(err, "%s", tls->client_ca_file));
}

static bool make_pair(struct tls_server *tls, struct error *err)
{
    SCOPED_BUF(certificate);
    SCOPED_BUF(key);

    /* An RSA key is slow to make, but lists of suites are written for one. */
    self_signed_make(&certificate, &key,
                     strstr(tls->ciphers, "RSA") || !strstr(tls->ciphers, "ECDHE"));
    return serve_pair(tls, &certificate, &key, err);
}

struct tls_server *tls_server_new(const struct tls_options *options, struct error *err)
{
    struct tls_server *tls = NEW(struct tls_server);

    tls->log = options->log;
    tls->certificate_file = arena_strdup_or_null(&tls->arena, options->certificate_file);
    tls->key_file = arena_strdup_or_null(&tls->arena, options->key_file);
    tls->client_ca_file = arena_strdup_or_null(&tls->arena, options->client_ca_file);
    if (!tls->certificate_file != !tls->key_file)
        error_set(err, ERROR_USAGE, "a certificate file and a key file must be given together");
    else if (choose_version(tls, options->min_version, err) &&
             choose_ciphers(tls, options->cipher_suites, err) &&
             (tls->certificate_file ? load_pair(tls, err) : make_pair(tls, err)) &&
             (!tls->client_ca_file || load_authorities(tls, err)))
        return tls;
    tls_server_free(tls);
    return NULL;
}

void tls_server_free(struct tls_server *tls)
{
    if (!tls)
        return;
    SSL_CTX_free(tls->context);
    X509_STORE_free(tls->authorities);
    arena_done(&tls->arena);
    free(tls);
}

SSL *tls_server_accept(struct tls_server *tls)
{
    struct error err;

    if (tls->certificate_file && !load_pair(tls, &err))
        log_warn(&tls->log, "kept the last serving certificate", "error", err.text);

    SSL *connection = SSL_new(tls->context);

    if (!connection)
        abort();
    return connection;
}

static bool is_vouched_for(const struct tls_server *tls, const SSL *connection, X509 *certificate)
{
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    bool good = check && X509_STORE_CTX_init(check, tls->authorities, certificate,
                                             SSL_get_peer_cert_chain(connection)) == 1;

    if (good) {
        X509_STORE_CTX_set_flags(check,
                                 X509_V_FLAG_PARTIAL_CHAIN); /* an intermediate may be named */
        good = X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT) == 1 &&
               X509_verify_cert(check) == 1;
    }
    X509_STORE_CTX_free(check);
    return good;
}

/* NULL if it is malformed, or holds a NUL by which it could pass for another. */
static const char *entry_text(const X509_NAME_ENTRY *entry, struct arena *arena)
{
    unsigned char *bytes = NULL;
    int length = ASN1_STRING_to_UTF8(&bytes, X509_NAME_ENTRY_get_data(entry));
    const char *text = length > 0 && !memchr(bytes, 0, (size_t)length)
                           ? arena_strndup(arena, (const char *)bytes, (size_t)length)
                           : NULL;

    OPENSSL_free(bytes);
    return text;
}

static struct tls_client read_subject(const X509_NAME *subject, struct arena *arena)
{
    VEC(const char *) groups = {0};
    const char *name = NULL;

    for (int i = 0; i < X509_NAME_entry_count(subject); i++) {
        const X509_NAME_ENTRY *entry = X509_NAME_get_entry(subject, i);
        int field = OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry));
        const char *text = entry_text(entry, arena);

        if (field == NID_commonName)
            name = text;
        else if (field == NID_organizationName && text)
            vec_push_in(arena, &groups, text);
    }
    vec_push_in(arena, &groups, NULL);
    return (struct tls_client){.name = name, .groups = name ? groups.items : NULL};
}

struct tls_client tls_server_identify(struct tls_server *tls, const SSL *connection,
                                      struct arena *arena)
{
    X509 *certificate = SSL_get0_peer_certificate(connection);
    struct tls_client client = {0};
    struct error err;

    if (certificate && tls->client_ca_file && !load_authorities(tls, &err))
        log_warn(&tls->log, "kept the last authorities for clients", "error", err.text);
    if (!certificate || !tls->authorities)
        return client;
    if (is_vouched_for(tls, connection, certificate))
        client = read_subject(X509_get_subject_name(certificate), arena);
    else
        client.rejected = true;
    ERR_clear_error();
    return client;
}
