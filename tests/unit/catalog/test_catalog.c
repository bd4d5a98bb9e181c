/* The built-in EC2 catalog under each class setting, and the KWOK catalog. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "catalog/ec2.h"
#include "catalog/kwok.h"
#include "codec/yaml.h"
#include "model/names.h"
#include "support/test.h"

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

struct fixture {
    struct interner interner;
    struct catalog *catalog;
    struct ec2_market market;
    struct error err;
};

static int set_up(void **state)
{
    struct fixture *f = NEW(struct fixture);

    interner_init(&f->interner);
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    object_release(f->catalog);
    interner_done(&f->interner);
    free(f);
    return 0;
}

static bool build(struct fixture *f, const char *class)
{
    AUTO_JSON struct json *json = yaml_parse(class, strlen(class), &f->err);

    assert_ok(json, &f->err);
    object_release(f->catalog);
    f->catalog = json_type(json) == JSON_ARRAY
                     ? kwok_catalog_new(&f->interner, "key", json, &f->err)
                     : ec2_catalog_builtin(&f->interner, "key", json, &f->market, &f->err);
    return f->catalog != NULL;
}

static const struct instance_type *type_of(struct fixture *f, const char *name)
{
    return catalog_find(f->catalog, atom_find(&f->interner.atoms, name));
}

static int64_t room(struct fixture *f, const char *type, const char *resource)
{
    assert_non_null(type_of(f, type));
    return resources_get(type_of(f, type)->allocatable, atom_find(&f->interner.atoms, resource));
}

static void the_table_has_the_columns_that_the_reader_expects(void **state)
{
    SCOPED_BUF(table);
    SCOPED_BUF(header);
    struct error err;

    assert_ok(buf_add_file(&table, TENON_SOURCE_DIR "/data/ec2-instance-types.csv", MIB, &err),
              &err);
    buf_add_text(&header, "name,usd-per-hour,arch,enis,ipv4-per-eni");
    for (enum ec2_label i = 0; i < EC2_LABEL_COUNT; i++)
        buf_printf(&header, ",%s", ec2_label_suffix(i));
    for (enum ec2_resource i = 0; i < EC2_GAUDI; i++)
        buf_printf(&header, ",%s", ec2_resource_name(i));
    buf_add_char(&header, '\n');
    assert_memory_equal(table.data, header.data, header.length);
}

static void allocatable_matches_the_published_figures(void **state)
{
    struct fixture *f = *state;
    SCOPED_BUF(table);
    int rows = 0;

    assert_ok(build(f, ""), &f->err);
    assert_int_equal(f->catalog->types.count, 1345);
    assert_ok(
        buf_add_file(&table, TENON_SOURCE_DIR "/tests/data/ec2-allocatable.csv", MIB, &f->err),
        &f->err);
    for (char *rest = strchr(table.data, '\n') + 1; *rest; rows++) {
        const char *name = strsep(&rest, ",");

        assert_int_equal(room(f, name, "cpu"), strtoll(strsep(&rest, ","), NULL, 10));
        assert_int_equal(room(f, name, "memory"), strtoll(strsep(&rest, ","), NULL, 10) * MIB);
        assert_int_equal(room(f, name, "pods"), strtoll(strsep(&rest, "\n"), NULL, 10));
    }
    assert_int_equal(rows, 663);
    assert_int_equal(room(f, "c5.large", "ephemeral-storage"), 17 * GIB);
    assert_int_equal(room(f, "p5.48xlarge", "nvidia.com/gpu"), 8);
    assert_int_equal(type_of(f, "c5.large")->volume_limit, 25);
    assert_int_equal(type_of(f, "m7i.16xlarge")->volume_limit, 47);
}

static void kubelet_settings_replace_defaults_one_by_one(void **state)
{
    struct fixture *f = *state;

    assert_ok(build(f, "spec: {kubelet: {maxPods: 50, podsPerCore: 10, kubeReserved: {cpu: 200m},"
                       " systemReserved: {memory: 100Mi},"
                       " evictionHard: {memory.available: 25%, nodefs.available: 100%}}}"),
              &f->err);
    assert_int_equal(room(f, "c5.large", "pods"), 20);
    assert_int_equal(room(f, "c5.4xlarge", "pods"), 50);
    assert_int_equal(room(f, "c5.large", "cpu"), 1800);
    assert_int_equal(room(f, "c5.large", "memory"), (3788 - 947 - (255 + 11 * 29) - 100) * MIB);
    assert_int_equal(room(f, "c5.large", "ephemeral-storage"), 19 * GIB);
}

static void families_differ_in_pods_disks_and_system(void **state)
{
    struct fixture *f = *state;

    assert_ok(build(f, "spec: {amiSelectorTerms: [{alias: bottlerocket@latest}],"
                       " kubelet: {maxPods: 10, podsPerCore: 1}, blockDeviceMappings: ["
                       "{deviceName: /dev/xvdb, ebs: {volumeSize: 100Gi}},"
                       "{deviceName: /dev/xvda, ebs: {volumeSize: 5Gi}}]}"),
              &f->err);
    assert_int_equal(room(f, "c5.large", "pods"), 10);
    assert_int_equal(room(f, "c5.large", "memory"), (3788 - 365 - 100) * MIB);
    assert_int_equal(room(f, "c5.large", "ephemeral-storage"), 89 * GIB);

    assert_ok(build(f, "spec: {amiFamily: Windows2022, instanceStorePolicy: RAID0}"), &f->err);
    assert_null(type_of(f, "m6g.large"));
    assert_int_equal(room(f, "c5.large", "pods"), 110);
    assert_int_equal(room(f, "c5.large", "vpc.amazonaws.com/PrivateIPv4Address"), 9);
    assert_int_equal(room(f, "c5.large", "ephemeral-storage"), 44 * GIB);
    assert_int_equal(room(f, "c5d.large", "ephemeral-storage"), 45000000000 - GIB);
    assert_string_equal(labels_get_text(type_of(f, "c5.large")->labels, LABEL_OS), "windows");
}

static void offerings_cover_the_zones_once(void **state)
{
    static const struct ec2_zone zones[] = {
        {"us-west-2-lax-1a"}, {"us-east-1a"}, {"us-east-1a", "use1-az4"}};
    struct fixture *f = *state;

    f->market = (struct ec2_market){zones, LENGTH(zones), .spot_discount = 0.25};
    assert_ok(build(f, ""), &f->err);

    const struct instance_type *type = type_of(f, "c5.large");
    const struct offering *offerings = type->offerings.items;

    assert_int_equal(type->offerings.count, 8);
    assert_true(offerings[0].price == 0.085 && offerings[1].price == 0.06375);
    assert_string_equal(labels_get_text(offerings[1].labels, LABEL_EC2_ZONE_ID), "use1-az4");
    assert_string_equal(labels_get_text(offerings[7].labels, LABEL_REGION), "us-west-2");
}

static void bad_input_is_refused_by_field(void **state)
{
    static const char *const cases[][2] = {
        {"spec: {amiFamily: Ubuntu}", "spec.amiFamily: unknown AMI family"},
        {"spec: {kubelet: {maxPods: vcpus * 8}}", "maxPods"},
        {"spec: {kubelet: {kubeReserved: {cpu: lots}}}", "kubeReserved.cpu"},
        {"spec: {kubelet: {evictionHard: {memory.available: 120%}}}", "memory.available"},
        {"spec: {kubelet: [1]}", "spec.kubelet"},
        {"[{name: a}]", "architecture"},
        {"[{name: a, architecture: b, resources: {}, offerings: [{Price: 1}]}]", LABEL_ZONE},
    };
    struct fixture *f = *state;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_false(build(f, cases[i][0]));
        assert_contains(f->err.text, cases[i][1]);
    }
}

static void kwok_has_default_types_and_reads_others(void **state)
{
    struct fixture *f = *state;

    f->catalog = kwok_catalog_new(&f->interner, "key", NULL, &f->err);
    assert_ok(f->catalog, &f->err);
    assert_int_equal(f->catalog->types.count, 144);
    assert_int_equal(room(f, "m-4x-arm64-linux", "memory"), 32 * GIB - 10 * MIB);
    assert_float_equal(type_of(f, "c-1x-amd64-linux")->offerings.items[1].price, 0.0190032, 1e-6);

    assert_ok(build(f,
                    "[{name: m5.2xlarge, architecture: amd64, operatingSystems: [linux, windows],"
                    " resources: {cpu: 8}, offerings: [{price: 1, ReservationCapacity: 3,"
                    " Requirements: [{key: " LABEL_ZONE ", operator: In, values: [a, b]},"
                    " {key: " LABEL_CAPACITY_TYPE ", operator: In, values: [reserved]}]}]}]"),
              &f->err);

    const struct instance_type *type = type_of(f, "m5.2xlarge");

    assert_int_equal(room(f, "m5.2xlarge", "pods"), 110);
    assert_int_equal(type->offerings.count, 4);
    assert_int_equal(type->offerings.items[3].available, 3);
    assert_string_equal(labels_get_text(type->labels, KWOK_GROUP "/instance-size"), "2xlarge");
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void absurd_figures_from_ec2_give_no_negative_room(void **state)
{
    SCOPED_ARENA(arena);
    const struct ec2_spec spec = {
        .arch = "arm64", .vcpus = 1, .memory_mib = 1, .enis = INT32_MAX, .ipv4_per_eni = INT32_MAX};
    struct ec2_class class;
    struct error err;

    assert_ok(ec2_class_read(NULL, &arena, &class, &err), &err);
    assert_int_equal(ec2_capacity(&class, &spec).memory, 0);
    assert_int_equal(ec2_allocatable(&class, &spec).memory, 0);
    assert_int_equal(ec2_allocatable(&class, &spec).pods, INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_the_columns_that_the_reader_expects),
        WITH_FIXTURE(allocatable_matches_the_published_figures),
        WITH_FIXTURE(kubelet_settings_replace_defaults_one_by_one),
        WITH_FIXTURE(families_differ_in_pods_disks_and_system),
        WITH_FIXTURE(offerings_cover_the_zones_once),
        WITH_FIXTURE(bad_input_is_refused_by_field),
        WITH_FIXTURE(kwok_has_default_types_and_reads_others),
        cmocka_unit_test(absurd_figures_from_ec2_give_no_negative_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
