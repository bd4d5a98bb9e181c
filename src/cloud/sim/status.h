/* Reading and writing the times and conditions of Nodes and Pods, as JSON. */
#pragma once

#include "codec/json.h"

/* An RFC 3339 instant, or `fallback` if the value is anything else. */
int64_t sim_time_or(const struct json *value, int64_t fallback);

/* The entry of this type in status.conditions, or NULL. */
const struct json *sim_condition(const struct json *object, const char *type);
bool sim_condition_true(const struct json *object, const char *type);

/* Appends to status.conditions, and returns the entry. `reason` may be NULL. */
struct json *sim_condition_add(struct json *object, const char *type, bool truth,
                               const char *reason, int64_t changed_ms);
