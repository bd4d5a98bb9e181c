/* A launch template's data, under the names that EC2 has on the wire. */
#include "base/text.h"
#include "cloud/aws/boot/node.h"
#include "codec/parts.h"
#include "model/names.h"
#include "net/encoding.h"

#define GIB (INT64_C(1) << 30)
#define SYSTEM_DISK "/dev/xvda" /* of a family that keeps pods' data on a second disk */
#define SYSTEM_DISK_GIB 4
#define RESOURCE_ENCLAVE "eks.amazonaws.com/nitro-sandbox"

/* A field that goes from the class to EC2 as it is. Tables of them end with an empty entry. */
struct passed_field {
    const char *field;
    enum json_type type;
    const char *wire;
};

static const struct passed_field EBS_FIELDS[] = {
    {"deleteOnTermination", JSON_BOOL, "DeleteOnTermination"},
    {"encrypted", JSON_BOOL, "Encrypted"},
    {"iops", JSON_NUMBER, "Iops"},
    {"kmsKeyID", JSON_STRING, "KmsKeyId"},
    {"snapshotID", JSON_STRING, "SnapshotId"},
    {"throughput", JSON_NUMBER, "Throughput"},
    {"volumeInitializationRate", JSON_NUMBER, "VolumeInitializationRate"},
    {"volumeType", JSON_STRING, "VolumeType"},
    {0},
};

static const struct passed_field METADATA_FIELDS[] = {
    {"httpEndpoint", JSON_STRING, "HttpEndpoint"},
    {"httpProtocolIPv6", JSON_STRING, "HttpProtocolIpv6"},
    {"httpPutResponseHopLimit", JSON_NUMBER, "HttpPutResponseHopLimit"},
    {"httpTokens", JSON_STRING, "HttpTokens"},
    {0},
};

static const struct passed_field TRACKING_FIELDS[] = {
    {"tcpEstablishedTimeout", JSON_NUMBER, "TcpEstablishedTimeout"},
    {"udpStreamTimeout", JSON_NUMBER, "UdpStreamTimeout"},
    {"udpTimeout", JSON_NUMBER, "UdpTimeout"},
    {0},
};

static const struct passed_field CPU_FIELDS[] = {
    {"nestedVirtualization", JSON_STRING, "NestedVirtualization"},
    {0},
};

/* Sets them in the object `into` of `parent`, which is made only if there are any. */
static void pass_fields(struct decoder *d, const struct json *from,
                        const struct passed_field *fields, struct json *parent, const char *into)
{
    for (; fields->field; fields++) {
        const struct json *value = json_get(from, fields->field);

        if (value_is(d, value, fields->type))
            json_set(json_ensure_object(parent, into), fields->wire, json_copy(value));
    }
}

static struct json *add_entry(struct json *data, const char *list)
{
    return json_append(json_ensure_array(data, list), json_new_object());
}

static void add_default_disk(struct json *data, const char *device, int64_t gib)
{
    struct json *disk = add_entry(data, "BlockDeviceMapping");
    struct json *ebs = json_ensure_object(disk, "Ebs");

    json_set_string(disk, "DeviceName", device);
    json_set_bool(ebs, "Encrypted", true);
    json_set_string(ebs, "VolumeType", "gp3");
    json_set_int(ebs, "VolumeSize", gib);
}

static void add_disks(struct decoder *d, const struct boot_node *node, struct json *data)
{
    const struct json *mappings = field_objects(d, node->spec, "blockDeviceMappings");

    JSON_EACH(mapping, mappings) {
        const struct json *ebs = field_object(d, mapping, "ebs");
        const struct json *size = json_get(ebs, "volumeSize");
        struct json *disk = add_entry(data, "BlockDeviceMapping");

        json_set_string(disk, "DeviceName", field_required_string(d, mapping, "deviceName"));
        pass_fields(d, ebs, EBS_FIELDS, disk, "Ebs");
        if (json_type(size) != JSON_NULL) {
            int64_t bytes = quantity_round(value_quantity(d, size), KNOWN(RESOURCE_STORAGE));

            json_set_int(json_ensure_object(disk, "Ebs"), "VolumeSize",
                         bytes / GIB + (bytes % GIB != 0));
        }
    }
    if (json_first(mappings) || !node->family->data_device)
        return;
    if (node->family->disks > 1)
        add_default_disk(data, SYSTEM_DISK, SYSTEM_DISK_GIB);
    add_default_disk(data, node->family->data_device, node->family->data_gib);
}

static void add_metadata_options(struct decoder *d, const struct json *spec, struct json *data)
{
    struct json *options = json_ensure_object(data, "MetadataOptions");

    json_set_string(options, "HttpEndpoint", "enabled");
    json_set_int(options, "HttpPutResponseHopLimit", 1);
    json_set_string(options, "HttpTokens", "required");

    /* An account may turn this on by default, and then EC2 refuses tag keys with a slash. */
    json_set_string(options, "InstanceMetadataTags", "disabled");
    pass_fields(d, field_object(d, spec, "metadataOptions"), METADATA_FIELDS, data,
                "MetadataOptions");

    /* That is EC2's default, and the isolated regions refuse the parameter. */
    if (text_equal(json_string(json_get(options, "HttpProtocolIpv6")), "disabled"))
        json_remove(options, "HttpProtocolIpv6");
}

static void add_addressing(struct decoder *d, const struct boot_node *node, struct json *interface)
{
    const struct json *public_ip = json_get(node->spec, "associatePublicIPAddress");
    int64_t prefixes = field_int(d, node->spec, "ipPrefixCount", 0);

    if (value_is(d, public_ip, JSON_BOOL))
        json_set(interface, "AssociatePublicIpAddress", json_copy(public_ip));
    if (prefixes)
        json_set_int(interface, node->facts->ipv6 ? "Ipv6PrefixCount" : "Ipv4PrefixCount",
                     prefixes);
    if (node->facts->ipv6) {
        json_set_bool(interface, "PrimaryIpv6", true);
        json_set_int(interface, "Ipv6AddressCount", 1);
    }
    pass_fields(d, field_object(d, node->spec, "connectionTracking"), TRACKING_FIELDS, interface,
                "ConnectionTrackingSpecification");
}

/* A NULL `type` is an instance's one plain interface. */
static void add_interface(struct decoder *d, const struct boot_node *node, struct json *data,
                          const char *type, int64_t card, int64_t device)
{
    struct json *interface = add_entry(data, "NetworkInterface");

    json_set_int(interface, "DeviceIndex", device);
    if (type) {
        json_set_string(interface, "InterfaceType", type);
        json_set_int(interface, "NetworkCardIndex", card);
    }
    VEC_EACH(group, &node->input->resolved->security_groups)
        json_append(json_ensure_array(interface, "SecurityGroupId"), json_new_string(*group));
    if (!text_equal(type, "efa-only"))
        add_addressing(d, node, interface);
}

static void add_interfaces(struct decoder *d, const struct boot_node *node, struct json *data)
{
    const struct json *listed = field_objects(d, node->spec, "networkInterfaces");
    int64_t efa_count = node->input->variant.efa_count;

    JSON_EACH(entry, listed)
        add_interface(d, node, data, field_string(d, entry, "interfaceType", "interface"),
                      field_int(d, entry, "networkCardIndex", 0),
                      field_int(d, entry, "deviceIndex", 0));
    if (json_first(listed))
        return;

    /* Only the primary interface may be device 0. */
    for (int64_t card = 0; card < efa_count; card++)
        add_interface(d, node, data, "efa", card, card > 0);
    if (efa_count <= 0)
        add_interface(d, node, data, NULL, 0, 0);
}

static void add_placement(const struct boot_input *input, struct json *data)
{
    struct json *placement = json_ensure_object(data, "Placement");
    const char *group = input->resolved->placement_group.id;

    json_set_string(placement, "Tenancy",
                    text_empty(input->variant.tenancy) ? "default" : input->variant.tenancy);
    if (group)
        json_set_string(placement, "GroupId", group);
    if (group && input->variant.partition)
        json_set_int(placement, "PartitionNumber", input->variant.partition);
}

/* Other launches stay out of open reservations, whose room the plan counts on. */
static void add_reservation(const struct aws_reservation *reservation, struct json *data)
{
    struct json *wish = json_ensure_object(data, "CapacityReservationSpecification");

    json_set_string(wish, "CapacityReservationPreference",
                    reservation ? "capacity-reservations-only" : "none");
    if (!reservation)
        return;
    json_set_string(json_ensure_object(wish, "CapacityReservationTarget"), "CapacityReservationId",
                    reservation->id);

    bool block = text_equal(reservation->type, "capacity-block");

    if (block || reservation->interruptible)
        json_set_string(json_ensure_object(data, "InstanceMarketOptions"), "MarketType",
                        block ? "capacity-block" : "interruptible-capacity-reservation");
}

static void add_enclave(const struct node_claim *claim, struct json *data)
{
    VEC_EACH(request, &claim->requests)
        if (text_equal(request->name->text, RESOURCE_ENCLAVE))
            json_set_bool(json_ensure_object(data, "EnclaveOptions"), "Enabled", true);
}

/* A fleet request can tag neither of these. The IAM policy asks for a pool's tag, if only an empty
 * one, in a dry run too. */
static bool add_tags(const struct boot_input *input, struct json *data, struct error *err)
{
    const char *pool =
        input->claim ? labels_get_text(input->claim->meta.labels, LABEL_NODE_POOL) : NULL;
    AUTO_JSON struct json *tags =
        boot_tags(input->facts->name, input->class, pool ? pool : "", err);

    if (!tags)
        return false;
    boot_add_tag_specification(data, "network-interface", tags);
    if (text_equal(input->variant.capacity_type, CAPACITY_SPOT))
        boot_add_tag_specification(data, "spot-instances-request", tags);
    return true;
}

static bool add_user_data(const struct boot_node *node, struct json *data, struct error *err)
{
    SCOPED_BUF(text);
    SCOPED_BUF(encoded);

    if (!boot_write_node(node, &text, err))
        return false;
    if (text.length) {
        base64_encode(&encoded, text.data, text.length);
        json_set_string(data, "UserData", buf_text(&encoded));
    }
    return true;
}

static bool fill_template(const struct boot_input *input, struct json *data, struct error *err)
{
    SCOPED_ARENA(arena);
    struct decoder d = {.root = input->class->json, .arena = &arena, .scratch = &arena};
    struct boot_node node;

    /* Without any, EC2 would put the instance in the VPC's default group. */
    if (!input->resolved->security_groups.count)
        return error_set(err, ERROR_NOT_READY, "spec.securityGroupSelectorTerms: no group matches");
    if (!boot_node_read(input, &arena, &node, err))
        return false;
    if (input->variant.image_id)
        json_set_string(data, "ImageId", input->variant.image_id);
    if (!text_empty(input->resolved->instance_profile))
        json_set_string(json_ensure_object(data, "IamInstanceProfile"), "Name",
                        input->resolved->instance_profile);
    json_set_bool(json_ensure_object(data, "Monitoring"), "Enabled",
                  field_bool(&d, node.spec, "detailedMonitoring"));
    pass_fields(&d, field_object(&d, node.spec, "cpuOptions"), CPU_FIELDS, data, "CpuOptions");
    add_disks(&d, &node, data);
    add_metadata_options(&d, node.spec, data);
    add_interfaces(&d, &node, data);
    add_placement(input, data);
    if (input->variant.reservation || !input->ignore_reservations)
        add_reservation(input->variant.reservation, data);
    if (input->claim)
        add_enclave(input->claim, data);
    return decoder_check(&d, err) && add_tags(input, data, err) && add_user_data(&node, data, err);
}

struct json *boot_template_data(const struct boot_input *input, struct error *err)
{
    struct json *data = json_new_object();

    if (fill_template(input, data, err))
        return data;
    json_free(data);
    return NULL;
}
