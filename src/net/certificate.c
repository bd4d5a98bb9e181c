/* Given a sound authority, OpenSSL fails only for want of memory or randomness, which ends the
 * process. */
#include "net/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

enum {
    RSA_BITS = 2048,
    SERIAL_BITS = 127,
    CLOCK_SKEW_SECONDS = 3600,
    LIFE_DAYS = 365,
};

struct pair {
    X509 *certificate;
    EVP_PKEY *key;
};

static void pair_done(struct pair *pair)
{
    X509_free(pair->certificate);
    EVP_PKEY_free(pair->key);
    ERR_clear_error();
}

static void must(bool succeeded)
{
    if (!succeeded)
        abort();
}

static bool read_authority(const struct certificate_request *request, struct pair *authority,
                           struct error *err)
{
    char no_passphrase[] = ""; /* or OpenSSL would ask the terminal for one */
    BIO *certificate = BIO_new_mem_buf(request->authority_certificate, -1);
    BIO *key = BIO_new_mem_buf(request->authority_key, -1);

    must(certificate && key);
    authority->certificate = PEM_read_bio_X509(certificate, NULL, NULL, no_passphrase);
    authority->key = PEM_read_bio_PrivateKey(key, NULL, NULL, no_passphrase);
    BIO_free(certificate);
    BIO_free(key);
    if (!authority->certificate)
        return error_set(err, ERROR_INVALID, "the certificate is not in PEM form");
    if (!authority->key)
        return error_set(err, ERROR_INVALID, "the key is encrypted, or not in PEM form");
    if (X509_check_private_key(authority->certificate, authority->key) != 1)
        return error_set(err, ERROR_INVALID, "the key does not belong to the certificate");
    return true;
}

static void add_extension(X509 *certificate, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);

    must(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

static void add_name(X509 *certificate, const char *field, const char *value)
{
    must(!value ||
         X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
                                    (const unsigned char *)value, -1, -1, 0));
}

/* All but the issuer and the signature. */
static X509 *draft(const struct certificate_request *request, EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    BIGNUM *serial = BN_new();

    must(certificate && serial &&
         BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
         X509_set_version(certificate, X509_VERSION_3) &&
         BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
         X509_set_pubkey(certificate, key) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -CLOCK_SKEW_SECONDS) &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), LIFE_DAYS, 0, NULL));
    BN_free(serial);
    add_name(certificate, "O", request->organization);
    add_name(certificate, "CN", request->common_name);
    if (request->hosts)
        add_extension(certificate, NID_subject_alt_name, request->hosts);
    else
        add_extension(certificate, NID_key_usage, "critical,digitalSignature");
    add_extension(certificate, NID_ext_key_usage, request->hosts ? "serverAuth" : "clientAuth");
    return certificate;
}

static bool sign(X509 *certificate, const struct pair *signer)
{
    /* Ed25519 brings its own digest. */
    const EVP_MD *digest = EVP_PKEY_is_a(signer->key, "ED25519") ? NULL : EVP_sha256();

    return X509_set_issuer_name(certificate, X509_get_subject_name(signer->certificate)) &&
           X509_sign(certificate, signer->key, digest) > 0;
}

static void drain(BIO *from, struct buf *to)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(from, &bytes);

    buf_add(to, bytes, (size_t)length);
    BIO_reset(from);
}

bool certificate_make(const struct certificate_request *request, struct buf *certificate,
                      struct buf *key, struct error *err)
{
    CLEANUP(pair_done) struct pair authority = {0};
    CLEANUP(pair_done) struct pair made = {0};

    if (request->authority_certificate && !read_authority(request, &authority, err))
        return false;
    made.key = request->rsa ? EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)RSA_BITS)
                            : EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    must(made.key);
    made.certificate = draft(request, made.key);
    if (!sign(made.certificate, authority.key ? &authority : &made))
        return error_set(err, ERROR_INVALID, "a key of this type cannot sign");

    BIO *pem = BIO_new(BIO_s_mem());

    must(pem && PEM_write_bio_X509(pem, made.certificate));
    drain(pem, certificate);
    must(PEM_write_bio_PrivateKey(pem, made.key, NULL, NULL, 0, NULL, NULL));
    drain(pem, key);
    BIO_free(pem);
    return true;
}
