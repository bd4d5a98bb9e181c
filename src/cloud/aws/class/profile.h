/* The instance profiles that tenon makes for classes that give a role. Only one that is tagged as
 * this cluster's is ever adopted, changed or deleted. */
#pragma once

#include "cloud/aws/class/inquiry.h"

/* The question is {"role"} or {"instanceProfile"}, and the answer a profile's name. The
 * inquiry's context is the class's entry. */
void ask_profile(struct inquiry *inquiry);

/* The name of the profile that tenon would make for the class's role. Needs the region. */
const char *profile_name_for(const struct aws *aws, const struct node_class *class,
                             struct arena *arena);

/* The IAM path of a class's profiles; with a NULL `uid`, the prefix of all of the cluster's. */
const char *profile_path(const struct aws *aws, const char *uid, struct arena *arena);

/* Of GetInstanceProfile's InstanceProfile: the name of the class that it was made for, or NULL if
 * it is not this cluster's. */
const char *profile_owner(const struct aws *aws, const struct json *profile);

/* Calls IAM about a profile. `role` may be NULL. */
void profile_call(struct errand *errand, const char *action, const char *name, const char *role,
                  aws_reply_fn *done);

/* False, and the errand has failed, while the region is unknown. */
bool profile_region_known(struct errand *errand);
