#include "cli/input.h"

#include <time.h>

#include "base/text.h"
#include "base/time.h"
#include "catalog/file.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "sync/live.h"

#define SPELLING(number) #number
#define SPELL(macro) SPELLING(macro)

static const struct flag sources[] = {
    {"filename", FLAG_LIST, offsetof(struct input_options, paths),
     "Manifests in YAML or JSON: a file, a folder, or - for standard input.",
     .value_name = "FILE|DIR|-", .letter = 'f'},
    {"live", FLAG_BOOL, offsetof(struct input_options, live),
     "Read the cluster even with -f, and lay the files over it."},
    {"now", FLAG_STRING, offsetof(struct input_options, now),
     "The time to assume, such as 2026-06-01T12:00:00Z.", .value_name = "TIME"},
};

static const struct flag cluster[] = {
    {"kubeconfig", FLAG_STRING, offsetof(struct cluster_options, kubeconfig),
     "The cluster to read. Without it: $KUBECONFIG, the pod's service account, ~/.kube/config.",
     .value_name = "FILE"},
    {"context", FLAG_STRING, offsetof(struct cluster_options, context),
     "A context other than the kubeconfig's current one.", .value_name = "NAME"},
};

static const struct flag prices[] = {
    {"catalog", FLAG_STRING, offsetof(struct price_options, catalog_path),
     "Instance types to use in place of the built-in ones, as \"tenon catalog\" writes them.",
     .value_name = "FILE"},
    {"spot-discount", FLAG_NUMBER, offsetof(struct price_options, spot_discount),
     "The share by which spot is assumed to undercut on-demand, where no spot price is known.",
     SPELL(DEFAULT_SPOT_DISCOUNT), .value_name = "SHARE", .max = 0.99},
    {"instance-types-file-path", FLAG_STRING, offsetof(struct price_options, kwok_types_path),
     "A JSON file of the instance types that a KWOKNodeClass offers.",
     .variable = "INSTANCE_TYPES_FILE_PATH", .value_name = "FILE"},
};

const struct flag_group input_flags = {"Input", sources, LENGTH(sources)};
const struct flag_group cluster_flags = {"Cluster", cluster, LENGTH(cluster)};
const struct flag_group price_flags = {"Instance types", prices, LENGTH(prices)};

void input_warn(void *context, const char *message)
{
    (void)context;
    command_complain("warning", message);
}

static void keep_warning(void *context, const char *message)
{
    struct input *input = context;

    if (texts_contain((struct texts){input->warnings.items, input->warnings.count}, message))
        return;
    if (input->warnings.count < FILES_MAX_WARNINGS)
        vec_push_in(&input->arena, &input->warnings, arena_strdup(&input->arena, message));
    if (!input->quiet)
        input_warn(NULL, message);
}

static bool read_clock(const char *text, int64_t *now_ms, struct error *err)
{
    *now_ms = time(NULL) * SECOND_MS;
    if (!text || time_parse(text, now_ms, err))
        return true;
    err->kind = ERROR_USAGE;
    return error_wrap(err, "--now");
}

static const struct json *keep(struct input *input, struct json *json)
{
    if (json)
        json_give(&input->arena, json);
    return json;
}

bool input_load_prices(struct input *input, const struct price_options *options, struct error *err)
{
    struct catalog_source *source = &input->catalogs;

    interner_init(&input->interner);
    input->state = state_new(&input->interner);
    source->market.spot_discount = options->spot_discount;
    if (!text_empty(options->kwok_types_path)) {
        source->kwok_types = keep(input, kwok_types_load(options->kwok_types_path, err));
        if (!source->kwok_types)
            return false;
    }
    if (!options->catalog_path)
        return true;
    source->file = keep(input, catalog_file_load(options->catalog_path, err));

    const char *unknown = catalog_file_unknown_field(source->file);

    if (unknown)
        keep_warning(input, arena_printf(&input->arena, "%s: a catalog has no field \"%.64s\"",
                                         options->catalog_path, unknown));
    return source->file != NULL;
}

static bool add_objects(struct input *input, struct files *files,
                        const struct input_options *options, struct error *err)
{
    struct texts paths = {options->paths.items, options->paths.count};
    struct kube_config_sources config =
        kube_config_environment(options->cluster.kubeconfig, options->cluster.context);

    if (options->live || !paths.count)
        return live_add_to_files(files, &config, paths, &input->surroundings, err);
    if (config.path || config.context)
        keep_warning(input, "with -f, the cluster is read only if you add --live");
    VEC_EACH(path, &paths)
        if (!files_add_path(files, *path, err))
            return false;
    return true;
}

static void name_source(struct input *input, const char *live, struct flag_list paths)
{
    SCOPED_BUF(text);

    buf_add_text(&text, live ? live : "");
    VEC_EACH(path, &paths) {
        buf_separate(&text, " + ");
        buf_add_text(&text, text_equal(*path, "-") ? "standard input" : *path);
    }
    input->source = arena_strdup(&input->arena, buf_text(&text));
}

static bool prepare(struct input *input, const struct input_options *options,
                    struct files_options *files, struct error *err)
{
    input->quiet = options->quiet;
    if (!input_load_prices(input, &options->prices, err) ||
        !read_clock(options->now, &input->now_ms, err))
        return false;
    *files = (struct files_options){
        .spot_discount = options->prices.spot_discount,
        .kwok_types = input->catalogs.kwok_types,
        .catalog = input->catalogs.file,
        .warn = keep_warning,
        .context = input,
        .progress = options->quiet ? NULL : progress_show,
        .gated_off = GATED_KINDS & ~options->gated_on,
        .machines = options->machines ? &input->machines : NULL,
    };
    return true;
}

static bool suggest_files(struct error *err)
{
    struct error cause = *err;

    return error_set(err, cause.kind, "%s; to read manifests instead, name them with -f",
                     cause.text);
}

bool input_load(struct input *input, const struct input_options *options, struct error *err)
{
    struct files_options files_options;

    if (!prepare(input, options, &files_options, err))
        return false;

    struct files *files = files_new(input->state, &files_options);
    bool ok = add_objects(input, files, options, err) && files_finish(files, err);

    files_free(files);
    if (!options->quiet)
        progress_clear();
    name_source(input, input->surroundings.source, options->paths);
    if (!ok && !options->paths.count && !options->live && err->kind != ERROR_DENIED)
        suggest_files(err);
    return ok;
}

bool input_prepare_to_follow(struct input *input, const struct input_options *options,
                             struct kube_config **config, struct files_options *files,
                             struct error *err)
{
    struct kube_config_sources places =
        kube_config_environment(options->cluster.kubeconfig, options->cluster.context);

    if (!prepare(input, options, files, err))
        return false;
    *config = kube_config_load(&places, err);
    if (!*config)
        return error_wrap(err, "no cluster to read") || suggest_files(err);
    name_source(input, (*config)->source, options->paths);
    return true;
}

void input_done(struct input *input)
{
    if (!input->state)
        return;
    surroundings_done(&input->surroundings);
    machines_done(&input->machines);
    state_free(input->state);
    arena_done(&input->arena);
    interner_done(&input->interner);
}
