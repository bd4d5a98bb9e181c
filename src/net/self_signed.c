/* OpenSSL fails here only for want of memory or randomness, which ends the process. */
#include "net/self_signed.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

enum {
    RSA_BITS = 2048,
    SERIAL_BITS = 127,
    CLOCK_SKEW_SECONDS = 3600,
    LIFE_DAYS = 365,
};

static void must(bool succeeded)
{
    if (!succeeded)
        abort();
}

static void add_extension(X509 *certificate, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);

    must(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

static X509 *certify(EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    BIGNUM *serial = BN_new();

    must(certificate && serial &&
         BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));

    X509_NAME *name = X509_get_subject_name(certificate);

    must(X509_set_version(certificate, X509_VERSION_3) &&
         BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"localhost",
                                    -1, -1, 0) &&
         X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -CLOCK_SKEW_SECONDS) &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), LIFE_DAYS, 0, NULL));
    add_extension(certificate, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1");
    add_extension(certificate, NID_ext_key_usage, "serverAuth");
    must(X509_sign(certificate, key, EVP_sha256()) > 0);
    BN_free(serial);
    return certificate;
}

static void drain(BIO *from, struct buf *to)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(from, &bytes);

    buf_add(to, bytes, (size_t)length);
    BIO_reset(from);
}

void self_signed_make(struct buf *certificate, struct buf *key, bool rsa)
{
    EVP_PKEY *pair = rsa ? EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)RSA_BITS)
                         : EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    BIO *pem = BIO_new(BIO_s_mem());

    must(pair && pem);

    X509 *made = certify(pair);

    must(PEM_write_bio_X509(pem, made));
    drain(pem, certificate);
    must(PEM_write_bio_PrivateKey(pem, pair, NULL, NULL, 0, NULL, NULL));
    drain(pem, key);
    X509_free(made);
    BIO_free(pem);
    EVP_PKEY_free(pair);
}

static bool create_file(const char *path, mode_t mode, const struct buf *text, struct error *err)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (file < 0)
        return error_set(err, ERROR_FAILED, "cannot create %s: %s", path, strerror(errno));

    bool whole = write(file, text->data, text->length) == (ssize_t)text->length;

    if (close(file) == 0 && whole)
        return true;
    unlink(path);
    return error_set(err, ERROR_FAILED, "cannot write %s", path);
}

/* A failure shows when a file is created there. */
static void make_folders(const char *folder)
{
    AUTO_FREE char *path = xprintf("%s/", folder);

    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

bool self_signed_ensure(const char *folder, const char *certificate_file, const char *key_file,
                        struct error *err)
{
    SCOPED_BUF(certificate);
    SCOPED_BUF(key);

    if (access(certificate_file, F_OK) == 0 || access(key_file, F_OK) == 0)
        return true;
    self_signed_make(&certificate, &key, true); /* it must suit any later list of cipher suites */
    make_folders(folder);
    if (!create_file(key_file, 0600, &key, err))
        return false;
    if (create_file(certificate_file, 0644, &certificate, err))
        return true;
    unlink(key_file);
    return false;
}
