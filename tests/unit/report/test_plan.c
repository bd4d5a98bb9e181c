/* How a given plan is shown. */
#include "model/names.h"
#include "report/plan.h"
#include "report/terminal.h"
#include "support/scenario.h"
#include "support/test.h"

static const char input[] =
    "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: a-pool-whose-name-is-long},"
    " spec: {template: {spec: {requirements: [], nodeClassRef: {group: karpenter.k8s.aws,"
    " kind: EC2NodeClass, name: default}}}}}\n---\n"
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 6,"
    " template: {spec: {containers: [{name: c, resources: {requests: {cpu: 965m}}}]}}}}";

/* One spot c5.large for the first pod; no room for the other five. */
static const char *show(struct scenario *s, enum report_format format, size_t width)
{
    const struct object_list *objects = s->snapshot->objects;
    const struct pod *const *pods = (const struct pod *const *)objects[KIND_POD].items;
    const struct instance_type *type =
        catalog_find((const struct catalog *)objects[KIND_CATALOG].items[0],
                     atom_find(&s->interner.atoms, "c5.large"));
    struct plan plan = {.launch_cost = 0.1 + 0.2, .lower_bound = 0.25, .spot_prices_assumed = true};
    SCOPED_BUF(out);

    vec_push_in(&s->arena, &plan.claims,
                (struct planned_claim){
                    .pool = (const struct node_pool *)objects[KIND_NODE_POOL].items[0],
                    .type = type,
                    .offering = &type->offerings.items[1],
                    .price = 0.3,
                    .pods = {pods, 1},
                    .used = pods[0]->class->requests,
                });
    for (int i = 1; i < 6; i++)
        vec_push_in(&s->arena, &plan.unschedulable, (struct unschedulable){pods[i], "no \033[2J"});
    struct plan_report report = {
        .plan = &plan, .solve_seconds = 0.5, .spot_discount = 0.6, .screen = {width}};

    plan_report_write(&out, &report, format);
    return arena_strdup(&s->arena, out.data);
}

static void the_table_fits_and_groups_reasons(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(input);

    assert_string_equal(show(s, REPORT_TABLE, 72),
                        "NEW NODE          TYPE      ZONE        CAPACITY  PODS  CPU  MEM  $/HOUR\n"
                        "a-pool-..-long-0  c5.large  us-east-1a  spot         1  50%   0%  0.3000\n"
                        "\n"
                        "UNSCHEDULABLE\n"
                        "default/web-1, default/web-2, default/web-3 and 2 more\n"
                        "    no \\x1b[2J\n"
                        "\n"
                        "Launch 1 node for 1 pod: $0.3000 an hour, $219.00 a month.\n"
                        "That is 20.0% above the lower bound of $0.2500 an hour.\n"
                        "Requests fill 50% of the new CPU and 0% of the new memory.\n"
                        "5 pods cannot be placed.\n"
                        "Spot prices are an assumption: 60% below on-demand (--spot-discount).\n");
    assert_contains(show(s, REPORT_WIDE, 72), "a-pool-whose-name-is-long-0");
}

static void json_has_every_list_and_round_prices(void **state)
{
    AUTO_SCENARIO struct scenario *s = scenario_new(input);
    const char *json = show(s, REPORT_JSON, 0);

    assert_contains(json, "\"alternatives\": []");
    assert_contains(json, "\"existingNodes\": []");
    assert_contains(json, "\"disruptions\": []");
    assert_contains(json, "\"launch\": 0.3,");
    assert_contains(json, "\"assumedSpotDiscount\": 0.6");
}

static void text_cannot_control_a_terminal(void **state)
{
    SCOPED_BUF(out);

    terminal_add(&out, "é\r\xc2\x9b\xff");
    assert_string_equal(out.data, "é\\x0d\\xc2\\x9b\\xff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_fits_and_groups_reasons),
        cmocka_unit_test(json_has_every_list_and_round_prices),
        cmocka_unit_test(text_cannot_control_a_terminal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
