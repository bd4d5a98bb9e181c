/* Signatures, against those that botocore 1.43's SigV4Auth gives for the same requests. */
#include "cloud/aws/api/sign.h"
#include "support/fake_platform.h"
#include "support/test.h"

static void signatures_equal_botocores(void **state)
{
    static const struct {
        const char *service, *url, *headers[2], *body, *token, *names, *signature;
    } CASES[] = {
        {"ec2",
         "https://ec2.test/",
         {"Content-Type: a/b; charset=utf-8"},
         "A=b+c%2A",
         NULL,
         "content-type;host;x-amz-date",
         "0dc9a601e362436494bd3e6fb2e208de76b3efe7d9371c56533c82f63dcab1c7"},
        {"ssm",
         "http://127.0.0.1:4566/base/",
         {"X-Amz-Target: AmazonSSM.Get", "Content-Type: a/b"},
         "{\"\xc3\xa9\":1}",
         "to/ken=",
         "content-type;host;x-amz-date;x-amz-security-token;x-amz-target",
         "a9ba8b7ed7025f6a34628b6f77517dbf623194f788cf155c3f18621987c7d813"},
        {"eks",
         "https://eks.test/clusters/a%3Ab%20c",
         {NULL},
         NULL,
         "token",
         "host;x-amz-date;x-amz-security-token",
         "7fa09a32254b37ad1f59be578c0fe7aaeb685f67739c97ade06fd49d00b7cfb0"},
        {"eks",
         "http://[::1]:81//a//b",
         {NULL},
         NULL,
         NULL,
         "host;x-amz-date",
         "0d66e941532317a691fffe12cf644f52b1d013dde22595ebce1433e29341e9a6"},
    };

    for (size_t i = 0; i < LENGTH(CASES); i++) {
        SCOPED_ARENA(arena);
        struct aws_keys keys = {"AKID", "se/cret", CASES[i].token};
        struct aws_message message = {CASES[i].body ? "POST" : "GET", CASES[i].url,
                                      .body = CASES[i].body};

        for (size_t j = 0; j < 2 && CASES[i].headers[j]; j++)
            vec_push_in(&arena, &message.headers, CASES[i].headers[j]);
        aws_sign(&arena, &message, &keys, CASES[i].service, "us-west-2", FAKE_EPOCH_MS + 999);
        assert_string_equal(
            vec_last(&message.headers),
            arena_printf(&arena,
                         "Authorization: AWS4-HMAC-SHA256 Credential=AKID/20260601/"
                         "us-west-2/%s/aws4_request, SignedHeaders=%s, Signature=%s",
                         CASES[i].service, CASES[i].names, CASES[i].signature));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_equal_botocores),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
