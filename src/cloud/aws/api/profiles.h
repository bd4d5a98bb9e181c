/* The environment and the shared `config` and `credentials` files, in which settings are found. */
#pragma once

#include "cloud/aws/api/client.h"

struct aws_profiles {
    const struct aws_client_options *options;
    struct arena *arena;   /* holds every text that is returned */
    struct json *sections; /* by "profile NAME" or "services NAME"; nested keys are "a.b" */
    const char *selected;  /* the name of the profile in force */
};

/* Missing files are empty, but a profile that the environment names must exist. */
MUST_CHECK bool aws_profiles_load(struct aws_profiles *profiles,
                                  const struct aws_client_options *options, struct arena *arena,
                                  struct error *err);

/* These three give NULL for what is unset or empty. */
const char *aws_variable(const struct aws_profiles *profiles, const char *name);
const char *aws_property(const struct json *section, const char *key);
const struct json *aws_section(const struct aws_profiles *profiles, const char *type,
                               const char *name);

struct aws_setting {
    const char *value; /* or NULL */
    const char *name;  /* where it was found, for messages */
};

/* A variable, or else a key of the profile in force. Either name may be NULL. */
struct aws_setting aws_setting(const struct aws_profiles *profiles, const char *variable,
                               const char *key);
