/* Flag tables: spellings, precedence, errors and help. */
#include "cli/flags.h"
#include "support/test.h"

struct options {
    bool dry;
    struct flag_list files;
    int64_t port;
    int64_t wait_ms;
    int format;
};

static const struct flag flags[] = {
    {"dry", FLAG_BOOL, offsetof(struct options, dry), "Changes nothing.", "true"},
    {"file", FLAG_LIST, offsetof(struct options, files), "Reads it.", .letter = 'f'},
    {"port", FLAG_INT, offsetof(struct options, port), "Listens here.", "80", "PORT", .max = 65535},
    {"wait", FLAG_DURATION, offsetof(struct options, wait_ms), "Waits.", "1s"},
    {"output", FLAG_CHOICE, offsetof(struct options, format), "Prints.", "table", NULL,
     "table|json", 'o'},
};
static const struct flag_group group = {"Flags", flags, LENGTH(flags)};
static const struct flag_section sections[] = {{&group, 0}};
static const struct flag_set set = {sections, LENGTH(sections)};

struct parsed {
    struct arena arena;
    struct options options;
    struct flag_result result;
    struct error err;
};

#define PARSE(parsed, variable, ...)                                                             \
    flags_parse(set, (char *[]){__VA_ARGS__, NULL}, (char *[]){variable, NULL}, &(parsed).arena, \
                &(parsed).options, &(parsed).result, &(parsed).err)

static void every_spelling_is_read(void **state)
{
    struct parsed p = {0};

    assert_ok(PARSE(p, NULL, "-f", "-", "x", "-fb", "--file=c", "-f=d", "--dry=false", "-wait",
                    "1m", "-ojson", "--", "--port"),
              &p.err);
    assert_int_equal(p.options.files.count, 4);
    assert_string_equal(p.options.files.items[0], "-");
    assert_string_equal(p.options.files.items[3], "d");
    assert_false(p.options.dry);
    assert_int_equal(p.options.wait_ms, 60000);
    assert_int_equal(p.options.format, 1);
    assert_int_equal(p.options.port, 80);
    assert_int_equal(p.result.operands.count, 2);
    arena_done(&p.arena);
}

static void flags_override_variables_and_those_defaults(void **state)
{
    struct parsed p = {0};

    assert_true(PARSE(p, "PORT=1", "--dry"));
    assert_int_equal(p.options.port, 1);
    assert_true(PARSE(p, "PORT=bad", "--port", "2"));
    assert_int_equal(p.options.port, 2);
    assert_true(PARSE(p, "PORT=", "--dry"));
    assert_int_equal(p.options.port, 80);
    arena_done(&p.arena);
}

static void errors_name_the_flag_or_variable(void **state)
{
    static char *const cases[][2] = {
        {"--port=70000", "--port: expected a number from 0 to 65535"},
        {"--wait=-1s", "--wait: expected a duration"},
        {"--dry=maybe", "--dry: expected true or false"},
        {"-oxml", "--output: expected table|json"},
        {"--token=secret", "unknown flag --token"},
        {"-f", "-f needs a value"},
        {"--dry", "PORT: expected a whole number"},
    };
    struct parsed p = {0};

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_false(PARSE(p, "PORT=x", cases[i][0]));
        assert_int_equal(p.err.kind, ERROR_USAGE);
        assert_contains(p.err.text, cases[i][1]);
    }
    arena_done(&p.arena);
}

static void help_shows_defaults_and_variables(void **state)
{
    SCOPED_BUF(help);

    flags_describe(&help, set);
    assert_contains(help.data, "  --port N\n      Listens here. Default: 80. Variable: PORT.\n");
    assert_contains(help.data, "  -o, --output table|json\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_read),
        cmocka_unit_test(flags_override_variables_and_those_defaults),
        cmocka_unit_test(errors_name_the_flag_or_variable),
        cmocka_unit_test(help_shows_defaults_and_variables),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
