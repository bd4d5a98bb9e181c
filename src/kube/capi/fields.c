/* Reads and writes fields by version. */
#include "kube/capi/fields.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

const char *capi_version_name(enum capi_version version)
{
    return version == CAPI_V1BETA1 ? "v1beta1" : "v1beta2";
}

enum capi_version capi_version_of(const struct json *object)
{
    const char *api_version = json_string_or(json_get(object, "apiVersion"), "");

    return text_ends_with(api_version, "/v1beta1") ? CAPI_V1BETA1 : CAPI_V1BETA2;
}

static const char *path_in(enum capi_version version, struct capi_field field)
{
    return version == CAPI_V1BETA1 ? field.v1beta1 : field.v1beta2;
}

struct json *capi_contract_field(const struct json *object, enum capi_version contract,
                                 struct capi_field field)
{
    const char *path = path_in(contract, field);

    return path ? json_at(object, path) : NULL;
}

struct json *capi_field(const struct json *object, struct capi_field field)
{
    return capi_contract_field(object, capi_version_of(object), field);
}

/* The v1beta2 schemas refuse empty objects, so those that a removal empties go too. */
static void remove_path(struct json *object, const char *path)
{
    AUTO_FREE char *rest = xstrdup(path);

    for (char *dot = strrchr(rest, '.'); dot; dot = strrchr(rest, '.')) {
        *dot = '\0';

        struct json *parent = json_at(object, rest);

        if (!json_get(parent, dot + 1))
            return;
        json_remove(parent, dot + 1);
        if (json_count(parent) > 0)
            return;
    }
    if (!strchr(path, '.'))
        json_remove(object, path);
}

void capi_set_take(struct json *object, const char *path, struct json *value)
{
    const char *dot = strrchr(path, '.');

    if (!value) {
        remove_path(object, path);
    } else if (dot) {
        AUTO_FREE char *parent = xstrndup(path, (size_t)(dot - path));

        json_set(json_ensure_object(object, parent), dot + 1, value);
    } else {
        json_set(object, path, value);
    }
}

void capi_set_field_take(struct json *object, struct capi_field field, struct json *value)
{
    const char *path = path_in(capi_version_of(object), field);

    if (path)
        capi_set_take(object, path, value);
    else
        json_free(value);
}
