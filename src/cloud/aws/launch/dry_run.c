/* Trying a class out. A dry run of CreateFleet checks little beyond the permission to call it, so
 * RunInstances, which a fleet calls in its caller's name, is tried as well. */
#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/boot/boot.h"
#include "cloud/aws/launch/order.h"

struct dry_run {
    struct operation operation;
    struct subnet_ledger ledger;
    struct order *order;
    struct json *security_groups;
    struct error error; /* why there is no order */
    struct timer refusal;
    struct operation *step;
    const char *action; /* under way */
    bool remade_templates;
    aws_template_fn *done;
    void *context;
};

static void on_prepared(void *context, const struct aws_template_reply *reply);
static void on_tried(void *context, const struct aws_reply *reply);

static void dry_run_free(struct operation *operation)
{
    struct dry_run *run = CONTAINER_OF(operation, struct dry_run, operation);

    operation_free(run->step);
    timer_stop(&run->refusal);
    order_free(run->order);
    subnet_ledger_done(&run->ledger);
    json_free(run->security_groups);
    free(run);
}

static void try_take(struct dry_run *run, const char *action, struct json *parameters)
{
    struct aws_request request = {AWS_EC2, action, parameters, .writes = true};

    json_set_bool(parameters, "DryRun", true);
    run->action = action;
    operation_free(run->step);
    run->step = aws_call(run->order->aws->client, &request, on_tried, run);
    json_free(parameters);
}

static struct json *run_instances_request(const struct dry_run *run)
{
    const struct order *order = run->order;
    const struct offer *offer = order->offers.items;
    struct json *request = json_new_object();
    struct json *placed = request;

    json_set(request, "LaunchTemplate", order_template_reference(order, offer->template));
    json_set_string(request, "InstanceType", offer->choice.type->name->text);
    json_set_string(request, "ImageId", offer->image_id);
    json_set_int(request, "MinCount", 1);
    json_set_int(request, "MaxCount", 1);

    /* EC2 refuses a subnet for the instance together with interfaces. */
    if (json_get(order->templates.items[offer->template].data, "NetworkInterface")) {
        placed = json_append(json_ensure_array(request, "NetworkInterface"), json_new_object());
        json_set_int(placed, "DeviceIndex", 0);
        json_set(placed, "SecurityGroupId", json_copy(run->security_groups));
    }
    json_set_string(placed, "SubnetId", offer->subnet_id);
    boot_add_tag_specification(request, "instance", order->tags);
    boot_add_tag_specification(request, "volume", order->tags);
    boot_add_tag_specification(request, "network-interface", order->tags);
    return request;
}

static void on_tried(void *context, const struct aws_reply *reply)
{
    struct dry_run *run = context;
    bool passed = reply->error.kind == ERROR_NONE || text_equal(reply->code, "DryRunOperation");

    if (passed && text_equal(run->action, "CreateFleet")) {
        try_take(run, "RunInstances", run_instances_request(run));
    } else if (passed) {
        run->done(run->context, &(struct aws_template_reply){.code = "", .action = ""});
    } else if (order_lost_templates(run->order, reply->code) && !run->remade_templates) {
        run->remade_templates = true;
        operation_free(run->step);
        run->step = order_prepare(run->order, on_prepared, run);
    } else {
        run->done(run->context,
                  &(struct aws_template_reply){reply->error, reply->code, run->action});
    }
}

static void on_prepared(void *context, const struct aws_template_reply *reply)
{
    struct dry_run *run = context;

    if (reply->error.kind == ERROR_NONE)
        try_take(run, "CreateFleet", order_fleet_request(run->order));
    else
        run->done(run->context, reply);
}

static void refuse(void *context)
{
    struct dry_run *run = context;

    run->done(run->context, &(struct aws_template_reply){run->error, "", ""});
}

struct operation *aws_launch_dry_run(struct aws *aws, const struct aws_class *class,
                                     aws_template_fn *done, void *context)
{
    struct dry_run *run = NEW(struct dry_run);

    *run = (struct dry_run){
        {dry_run_free}, .security_groups = json_new_array(), .done = done, .context = context};
    VEC_EACH(id, &class->resolved->security_groups)
        json_append(run->security_groups, json_new_string(*id));
    run->order = order_new(aws, &run->ledger, class, NULL, NULL, (struct leaning){0}, &run->error);
    if (run->order) {
        run->step = order_prepare(run->order, on_prepared, run);
        return &run->operation;
    }
    if (run->error.kind == ERROR_NO_CAPACITY)
        error_set(&run->error, ERROR_NOT_READY,
                  "no instance type is available that suits its images and subnets");
    timer_init(&run->refusal, aws->platform, refuse, run);
    timer_after(&run->refusal, 0);
    return &run->operation;
}
