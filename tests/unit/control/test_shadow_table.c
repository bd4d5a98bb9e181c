/* Keeps the shadow's table read-only, complete, and true to its RBAC manifest. */
#include "support/generated.h"

#include "control/shadow/shadow.h"
#include "support/permissions.h"

static uint32_t followed_kinds(void)
{
    struct controller_table table = shadow_table();
    uint32_t kinds = 0;

    VEC_EACH(spec, &table)
        kinds |= spec->watches | spec->reads;
    return kinds;
}

static void no_row_may_write(void **state)
{
    struct controller_table table = shadow_table();

    VEC_EACH(spec, &table)
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            assert_int_equal(spec->writes[kind], 0);
}

static void it_follows_all_that_the_autoscaler_plans_from(void **state)
{
    struct controller_table table = autoscaler_table();
    uint32_t kinds = 0;

    VEC_EACH(spec, &table)
        if (spec->ops == &PROVISIONER || spec->ops == &DISRUPTION)
            kinds |= spec->watches | spec->reads;
    assert_int_equal(followed_kinds(), kinds);
}

static void rbac_grants_those_reads_and_no_more(void **state)
{
    SCOPED_BUF(out);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (followed_kinds() & KIND_BIT(kind) && kind_resource(kind))
            grant_kind(&out, kind_resource(kind), "list, watch", 0);
    expect_generated("src/control/shadow/table.c", "deploy/rbac-shadow.yaml", buf_text(&out));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_row_may_write),
        cmocka_unit_test(it_follows_all_that_the_autoscaler_plans_from),
        cmocka_unit_test(rbac_grants_those_reads_and_no_more),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
