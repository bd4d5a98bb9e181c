/* The parts of a KubeSchedulerConfiguration. Each decoder takes a value that has passed its table,
 * and writes the remaining defaults into it. */
#pragma once

#include "codec/scheduler/config.h"
#include "codec/scheduler/schema.h"

#define MAX_PERCENT 100
#define MAX_SCORE_WEIGHT 1000000 /* so that a sum of weighted scores cannot overflow */

/* config.c */

extern const struct schema_field client_fields[];

/* plugins.c */

extern const struct schema_field plugins_fields[];

/* PLUGIN_COUNT, after an objection, if the `name` of `entry` is no plugin's. */
enum plugin field_plugin(struct decoder *d, const struct json *entry);

/* Appends a plugin to a point's `list`, "enabled" or "disabled", and returns its entry. */
struct json *plugins_list(struct json *profile, const char *point, const char *list,
                          enum plugin plugin);

/* Sets which plugins run, the filters' order and the weights. */
void plugins_decode(struct decoder *d, struct json *plugins, struct profile *profile);

/* plugin_args.c */

extern const struct schema_field plugin_config_fields[];
extern const struct schema_field shape_point_fields[];
extern const struct schema_field resource_fields[];

/* The `args` of a plugin in a profile, made if missing. */
struct json *plugin_args_ensure(struct json *profile, enum plugin plugin);

/* `ignored` lists the resources that extenders account for. */
void plugin_args_decode(struct decoder *d, struct json *json, const struct json *ignored,
                        struct profile *profile);

/* extenders.c */

extern const struct schema_field extender_fields[];

/* Appends to `ignored` the names of the resources that are ignoredByScheduler. */
void extenders_decode(struct decoder *d, const struct json *list, struct scheduler_config *config,
                      struct json *ignored);
