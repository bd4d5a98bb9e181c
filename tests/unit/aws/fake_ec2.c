#include "aws/fake_ec2.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "support/test.h"

#define PAGE_SIZE 40

struct fleet {
    const struct json *parameters;
    const struct json *reply;
};

const char *fake_parameter(const struct fake_aws_request *request, const char *format, ...)
{
    SCOPED_BUF(key);
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(&key, format, arguments);
    va_end(arguments);
    return fake_aws_parameter(request, buf_text(&key));
}

const char *fake_instance_text(const struct fake_instance *instance, const char *path)
{
    return json_string_or(json_at(instance->item, path), "");
}

const char *fake_instance_tag(const struct fake_instance *instance, const char *key)
{
    return aws_tag(json_get(instance->item, "tagSet"), key);
}

void fake_instance_set_state(struct fake_instance *instance, const char *state)
{
    json_set_string(json_ensure_object(instance->item, "instanceState"), "name", state);
}

static struct json *add_object(struct json *parent, const char *list)
{
    return json_append(json_ensure_array(parent, list), json_new_object());
}

static void add_tag(struct json *item, const char *key, const char *value)
{
    struct json *tag = add_object(item, "tagSet");

    json_set_string(tag, "key", key);
    json_set_string(tag, "value", value);
}

static void add_written_tags(struct json *item, const char *yaml)
{
    struct error err;
    AUTO_JSON struct json *tags = yaml_parse(yaml, strlen(yaml), &err);

    assert_ok(tags, &err);
    JSON_EACH(tag, tags)
        add_tag(item, json_key(tag), json_string(tag));
}

static void add_requested_tags(struct json *item, const struct fake_aws_request *request,
                               const char *prefix)
{
    for (int i = 1; fake_parameter(request, "%sTag.%d.Key", prefix, i); i++)
        add_tag(item, fake_parameter(request, "%sTag.%d.Key", prefix, i),
                fake_parameter(request, "%sTag.%d.Value", prefix, i));
}

struct fake_instance *fake_ec2_add_instance(struct fake_ec2 *ec2, const char *tags)
{
    struct fake_instance *instance = ARENA_NEW(&ec2->arena, struct fake_instance);
    struct json *item = instance->item = json_new_object();

    json_give(&ec2->arena, item);
    vec_push_in(&ec2->arena, &ec2->instances, instance);
    json_set_string(item, "instanceId", arena_printf(&ec2->arena, "i-%u", ec2->instances.count));
    json_set_string(item, "instanceType", "c5.large");
    json_set_string(item, "launchTime",
                    time_format(platform_now_ms(&ec2->aws->fake->platform)).text);
    json_set_string(json_ensure_object(item, "placement"), "availabilityZone", "us-west-2a");
    fake_instance_set_state(instance, "running");
    add_written_tags(item, tags);
    return instance;
}

void fake_ec2_add_template(struct fake_ec2 *ec2, const char *name, const char *tags)
{
    struct json *item = json_set(ec2->templates, name, json_new_object());

    json_set_string(item, "launchTemplateName", name);
    add_written_tags(item, tags);
}

static void create_template(void *context, const struct fake_aws_request *request,
                            struct fake_exchange *exchange)
{
    struct fake_ec2 *ec2 = context;
    const char *name = fake_aws_parameter(request, "LaunchTemplateName");

    if (json_get(ec2->templates, name)) {
        fake_aws_refuse(exchange, 400, "InvalidLaunchTemplateName.AlreadyExistsException", name);
        return;
    }
    fake_ec2_add_template(ec2, name, "{}");
    add_requested_tags(json_get(ec2->templates, name), request, "TagSpecification.1.");
    fake_aws_answer(exchange, "{launchTemplate: {launchTemplateId: lt-1}}");
}

/* It ignores filters: what is foreign must be told by its tags. */
static void describe_templates(void *context, const struct fake_aws_request *request,
                               struct fake_exchange *exchange)
{
    const struct fake_ec2 *ec2 = context;
    const char *name = fake_aws_parameter(request, "LaunchTemplateName.1");
    AUTO_JSON struct json *reply = json_new_object();
    struct json *list = json_ensure_array(reply, "launchTemplates");

    JSON_EACH(item, ec2->templates)
        if (!name || text_equal(name, json_key(item)))
            json_append(list, json_copy(item));
    fake_aws_answer_json(exchange, reply);
}

static void delete_template(void *context, const struct fake_aws_request *request,
                            struct fake_exchange *exchange)
{
    const struct fake_ec2 *ec2 = context;

    json_remove(ec2->templates, fake_aws_parameter(request, "LaunchTemplateName"));
    exchange->delay_ms = 100;
    fake_aws_answer(exchange, "{launchTemplate: {launchTemplateId: lt-1}}");
}

static const char *lack_of(const struct fake_ec2 *ec2, const char *place)
{
    JSON_EACH(lack, ec2->lacking)
        if (strstr(place, json_key(lack)))
            return json_string(lack);
    return NULL;
}

static struct json *add_entry(struct json *reply, const char *list,
                              const struct fake_aws_request *request, const char *prefix)
{
    struct json *entry = add_object(reply, list);
    struct json *override = json_ensure_object(entry, "launchTemplateAndOverrides.overrides");

    json_set_string(override, "instanceType", fake_parameter(request, "%sInstanceType", prefix));
    json_set_string(override, "availabilityZone",
                    fake_parameter(request, "%sAvailabilityZone", prefix));
    json_set_string(override, "subnetId", fake_parameter(request, "%sSubnetId", prefix));
    return entry;
}

/* Adds the override's instances, its error or both to the reply. */
static void try_override(struct fake_ec2 *ec2, const struct fake_aws_request *request,
                         const char *prefix, struct json *reply)
{
    const char *bought =
        fake_aws_parameter(request, "TargetCapacitySpecification.DefaultTargetCapacityType");
    const char *type = fake_parameter(request, "%sInstanceType", prefix);
    const char *zone = fake_parameter(request, "%sAvailabilityZone", prefix);
    const char *subnet = fake_parameter(request, "%sSubnetId", prefix);
    const char *code =
        lack_of(ec2, arena_printf(&ec2->arena, "%s/%s/%s/%s", type, zone, bought, subnet));
    int64_t count = 0;

    if (code) {
        json_set_string(add_entry(reply, "errorSet", request, prefix), "errorCode", code);
        return;
    }
    assert_true(text_to_int(
        fake_aws_parameter(request, "TargetCapacitySpecification.TotalTargetCapacity"), &count));
    if (ec2->fleet_most && count > ec2->fleet_most) {
        count = ec2->fleet_most;
        json_set_string(add_entry(reply, "errorSet", request, prefix), "errorCode",
                        "InsufficientInstanceCapacity");
    }

    struct json *entry = add_entry(reply, "fleetInstanceSet", request, prefix);

    for (int64_t i = 0; i < count; i++) {
        struct fake_instance *instance = fake_ec2_add_instance(ec2, "{}");

        /* The first shows last. */
        instance->shows_ms =
            ec2->aws->fake->monotonic_ms + ec2->lag_ms + (count - 1 - i) * ec2->stagger_ms;
        json_set_string(instance->item, "instanceType", type);
        json_set_string(instance->item, "subnetId", subnet);
        json_set_string(instance->item, "imageId", fake_parameter(request, "%sImageId", prefix));
        json_set_string(json_get(instance->item, "placement"), "availabilityZone", zone);
        if (text_equal(bought, "spot"))
            json_set_string(instance->item, "instanceLifecycle", bought);
        add_requested_tags(instance->item, request, "TagSpecification.1.");
        json_append(json_ensure_array(entry, "instanceIds"),
                    json_new_string(fake_instance_text(instance, "instanceId")));
    }
}

static struct fleet *run_fleet(struct fake_ec2 *ec2, const struct fake_aws_request *request)
{
    struct fleet *fleet = ARENA_NEW(&ec2->arena, struct fleet);
    struct json *reply = json_new_object();

    json_give(&ec2->arena, reply);
    json_set_string(reply, "fleetId", "fleet-1");
    *fleet = (struct fleet){request->parameters, reply};

    /* Overrides are tried in the order of the request. */
    JSON_EACH(parameter, request->parameters) {
        const char *key = json_key(parameter);

        if (text_ends_with(key, ".InstanceType") && !json_get(reply, "fleetInstanceSet"))
            try_override(ec2, request,
                         arena_strndup(&ec2->arena, key, strlen(key) - strlen("InstanceType")),
                         reply);
    }
    return fleet;
}

static void create_fleet(void *context, const struct fake_aws_request *request,
                         struct fake_exchange *exchange)
{
    struct fake_ec2 *ec2 = context;
    const char *token = fake_aws_parameter(request, "ClientToken");

    JSON_EACH(parameter, request->parameters) {
        if (text_ends_with(json_key(parameter), ".LaunchTemplateName") &&
            !json_get(ec2->templates, json_string(parameter))) {
            fake_aws_refuse(exchange, 400, "InvalidLaunchTemplateName.NotFoundException", "no");
            return;
        }
    }
    if (fake_aws_parameter(request, "DryRun")) {
        fake_aws_refuse(exchange, 412, "DryRunOperation", "it would have succeeded");
        return;
    }
    assert_in_range(strlen(token), 1, 64);
    if (!map_get(&ec2->fleets, token))
        map_put(&ec2->fleets, token, run_fleet(ec2, request));

    const struct fleet *fleet = map_get(&ec2->fleets, token);

    exchange->delay_ms = ec2->fleet_ms;
    if (ec2->lost_replies) {
        ec2->lost_replies--;
        fake_fail(exchange, ERROR_UNKNOWN);
    } else if (json_equal(fleet->parameters, request->parameters)) {
        fake_aws_answer_json(exchange, fleet->reply);
    } else {
        fake_aws_refuse(exchange, 400, "IdempotentParameterMismatch", "other arguments");
    }
}

static bool is_listed(const struct fake_aws_request *request, const char *prefix, const char *value)
{
    JSON_EACH(parameter, request->parameters)
        if (text_starts_with(json_key(parameter), prefix) &&
            text_equal(json_string(parameter), value))
            return true;
    return false;
}

/* A listing's filters are ignored. */
static bool is_asked_for(const struct fake_ec2 *ec2, const struct fake_aws_request *request,
                         const struct fake_instance *instance)
{
    const char *filter = fake_aws_parameter(request, "Filter.1.Name");
    const char *id = fake_instance_text(instance, "instanceId");

    if (instance->shows_ms > ec2->aws->fake->monotonic_ms)
        return false;
    if (!filter)
        return is_listed(request, "InstanceId.", id);
    if (text_starts_with(filter, "tag:"))
        return is_listed(request, "Filter.1.Value.",
                         fake_instance_tag(instance, filter + strlen("tag:")));
    return !text_equal(filter, "instance-id") || is_listed(request, "Filter.1.Value.", id);
}

static void describe_instances(void *context, const struct fake_aws_request *request,
                               struct fake_exchange *exchange)
{
    struct fake_ec2 *ec2 = context;
    AUTO_JSON struct json *reply = json_new_object();
    const char *token = fake_aws_parameter(request, "NextToken");
    int64_t at = 0;
    int count = 0;

    assert_true(!token || text_to_int(token, &at));
    assert_null(fake_aws_parameter(request, "Filter.1.Value.201"));
    json_ensure_array(reply, "reservationSet");
    for (; at < ec2->instances.count && count < PAGE_SIZE; at++) {
        if (!is_asked_for(ec2, request, ec2->instances.items[at]))
            continue;
        json_append(json_ensure_array(add_object(reply, "reservationSet"), "instancesSet"),
                    json_copy(ec2->instances.items[at]->item));
        count++;
    }
    if (at < ec2->instances.count)
        json_set_string(reply, "nextToken", arena_printf(&ec2->arena, "%d", (int)at));
    if (!count && fake_aws_parameter(request, "InstanceId.1"))
        fake_aws_refuse(exchange, 400, "InvalidInstanceID.NotFound", "no such instance");
    else
        fake_aws_answer_json(exchange, reply);
}

static void terminate_instances(void *context, const struct fake_aws_request *request,
                                struct fake_exchange *exchange)
{
    const struct fake_ec2 *ec2 = context;
    AUTO_JSON struct json *reply = json_new_object();

    VEC_EACH(instance, &ec2->instances) {
        if ((*instance)->protected && is_asked_for(ec2, request, *instance)) {
            fake_aws_refuse(exchange, 400, "OperationNotPermitted", "it is protected");
            return;
        }
    }
    VEC_EACH(instance, &ec2->instances) {
        if (!is_asked_for(ec2, request, *instance))
            continue;
        fake_instance_set_state(*instance, "shutting-down");
        json_set_string(add_object(reply, "instancesSet"), "instanceId",
                        fake_instance_text(*instance, "instanceId"));
    }
    if (json_first(reply))
        fake_aws_answer_json(exchange, reply);
    else
        fake_aws_refuse(exchange, 400, "InvalidInstanceID.NotFound", "no such instance");
}

static void create_tags(void *context, const struct fake_aws_request *request,
                        struct fake_exchange *exchange)
{
    const struct fake_ec2 *ec2 = context;

    VEC_EACH(instance, &ec2->instances)
        if (is_listed(request, "ResourceId.", fake_instance_text(*instance, "instanceId")))
            add_requested_tags((*instance)->item, request, "");
    fake_aws_answer(exchange, "{return: 'true'}");
}

struct fake_ec2 *fake_ec2_new(struct fake_aws *aws)
{
    struct fake_ec2 *ec2 = NEW(struct fake_ec2);

    *ec2 = (struct fake_ec2){aws, .templates = json_new_object(), .lacking = json_new_object()};
    fake_aws_handle(aws, "CreateLaunchTemplate", create_template, ec2);
    fake_aws_handle(aws, "DescribeLaunchTemplates", describe_templates, ec2);
    fake_aws_handle(aws, "DeleteLaunchTemplate", delete_template, ec2);
    fake_aws_handle(aws, "CreateFleet", create_fleet, ec2);
    fake_aws_handle(aws, "DescribeInstances", describe_instances, ec2);
    fake_aws_handle(aws, "TerminateInstances", terminate_instances, ec2);
    fake_aws_handle(aws, "CreateTags", create_tags, ec2);
    fake_aws_always_refuse(aws, "RunInstances", 412, "DryRunOperation");
    return ec2;
}

void fake_ec2_free(struct fake_ec2 *ec2)
{
    json_free(ec2->templates);
    json_free(ec2->lacking);
    map_done(&ec2->fleets);
    arena_done(&ec2->arena);
    free(ec2);
}
