#include "cli/input.h"

#include <time.h>

#include "base/time.h"
#include "catalog/ec2.h"
#include "catalog/kwok.h"
#include "cli/command.h"
#include "sync/files.h"

#define MEMBER(name) offsetof(struct input_options, name)
#define SPELLING(number) #number
#define SPELL(macro) SPELLING(macro)

static const struct flag flags[] = {
    {"filename", FLAG_LIST, MEMBER(paths),
     "Manifests in YAML or JSON: a file, a folder, or - for standard input.",
     .value_name = "FILE|DIR|-", .letter = 'f'},
    {"now", FLAG_STRING, MEMBER(now), "The time to assume, such as 2026-06-01T12:00:00Z.",
     .value_name = "TIME"},
    {"spot-discount", FLAG_NUMBER, MEMBER(spot_discount),
     "The share by which EC2 spot prices are assumed to undercut on-demand ones.",
     SPELL(DEFAULT_SPOT_DISCOUNT), .value_name = "SHARE", .max = 0.99},
    {"instance-types-file-path", FLAG_STRING, MEMBER(kwok_types_path),
     "A JSON file of the instance types that a KWOKNodeClass offers.",
     .variable = "INSTANCE_TYPES_FILE_PATH", .value_name = "FILE"},
};

const struct flag_group input_flags = {"Input", flags, LENGTH(flags)};

static void print_warning(void *context, const char *message)
{
    (void)context;
    command_complain("warning", message);
}

static bool read_clock(const char *text, int64_t *now_ms, struct error *err)
{
    *now_ms = time(NULL) * SECOND_MS;
    if (!text || time_parse(text, now_ms, err))
        return true;
    err->kind = ERROR_USAGE;
    return error_wrap(err, "--now");
}

static bool read_files(struct state *state, const struct input_options *options, struct error *err)
{
    const char *types_path = options->kwok_types_path;
    AUTO_JSON struct json *types = types_path ? kwok_types_load(types_path, err) : NULL;

    if (types_path && !types)
        return false;

    struct files_options files_options = {options->spot_discount, types, print_warning};
    struct files *files = files_new(state, &files_options);
    bool ok = true;

    VEC_EACH(path, &options->paths)
        ok = ok && files_add_path(files, *path, err);
    ok = ok && files_finish(files, err);
    files_free(files);
    return ok;
}

bool input_load(struct input *input, const struct input_options *options, struct error *err)
{
    interner_init(&input->interner);
    input->state = state_new(&input->interner);
    if (!options->paths.count)
        return error_set(err, ERROR_USAGE, "name the manifests to read with -f");
    return read_clock(options->now, &input->now_ms, err) && read_files(input->state, options, err);
}

void input_done(struct input *input)
{
    state_free(input->state);
    interner_done(&input->interner);
}
