#include "support/decoding.h"

#include <string.h>

#include "base/alloc.h"
#include "base/vec.h"
#include "codec/yaml.h"

int decoding_setup(void **state)
{
    struct decoding *t = NEW(struct decoding);

    interner_init(&t->interner);
    *state = t;
    return 0;
}

int decoding_teardown(void **state)
{
    struct decoding *t = *state;

    arena_done(&t->arena);
    interner_done(&t->interner);
    free(t);
    return 0;
}

const struct atom *decoding_atom(struct decoding *t, const char *text)
{
    return atom_intern_in(&t->interner.atoms, &t->arena, text);
}

struct json *decoding_json(struct decoding *t, const char *yaml)
{
    struct json *json = yaml_parse(yaml, strlen(yaml), &t->err);

    assert_ok(json, &t->err);
    json_give(&t->arena, json);
    return json;
}

/* The JSON is gone before the object is looked at, so that a borrowed text would be caught. */
static struct object *attempt(struct decoding *t, enum kind kind, const char *yaml)
{
    AUTO_JSON struct json *json = yaml_parse(yaml, strlen(yaml), &t->err);
    struct object *object = NULL;

    assert_ok(json, &t->err);
    if (object_decode(&t->interner, kind, json, &object, &t->err))
        object_give(&t->arena, object);
    return object;
}

const void *decoded(struct decoding *t, enum kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const struct object *object = attempt(t, kind, arena_vprintf(&t->arena, format, arguments));
    va_end(arguments);
    assert_ok(object, &t->err);
    return object;
}

const char *decoding_error(struct decoding *t, enum kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    assert_null(attempt(t, kind, arena_vprintf(&t->arena, format, arguments)));
    va_end(arguments);
    assert_int_equal(t->err.kind, ERROR_INVALID);
    return t->err.text;
}

const char *resources_text(struct decoding *t, struct resources resources)
{
    SCOPED_BUF(text);

    VEC_EACH(item, &resources) {
        buf_separate(&text, " ");
        buf_printf(&text, "%s=%s", item->name->text,
                   quantity_format(item->name, item->amount).text);
    }
    return arena_strdup(&t->arena, buf_text(&text));
}

const char *requirements_text(struct decoding *t, struct requirements requirements)
{
    SCOPED_BUF(text);

    VEC_EACH(requirement, &requirements) {
        buf_separate(&text, "; ");
        requirement_describe(&text, requirement);
    }
    return arena_strdup(&t->arena, buf_text(&text));
}
