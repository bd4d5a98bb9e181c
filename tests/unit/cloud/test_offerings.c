/* Which offerings a claim may have, in what order, and setting them aside. */
#include <string.h>

#include "catalog/kwok.h"
#include "cloud/offerings.h"
#include "cloud/sim/settings.h"
#include "codec/decode.h"
#include "support/test.h"

#define IN(key, values) "{\"key\": \"" key "\", \"operator\": \"In\", \"values\": [" values "]}"
#define IN_ZONE_A IN("topology.kubernetes.io/zone", "\"test-zone-a\"")
#define SMALL_TYPES \
    IN("node.kubernetes.io/instance-type", "\"c-1x-amd64-linux\", \"c-2x-amd64-linux\"")

struct fixture {
    struct interner interner;
    const struct catalog *catalog;
    struct buf names;
};

static int set_up(void **state)
{
    struct fixture *f = calloc(1, sizeof(*f));
    struct error err;

    interner_init(&f->interner);
    f->catalog = kwok_catalog_new(&f->interner, "class", NULL, &err);
    *state = f;
    return f->catalog ? 0 : -1;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    object_release(f->catalog);
    interner_done(&f->interner);
    buf_done(&f->names);
    free(f);
    return 0;
}

/* The names of a claim's choices, in order. */
static const char *ranked(struct fixture *f, const struct catalog *catalog, const char *cpu,
                          const char *requirements)
{
    SCOPED_ARENA(arena);
    const char *text =
        arena_printf(&arena,
                     "{\"metadata\": {\"name\": \"a\"}, \"spec\": {\"requirements\": [%s],"
                     "\"nodeClassRef\": {\"group\": \"g\", \"kind\": \"K\", \"name\": \"n\"},"
                     "\"resources\": {\"requests\": {\"cpu\": \"%s\"}}}}",
                     requirements, cpu);
    struct error err;
    AUTO_JSON struct json *json = json_parse(text, strlen(text), &err);
    struct object *claim = NULL;

    assert_ok(json && object_decode(&f->interner, KIND_NODE_CLAIM, json, &claim, &err), &err);

    struct choices choices = choices_for_claim(&arena, catalog, (struct node_claim *)claim);

    buf_truncate(&f->names, 0);
    VEC_EACH(choice, &choices) {
        buf_separate(&f->names, " ");
        buf_add_text(&f->names, choice_name(&arena, choice));
    }
    object_release(claim);
    return buf_text(&f->names);
}

static void spot_comes_first_even_if_dearer(void **state)
{
    struct fixture *f = *state;

    assert_string_equal(ranked(f, f->catalog, "900m", IN_ZONE_A "," SMALL_TYPES),
                        "c-1x-amd64-linux/test-zone-a/spot c-2x-amd64-linux/test-zone-a/spot "
                        "c-1x-amd64-linux/test-zone-a/on-demand "
                        "c-2x-amd64-linux/test-zone-a/on-demand");
}

static void requests_must_fit_allocatable_and_custom_labels_are_free(void **state)
{
    struct fixture *f = *state;

    assert_string_equal(ranked(f, f->catalog, "901m",
                               IN_ZONE_A "," SMALL_TYPES "," IN("example.com/team", "\"a\"")),
                        "c-2x-amd64-linux/test-zone-a/spot c-2x-amd64-linux/test-zone-a/on-demand");
    assert_string_equal(ranked(f, f->catalog, "1", IN("kubernetes.io/arch", "\"s390x\"")), "");
}

static uint32_t unless_short(void *shortages, const struct choice *choice, const char *name)
{
    return shortages_has(shortages, name) ? 0 : choice->offering->available;
}

static void a_shortage_lasts_three_minutes(void **state)
{
    struct fixture *f = *state;
    struct shortages shortages = {0};
    const char *name = "c-2x-amd64-linux/test-zone-a/spot";

    shortages_add(&shortages, name, 1000);

    const struct catalog *less = catalog_with_availability(f->catalog, unless_short, &shortages);

    assert_string_equal(ranked(f, less, "1", IN_ZONE_A "," SMALL_TYPES),
                        "c-2x-amd64-linux/test-zone-a/on-demand");
    assert_contains(ranked(f, f->catalog, "1", IN_ZONE_A "," SMALL_TYPES), name);
    assert_int_equal(shortages_expire(&shortages, 180999), 181000);
    assert_true(shortages_has(&shortages, name));
    assert_int_equal(shortages_expire(&shortages, 181000), NEVER_MS);
    assert_false(shortages_has(&shortages, name));
    object_release(less);
    shortages_done(&shortages);
}

static void patterns_match_whole_parts(void **state)
{
    const char *name = "c5.large/zone-a/spot";

    assert_true(sim_patterns_match("*", name));
    assert_true(sim_patterns_match("m5.*, c5.*", name));
    assert_true(sim_patterns_match("*/zone-[ab]", name));
    assert_true(sim_patterns_match("*/*/spot", name));
    assert_false(sim_patterns_match("", name));
    assert_false(sim_patterns_match("c5,*/spot,*/zone-b,*/*/on-demand", name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spot_comes_first_even_if_dearer),
        cmocka_unit_test(requests_must_fit_allocatable_and_custom_labels_are_free),
        cmocka_unit_test(a_shortage_lasts_three_minutes),
        cmocka_unit_test(patterns_match_whole_parts),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
