#include "net/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

bool openssl_error(struct error *err, const char *what)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    ERR_clear_error();
    return error_set(err, ERROR_INVALID, "%s%s%s", what, reason ? ": " : "", reason ? reason : "");
}

void certificates_free(STACK_OF(X509) * *certificates)
{
    sk_X509_pop_free(*certificates, X509_free);
}

STACK_OF(X509) * certificates_read(const char *pem, struct error *err)
{
    STACK_OF(X509) *certificates = sk_X509_new_null();
    BIO *input = BIO_new_mem_buf(pem, -1);

    ERR_clear_error();
    for (X509 *next = NULL; (next = PEM_read_bio_X509(input, NULL, NULL, ""));)
        sk_X509_push(certificates, next);
    BIO_free(input);
    if (sk_X509_num(certificates) > 0 &&
        ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE) {
        ERR_clear_error();
        return certificates;
    }
    certificates_free(&certificates);
    openssl_error(err, "not certificates in PEM form");
    return NULL;
}

bool key_pair_read(const char *certificate_pem, const char *key_pem, struct key_pair *out,
                   struct error *err)
{
    STACK_OF(X509) *chain = certificates_read(certificate_pem, err);

    if (!chain)
        return false;

    BIO *input = BIO_new_mem_buf(key_pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, ""); /* never asks for a password */

    BIO_free(input);
    if (!key) {
        certificates_free(&chain);
        return openssl_error(err, "not a certificate and its private key");
    }
    *out = (struct key_pair){sk_X509_shift(chain), chain, key};
    return true;
}

void key_pair_done(struct key_pair *pair)
{
    X509_free(pair->leaf);
    certificates_free(&pair->chain);
    EVP_PKEY_free(pair->key);
}
