/* Formats, parses and decodes. */
#include "support/objects.h"

#include <string.h>

#include "codec/decode.h"
#include "codec/yaml.h"
#include "support/test.h"

const void *test_object(struct interner *interner, struct arena *arena, enum kind kind,
                        const char *yaml_format, ...)
{
    struct object *object = NULL;
    struct error err;
    va_list arguments;

    va_start(arguments, yaml_format);
    const char *yaml = arena_vprintf(arena, yaml_format, arguments);
    va_end(arguments);

    AUTO_JSON struct json *json = yaml_parse(yaml, strlen(yaml), &err);

    assert_ok(json && object_decode(interner, kind, json, &object, &err), &err);
    object_give(arena, object);
    return object;
}
