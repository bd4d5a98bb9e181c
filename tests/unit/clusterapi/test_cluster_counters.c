/* The versions that a Cluster sums up, which the schemas in the end-to-end tests would drop. */
#include <string.h>

#include "codec/yaml.h"
#include "control/clusterapi/cluster_steps.h"
#include "support/test.h"

#define CORE "apiVersion: cluster.x-k8s.io/v1beta2, "
#define OWNED "metadata: {ownerReferences: [{" CORE "kind: Cluster, name: main, uid: u}]}, "

static struct json *parse(struct arena *arena, const char *text)
{
    struct error err;
    struct json *object = yaml_parse(text, strlen(text), &err);

    assert_ok(object, &err);
    json_give(arena, object);
    return object;
}

static const struct json *count(struct arena *arena, const struct cluster_family *family)
{
    struct json *cluster = parse(arena, "{" CORE "kind: Cluster, metadata: {name: main, uid: u}}");
    struct capi_pass pass = {
        .arena = arena, .version = CAPI_V1BETA2, .object = cluster, .original = cluster};

    cluster_count(&pass, family);
    return json_get(cluster, "status");
}

static void versions_are_summed_and_sorted(void **state)
{
    SCOPED_ARENA(arena);
    struct cluster_family family = {.control_plane.referenced = true};
    static const char *const machines[] = {
        "{" CORE OWNED "spec: {version: v1.10.0}}",
        "{" CORE OWNED "spec: {version: v1.10.0}, status: {nodeInfo: {kubeletVersion: v1.9.0}}}",
        "{" CORE OWNED "spec: {}}",
        "{" CORE "spec: {version: v1.8.0}}",
    };

    family.control_plane.found.object =
        parse(&arena, "status: {versions: [{version: v1.11.0}, {version: 7}, {replicas: 1}]}");
    vec_push_in(&arena, &family.deployments,
                parse(&arena, "{" CORE "status: {versions: [{version: v1.10.0, replicas: 3}]}}"));
    for (size_t i = 0; i < LENGTH(machines); i++)
        vec_push_in(&arena, &family.workers, parse(&arena, machines[i]));

    const struct json *status = count(&arena, &family);

    assert_true(json_equal(json_at(status, "controlPlane.versions"),
                           parse(&arena, "[{version: v1.11.0}]")));
    assert_true(json_equal(
        json_at(status, "workers.versions"),
        parse(&arena, "[{version: v1.9.0, replicas: 1}, {version: v1.10.0, replicas: 4}]")));
}

static void versions_keep_within_the_schema(void **state)
{
    SCOPED_ARENA(arena);
    struct cluster_family family = {0};

    for (int i = 0; i < 40; i++)
        vec_push_in(&arena, &family.control_plane_machines,
                    parse(&arena, arena_printf(&arena, "{" CORE "spec: {version: v1.%d.0}}", i)));

    const struct json *status = count(&arena, &family);

    assert_int_equal(json_count(json_at(status, "controlPlane.versions")), 32);
    assert_null(json_at(status, "workers.versions"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_are_summed_and_sorted),
        cmocka_unit_test(versions_keep_within_the_schema),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
