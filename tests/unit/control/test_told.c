#include "support/test.h"

#include "control/told.h"

static void a_thing_is_news_again_only_in_another_state(void **state)
{
    struct told told = {0};

    assert_true(told_is_news(&told, 1, 0));
    assert_false(told_is_news(&told, 1, 0));
    assert_true(told_is_news(&told, 2, 0));
    assert_true(told_is_news(&told, 1, 8));
    assert_false(told_is_news(&told, 1, 8));
    told_done(&told);
}

static void a_flood_drives_out_only_what_no_longer_comes_up(void **state)
{
    struct told told = {0};

    assert_true(told_is_news(&told, 0, 0) && told_is_news(&told, 1, 0));
    for (uint64_t identity = 2; identity < 250000; identity++) {
        told_is_news(&told, identity, 0);
        if (identity % 10000 == 0)
            assert_false(told_is_news(&told, 0, 0));
    }
    assert_true(told_is_news(&told, 1, 0));
    told_done(&told);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thing_is_news_again_only_in_another_state),
        cmocka_unit_test(a_flood_drives_out_only_what_no_longer_comes_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
