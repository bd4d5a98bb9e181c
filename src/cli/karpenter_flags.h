/* Karpenter's settings that choose nothing in tenon, so that its manifests work as they are. */
#pragma once

#include "cli/flags.h"

struct karpenter_settings {
    bool ignore_dra_requests;
    bool zonal_shift;
    const char *unused_text;
    bool unused_switch;
};

extern const struct flag_group karpenter_flags;

/* Refuses, as ERROR_USAGE, those that ask for a behaviour that tenon lacks. */
MUST_CHECK bool karpenter_settings_check(const struct karpenter_settings *settings,
                                         struct error *err);
