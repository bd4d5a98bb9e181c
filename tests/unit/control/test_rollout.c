/* The arithmetic of rollouts: worked cases, and random ones against a model of MachineSets. */
#include <string.h>

#include "base/buf.h"
#include "base/rng.h"
#include "base/vec.h"
#include "control/clusterapi/machine_deployment_rollout.h"
#include "support/test.h"

#define SETS 4
#define MACHINES 48

/* A letter for each Machine: available, starting, broken or terminating. */
struct model {
    struct rollout rollout;
    struct rollout_set sets[SETS];
    char machines[SETS][MACHINES];
    bool available[SETS][MACHINES];
};

static void plan(struct model *model)
{
    model->rollout.items = model->sets;
    for (uint32_t s = 0; s < model->rollout.count; s++) {
        model->sets[s].machines = (int64_t)strlen(model->machines[s]);
        model->sets[s].available = model->available[s];
        for (int m = 0; m < MACHINES; m++)
            model->available[s][m] = model->machines[s][m] == 'a';
    }
    rollout_plan(&model->rollout);
}

/* `sets` reads "3:aab 1:s": each set's size and Machines. The last is current; "?" is unsure. */
static void expect_plan(struct rollout rollout, const char *sets, const char *targets)
{
    struct model model = {.rollout = rollout};
    SCOPED_BUF(text);

    for (char *at = (char *)sets; *at; model.rollout.count++) {
        struct rollout_set *set = &model.sets[model.rollout.count];

        set->replicas = strtol(at, &at, 10);
        set->unsure = *at++ == '?';
        memcpy(model.machines[model.rollout.count], at, strcspn(at, " "));
        at += strcspn(at, " ");
        set->current = !*at;
    }
    plan(&model);
    VEC_EACH(set, &model.rollout) {
        buf_separate(&text, " ");
        buf_printf(&text, "%d", (int)set->target);
    }
    assert_string_equal(buf_text(&text), targets);
}

static void a_roll_surges_then_waits_for_each_step(void **state)
{
    struct rollout three = {.replicas = 3, .max_surge = 1};

    (void)state;
    expect_plan(three, "3:aaa 0:", "3 1");
    expect_plan(three, "3:aaa 1:s", "3 1");
    expect_plan(three, "3:aaa 1:a", "2 1");
    expect_plan(three, "2:aat 1:a", "2 1");
    expect_plan(three, "2?aa 1:a", "2 1");
    expect_plan(three, "2:aa 1:a", "2 2");
    expect_plan(three, "0: 5:aaaaa", "0 3");
}

static void broken_machines_go_first_but_not_for_broken_successors(void **state)
{
    struct rollout three = {.replicas = 3, .max_surge = 1};

    (void)state;
    expect_plan(three, "3:bbb 1:s", "3 1");
    expect_plan(three, "3:abb 1:a", "2 1");
    expect_plan(three, "2:aa 1:b 1:a", "2 0 1");
    expect_plan(three, "3:aba 1:a", "2 1"); /* the last is marked for deletion */
}

static void on_delete_replaces_only_what_has_gone(void **state)
{
    struct rollout three = {.replicas = 3, .on_delete = true};

    (void)state;
    expect_plan(three, "3:aaa 0:", "3 0");
    expect_plan(three, "3:aa 0:", "2 0");
    expect_plan(three, "2:aa 0:", "2 1");
    expect_plan(three, "2:aa 2:aa 1:a", "0 2 1");
}

static void a_paused_deployment_only_scales(void **state)
{
    struct rollout six = {.replicas = 6, .max_surge = 1, .paused = true};

    (void)state;
    expect_plan(six, "3:aaa 0:", "6 0");
    expect_plan(six, "4:aaaa 3:aaa", "4 3");
    expect_plan(six, "2:aa 1:a", "4 2");
    expect_plan(six, "10: 4:", "5 2");
    expect_plan(six, "1:a 6:aaaaaa", "0 6");
}

static int64_t count(const struct model *model, const char *letters)
{
    int64_t found = 0;

    for (int s = 0; s < SETS; s++)
        for (const char *m = model->machines[s]; *m; m++)
            found += strchr(letters, *m) != NULL;
    return found;
}

static int by_letter(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

/* One thing that the deployment, a set or a Machine might do next. */
static void step(struct model *model, struct rng *rng)
{
    uint64_t s = rng_below(rng, model->rollout.count);
    struct rollout_set *set = &model->sets[s];
    char *machines = model->machines[s];
    int64_t length = (int64_t)strlen(machines);
    char *one = &machines[rng_below(rng, (uint64_t)length)];
    uint64_t actor = rng_below(rng, 3);

    if (actor == 0) {
        plan(model);
        set->replicas = set->target;
    } else if (actor == 1 && length < set->replicas) {
        machines[length] = 's';
    } else if (actor == 1 && length > set->replicas) {
        memset(machines + set->replicas, 't', (size_t)(length - set->replicas));
    } else if (actor == 2 && *one == 's') {
        *one = 'a';
    } else if (actor == 2 && *one == 't') {
        machines[length - 1] = '\0';
    }
    sort_array(machines, strlen(machines), 1, by_letter);
}

static void random_rolls_keep_their_bounds_and_finish(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct rng rng = {seed};
        struct model model = {.rollout.count = 2};
        struct rollout *rollout = &model.rollout;

        rollout->replicas = 1 + (int64_t)rng_below(&rng, 10);
        rollout->max_surge = (int64_t)rng_below(&rng, 4);
        rollout->max_unavailable = (int64_t)rng_below(&rng, 3) + !rollout->max_surge;
        model.sets[0].replicas = rollout->replicas;
        model.sets[1].current = true;
        memset(model.machines[0], 'b', (size_t)rollout->replicas);
        memset(model.machines[0], 'a', rng_below(&rng, 3 * (uint64_t)rollout->replicas) + 1);
        memset(model.machines[0] + rollout->replicas, 0, (size_t)(MACHINES - rollout->replicas));

        for (int i = 0; i < 20000; i++) {
            int64_t least = MIN(count(&model, "a"), rollout->replicas - rollout->max_unavailable);
            uint32_t last = rollout->count - 1;

            if (strspn(model.machines[last], "a") == (size_t)count(&model, "asbt") &&
                count(&model, "a") == rollout->replicas)
                break;
            if (rollout->count < SETS && rng_below(&rng, 150) == 0) { /* another template */
                model.sets[last].current = false;
                model.sets[rollout->count++].current = true;
            }
            step(&model, &rng);
            if (count(&model, "asbt") > rollout->replicas + rollout->max_surge)
                fail_msg("seed %d: too many Machines at step %d", (int)seed, i);
            if (count(&model, "a") < least)
                fail_msg("seed %d: too few available at step %d", (int)seed, i);
        }
        if (strspn(model.machines[rollout->count - 1], "a") != (size_t)rollout->replicas ||
            count(&model, "asbt") != rollout->replicas)
            fail_msg("seed %d: the rollout did not finish", (int)seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_roll_surges_then_waits_for_each_step),
        cmocka_unit_test(broken_machines_go_first_but_not_for_broken_successors),
        cmocka_unit_test(on_delete_replaces_only_what_has_gone),
        cmocka_unit_test(a_paused_deployment_only_scales),
        cmocka_unit_test(random_rolls_keep_their_bounds_and_finish),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
