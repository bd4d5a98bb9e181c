/* Finding the manifests in files and folders. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "sync/files/manifest.h"

void source_tell_progress(const struct source *source)
{
    const struct files *files = source->files;

    if (!files->options.progress)
        return;

    AUTO_FREE char *activity = xprintf("Reading %s", source->name);

    files->options.progress(activity, files->objects);
}

static bool add_file(struct files *files, const char *path, bool in_folder, struct error *err)
{
    SCOPED_BUF(text);
    struct source source = {files, text_equal(path, "-") ? "standard input" : path, in_folder};

    /* Whoever feeds standard input, a person or a program, may be using the terminal. */
    if (!text_equal(path, "-"))
        source_tell_progress(&source);
    return buf_add_file(&text, path, (size_t)FILES_MAX_MIB << 20, err) &&
           source_add_text(source, buf_text(&text), text.length, err);
}

struct search {
    struct files *files;
    uint32_t found;
    bool kustomized; /* a folder above has been warned of */
};

static bool add_folder(struct search *search, const char *path, struct error *err);

/* Links to folders are not followed, since they may form a loop. */
static bool add_entry(struct search *search, const char *folder, const char *name,
                      struct error *err)
{
    AUTO_FREE char *path = xprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
    struct stat status;

    if (*name == '.')
        return true;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(search, path, err);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    if (!text_ends_with(name, ".yaml") && !text_ends_with(name, ".yml") &&
        !text_ends_with(name, ".json"))
        return true;
    search->found++;
    return add_file(search->files, path, true, err);
}

static bool holds(const char *folder, const char *name)
{
    AUTO_FREE char *path = xprintf("%s/%s", folder, name);

    return access(path, F_OK) == 0;
}

void path_warn(const struct files *files, const char *path, const char *problem)
{
    AUTO_FREE char *message = xprintf("%s: %s", path, problem);

    if (files->options.warn)
        files->options.warn(files->options.context, message);
}

/* Whether the folder has a kustomization that does more than list its files. */
static bool is_kustomized(const char *folder)
{
    SCOPED_BUF(text);
    AUTO_FREE char *path = xprintf("%s/kustomization.yaml", folder);
    struct error err;

    if (!buf_add_file(&text, path, (size_t)FILES_MAX_MIB << 20, &err))
        return false;

    AUTO_JSON struct json *json = yaml_parse(buf_text(&text), text.length, &err);

    json_remove(json, "apiVersion");
    json_remove(json, "kind");
    json_remove(json, "resources");
    return json_first(json) != NULL;
}

static bool is_chart(const char *folder)
{
    return holds(folder, "Chart.yaml") && holds(folder, "templates");
}

static bool add_folder(struct search *search, const char *path, struct error *err)
{
    bool was_kustomized = search->kustomized;

    if (is_chart(path)) {
        path_warn(search->files, path, "skipped: a chart must go through `helm template` first");
        return true;
    }
    if (!was_kustomized && is_kustomized(path)) {
        path_warn(search->files, path,
                  "kustomization.yaml is not applied; use `kubectl kustomize`");
        search->kustomized = true;
    }

    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    bool ok = count >= 0 || error_set(err, ERROR_FAILED, "%s: %s", path, strerror(errno));

    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(search, path, entries[i]->d_name, err);
        free(entries[i]);
    }
    free((void *)entries);
    search->kustomized = was_kustomized;
    return ok;
}

bool files_add_path(struct files *files, const char *path, struct error *err)
{
    struct stat status;
    struct search search = {files};

    if (strstr(path, "://") && stat(path, &status) != 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "%s: tenon downloads nothing; pipe `curl -fsSL URL` into -f -", path);
    if (text_equal(path, "-") || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return add_file(files, path, false, err);
    if (is_chart(path))
        return error_set(err, ERROR_INVALID, "%s: is a Helm chart; pipe `helm template` into -f -",
                         path);
    if (!add_folder(&search, path, err))
        return false;
    return search.found ||
           error_set(err, ERROR_INVALID, "%s: no .yaml, .yml or .json file to read", path);
}
