/* The radix sort against the comparison that defines the order. */
#include "base/hash.h"
#include "model/names.h"
#include "model/object_sort.h"
#include "support/test.h"

static void random_names_end_in_the_order_of_object_compare(void **state)
{
    enum {
        COUNT = 20000
    };
    static const char *const pieces[] = {"a", "-", "0", "1", "9", "10", ".", "web-", "\xc3\xa9"};
    const struct atom *namespaces[] = {KNOWN(RESOURCE_CPU), KNOWN(LABEL_INSTANCE_TYPE)};
    SCOPED_ARENA(arena);
    const struct object **objects = ARENA_ARRAY(&arena, const struct object *, COUNT);
    uint64_t random = 1;

    for (int i = 0; i < COUNT; i++) {
        struct object *object = ARENA_NEW(&arena, struct object);

        object->namespace = namespaces[i % 2];
        object->name = i % 3 ? "" : arena_printf(&arena, "%0*d", (i % 5) * 67, 0);
        for (int piece = 0; piece <= i % 7; piece++) {
            random = hash_mix(random, (uint64_t)i);
            object->name =
                arena_printf(&arena, "%s%s", object->name, pieces[random % LENGTH(pieces)]);
        }
        objects[i] = object;
    }
    objects_sort(objects, COUNT);
    for (int i = 1; i < COUNT; i++)
        assert_true(objects[i - 1] != objects[i] &&
                    object_compare(objects[i - 1], objects[i]) <= 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_names_end_in_the_order_of_object_compare),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
