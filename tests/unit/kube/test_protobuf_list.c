/* Lists that come as protobuf: whole, cut short, damaged and refused. */
#include <string.h>

#include "kube/informer.h"
#include "kube/script.h"
#include "kube/splitter.h"

#define FIRST_PAGE "GET /api/v1/pods?limit=500"

/* At version 7, pods "a" and "b"; the second has a field of each wire type that nothing reads. */
static const char LIST[] = "k8s\0"
                           "\x0a\x04\x0a\x02v1"
                           "\x12\x27"
                           "\x0a\x03\x12\x01"
                           "7"
                           "\x12\x05\x0a\x03\x0a\x01"
                           "a"
                           "\x12\x19\x0a\x03\x0a\x01"
                           "b"
                           "\x78\x81\x01\x79"
                           "12345678\x7a\x01x\x7d"
                           "1234";
static const char TRAILER[] = "\x1a\x00\x22\x00";
static const char DENIAL[] = "k8s\0\x12\x0b\x1a\x09no, sorry";

/* Returns whether the bytes made a whole list. */
static bool split(const char *bytes, size_t length, struct buf *names)
{
    CLEANUP(splitter_done)
    struct splitter splitter = {.list = true, .protobuf.items = protobuf_schema("Pod")};
    struct error err;

    for (const char *at = bytes; at < bytes + length;) {
        AUTO_JSON struct json *item = NULL;

        if (!splitter_next(&splitter, &at, at + 1, &item, &err))
            return false;
        buf_add_text(names, kube_metadata(item, "name"));
    }

    AUTO_JSON struct json *envelope = splitter_envelope(&splitter, &err);

    buf_add_text(names, kube_metadata(envelope, "resourceVersion"));
    return envelope != NULL;
}

static void a_list_counts_only_when_it_is_whole(void **state)
{
    SCOPED_BUF(names);

    assert_true(split(LIST, sizeof(LIST) - 1, &names));
    assert_string_equal(buf_text(&names), "ab7");
    for (size_t length = 0; length < sizeof(LIST) - 1; length++)
        assert_false(split(LIST, length, &names));
}

static void a_field_may_not_outrun_its_message(void **state)
{
    static const size_t lengths[] = {13, 15, 18, 20, 22, 25};
    char bytes[sizeof(LIST)];
    SCOPED_BUF(names);

    for (size_t i = 0; i < LENGTH(lengths); i++) {
        memcpy(bytes, LIST, sizeof(LIST));
        bytes[lengths[i]] = 0x7f;
        assert_false(split(bytes, sizeof(bytes) - 1, &names));
    }
}

static void odd_bytes_in_a_text_are_replaced(void **state)
{
    static const char pod[] = "\x0a\x08\x0a\x06x\0\xff\xc3\xa9\xc3";
    struct error err;
    AUTO_JSON struct json *json = protobuf_read(protobuf_schema("Pod"), pod, sizeof(pod) - 1, &err);

    assert_string_equal(kube_metadata(json, "name"), "x\uFFFD\uFFFD\u00e9\uFFFD");
}

static void note_name(void *script, enum kube_change change, struct json *object)
{
    buf_add_text(&((struct script *)script)->trace, kube_metadata(object, "name"));
}

static void answer(struct script *script, int status, const char *bytes, size_t length)
{
    struct fake_exchange *exchange = script_expect(script, FIRST_PAGE);

    fake_begin(exchange, status, NULL);
    fake_send(exchange, bytes, length);
    fake_send(exchange, TRAILER, sizeof(TRAILER) - 1);
    fake_finish(exchange);
    fake_platform_run(script->fake, 0);
}

static void an_informer_reads_refusals_and_lists(void **state)
{
    struct script *script = *state;
    struct kube_informer *informer = kube_informer_new(
        script->cluster, &(struct kube_selection){&KUBE_PODS, .for_decoding = true},
        &(struct kube_informer_handler){.object = note_name}, script);

    answer(script, 403, DENIAL, sizeof(DENIAL) - 1);
    assert_non_null(strstr(kube_informer_error(informer)->text, "no, sorry"));
    answer(script, 200, LIST, sizeof(LIST) - 1);
    assert_string_equal(buf_text(&script->trace), "ab");
    assert_string_equal(kube_informer_resource_version(informer), "7");
    kube_informer_free(informer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_counts_only_when_it_is_whole),
        cmocka_unit_test(a_field_may_not_outrun_its_message),
        cmocka_unit_test(odd_bytes_in_a_text_are_replaced),
        SCRIPTED_TEST(an_informer_reads_refusals_and_lists),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
