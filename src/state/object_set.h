/* Objects of one kind by name, at the cost of a table slot each. A set holds a reference to each
 * of its objects. A zeroed set is empty. */
#pragma once

#include "model/object.h"

struct object_name {
    const struct atom *namespace;
    const char *name;
};

struct object_set {
    struct table table;
};

static inline struct object_name object_name_of(const struct object *object)
{
    return (struct object_name){object->namespace, object->name};
}

uint64_t object_name_hash(struct object_name name);
bool object_name_equal(struct object_name a, struct object_name b);

/* A new set of those whose names start with `prefix`. */
struct object_set object_set_select(const struct object_set *set, const char *prefix);
void object_set_done(struct object_set *set);
const struct object *object_set_get(const struct object_set *set, struct object_name name);

/* Adds or replaces; a NULL `object` removes. */
void object_set_assign(struct object_set *set, struct object_name name,
                       const struct object *object);

/* Makes `*holder` hold a reference to `object` in place of what it held. Either may be NULL. */
#define OBJECT_ASSIGN(holder, object) \
    (object_retain(object), object_release(*(holder)), (void)(*(holder) = (object)))
