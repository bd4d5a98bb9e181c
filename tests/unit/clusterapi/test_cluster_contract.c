/* What a Cluster accepts from its providers' objects. */
#include <string.h>

#include "codec/yaml.h"
#include "control/clusterapi/cluster_contract.h"
#include "support/test.h"

/* `fault` is part of the error, or NULL if there must be none. */
static void expect(contract_check_fn *check, enum capi_version contract, const char *text,
                   const char *fault)
{
    struct error err;
    AUTO_JSON struct json *object = yaml_parse(text, strlen(text), &err);

    assert_ok(object, &err);
    if (!fault) {
        assert_ok(check(object, contract, &err), &err);
        return;
    }
    assert_false(check(object, contract, &err));
    assert_contains(err.text, fault);
}

static void infrastructure_is_held_to_its_own_contract(void **state)
{
    static const struct {
        const char *text, *v1beta1, *v1beta2;
    } cases[] = {
        {"{}", NULL, NULL},
        {"spec: {controlPlaneEndpoint: {host: '', port: 0}}", NULL, NULL},
        {"spec: {controlPlaneEndpoint: 'a:1'}", "controlPlaneEndpoint", "controlPlaneEndpoint"},
        {"spec: {controlPlaneEndpoint: {port: '1'}}", "Endpoint.port", "Endpoint.port"},
        {"spec: {controlPlaneEndpoint: {port: 65536}}", "Endpoint.port", "Endpoint.port"},
        {"status: {conditions: [1]}", "status.conditions", "status.conditions"},
        {"status: {ready: 'true'}", "status.ready", NULL},
        {"status: {initialization: true}", NULL, "status.initialization"},
        {"status: {initialization: {provisioned: 1}}", NULL, "initialization.provisioned"},
        {"status: {failureDomains: {a: {controlPlane: true}}}", NULL, "status.failureDomains"},
        {"status: {failureDomains: [{name: a}]}", "status.failureDomains", NULL},
        {"status: {failureDomains: [{name: a}, {name: a}]}", "Domains", "repeats the name a"},
        {"status: {failureDomains: [{}]}", "Domains", "needs a name"},
        {"status: {failureDomains: {a: {attributes: {b: 1}}}}", "attributes", "Domains"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        expect(contract_check_infrastructure, CAPI_V1BETA1, cases[i].text, cases[i].v1beta1);
        expect(contract_check_infrastructure, CAPI_V1BETA2, cases[i].text, cases[i].v1beta2);
    }
}

static void failure_domains_are_limited(void **state)
{
    SCOPED_BUF(text);

    buf_add_text(&text, "status:\n  failureDomains:\n");
    for (int i = 1; i <= 100; i++)
        buf_printf(&text, "  - name: zone-%d\n", i);
    expect(contract_check_infrastructure, CAPI_V1BETA2, buf_text(&text), NULL);
    buf_add_text(&text, "  - name: another\n");
    expect(contract_check_infrastructure, CAPI_V1BETA2, buf_text(&text), "more than 100");
}

static void a_control_planes_flags_are_booleans(void **state)
{
    contract_check_fn *check = contract_check_control_plane;

    expect(check, CAPI_V1BETA1, "status: {initialized: true, ready: false}", NULL);
    expect(check, CAPI_V1BETA1, "status: {initialized: 1}", "status.initialized");
    expect(check, CAPI_V1BETA1, "status: {ready: 1}", "status.ready");
    expect(check, CAPI_V1BETA2, "status: {initialization: {controlPlaneInitialized: 1}}",
           "controlPlaneInitialized");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(infrastructure_is_held_to_its_own_contract),
        cmocka_unit_test(failure_domains_are_limited),
        cmocka_unit_test(a_control_planes_flags_are_booleans),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
