/* The work queue's order, deadlines and backoff. */
#include "base/alloc.h"
#include "kube/queue.h"
#include "kube/script.h"

/* The key "r" asks to run again in a second. */
static int64_t reconcile(void *context, const char *key)
{
    struct script *script = context;

    buf_add_char(&script->trace, *key);
    return *key == 'r' ? platform_now_ms(&script->fake->platform) + SECOND_MS : NEVER_MS;
}

static void keys_run_once_in_order_and_again_at_their_deadlines(void **state)
{
    struct script *script = *state;
    struct work_queue *queue = work_queue_new(&script->fake->platform, reconcile, script);

    work_queue_add_at(queue, "z", FAKE_EPOCH_MS + 1500);
    work_queue_add_at(queue, "z", FAKE_EPOCH_MS + 9000);
    work_queue_add(queue, "b");
    work_queue_add(queue, "r");
    work_queue_add(queue, "b");
    fake_platform_run(script->fake, 2500);
    assert_string_equal(buf_text(&script->trace), "brrzr");
    work_queue_free(queue);
}

static void a_failing_key_waits_and_others_do_not(void **state)
{
    struct script *script = *state;
    struct work_queue *queue = work_queue_new(&script->fake->platform, reconcile, script);

    for (int i = 0; i < 100; i++)
        work_queue_fail(queue, "a");
    work_queue_add(queue, "a");
    work_queue_add(queue, "b");
    fake_platform_run(script->fake, 29 * SECOND_MS);
    assert_string_equal(buf_text(&script->trace), "b");
    fake_platform_run(script->fake, 31 * SECOND_MS);
    assert_string_equal(buf_text(&script->trace), "ba");
    work_queue_succeed(queue, "a");
    assert_in_range(work_queue_fail(queue, "a"), 125, 250);
    work_queue_free(queue);
}

static void a_backlog_waits_while_paused_then_runs_in_batches(void **state)
{
    struct script *script = *state;
    struct work_queue *queue = work_queue_new(&script->fake->platform, reconcile, script);

    work_queue_pause(queue, true);
    for (int i = 0; i < 200; i++) {
        AUTO_FREE char *key = xprintf("k%d", i);

        work_queue_add(queue, key);
    }
    fake_platform_run(script->fake, SECOND_MS);
    work_queue_pause(queue, false);
    assert_true(fake_platform_step(script->fake, NEVER_MS));
    assert_in_range(work_queue_depth(queue), 1, 199);
    fake_platform_run(script->fake, 0);
    assert_int_equal(script->trace.length, 200);
    work_queue_free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(keys_run_once_in_order_and_again_at_their_deadlines),
        SCRIPTED_TEST(a_failing_key_waits_and_others_do_not),
        SCRIPTED_TEST(a_backlog_waits_while_paused_then_runs_in_batches),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
