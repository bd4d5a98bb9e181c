/* Keeps `aws->facts` and `aws->classes`. While the provider is started, it also keeps each class's
 * instance profile, status and finalizer. */
#pragma once

#include "cloud/aws/context.h"

struct aws_resolver *aws_resolver_new(struct aws *aws);

/* Accepts NULL. It removes the classes, so the market and the templates must still exist. */
void aws_resolver_free(struct aws_resolver *resolver);

/* Call it after `aws->started` has changed. */
void aws_resolver_role_changed(struct aws_resolver *resolver);

/* provider_class_changed and provider_class_removed. */
void aws_resolver_put(struct aws_resolver *resolver, const struct node_class *class);
void aws_resolver_remove(struct aws_resolver *resolver, const char *key);
