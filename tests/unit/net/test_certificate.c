/* Client certificates under sound and faulty authorities. */
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "net/certificate.h"
#include "net/self_signed.h"
#include "support/test.h"

static X509 *parse(const struct buf *text)
{
    BIO *pem = BIO_new_mem_buf(buf_text(text), -1);
    X509 *certificate = PEM_read_bio_X509(pem, NULL, NULL, NULL);

    BIO_free(pem);
    assert_non_null(certificate);
    return certificate;
}

static void either_type_of_authority_signs_a_client(void **state)
{
    for (int rsa = 0; rsa < 2; rsa++) {
        SCOPED_BUF(authority);
        SCOPED_BUF(authority_key);
        SCOPED_BUF(certificate);
        SCOPED_BUF(key);
        struct error err;
        char subject[64];

        self_signed_make(&authority, &authority_key, rsa);

        struct certificate_request request = {.common_name = "ann",
                                              .organization = "staff",
                                              .authority_certificate = buf_text(&authority),
                                              .authority_key = buf_text(&authority_key)};

        assert_ok(certificate_make(&request, &certificate, &key, &err), &err);

        X509 *issuer = parse(&authority);
        X509 *client = parse(&certificate);

        assert_int_equal(X509_verify(client, X509_get0_pubkey(issuer)), 1);
        assert_int_equal(X509_get_extended_key_usage(client), XKU_SSL_CLIENT);
        assert_string_equal(
            X509_NAME_oneline(X509_get_subject_name(client), subject, sizeof subject),
            "/O=staff/CN=ann");
        X509_free(issuer);
        X509_free(client);
    }
}

static void assert_refused(const char *authority, const char *authority_key, const char *why)
{
    struct certificate_request request = {
        .common_name = "ann", .authority_certificate = authority, .authority_key = authority_key};
    SCOPED_BUF(out);
    struct error err;

    assert_false(certificate_make(&request, &out, &out, &err));
    assert_contains(err.text, why);
    assert_int_equal(out.length, 0);
}

static void a_faulty_authority_is_refused(void **state)
{
    SCOPED_BUF(certificate);
    SCOPED_BUF(key);
    SCOPED_BUF(other_certificate);
    SCOPED_BUF(other_key);

    self_signed_make(&certificate, &key, false);
    self_signed_make(&other_certificate, &other_key, false);
    assert_refused("", buf_text(&key), "the certificate is not");
    assert_refused(buf_text(&certificate), "junk", "the key is");
    assert_refused(buf_text(&certificate), buf_text(&other_key), "does not belong");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_type_of_authority_signs_a_client),
        cmocka_unit_test(a_faulty_authority_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
