/* The decoders behind object_decode: of the parts that several kinds have, and of each kind.
 * What they return lives in the decoder's arena. */
#pragma once

#include "codec/field.h"
#include "model/node.h"
#include "model/pod.h"

/* decode_parts.c */

/* A mapping of strings; with `keep`, only the keys that it accepts. Never NULL. */
const struct labels *field_labels(struct decoder *d, const struct json *parent, const char *key,
                                  bool (*keep)(const char *key));
struct texts field_texts(struct decoder *d, const struct json *parent, const char *key);

/* A quantity that is written as a string or as a number. Null is zero. */
MUST_CHECK bool quantity_read(const struct json *value, quantity_milli *out, struct error *err);
quantity_milli value_quantity(struct decoder *d, const struct json *value);
struct resources field_resources(struct decoder *d, const struct json *parent, const char *key);
enum taint_effect field_effect(struct decoder *d, const struct json *parent,
                               enum taint_effect fallback);
struct taints field_taints(struct decoder *d, const struct json *parent, const char *key);
struct conditions field_conditions(struct decoder *d, const struct json *status, bool messages);

/* decode_requirement.c */

/* A list of strings, sorted and unique. */
struct atoms field_atoms(struct decoder *d, const struct json *parent, const char *key);

/* A mapping of labels to the values that they must have. */
struct requirements field_label_matches(struct decoder *d, const struct json *parent,
                                        const char *key);
struct selector field_selector(struct decoder *d, const struct json *parent, const char *key);

/* Returns false for a node selector term that matches no node. */
MUST_CHECK bool node_term_decode(struct decoder *d, const struct json *term,
                                 struct requirements *out);

/* A NodeSelector, and a StorageClass's list of topologies. */
struct node_terms field_node_terms(struct decoder *d, const struct json *parent, const char *key);
struct node_terms field_topologies(struct decoder *d, const struct json *parent, const char *key);

/* The `requirements` of a claim, or of a pool's template. */
struct requirements field_claim_requirements(struct decoder *d, const struct json *spec);

/* decode_requests.c */

bool container_is_sidecar(struct decoder *d, const struct json *init_container);

/* Also sets the padded requests of `makeup`. */
struct resources pod_requests_decode(struct decoder *d, const struct json *spec,
                                     const struct json *status, struct makeup *makeup);

/* decode_makeup.c */

/* `draft` has the pod's padded requests. */
const struct makeup *pod_makeup_decode(struct decoder *d, const struct json *spec,
                                       struct makeup *draft);
const struct makeup *node_makeup_decode(struct decoder *d, const struct json *status);

/* decode_class.c */

/* These set their own members of a class: from a NodeAffinity, and from a list of constraints. */
void node_affinity_decode(struct decoder *d, const struct json *affinity, struct pod_class *class);
void spreads_decode(struct decoder *d, const struct json *list, struct pod_class *class);

struct pod_source {
    const struct json *spec;
    const struct json *status;
    bool daemon_template; /* a DaemonSet's, whose controller adds tolerations */
};

/* Sets the pod's class, makeup and target node, given its metadata and owner. */
void pod_class_decode(struct decoder *d, const struct pod_source *source, struct pod *pod);

/* decode_volume.c */

/* Sets a class's `disks` and `unplannable`. There must be no objection pending. */
void inline_disks_decode(struct decoder *d, const struct json *spec, struct pod_class *class);

/* pod_limits.c */

/* Refuses a class whose rules are past a limit, and drops those rules. Its requests stay. */
void pod_class_limit(struct decoder *d, struct pod_class *class, bool bound);

/* Each kind's own fields. `object` is that kind's struct, with `meta` decoded. */

struct kind_source {
    const struct json *metadata;
    const struct json *spec;
    const struct json *status;
};

typedef void kind_decode_fn(struct decoder *d, const struct kind_source *source, void *object);

kind_decode_fn pod_decode, daemon_set_decode, pod_set_decode, disruption_budget_decode;
kind_decode_fn node_decode, node_claim_decode, node_pool_decode, node_class_decode;
kind_decode_fn volume_claim_decode, volume_decode, storage_class_decode, csi_node_decode,
    volume_attachment_decode, csi_driver_decode, storage_capacity_decode;
kind_decode_fn node_overlay_decode, capacity_buffer_decode, pod_template_decode;

/* pool_check.c: objects to whatever in a pool's template would make for claims that cannot work. */
void pool_template_check(struct decoder *d, const struct json *template);
void pool_requirement_check(struct decoder *d, const struct json *requirement);

struct node_pool;

/* Objects to a tenon.sh/ annotation whose value makes no sense. */
void pool_annotations_decode(struct decoder *d, const struct json *metadata,
                             struct node_pool *pool);

/* pool_disruption.c */

/* A whole number or a percentage, not negative. */
MUST_CHECK bool portion_read(const struct json *value, struct portion *out);
void pool_disruption_decode(struct decoder *d, const struct kind_source *source,
                            struct node_pool *pool);
