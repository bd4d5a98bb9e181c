/* What becomes of a node whose reservation ends, on simulated time. */
#include "base/text.h"
#include "kube/resource.h"
#include "model/names.h"
#include "sim/stage.h"
#include "support/test.h"

static const char *const PLURALS[] = {"nodeclaims", "nodes"};

static const struct json *first_of(const struct stage *stage, const char *plural)
{
    SCOPED_ARENA(arena);

    return api_store_list(stage->bed->store, plural, &arena).items[0]->object;
}

static const char *label_of(const struct stage *stage, const char *plural, const char *key)
{
    return json_string(json_get(json_at(first_of(stage, plural), "metadata.labels"), key));
}

static void mark_reserved(struct stage *stage, const char *plural)
{
    testbed_apply(stage->bed, plural, "{metadata: {name: %s, labels: {%s: reserved, %s: cr-1}}}",
                  kube_metadata(first_of(stage, plural), "name"), LABEL_CAPACITY_TYPE,
                  LABEL_RESERVATION_ID);
}

static bool is_on_demand(const struct stage *stage, const char *plural)
{
    return text_equal(label_of(stage, plural, LABEL_CAPACITY_TYPE), CAPACITY_ON_DEMAND) &&
           !label_of(stage, plural, LABEL_RESERVATION_ID);
}

static bool has_left(struct provider *provider, const struct node_claim *claim, struct texts *keys)
{
    static const char *const own[] = {LABEL_RESERVATION_ID};

    *keys = (struct texts){own, LENGTH(own)};
    return true;
}

static void its_claim_and_node_turn_on_demand_and_the_node_stays(struct stage *stage)
{
    const struct provider_ops *usual = stage->process->provider->ops;
    struct provider_ops ended = *usual;

    stage_scale(stage, "web", 2);
    stage_edit_pool(stage, "main", "{disruption: {budgets: [{nodes: '0'}]}}");
    for (size_t i = 0; i < LENGTH(PLURALS); i++)
        mark_reserved(stage, PLURALS[i]);
    stage_pass(stage, 2 * MINUTE_MS);
    assert_false(is_on_demand(stage, "nodeclaims") || is_on_demand(stage, "nodes"));

    ended.left_reservation = has_left;
    stage->process->provider->ops = &ended;
    stage->bed->faults->rates = (struct fault_rates){
        {[FATE_REPLY_LOST] = 0.3, [FATE_REQUEST_LOST] = 0.3}, "PATCH", .spare_leases = true};
    STAGE_AWAIT(stage, 3 * MINUTE_MS,
                is_on_demand(stage, "nodeclaims") && is_on_demand(stage, "nodes"));

    /* As when a leader has died between the two writes. */
    mark_reserved(stage, "nodes");
    STAGE_AWAIT(stage, MINUTE_MS, is_on_demand(stage, "nodes"));
    assert_int_equal(testbed_count_created(stage->bed, "nodeclaims"), 1);
    stage->process->provider->ops = usual;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(its_claim_and_node_turn_on_demand_and_the_node_stays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
