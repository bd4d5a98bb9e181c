/* Kubernetes objects, from JSON into the model.
 *
 * The decoders read live objects and users' files alike: they check types, and apply the defaults
 * that the API server and the CRDs would. Unknown fields are passed over. */
#pragma once

#include "codec/json.h"
#include "model/pod.h"

/* Where a kind lives in the API. For KIND_NODE_CLASS, whose group and kind are the provider's,
 * and for KIND_CATALOG, which has no API, the texts are NULL. */
struct api_kind {
    const char *group; /* "" for the core group */
    const char *version;
    const char *name; /* "Pod" */
    const char *plural;
    bool namespaced;
};

RETURNS_NONNULL const struct api_kind *api_kind_of(enum kind kind);

/* The kind with this `apiVersion` and `kind`. Each provider's node class gives
 * KIND_NODE_CLASS. */
MUST_CHECK bool api_kind_find(const char *api_version, const char *name, enum kind *out);

/* Decodes any kind but KIND_CATALOG; the caller gets the one reference. An error names the object
 * and the field. Only a node class needs `apiVersion` and `kind` in `json`. A namespaced object
 * without a namespace is in "default". A Namespace is a bare struct object. */
MUST_CHECK bool object_decode(struct interner *interner, enum kind kind, const struct json *json,
                              struct object **out, struct error *err);

/* A pod like `pod` under another name, without a UID: a further replica, made without decoding
 * again. It has `claims` as its volume claims, and ephemeral volumes' claims are the caller's to
 * rename. The caller gets the one reference. */
struct pod *pod_replicate(const struct pod *pod, const char *name, struct texts claims);
