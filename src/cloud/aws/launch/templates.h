/* Launch templates that tenon generates: named by their content, created when first wanted, and
 * deleted when unused. Only templates tagged as this cluster's are ever deleted. */
#pragma once

#include "cloud/aws/context.h"

#define TEMPLATE_NAME_PREFIX "karpenter.k8s.aws/"

struct aws_templates *aws_templates_new(struct aws *aws);

/* Accepts NULL. Free its operations first. */
void aws_templates_free(struct aws_templates *templates);

/* While started, it deletes unused templates, an earlier process's too. */
void aws_templates_start(struct aws_templates *templates);
void aws_templates_stop(struct aws_templates *templates);

/* `error` and `code` are as in struct aws_reply. Lasts until the callback returns. */
struct aws_template_reply {
    struct error error;
    const char *code;
    const char *action; /* the call that failed, such as "CreateLaunchTemplate" */
    const char *name;   /* of the template, on success */
};

typedef void aws_template_fn(void *context, const struct aws_template_reply *reply);

/* Replies once a template with this LaunchTemplateData exists. `tags` is from boot_tags. */
struct operation *aws_templates_ensure(struct aws_templates *templates, const struct json *data,
                                       const struct json *tags, aws_template_fn *done,
                                       void *context);

/* EC2 says that the template is missing, so the next want creates it again. */
void aws_templates_forget(struct aws_templates *templates, const char *name);

/* Deletes the templates of the EC2NodeClass with this name. Success means that none is left. */
struct operation *aws_templates_delete_class(struct aws_templates *templates,
                                             const char *class_name, aws_template_fn *done,
                                             void *context);

/* Checks that a class, resolved and with a catalog, could launch: creates a template (unless the
 * class names its own), then dry-runs CreateFleet and RunInstances. Success means that all passed;
 * otherwise `action` and `code` tell which did not, and why. `action` is "" if the class itself is
 * at fault (ERROR_INVALID) or has nothing to launch yet (ERROR_NOT_READY). */
struct operation *aws_launch_dry_run(struct aws *aws, const struct aws_class *class,
                                     aws_template_fn *done, void *context);
