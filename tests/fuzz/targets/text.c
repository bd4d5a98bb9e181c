/* Short notations: quantities, times, schedules, encodings and flags. */
#include <ctype.h>
#include <string.h>

#include "base/cron.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/planning.h"
#include "cli/scheduler_gates.h"
#include "cli/scheduler_options.h"
#include "fuzz.h"
#include "model/names.h"
#include "model/resources.h"
#include "net/encoding.h"
#include "support/fake_platform.h"

static void check_quantity(const struct fuzz_input *in, const struct atom *name)
{
    int64_t amount = 0;
    int64_t again = 0;

    if (!fuzz_accepted(in, quantity_parse(in->text, name, &amount, in->err)))
        return;

    bool reads_back = quantity_parse(quantity_format(name, amount).text, name, &again, in->err);

    assert(amount >= 0 && reads_back && again == amount);
}

void fuzz_quantity(const struct fuzz_input *in)
{
    check_quantity(in, KNOWN(RESOURCE_CPU));
    check_quantity(in, KNOWN(RESOURCE_MEMORY));
}

void fuzz_time(const struct fuzz_input *in)
{
    int64_t ms = 0;
    int64_t again = 0;

    if (fuzz_accepted(in, time_parse(in->text, &ms, in->err))) {
        bool reads_back = time_parse(time_format_micro(ms).text, &again, in->err);

        assert(reads_back && again == ms);
    }
    if (fuzz_accepted(in, duration_parse(in->text, &ms, in->err))) {
        bool reads_back = duration_parse(duration_format(ms).text, &again, in->err);

        assert(reads_back && again == ms);
    }
}

/* Nothing fires between a moment and the next firing. */
void fuzz_cron(const struct fuzz_input *in)
{
    struct cron cron;

    if (!fuzz_accepted(in, cron_parse(in->text, &cron, in->err)))
        return;

    int64_t next_ms = cron_next(&cron, NULL, FAKE_EPOCH_MS);

    assert(next_ms > FAKE_EPOCH_MS);
    assert(next_ms == NEVER_MS || cron_next(&cron, NULL, next_ms - 1) == next_ms);
}

/* The input is a file of tzdata. */
void fuzz_time_zone(const struct fuzz_input *in)
{
    const struct time_zone *zone = NULL;
    struct cron cron;

    fuzz_write_file(in, "Zone", in->text, in->length);
    if (!fuzz_accepted(in, time_zone_load("Zone", in->arena, &zone, in->err)) ||
        !cron_parse("30 2 * * 0", &cron, in->err))
        return;
    for (int64_t at_ms = 0; at_ms < 2 * FAKE_EPOCH_MS; at_ms += 5000 * DAY_MS) {
        assert(time_zone_period(zone, at_ms).end_ms > at_ms);
        assert(cron_next(&cron, zone, at_ms) > at_ms);
    }
}

static void check_base64(const struct fuzz_input *in)
{
    SCOPED_BUF(encoded);
    SCOPED_BUF(decoded);
    size_t digits = 0;

    base64_encode(&encoded, in->text, in->length);

    bool reads_back = base64_decode(&decoded, buf_text(&encoded), in->err);

    assert(reads_back && decoded.length == in->length);
    assert(memcmp(buf_text(&decoded), in->text, in->length) == 0);

    /* No character of accepted text is passed over. */
    buf_truncate(&encoded, 0);
    buf_truncate(&decoded, 0);
    if (!fuzz_accepted(in, base64_decode(&decoded, in->text, in->err)))
        return;
    base64_encode(&encoded, buf_text(&decoded), decoded.length);
    for (const char *c = in->text; *c; c++)
        digits += !isspace((unsigned char)*c);
    assert(encoded.length == digits);
}

static void check_url(const struct fuzz_input *in)
{
    SCOPED_BUF(url);
    SCOPED_BUF(value);

    url_add_query(&url, "key", in->text);
    if (url.length)
        url_query_value(url.data + 1, "key", &value);
    assert(text_equal(buf_text(&value), in->text));
    url_query_value(in->text, "key", &value);
    url_authority(&value, in->text);
}

void fuzz_encodings(const struct fuzz_input *in)
{
    struct http_response response = {0};

    check_base64(in);
    check_url(in);
    buf_add_text(&response.headers, in->text);
    assert(http_retry_after_ms(&response) >= 0);
    http_response_done(&response);
}

/* Each line is an argument, and also a variable of the environment. No command is run. */
void fuzz_flags(const struct fuzz_input *in)
{
    VEC(char *) lines = {0};

    for (char *rest = arena_strdup(in->arena, in->text); rest;)
        vec_push_in(in->arena, &lines, strsep(&rest, "\n"));
    vec_push_in(in->arena, &lines, NULL);

    char *const *arguments = command_name_first(lines.items, in->arena);
    const struct command *command = command_find(arguments[0]);

    if (!command)
        return;

    void *options = arena_alloc(in->arena, 1, command->options_size);
    struct flag_result result = {0};

    if (!fuzz_accepted(in, flags_parse(command->flags, arguments + 1, lines.items, in->arena,
                                       options, &result, in->err)) ||
        result.wants_help)
        return;
    if (command == &plan_command) {
        const struct planning_options *planning = options;

        fuzz_accepted(in, solve_settings_check(&planning->solve, in->err));
    } else if (command == &scheduler_command) {
        const struct scheduler_options *scheduler = options;

        fuzz_accepted(in, scheduler_gates_check(scheduler->feature_gates, in->err));
    }
}
