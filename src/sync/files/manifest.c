#include "sync/files/manifest.h"

#include <string.h>

#include "base/alloc.h"
#include "codec/decode.h"
#include "codec/field.h"
#include "sync/stand_in.h"

static char *make_key(const char *kind_name, const char *namespace, const char *name)
{
    return xprintf("%s/%s/%s", kind_name, namespace, name);
}

void files_divert(struct files *files, files_divert_fn *divert, void *context)
{
    files->divert = divert;
    files->divert_context = context;
}

bool manifest_divert(struct files *files, const struct manifest *manifest)
{
    if (!files->divert)
        return false;

    AUTO_FREE char *key = make_key(manifest->kind_name, manifest->namespace, manifest->name);

    files->divert(files->divert_context, manifest->file, key, manifest->json);
    return true;
}

struct manifest *manifest_register(struct files *files, struct manifest *manifest)
{
    AUTO_FREE char *key = make_key(manifest->kind_name, manifest->namespace, manifest->name);

    return map_put(files->by_key, key, manifest);
}

struct manifest *manifest_find(const struct files *files, const char *kind_name,
                               const char *namespace, const char *name)
{
    AUTO_FREE char *key = make_key(kind_name, namespace, name);

    return map_get(files->by_key, key);
}

bool manifest_blame(const struct manifest *manifest, struct error *err)
{
    error_wrap(err, "%.64s%s%.64s%s%.253s", manifest->kind_name, *manifest->name ? " " : "",
               manifest->namespace, *manifest->namespace ? "/" : "", manifest->name);
    if (manifest->line)
        error_wrap(err, "line %d", manifest->line);
    return error_wrap(err, "%s", manifest->file);
}

static void tell(const struct files *files, const struct manifest *manifest, const char *problem)
{
    struct error message;

    if (!files->options.warn)
        return;
    error_set(&message, ERROR_INVALID, "%s", problem);
    manifest_blame(manifest, &message);
    files->options.warn(files->options.context, message.text);
}

void manifest_warn(struct files *files, const struct manifest *manifest, const char *format, ...)
{
    SCOPED_BUF(problem);
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(&problem, format, arguments);
    va_end(arguments);
    if (!map_put(files->warned, buf_text(&problem), files))
        tell(files, manifest, buf_text(&problem));
}

void manifest_warn_at(struct files *files, const struct manifest *manifest,
                      const struct json *value, const char *format, ...)
{
    SCOPED_BUF(problem);
    struct manifest place = *manifest;
    va_list arguments;

    if (files->field_warnings++ == FILES_MAX_WARNINGS)
        tell(files, manifest, "too many warnings; further fields are not checked");
    if (files->field_warnings > FILES_MAX_WARNINGS)
        return;
    if (json_line(value))
        place.line = json_line(value);
    field_path(&problem, manifest->json, value);
    buf_separate(&problem, ": ");
    va_start(arguments, format);
    buf_vprintf(&problem, format, arguments);
    va_end(arguments);
    tell(files, &place, buf_text(&problem));
}

void *manifest_decode(struct files *files, const struct manifest *manifest, enum kind kind,
                      const struct json *json, const char *path, struct error *err)
{
    struct object *object = NULL;

    if (!object_decode(state_interner(files->state), kind, json, &object, err)) {
        struct error inner = *err;
        const char *fault = strstr(inner.text, ": "); /* after the decoder's name for the object */

        error_set(err, inner.kind, "%s%s%s", path ? path : "", path ? "." : "",
                  fault ? fault + strlen(": ") : inner.text);
        if (manifest->live)
            object = stand_in_decode(state_interner(files->state), kind, json);
        if (!object) {
            manifest_blame(manifest, err);
            return NULL;
        }
        manifest_warn(files, manifest, "%s; it is treated with caution", err->text);
        *err = (struct error){0};
    }
    if (kind == KIND_POD)
        ((struct pod *)object)->unschedulable = !((struct pod *)object)->node_name;
    return object;
}
