/* Which Machine a MachineDeployment's ledger gives a claim. */
#include "cloud/clusterapi/ledger.h"

#include <string.h>

#include "catalog/cluster_api.h"
#include "codec/yaml.h"
#include "support/test.h"

#define DEPLOYMENT "{metadata: {name: small, labels: {" LABEL_MEMBER ": ''}}, spec: {replicas: 1}}"
#define MACHINE(name, second) \
    "{metadata: {name: " name ", creationTimestamp: '2026-06-01T12:00:" second "Z'}}, "
#define ELDER MACHINE("elder", "00")
#define FIRST MACHINE("first", "10")
#define SECOND MACHINE("second", "20")

static struct json *parse(struct arena *arena, const char *yaml)
{
    struct error err;
    struct json *value = yaml_parse(yaml, strlen(yaml), &err);

    assert_ok(value, &err);
    json_give(arena, value);
    return value;
}

/* Stores each plan's patch until the claim has an answer. Returns its Machine's name, or NULL. */
static const char *launch(struct arena *arena, struct json *deployment, const char *claim,
                          const char *machines)
{
    struct ledger_facts facts = {deployment};
    struct wish wish = {WISH_LAUNCH, claim, ""};

    JSON_EACH(machine, parse(arena, arena_printf(arena, "[%s]", machines)))
        vec_push_in(arena, &facts.machines, machine);
    for (int round = 0; round < 3 && wish.verdict == VERDICT_NONE; round++)
        json_merge(deployment, ledger_plan(&facts, &(struct wish *){&wish}, 1, arena).patch);

    const char *name = arena_strdup_or_null(arena, wish.machine);

    arena_done(&wish.arena);
    return name;
}

static void a_replacement_may_be_older_than_the_machine_that_it_replaces(void **state)
{
    SCOPED_ARENA(arena);
    struct json *deployment = parse(&arena, DEPLOYMENT);

    assert_null(launch(&arena, deployment, "a", ELDER));
    assert_string_equal(launch(&arena, deployment, "a", ELDER FIRST SECOND), "second");
    assert_string_equal(launch(&arena, deployment, "a", ELDER FIRST), "first");
    assert_null(launch(&arena, deployment, "a", ELDER));
}

static void an_order_may_have_a_surge_but_not_what_a_user_added(void **state)
{
    for (int added = 0; added <= 1; added++) {
        SCOPED_ARENA(arena);
        struct json *deployment = parse(&arena, DEPLOYMENT);

        assert_null(launch(&arena, deployment, "a", ELDER));
        assert_string_equal(launch(&arena, deployment, "a", ELDER FIRST), "first");
        json_set_int(json_get(deployment, "spec"), "replicas", 2 + added);
        assert_null(launch(&arena, deployment, "b", ELDER FIRST SECOND));
        assert_int_equal(launch(&arena, deployment, "b", ELDER FIRST SECOND) == NULL, added);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replacement_may_be_older_than_the_machine_that_it_replaces),
        cmocka_unit_test(an_order_may_have_a_surge_but_not_what_a_user_added),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
