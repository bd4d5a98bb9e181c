/* The options of a TLS server. Handshakes are tested end to end. */
#include "net/self_signed.h"
#include "net/tls.h"
#include "support/test.h"

#define SUITES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void bad_options_are_named(void **state)
{
    const struct {
        struct tls_options options;
        const char *error;
    } cases[] = {
        {{.min_version = "1.2"}, "unknown TLS version \"1.2\""},
        {{.cipher_suites = SUITES("TLS_AES_128_GCM_SHA256", "ROT13")}, "suite \"ROT13\""},
        {{.cipher_suites = SUITES("TLS_RSA_WITH_NULL_SHA")}, "TLS_RSA_WITH_NULL_SHA"},
        {{.key_file = "/dev/null"}, "must be given together"},
        {{"/dev/null", "/dev/null"}, "/dev/null and /dev/null: not certificates"},
        {{"/nonexistent/tls.crt", "/dev/null"}, "/nonexistent/tls.crt"},
        {{.client_ca_file = "/dev/null"}, "/dev/null: not certificates"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct error err;

        assert_null(tls_server_new(&cases[i].options, &err));
        assert_contains(err.text, cases[i].error);
    }
}

static void suites_have_gos_names_and_authorities_must_be_whole(void **state)
{
    struct tls_options options = {.cipher_suites = SUITES("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
                                                          "TLS_RSA_WITH_3DES_EDE_CBC_SHA")};
    struct error err;
    struct tls_server *tls = tls_server_new(&options, &err);
    SCOPED_BUF(pem);
    SCOPED_BUF(key);

    assert_ok(tls, &err);
    self_signed_make(&pem, &key, false);
    self_signed_make(&pem, &key, false);
    assert_ok(tls_server_trust(tls, buf_text(&pem), &err), &err);
    buf_truncate(&pem, pem.length - 60);
    assert_false(tls_server_trust(tls, buf_text(&pem), &err));
    assert_ok(tls_server_trust(tls, NULL, &err), &err);
    tls_server_free(tls);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(suites_have_gos_names_and_authorities_must_be_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
