/* Whether a class could launch. Only a definite no is a verdict: throttling, an outage or a lack
 * of capacity leaves the last one standing. */
#include <string.h>

#include "base/text.h"
#include "catalog/ec2_class.h"
#include "cloud/aws/boot/boot.h"
#include "cloud/aws/class/entry.h"
#include "cloud/aws/launch/templates.h"

#define CATALOG_POLL_MS 50
#define CATALOG_POLLS 600

struct validation {
    struct errand errand;
    struct class_entry *entry;
    int polls;
};

static const char *denial_reason(const char *action)
{
    if (text_equal(action, "CreateFleet"))
        return "CreateFleetAuthCheckFailed";
    return text_equal(action, "RunInstances") ? "RunInstancesAuthCheckFailed"
                                              : "CreateLaunchTemplateAuthCheckFailed";
}

/* NULL if the failure is no verdict. */
static const char *reason_for(const struct aws_template_reply *reply)
{
    const struct error *err = &reply->error;

    if (err->kind == ERROR_DENIED)
        return denial_reason(reply->action);
    if (boot_error_is_size_limit(err) || text_equal(reply->code, "InvalidUserData.Malformed"))
        return "UserDataSizeLimitExceeded";
    if (text_equal(reply->code, "InvalidParameterValue") && strcasestr(err->text, "profile"))
        return "InstanceProfileNotFound";
    return err->kind == ERROR_INVALID && text_empty(reply->action) ? "InvalidSpec" : NULL;
}

/* Returns whether a fact that EKS would not give is what the class lacks, and then refuses. */
static bool blame_facts(struct validation *validation)
{
    const struct aws *aws = validation->errand.aws;
    const struct json *spec = json_get(validation->entry->class.object->json, "spec");
    const char *why = aws->resolver->facts.eks.error.text;

    if (!aws->facts.endpoint)
        errand_refuse(&validation->errand, "ClusterEndpointResolutionFailed",
                      "the cluster's endpoint is unknown, and --cluster-endpoint is not set: %s",
                      why);
    else if (!aws->facts.service_cidr && text_equal(ec2_family_name(spec), "AL2023"))
        errand_refuse(&validation->errand, "ClusterCIDRResolutionFailed",
                      "AL2023 needs the cluster's service CIDR: %s",
                      *why ? why : "EKS reports none");
    return validation->errand.refusal != NULL;
}

static void on_dry_run(void *context, const struct aws_template_reply *reply)
{
    struct validation *validation = context;
    const char *reason = reply->error.kind ? reason_for(reply) : NULL;

    if (!reply->error.kind)
        errand_succeed(&validation->errand);
    else if (reason)
        errand_refuse(&validation->errand, reason, "%s", reply->error.text);
    else if (reply->error.kind != ERROR_NOT_READY || !blame_facts(validation))
        errand_fail(&validation->errand, &reply->error);
}

static void pass_untried(struct validation *validation)
{
    if (!blame_facts(validation))
        errand_succeed(&validation->errand);
}

static void run_with_catalog(void *context)
{
    struct validation *validation = context;
    struct errand *errand = &validation->errand;
    const struct aws_class *class = &validation->entry->class;

    if (class->catalog && errand->aws->options.disable_dry_run)
        pass_untried(validation);
    else if (class->catalog)
        errand->call = aws_launch_dry_run(errand->aws, class, on_dry_run, validation);
    else if (validation->polls++ < CATALOG_POLLS)
        errand_wait(errand, CATALOG_POLL_MS, run_with_catalog);
    else
        errand_fail(errand,
                    &(struct error){ERROR_NOT_READY, "EC2 has not listed its instance types yet"});
}

void ask_validation(struct inquiry *inquiry)
{
    struct validation *validation = errand_new(inquiry, sizeof(*validation));
    struct errand *errand = &validation->errand;
    struct class_entry *entry = inquiry->context;
    struct error err = {0};
    AUTO_JSON struct json *tags =
        boot_tags(errand->aws->facts.name, entry->class.object, NULL, &err);
    struct ec2_class settings;

    validation->entry = entry;
    if (!tags)
        errand_refuse(errand, "TagValidationFailed", "%s", err.text);
    else if (!ec2_class_read(entry->class.object->json, &errand->arena, &settings, &err))
        errand_refuse(errand, "InvalidSpec", "%s", err.text);
    else
        run_with_catalog(validation);
}
