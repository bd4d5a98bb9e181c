/* The EventBridge events that the interruption queue carries. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "cloud/interruption.h"

struct aws_event {
    enum interruption_kind kind;
    int64_t sent_ms;                /* 0 if it does not say */
    VEC(const char *) instance_ids; /* none if the event calls for nothing */
};

/* Fails if the body is not JSON. */
MUST_CHECK bool aws_event_parse(const char *body, struct arena *arena, struct aws_event *out,
                                struct error *err);
