/* The metadata of Cluster API's objects, and of its providers'. Readers accept NULL. */
#pragma once

#include "kube/capi/fields.h"
#include "kube/resource.h"

#define CAPI_GROUP "cluster.x-k8s.io"
#define CAPI_CLUSTER_NAME_LABEL CAPI_GROUP "/cluster-name"
#define CAPI_CONTROL_PLANE_LABEL CAPI_GROUP "/control-plane"
#define CAPI_DEPLOYMENT_NAME_LABEL CAPI_GROUP "/deployment-name"
#define CAPI_SET_NAME_LABEL CAPI_GROUP "/set-name"
#define CAPI_WATCH_FILTER_LABEL CAPI_GROUP "/watch-filter"
#define CAPI_PAUSED_ANNOTATION CAPI_GROUP "/paused"
#define CAPI_DELETE_MACHINE_ANNOTATION CAPI_GROUP "/delete-machine"

/* "" if absent. */
const char *capi_name(const struct json *object);
const char *capi_namespace(const struct json *object);
const char *capi_uid(const struct json *object);
const char *capi_kind_name(const struct json *object);

/* The API group of an object or of a reference; "" for the core group. */
const char *capi_group_of(struct arena *arena, const struct json *typed);

/* The Cluster it belongs to: its own name, spec.clusterName, or else the label; "" if none. */
const char *capi_cluster_name(const struct json *object);

/* A timestamp in milliseconds; 0 if it is absent or malformed. */
int64_t capi_time_ms(const struct json *timestamp);
bool capi_is_deleting(const struct json *object);

/* By the Cluster's spec.paused or the object's annotation. Either may be NULL. */
bool capi_is_paused(const struct json *cluster, const struct json *object);

/* NULL if absent. Setting NULL removes. */
const char *capi_label(const struct json *object, const char *key);
const char *capi_annotation(const struct json *object, const char *key);
void capi_set_label(struct json *object, const char *key, const char *value);
void capi_set_annotation(struct json *object, const char *key, const char *value);

/* Whether a LabelSelector picks the object. An empty one picks all, and a malformed one none. */
bool capi_selects(const struct json *selector, const struct json *object);

bool capi_has_finalizer(const struct json *object, const char *finalizer);

/* Returns whether that changed the object. None is added to an object that is being deleted. */
bool capi_set_finalizer(struct json *object, const char *finalizer, bool present);

/* The owner reference that is marked as the controller, or NULL. */
const struct json *capi_controller_of(const struct json *object);

/* The first owner reference to a core object of this kind, such as "MachineSet", or NULL. */
const struct json *capi_owner_of_kind(const struct json *object, const char *kind);

/* By group, kind and name, as a restore from a backup changes UIDs. */
bool capi_is_owned_by(const struct json *object, const struct json *owner);

/* Adds the reference, or brings it up to date; one that controls is never demoted. Returns false,
 * and changes nothing, if `controller` is asked for and another object controls this one. */
bool capi_set_owner(struct json *object, const struct json *owner, bool controller);

/* The least merge patch that turns one object into another, or NULL if they are alike. */
struct json *capi_diff(const struct json *before, const struct json *after);
