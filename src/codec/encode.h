/* Parts of the model as Kubernetes JSON. The caller owns each returned value. */
#pragma once

#include "codec/json.h"
#include "model/node.h"
#include "model/spec_hash.h"

/* {"cpu": "250m", ...} */
struct json *resources_encode(struct resources resources);

/* {"key": "value", ...}: labels or annotations. */
struct json *labels_encode(const struct labels *labels);

struct json *taint_encode(const struct taint *taint);
struct json *taints_encode(struct taints taints);

/* As metav1.Condition, which needs a reason: an empty one becomes the type. */
struct json *condition_encode(const struct condition *condition);
struct json *conditions_encode(struct conditions conditions);

/* A merge patch that sets one of an object's status.conditions, and keeps the other `stored`. */
struct json *condition_patch(struct conditions stored, const struct condition *wanted);

/* A NodeClaim's spec.requirements, in which one requirement may take several entries. The list
 * decodes to what was given, except that "one of these values, or absent", which has no spelling,
 * loses "absent". FIELD_NODE_NAME is left out. The CRD accepts CLAIM_REQUIREMENTS_MAX entries. */
struct json *requirements_encode(struct requirements requirements);
#define CLAIM_REQUIREMENTS_MAX 100

/* The value of the annotation ANNOTATION_SEATS: "hexkey=count,...". */
const char *seats_encode(struct arena *arena, struct seats seats);

/* A label value that `requirement` allows, always the same one; NULL if it allows none. Whether
 * to leave out a label that may be absent is the caller's choice. */
const char *requirement_pick_value(struct arena *arena, const struct requirement *requirement);

/* Sets the two members of `annotations` that hold a stamp of the parent's kind. */
void stamp_encode(struct json *annotations, const struct spec_hash *parent, struct stamp stamp);
