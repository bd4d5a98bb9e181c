/* A claim gets one instance, whatever is lost and whenever the process dies. */
#include "aws/launch_rig.h"
#include "base/text.h"
#include "cloud/aws/launch/tags.h"
#include "model/names.h"

#define CLIENT_ATTEMPTS 3

static uint32_t instances_of(const struct rig *rig, const struct node_claim *claim)
{
    uint32_t count = 0;

    VEC_EACH(instance, &rig->ec2->instances)
        count += text_equal(fake_instance_tag(*instance, TAG_CLAIM_UID), claim->meta.uid);
    return count;
}

static void die_after_fleets(struct rig *rig, const struct node_claim *claim, size_t fleets)
{
    rig->ec2->fleet_ms = SECOND_MS;
    rig_launch(rig, claim);
    while (fake_aws_count(rig->api, "CreateFleet") < fleets)
        assert_true(fake_platform_step(rig->fake, NEVER_MS - 1));
    rig_restart(rig);
}

static void a_lost_reply_is_asked_for_again_though_the_class_has_changed(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");

    rig->ec2->lag_ms = HOUR_MS;
    rig->ec2->lost_replies = CLIENT_ATTEMPTS;
    assert_answer(rig_launch(rig, claim), ERROR_UNKNOWN);
    assert_answer(rig_terminate(rig, "uid-1", ""), ERROR_UNKNOWN);

    rig_add_subnet(rig, "subnet-new", "us-west-2a", 5000);
    rig->class.ready = false;
    fake_aws_once_refuse(rig->api, "CreateFleet", 403, "UnauthorizedOperation");
    assert_answer(rig_launch(rig, claim), ERROR_DENIED);
    assert_string_equal(awaited(rig_launch(rig, claim))->text, "aws:///us-west-2a/i-1");
    assert_int_equal(instances_of(rig, claim), 1);
}

static void an_empty_reply_and_throttling_keep_the_token(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");

    for (int i = 0; i < CLIENT_ATTEMPTS; i++)
        fake_aws_once_refuse(rig->api, "CreateFleet", 503, "RequestLimitExceeded");
    fake_aws_once(rig->api, "CreateFleet", "{}");
    assert_answer(rig_launch(rig, claim), ERROR_THROTTLED);
    assert_answer(rig_launch(rig, claim), ERROR_UNKNOWN);
    assert_answer(rig_launch(rig, claim), ERROR_NONE);
    assert_non_null(map_get(&rig->ec2->fleets, "uid-1-0"));
}

static void nothing_is_launched_unless_the_look_up_is_answered(void **state)
{
    struct rig *rig = *state;

    fake_aws_once_refuse(rig->api, "DescribeInstances", 403, "UnauthorizedOperation");
    assert_answer(rig_launch(rig, rig_claim(rig, 1, "")), ERROR_DENIED);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 0);
}

static void a_restart_that_changes_nothing_gets_the_same_reply(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");

    rig->ec2->lag_ms = HOUR_MS;
    json_set_string(rig->ec2->lacking, "/spot/", "InsufficientInstanceCapacity");
    die_after_fleets(rig, claim, 2);
    json_remove(rig->ec2->lacking, "/spot/");
    assert_string_equal(awaited(rig_launch(rig, claim))->text, "aws:///us-west-2a/i-1");
    assert_int_equal(instances_of(rig, claim), 1);
}

static void a_restart_with_another_class_waits_for_the_instance(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");

    rig->ec2->lag_ms = 30 * SECOND_MS;
    die_after_fleets(rig, claim, 1);
    rig_add_subnet(rig, "subnet-new", "us-west-2a", 5000);
    rig->class_hash = "222";
    assert_answer(rig_launch(rig, claim), ERROR_UNKNOWN);
    assert_answer(rig_launch(rig, claim), ERROR_UNKNOWN);
    fake_platform_run(rig->fake, 30 * SECOND_MS);

    struct answer *answer = rig_launch(rig, claim);

    assert_answer(answer, ERROR_NONE);
    assert_string_equal(json_string(json_get(answer->labels, LABEL_CAPACITY_TYPE)), "spot");
    assert_string_equal(
        json_string(json_get(answer->labels, "karpenter.k8s.aws/ec2nodeclass-hash")), "111");
    assert_contains(answer->capacity, "cpu=2");
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 2);
    assert_int_equal(instances_of(rig, claim), 1);
}

static void a_taken_token_without_an_instance_gives_the_claim_up(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");

    json_set_string(rig->ec2->lacking, "/spot/", "InsufficientInstanceCapacity");
    die_after_fleets(rig, claim, 1);
    rig_add_subnet(rig, "subnet-new", "us-west-2a", 5000);
    assert_answer(rig_launch(rig, claim), ERROR_UNKNOWN);
    fake_platform_run(rig->fake, MINUTE_MS);
    assert_answer(rig_launch(rig, claim), ERROR_NO_CAPACITY);
    assert_int_equal(instances_of(rig, claim), 0);
}

static void a_claim_is_told_of_its_instance_again_and_never_gets_another(void **state)
{
    struct rig *rig = *state;
    const struct node_claim *claim = rig_claim(rig, 1, "");

    rig->ec2->lag_ms = MINUTE_MS;

    struct answer *first = rig_launch(rig, claim);

    assert_answer(rig_launch(rig, claim), ERROR_CONFLICT);
    assert_answer(first, ERROR_NONE);
    assert_string_equal(awaited(rig_launch(rig, claim))->text, first->text);

    fake_platform_run(rig->fake, MINUTE_MS);
    rig_restart(rig);
    map_remove(&rig->aws.classes, rig->class.object->meta.name);
    assert_string_equal(awaited(rig_launch(rig, claim))->text, first->text);

    fake_instance_set_state(rig->ec2->instances.items[0], "terminated");
    assert_answer(rig_launch(rig, claim), ERROR_NO_CAPACITY);
    assert_int_equal(fake_aws_count(rig->api, "CreateFleet"), 1);
}

static void upset(struct rig *rig, struct rng *rng)
{
    static const char *const places[] = {"/spot/", "us-west-2a", "c5.large", "subnet-b"};
    const char *place = places[rng_below(rng, LENGTH(places))];

    switch (rng_below(rng, 8)) {
    case 0:
        rig_restart(rig);
        break;
    case 1:
        rig->ec2->lost_replies = (int)rng_below(rng, 8);
        break;
    case 2:
        json_set_string(rig->ec2->lacking, place, "InsufficientInstanceCapacity");
        break;
    case 3:
        json_remove(rig->ec2->lacking, place);
        break;
    case 4:
        rig->class_hash = arena_printf(rig->arena, "%d", (int)rng_below(rng, 2));
        break;
    case 5:
        json_free(json_detach(rig->ec2->templates, json_first(rig->ec2->templates)));
        break;
    case 6:
        fake_aws_once_refuse(rig->api, "CreateFleet", 400, "MaxFleetCountExceeded");
        break;
    default:
        rig->ec2->lag_ms = (int64_t)rng_below(rng, 3) * 20 * MINUTE_MS;
    }
}

/* Claims go on asking after any answer, and descriptions lag by far more than tenon waits. */
static void no_run_of_mishaps_launches_twice(void **state)
{
    struct rig *rig = *state;
    struct rng rng = {20260601};
    const struct node_claim *claims[4] = {0};
    struct answer *answers[4] = {0};

    rig->ec2->fleet_ms = 300;
    for (int round = 0; round < 400; round++) {
        size_t i = rng_below(&rng, LENGTH(claims));

        if (!claims[i] || !rng_below(&rng, 4))
            claims[i] = rig_claim(rig, round, "");
        if (answers[i])
            operation_clear(&answers[i]->operation);
        answers[i] = rig_launch(rig, claims[i]);
        fake_platform_run(rig->fake, (int64_t)rng_below(&rng, round % 8 ? 800 : 4 * MINUTE_MS));
        upset(rig, &rng);
    }

    struct map *owners = map_new_in(rig->arena);

    VEC_EACH(instance, &rig->ec2->instances)
        assert_null(map_put(owners, fake_instance_tag(*instance, TAG_CLAIM_UID), owners));
    assert_true(map_count(owners) > 30);
}

/* Adds to what claims have been told, by claim and by instance. Nothing may contradict it. */
static void note_told(struct map *told, const char *claim_uid, const struct answer *answer)
{
    if (!answer || !answer->count)
        return;

    const char *instance = map_put(told, claim_uid, (void *)answer->text);
    const char *owner = map_put(told, answer->text, (void *)claim_uid);

    assert_true(!instance || text_equal(instance, answer->text));
    assert_true(!owner || text_equal(owner, claim_uid));
}

/* As above, while fleets fall short and a batch's instances show one by one. */
static void no_run_of_mishaps_confuses_a_batch(void **state)
{
    enum {
        SIZE = 4,
        ROUNDS = 1200
    };
    struct rig *rig = *state;
    struct rng rng = {20260602};
    struct map *told = map_new_in(rig->arena);
    const struct node_claim *claims[SIZE] = {0};
    struct answer *answers[SIZE] = {0};
    int batches = 0;

    rig->ec2->fleet_ms = 300;
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 16 == 0) {
            for (int i = 0; i < SIZE; i++) {
                claims[i] = rig_member(rig, batches * SIZE, i, SIZE);
                answers[i] = NULL;
            }
            batches++;
            rig->ec2->stagger_ms = (int64_t)rng_below(&rng, 2) * MINUTE_MS;
        }

        size_t one = rng_below(&rng, SIZE);

        if (answers[one])
            operation_clear(&answers[one]->operation);
        answers[one] = rig_launch(rig, claims[one]);
        rig->ec2->fleet_most = (int64_t)rng_below(&rng, SIZE + 1);
        fake_platform_run(rig->fake, (int64_t)rng_below(&rng, round % 4 ? 800 : 2 * MINUTE_MS));
        for (int i = 0; i < SIZE; i++)
            note_told(told, claims[i]->meta.uid, answers[i]);
        upset(rig, &rng);
    }

    /* A batch's instances go to the first members. */
    int alone = 0;

    for (int batch = 0; batch < batches; batch++) {
        const char *id = arena_printf(rig->arena, "1000-b%d", batch * SIZE);
        int shared = 0;

        VEC_EACH(instance, &rig->ec2->instances)
            shared += text_equal(fake_instance_tag(*instance, TAG_BATCH), id);
        assert_in_range(shared, 0, SIZE);
        for (int i = 0; i < SIZE; i++) {
            uint32_t own = instances_of(rig, rig_member(rig, batch * SIZE, i, SIZE));

            assert_in_range(own + (i < shared), 0, 1);
            alone += (int)own;
        }
    }
    assert_true(alone > 5 && map_count(told) > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_lost_reply_is_asked_for_again_though_the_class_has_changed),
        RIG_TEST(an_empty_reply_and_throttling_keep_the_token),
        RIG_TEST(nothing_is_launched_unless_the_look_up_is_answered),
        RIG_TEST(a_restart_that_changes_nothing_gets_the_same_reply),
        RIG_TEST(a_restart_with_another_class_waits_for_the_instance),
        RIG_TEST(a_taken_token_without_an_instance_gives_the_claim_up),
        RIG_TEST(a_claim_is_told_of_its_instance_again_and_never_gets_another),
        RIG_TEST(no_run_of_mishaps_launches_twice),
        RIG_TEST(no_run_of_mishaps_confuses_a_batch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
