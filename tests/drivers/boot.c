/* Reads {"cluster", "class", "claim", "variant"} as JSON from standard input, and prints
 * {"data": the launch template's data} or {"error", "notReady", "sizeLimit"}. */
#include "cloud/aws/boot/boot.h"

#include <stdio.h>

#include "codec/decode.h"

#define INPUT_LIMIT (1 << 24)

static const char *text_at(const struct json *request, const char *path)
{
    return json_string(json_at(request, path));
}

static int64_t int_at(const struct json *request, const char *path)
{
    return json_int_or(json_at(request, path), 0);
}

static struct json *render(const struct json *request, const struct object *class,
                           const struct object *claim, struct error *err)
{
    const char *groups[] = {"sg-1", "sg-2"};
    struct aws_image image = {.id = "ami-1", .name = text_at(request, "variant.imageName")};
    struct aws_cluster_facts facts = {
        .name = text_at(request, "cluster.name"),
        .endpoint = text_at(request, "cluster.endpoint"),
        .ca_bundle = text_at(request, "cluster.ca"),
        .service_cidr = text_at(request, "cluster.cidr"),
        .dns_ip = text_at(request, "cluster.dns"),
        .ipv6 = json_is_true(json_at(request, "cluster.ipv6")),
    };
    struct aws_resolved resolved = {
        .security_groups = {groups, LENGTH(groups)},
        .images = {&image, 1},
        .placement_group.id = text_at(request, "variant.group"),
        .instance_profile = "profile",
    };
    struct aws_reservation reservation = {
        .id = text_at(request, "variant.reservation.id"),
        .type = text_at(request, "variant.reservation.type"),
        .interruptible = json_is_true(json_at(request, "variant.reservation.interruptible")),
    };
    struct boot_variant variant = {
        .image_id = image.id,
        .capacity_type = text_at(request, "variant.capacityType"),
        .max_pods = int_at(request, "variant.maxPods"),
        .efa_count = int_at(request, "variant.efa"),
        .reservation = reservation.id ? &reservation : NULL,
        .tenancy = text_at(request, "variant.tenancy"),
        .partition = int_at(request, "variant.partition"),
    };
    struct boot_input input = {
        &facts,    (const struct node_class *)class,
        &resolved, (const struct node_claim *)claim,
        variant,   json_is_true(json_at(request, "variant.ignoreReservations"))};

    return boot_template_data(&input, err);
}

static struct json *answer(const struct json *request, struct error *err)
{
    const struct json *claimed = json_get(request, "claim");
    struct interner interner;
    struct object *class = NULL;
    struct object *claim = NULL;
    struct json *data = NULL;

    interner_init(&interner);
    if (object_decode(&interner, KIND_NODE_CLASS, json_get(request, "class"), &class, err) &&
        (!claimed || object_decode(&interner, KIND_NODE_CLAIM, claimed, &claim, err)))
        data = render(request, class, claim, err);
    object_release(class);
    object_release(claim);
    interner_done(&interner);
    return data;
}

int main(void)
{
    SCOPED_BUF(in);
    SCOPED_BUF(out);
    struct error err = {0};

    if (!buf_add_file(&in, "-", INPUT_LIMIT, &err))
        return 1;

    AUTO_JSON struct json *request = json_parse(buf_text(&in), in.length, &err);
    AUTO_JSON struct json *reply = json_new_object();
    struct json *data = request ? answer(request, &err) : NULL;

    if (data) {
        json_set(reply, "data", data);
    } else {
        json_set_string(reply, "error", err.text);
        json_set_bool(reply, "notReady", err.kind == ERROR_NOT_READY);
        json_set_bool(reply, "sizeLimit", boot_error_is_size_limit(&err));
    }
    json_write(&out, reply);
    puts(buf_text(&out));
    return 0;
}
