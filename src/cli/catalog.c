/* `tenon catalog`: the instance types that a plan chooses from. */
#include "report/catalog.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/text.h"
#include "catalog/ec2_spec.h"
#include "catalog/file.h"
#include "cli/aws_flags.h"
#include "cli/catalog_aws.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/typo.h"
#include "model/pool.h"

enum catalog_provider {
    FROM_BUILTIN,
    FROM_AWS,
};

struct catalog_options {
    enum catalog_provider provider;
    struct aws_options aws;
    struct input_options input;
    const char *class_name;
    enum report_format format;
};

static const struct flag output[] = {
    {"provider", FLAG_CHOICE, offsetof(struct catalog_options, provider),
     "Whose types to show. aws asks AWS for the region's types, zones and prices.", "builtin",
     .value_name = "builtin|aws"},
    {"node-class", FLAG_STRING, offsetof(struct catalog_options, class_name),
     "The node class whose types to show, if the input has several.", .value_name = "NAME"},
    {"output", FLAG_CHOICE, offsetof(struct catalog_options, format),
     "The format. wide adds reservations, zones and other resources.", "table",
     .value_name = "table|wide|json|yaml", .letter = 'o'},
};

static const struct flag_group output_flags = {"Output", output, LENGTH(output)};

static const struct flag_section sections[] = {
    INPUT_SECTIONS(offsetof(struct catalog_options, input)),
    {&output_flags, 0},
    {&aws_catalog_flags, offsetof(struct catalog_options, aws)},
};

/* Leaves `out` NULL if the input has no class and none is asked for. */
static bool find_class(const struct state *state, const char *name, const struct node_class **out,
                       struct error *err)
{
    STATE_EACH(struct node_class, class, state, KIND_NODE_CLASS) {
        if (name && !text_equal(class->name, name))
            continue;
        if (*out)
            return error_set(err, ERROR_USAGE,
                             "%s and %s are both node classes; choose one with --node-class",
                             (*out)->meta.name, class->meta.name);
        *out = class;
    }
    return *out || !name || error_set(err, ERROR_NOT_FOUND, "there is no node class %s", name);
}

/* It lives as long as `input`. A catalog that a pool uses has the input's zones too. */
static const struct catalog *
choose_catalog(struct input *input, const struct catalog_options *options, struct error *err)
{
    const struct node_class *class = NULL;

    if (!find_class(input->state, options->class_name, &class, err))
        return NULL;
    if (options->provider == FROM_AWS) {
        const struct catalog *asked = catalog_from_aws(&input->interner, class, &options->aws, err);

        if (asked)
            object_give(&input->arena, asked);
        return asked;
    }
    STATE_EACH(struct catalog, used, input->state, KIND_CATALOG)
        if (class ? text_equal(used->meta.name, class->meta.name)
                  : state_count(input->state, KIND_CATALOG) == 1)
            return used;

    struct catalog *catalog = catalog_for_class(&input->interner, class ? class->meta.name : "",
                                                class ? class->json : NULL, &input->catalogs, err);

    if (!catalog) {
        error_wrap(err, "%s", class ? class->meta.name : "catalog");
        return NULL;
    }
    state_put(input->state, catalog);
    object_release(catalog);
    return catalog;
}

static bool is_selected(const struct instance_type *type, struct flag_list patterns)
{
    VEC_EACH(pattern, &patterns)
        if (fnmatch(*pattern, type->name->text, 0) == 0)
            return true;
    return !patterns.count;
}

/* Whether the pattern selects a type. If not, `err` says what might. */
static bool check_pattern(const struct catalog *catalog, const char *pattern, struct error *err)
{
    SCOPED_ARENA(arena);
    const char *family = arena_printf(&arena, "%s.", pattern);
    struct typo typo = typo_start(pattern);
    bool is_family = false;

    VEC_EACH(type, &catalog->types) {
        if (is_selected(type, (struct flag_list){&pattern, 1}))
            return true;
        is_family |= text_starts_with(type->name->text, family);
        typo_offer(&typo, type->name->text);
    }
    if (is_family)
        typo.guess.best = arena_printf(&arena, "'%s*'", family);
    else if (access(pattern, F_OK) == 0)
        typo.guess.best = arena_printf(&arena, "-f %s", pattern);
    return error_set(err, ERROR_NOT_FOUND, "no instance type matches %s", pattern) ||
           typo_advise(&typo, "", err);
}

static bool print_catalog(const struct catalog_options *options, const struct catalog *catalog,
                          struct flag_list patterns, struct error *err)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(out);
    struct page page = {&out, &arena, command_screen(), options->format == REPORT_WIDE};
    double discount = options->input.prices.spot_discount;
    struct catalog selection = *catalog;
    VEC(struct instance_type) types = {0};

    VEC_EACH(type, &catalog->types)
        if (is_selected(type, patterns))
            vec_push_in(&arena, &types, *type);
    VEC_EACH(pattern, &patterns) {
        if (check_pattern(catalog, *pattern, err))
            continue;
        if (!types.count)
            return false;
        input_warn(NULL, err->text);
    }
    selection.types.items = types.items;
    selection.types.count = types.count;
    if (report_is_document(options->format))
        report_write_document_take(&out, catalog_file_encode(&selection, discount),
                                   options->format);
    else
        catalog_report_table(&page, &selection, discount);
    return command_print(&out, err);
}

static bool run_catalog(const void *context, struct flag_list patterns, struct error *err)
{
    const struct catalog_options *options = context;
    const struct input_options *from = &options->input;
    CLEANUP(input_done) struct input input = {0};
    bool has_objects =
        from->paths.count || from->live || from->cluster.kubeconfig || from->cluster.context;

    if (options->provider == FROM_AWS && from->prices.catalog_path)
        return error_set(err, ERROR_USAGE, "give either --catalog or --provider aws");
    if (!(has_objects ? input_load(&input, from, err)
                      : input_load_prices(&input, &from->prices, err)))
        return false;

    const struct catalog *catalog = choose_catalog(&input, options, err);

    return catalog && print_catalog(options, catalog, patterns, err);
}

static void suggest_types(struct arena *arena, struct flag_list *names)
{
    struct ec2_specs specs = ec2_specs_builtin(arena);

    VEC_EACH(spec, &specs)
        if (spec->price > 0)
            vec_push_in(arena, names, spec->name);
}

const struct command catalog_command = {
    .name = "catalog",
    .summary = "List instance types with their prices and allocatable resources",
    .description =
        "Lists the instance types that a plan chooses from, or those whose names match a\n"
        "pattern. Allocatable is for AL2023 with default settings, or for the node class\n"
        "that -f or --live supplies. --catalog reads the JSON and YAML back.\n",
    .examples = "  tenon catalog 'c7g.*' m7g.large\n"
                "  tenon catalog -f nodeclass.yaml -o json > catalog.json\n"
                "  AWS_REGION=eu-west-1 tenon catalog --provider aws -o json > catalog.json\n",
    .operands = "[PATTERN...]",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct catalog_options),
    .run = run_catalog,
    .suggest = suggest_types,
};
