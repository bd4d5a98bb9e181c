/* Choosing where credentials come from, in the order of the AWS SDK for Go: keys in the
 * environment, a web identity in the environment, the profile, a container's agent, the instance.
 *
 * The first source that is configured is the only one: falling back would change identity. */
#pragma once

#include "cloud/aws/api/profiles.h"
#include "cloud/aws/api/sign.h"

enum aws_source_kind {
    AWS_SOURCE_KEYS,
    AWS_SOURCE_WEB_IDENTITY,
    AWS_SOURCE_ROLE,
    AWS_SOURCE_PROCESS,
    AWS_SOURCE_CONTAINER,
    AWS_SOURCE_INSTANCE,
};

/* What does not apply is NULL or 0. */
struct aws_source {
    enum aws_source_kind kind;
    const char *name; /* for messages: "the environment", "profile dev" */
    struct aws_keys keys;

    const char *role_arn;
    const char *session_name;
    const char *external_id;
    int64_t duration_seconds;
    const struct aws_source *base; /* whose credentials assume the role */

    const char *token_file; /* of a web identity or a container; read at each fetch */
    const char *token;
    const char *url;
    const char *command;
};

/* In the profiles' arena, or NULL. Nothing is fetched. */
MUST_CHECK const struct aws_source *aws_source_find(const struct aws_profiles *profiles,
                                                    struct error *err);

/* Refuses keys that are incomplete, or that could not stand in a header. */
MUST_CHECK bool aws_keys_check(const struct aws_keys *keys, struct error *err);
