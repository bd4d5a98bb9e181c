/* Questions about stored objects, now and in the past. Objects may be NULL; absent text is "". */
#pragma once

#include "sim/world/world.h"

const char *text_at(const struct json *object, const char *path);
int64_t time_at(const struct json *object, const char *path); /* 0 if absent */
const char *name_of(const struct json *object);
const char *label_of(const struct json *object, const char *key);
const char *annotation_of(const struct json *object, const char *key);
bool is_deleting(const struct json *object);
bool has_taint(const struct json *node, const char *key);
bool has_condition(const struct json *object, const char *type); /* and it is True */
int64_t cpu_milli(const struct json *quantity);

bool is_of(const struct revision *revision, const char *plural);

/* Whether this write deletes, or starts to delete, an object that was not being deleted. */
bool begins_deletion(const struct revision *revision);

bool binds_pod(const struct revision *revision);

/* Whether the current write is a creation that stalled while its repeat came and went. */
bool revives(const struct sim_world *world, const struct revision *revision);

/* Of a resource without namespaces. */
const struct json *world_get(const struct sim_world *world, const char *plural, const char *name);
const struct json *node_of_claim(const struct sim_world *world, const struct json *claim);
const struct json *claim_of_node(const struct sim_world *world, const struct json *node);

/* Loops with `object` at each current object of a resource. The body may write. */
#define EACH_OBJECT(object, world, plural, arena)                                           \
    for (const struct json *object, *const *object##_at = world_list(world, plural, arena); \
         ((object) = *object##_at); object##_at++)
const struct json *const *world_list(const struct sim_world *world, const char *plural,
                                     struct arena *arena);

typedef bool object_test_fn(const struct json *object);

/* One of those that pass the test and are not being deleted, at random; NULL if there is none. */
const struct json *world_pick_object(struct sim_world *world, const char *plural,
                                     object_test_fn *test);

/* Writes as a user would. The patch is strategic, and may change the status. */
void world_patch(struct sim_world *world, const char *plural, const struct json *object,
                 const char *json_format, ...) PRINTF(4, 5);
void world_delete(struct sim_world *world, const char *plural, const struct json *object);
void world_delete_now(struct sim_world *world, const struct json *pod);

/* The earliest instant whose state the sender of the current write may have taken for current. */
int64_t horizon_ms(const struct sim_world *world);

/* The version before this one, if that was still current at `since_ms` or later; else NULL. */
const struct json *version_before(const struct sim_world *world, const struct json *object,
                                  int64_t since_ms);

/* Whether the object has existed, and passed the test, from the horizon until now. */
bool long_been(const struct sim_world *world, const struct json *object, object_test_fn *test);

/* Whether it has passed the test at any time from the horizon until now. */
bool lately_been(const struct sim_world *world, const struct json *object, object_test_fn *test);
