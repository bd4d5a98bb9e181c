/* `tenon snapshot`: a cluster as a file for -f. Each object is printed as it arrives. */
#include "cli/command.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "codec/yaml.h"
#include "sync/live.h"
#include "sync/redact.h"

#define FLUSH_BYTES (64 << 10)

struct snapshot_options {
    struct cluster_options cluster;
    enum {
        SNAPSHOT_YAML,
        SNAPSHOT_JSON
    } format;
};

struct printer {
    struct buf *out;
    bool json;
    bool has_items;
};

static const struct flag output[] = {
    {"output", FLAG_CHOICE, offsetof(struct snapshot_options, format),
     "The format: a YAML document for each object, or one JSON List.", "yaml",
     .value_name = "yaml|json", .letter = 'o'},
};

static const struct flag_group output_flags = {"Output", output, LENGTH(output)};

static const struct flag_section sections[] = {
    {&cluster_flags, offsetof(struct snapshot_options, cluster)},
    {&output_flags, 0},
};

static bool print_object(void *context, struct json *object, struct error *err)
{
    struct printer *printer = context;

    redact(object);
    if (printer->json) {
        buf_add_text(printer->out, printer->has_items ? ",\n" : "\n");
        json_write(printer->out, object);
    } else {
        buf_add_text(printer->out, "---\n");
        yaml_write(printer->out, object);
    }
    json_free(object);
    printer->has_items = true;
    if (printer->out->length < FLUSH_BYTES)
        return true;

    bool printed = command_print(printer->out, err);

    buf_truncate(printer->out, 0);
    return printed;
}

/* Half a YAML stream would read back as a smaller cluster, so it is made unreadable. */
static void spoil(const struct printer *printer)
{
    struct error ignored;

    if (!printer->has_items)
        return;
    buf_add_text(printer->out, "\n---\n[this snapshot is incomplete\n");
    if (!command_print(printer->out, &ignored))
        input_warn(NULL, "what has been printed is incomplete");
}

static bool run_snapshot(const void *context, struct flag_list operands, struct error *err)
{
    const struct snapshot_options *options = context;
    struct kube_config_sources sources =
        kube_config_environment(options->cluster.kubeconfig, options->cluster.context);
    SCOPED_BUF(out);
    struct printer printer = {&out, options->format == SNAPSHOT_JSON};
    struct live_reader reader = {print_object, input_warn, &printer, .progress = progress_show};

    (void)operands;
    if (printer.json)
        buf_add_text(&out, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[");

    bool complete = live_read(&sources, &reader, err);

    progress_clear();
    if (!complete) {
        spoil(&printer);
        return false;
    }
    if (printer.json)
        buf_add_text(&out, "\n]}\n");
    return command_print(&out, err);
}

const struct command snapshot_command = {
    .name = "snapshot",
    .summary = "Print a cluster's objects as a file for -f, without secrets",
    .description =
        "Prints what a plan reads from the cluster, and nothing else: no Secrets, images,\n"
        "environment, commands, user data or unrelated annotations. Names and labels\nstay.\n",
    .examples = "  tenon snapshot --context prod > prod.yaml\n"
                "  tenon plan -f prod.yaml -f new-pool.yaml\n",
    .flags = {sections, LENGTH(sections)},
    .options_size = sizeof(struct snapshot_options),
    .run = run_snapshot,
};
