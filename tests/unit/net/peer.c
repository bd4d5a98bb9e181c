/* Blocking sockets, for simplicity. */
#include "net/peer.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/text.h"
#include "support/test.h"

#define HEAD "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n"

enum {
    TLS_HANDSHAKE = 22
};

static char *take_text(BIO *bio)
{
    char *data = NULL;
    long length = BIO_get_mem_data(bio, &data);
    char *text = xstrndup(data, (size_t)length);

    BIO_free(bio);
    return text;
}

static void make_identity(struct peer *peer)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    BIO *certificate_text = BIO_new(BIO_s_mem());
    BIO *key_text = BIO_new(BIO_s_mem());

    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"api.test", -1, -1,
                               0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    PEM_write_bio_X509(certificate_text, certificate);
    PEM_write_bio_PrivateKey(key_text, key, NULL, NULL, 0, NULL, NULL);
    peer->certificate_pem = take_text(certificate_text);
    peer->key_pem = take_text(key_text);
    peer->tls = SSL_CTX_new(TLS_server_method());
    SSL_CTX_use_certificate(peer->tls, certificate);
    SSL_CTX_use_PrivateKey(peer->tls, key);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(peer->tls), certificate);
    SSL_CTX_set_verify(peer->tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_session_id_context(peer->tls, (const unsigned char *)"peer", 4);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

/* Returns whether to keep the connection. */
static bool send_long(BIO *stream)
{
    SCOPED_BUF(reply);

    buf_printf(&reply, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", PEER_LONG_BYTES);
    buf_add_spaces(&reply, PEER_LONG_BYTES);
    return BIO_puts(stream, reply.data) > 0;
}

static bool serve_request(struct peer *peer, BIO *stream)
{
    SCOPED_BUF(head);

    for (char c = 0; !text_ends_with(buf_text(&head), "\r\n\r\n"); buf_add_char(&head, c))
        if (BIO_read(stream, &c, 1) != 1)
            return false;
    if (text_starts_with(head.data, "CONNECT api.test:")) {
        peer->tunnels++;
        return BIO_puts(stream, "HTTP/1.1 200 OK\r\n\r\n") > 0;
    }
    peer->requests++;
    if (strstr(head.data, " /ok "))
        return BIO_puts(stream, HEAD "abc") > 0;
    if (strstr(head.data, " /redirect "))
        return BIO_puts(stream,
                        "HTTP/1.1 302 Found\r\nLocation: /ok\r\nContent-Length: 0\r\n\r\n") > 0;
    if (strstr(head.data, " /long "))
        return send_long(stream);
    if (strstr(head.data, " /stall ") || strstr(head.data, " /cut "))
        return BIO_puts(stream, HEAD "a") > 0 && strstr(head.data, " /stall ");
    if (!strstr(head.data, " /split "))
        return false;
    for (const char *c = HEAD "abc"; *c; c++) {
        BIO_write(stream, c, 1);
        usleep(500);
    }
    return true;
}

static void serve_connection(struct peer *peer, int socket)
{
    BIO *stream = BIO_new_socket(socket, BIO_CLOSE);
    char first = 0;

    peer->connections++;
    do {
        if (!BIO_next(stream) && recv(socket, &first, 1, MSG_PEEK) == 1 && first == TLS_HANDSHAKE)
            stream = BIO_push(BIO_new_ssl(peer->tls, 0), stream);
    } while (serve_request(peer, stream));
    BIO_free_all(stream);
}

static void *serve(void *context)
{
    struct peer *peer = context;

    for (int socket = 0; (socket = accept(peer->listener, NULL, NULL)) >= 0;)
        serve_connection(peer, socket);
    return NULL;
}

struct peer *peer_new(void)
{
    struct peer *peer = NEW(struct peer);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof(address);

    make_identity(peer);
    peer->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(peer->listener, (struct sockaddr *)&address, length), 0);
    assert_int_equal(listen(peer->listener, 8), 0);
    getsockname(peer->listener, (struct sockaddr *)&address, &length);
    peer->port = ntohs(address.sin_port);
    assert_int_equal(pthread_create(&peer->thread, NULL, serve, peer), 0);
    return peer;
}

void peer_free(struct peer *peer)
{
    shutdown(peer->listener, SHUT_RDWR);
    pthread_join(peer->thread, NULL);
    close(peer->listener);
    SSL_CTX_free(peer->tls);
    free(peer->certificate_pem);
    free(peer->key_pem);
    free(peer);
}
