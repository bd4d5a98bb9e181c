/* Which overlays count, and what they make of a pool's catalog as the cache changes. */
#include "base/text.h"
#include "model/names.h"
#include "state/pool_catalogs.h"
#include "support/scenario.h"
#include "support/test.h"

#define CLASS "karpenter.k8s.aws/EC2NodeClass/main"
#define POOL(name)                                                                   \
    "---\n{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: " name "}," \
    " spec: {template: {spec: {requirements: [], nodeClassRef:"                      \
    " {group: karpenter.k8s.aws, kind: EC2NodeClass, name: main}}}}}\n"
#define OVERLAY(name, key, value, spec)                                                       \
    "---\n{apiVersion: karpenter.sh/v1alpha1, kind: NodeOverlay, metadata: {name: " name "}," \
    " spec: {requirements: [{key: " key ", operator: In, values: [" value "]}], " spec "}}\n"
#define ON_C5(name, spec) OVERLAY(name, LABEL_INSTANCE_TYPE, "c5.large", spec)

static const struct instance_type *c5(struct scenario *s, const struct catalog *catalog)
{
    return catalog_find(catalog, atom_find(&s->interner.atoms, "c5.large"));
}

static void expect_price(struct scenario *s, const struct catalog *catalog, double price)
{
    assert_float_equal(instance_type_price(c5(s, catalog), KNOWN(CAPACITY_ON_DEMAND)), price, 1e-6);
}

static void pools_of_one_class_have_their_own_prices(void **state)
{
    AUTO_SCENARIO struct scenario *s =
        scenario_new(POOL("a") POOL("b") OVERLAY("o", LABEL_NODE_POOL, "a", "price: '2'"));

    expect_price(s, state_catalog(s->state, "a", CLASS), 2);
    expect_price(s, state_catalog(s->state, "b", CLASS), 0.085);
    expect_price(s, state_catalog(s->state, NULL, CLASS), 0.085);
}

static void a_snapshot_keeps_its_prices_and_the_cache_moves_on(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(POOL("a") ON_C5("o", "price: '2'"));

    state_remove(s->state, KIND_NODE_OVERLAY, NULL, "o");
    expect_price(s, state_catalog(s->state, "a", CLASS), 0.085);
    expect_price(s, snapshot_catalog(s->snapshot, "a", CLASS), 2);
}

static void a_providers_newer_catalog_is_overlaid_too(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(POOL("a") ON_C5("o", "priceAdjustment: '+1'"));
    const struct catalog *newer = object_derive(state_get(s->state, KIND_CATALOG, NULL, CLASS));
    const struct catalog *overlaid = state_overlay_catalog(s->state, "a", newer);

    expect_price(s, overlaid, 1.085);
    object_release(overlaid);
    object_release(newer);
}

static void a_conflict_needs_one_weight_and_one_thing_to_set(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(
        POOL("a") ON_C5("z", "capacity: {x.io/a: 1}") ON_C5("xx", "capacity: {x.io/b: 1}")
            ON_C5("x", "capacity: {x.io/a: 2}") ON_C5("w", "weight: 1, capacity: {x.io/a: 3}")
                OVERLAY("v", LABEL_CAPACITY_TYPE, "spot", "price: '1'")
                    OVERLAY("u", LABEL_CAPACITY_TYPE, "on-demand", "price: '2'"));

    for (const char *name = "uvwz"; *name; name++)
        assert_null(state_overlay_refusal(s->state, (char[]){*name, '\0'}));
    assert_null(state_overlay_refusal(s->state, "xx"));
    assert_string_equal(state_overlay_refusal(s->state, "x")->reason, "Conflict");
    assert_true(text_starts_with(state_overlay_refusal(s->state, "x")->message, "NodeOverlay z "));
}

static void huge_pages_are_taken_from_memory_once(void **state)
{
    AUTO_SCENARIO struct scenario *s =
        scenario_new(POOL("a") ON_C5("o", "capacity: {hugepages-2Mi: 1Gi}"));
    struct instance_type type = *c5(s, state_catalog(s->state, "a", CLASS));

    machine_add_resources(&type.capacity, &type.allocatable, type.overlaid, &s->arena);
    assert_int_equal(resources_get(type.allocatable, KNOWN(RESOURCE_MEMORY)) >> 20, 3114 - 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pools_of_one_class_have_their_own_prices),
        cmocka_unit_test(a_snapshot_keeps_its_prices_and_the_cache_moves_on),
        cmocka_unit_test(a_providers_newer_catalog_is_overlaid_too),
        cmocka_unit_test(a_conflict_needs_one_weight_and_one_thing_to_set),
        cmocka_unit_test(huge_pages_are_taken_from_memory_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
