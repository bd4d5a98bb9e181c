#include "fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "codec/yaml.h"

const struct fuzz_target FUZZ_TARGETS[] = {
    {"quantity", fuzz_quantity},
    {"time", fuzz_time},
    {"cron", fuzz_cron},
    {"time_zone", fuzz_time_zone},
    {"encodings", fuzz_encodings},
    {"flags", fuzz_flags},
    {"json", fuzz_json},
    {"yaml", fuzz_yaml},
    {"patch", fuzz_patch, FUZZ_DOCUMENTS},
    {"objects", fuzz_objects, FUZZ_DOCUMENTS},
    {"catalog", fuzz_catalog, FUZZ_DOCUMENTS},
    {"manifests", fuzz_manifests, FUZZ_DOCUMENTS},
    {"plan", fuzz_plan, FUZZ_DOCUMENTS},
    {"kubeconfig", fuzz_kubeconfig, FUZZ_DOCUMENTS},
    {"exec_credential", fuzz_exec_credential, FUZZ_DOCUMENTS},
    {"splitter", fuzz_splitter},
    {"protobuf", fuzz_protobuf},
    {"protobuf_list", fuzz_protobuf_list},
    {"api_reply", fuzz_api_reply, FUZZ_DOCUMENTS},
    {"scheduler_config", fuzz_scheduler_config, FUZZ_DOCUMENTS},
    {"extender", fuzz_extender, FUZZ_DOCUMENTS},
    {"aws_reply", fuzz_aws_reply},
    {"aws_notice", fuzz_aws_notice, FUZZ_DOCUMENTS},
    {"aws_profiles", fuzz_aws_profiles},
    {"aws_keys", fuzz_aws_keys, FUZZ_DOCUMENTS},
    {"aws_account", fuzz_aws_account, FUZZ_DOCUMENTS},
    {"toml", fuzz_toml},
    {"mime", fuzz_mime},
    {"node_class", fuzz_node_class, FUZZ_DOCUMENTS},
    {"cluster_api", fuzz_cluster_api, FUZZ_DOCUMENTS},
    {"machine_deployment", fuzz_machine_deployment, FUZZ_DOCUMENTS},
    {NULL},
};

static char folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

void fuzz_setup(void)
{
    const char *parent = getenv("TMPDIR");

    snprintf(folder, sizeof(folder), "%s/tenon-fuzz-XXXXXX", parent ? parent : P_tmpdir);
    if (!mkdtemp(folder) || atexit(remove_folder) != 0)
        abort();
    clearenv();
    setenv("TZDIR", folder, true);
}

static bool collect(void *documents, struct json *document, struct error *err)
{
    return json_append(documents, document);
}

struct json *fuzz_parse_documents(const char *text, size_t length)
{
    struct json *documents = json_new_array();
    struct error err;

    if (yaml_parse_each(text, length, collect, documents, &err))
        return documents;
    json_free(documents);
    return NULL;
}

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length)
{
    struct arena arena = {0};
    struct interner interner;
    struct error err = {0};
    struct fuzz_input in = {
        arena_strndup(&arena, bytes, length), length, NULL, &arena, &interner, &err};

    interner_init(&interner);
    if (target->form == FUZZ_DOCUMENTS)
        in.documents = fuzz_parse_documents(in.text, length);
    json_give(&arena, in.documents);
    if (target->form == FUZZ_BYTES || json_first(in.documents))
        target->run(&in);
    arena_done(&arena);
    interner_done(&interner);
}

bool fuzz_accepted(const struct fuzz_input *in, bool ok)
{
    assert(ok || (in->err->kind != ERROR_NONE && *in->err->text));
    in->err->kind = ERROR_NONE;
    return ok;
}

struct json *fuzz_constant(const struct fuzz_input *in, const char *yaml)
{
    struct json *value = yaml_parse(yaml, strlen(yaml), in->err);

    assert(value);
    json_give(in->arena, value);
    return value;
}

const char *fuzz_write_file(const struct fuzz_input *in, const char *name, const char *bytes,
                            size_t length)
{
    const char *path = arena_printf(in->arena, "%s/%s", folder, name);

    /* Some file systems flush a file that is truncated. */
    (void)remove(path);

    FILE *file = fopen(path, "we");

    if (!file || fwrite(bytes, 1, length, file) != length || fclose(file) != 0)
        abort();
    return path;
}

void fuzz_walk(struct json *value, void (*visit)(struct json *value))
{
    visit(value);
    JSON_EACH(member, value)
        fuzz_walk(member, visit);
}
