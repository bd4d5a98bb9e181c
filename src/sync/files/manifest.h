/* What the parts of the file reader share: objects that wait, as JSON, for the whole input. */
#pragma once

#include "base/map.h"
#include "sync/files.h"

enum manifest_kind {
    MANIFEST_MODEL, /* of a kind that the state holds */
    MANIFEST_STATEFUL_SET,
    MANIFEST_DEPLOYMENT,
    MANIFEST_REPLICA_SET,
    MANIFEST_REPLICATION_CONTROLLER,
    MANIFEST_JOB,
    MANIFEST_LIMIT_RANGE,
    MANIFEST_PRIORITY_CLASS,
    MANIFEST_RUNTIME_CLASS,
    MANIFEST_MACHINE_DEPLOYMENT,
};

struct manifest {
    enum manifest_kind kind;
    enum kind model_kind;
    const char *kind_name;
    const char *namespace; /* "" if the kind has none */
    const char *name;
    const char *file;
    int line;
    bool live;         /* it comes from the cluster, so the user may be unable to correct it */
    bool edited;       /* it takes the place of an earlier or a live object */
    struct json *json; /* NULL once it is in the state, or a later one has replaced it */
};

struct manifest_list {
    struct manifest **items;
    uint32_t count;
    uint32_t capacity;
};

struct files {
    struct state *state;
    struct files_options options;
    struct arena arena;
    struct manifest_list waiting; /* in the order of the input */
    struct map *by_key;           /* every manifest */
    struct map *warned;
    uint32_t generated_names;
    uint32_t objects;

    uint32_t field_warnings;
    struct map *types; /* data/fields.yaml, once it is needed */
    struct map *harmless_fields;
    const struct json *pool_schema;
    files_divert_fn *divert;
    void *divert_context;

    struct map *limit_ranges; /* a struct manifest_list for each namespace */
    const struct manifest *default_priority;
    bool editing; /* see files_begin_edits */
};

/* Hands the manifest's JSON over if files_divert is in force. */
bool manifest_divert(struct files *files, const struct manifest *manifest);

struct source {
    struct files *files;
    const char *name;
    bool in_folder;  /* where files that are not manifests are to be expected */
    bool ready_made; /* a cluster's object, or one that was proofread when it was diverted */
};

MUST_CHECK bool source_add_text(struct source source, const char *text, size_t length,
                                struct error *err);

/* Files `manifest` under its name, and returns the one that it displaces, or NULL. */
struct manifest *manifest_register(struct files *files, struct manifest *manifest);
struct manifest *manifest_find(const struct files *files, const char *kind_name,
                               const char *namespace, const char *name);

/* Prepends where the manifest is and what it is called, and returns false. */
bool manifest_blame(const struct manifest *manifest, struct error *err);

/* The same problem is told once, of the first manifest that has it. */
void manifest_warn(struct files *files, const struct manifest *manifest, const char *format, ...)
    PRINTF(3, 4);

/* Warns of a whole file or folder. */
void source_tell_progress(const struct source *source);
void path_warn(const struct files *files, const char *path, const char *problem);

/* Warns of one value in the manifest's JSON, with its own line and path. */
void manifest_warn_at(struct files *files, const struct manifest *manifest,
                      const struct json *value, const char *format, ...) PRINTF(4, 5);

/* Both only warn: of misspelt and misplaced names, and of what a NodePool's CRD would refuse. */
void proofread(struct files *files, const struct manifest *manifest);
void pool_schema_check(struct files *files, const struct manifest *pool);

/* Decodes `json`: the manifest's own, or with a `path` a template that it has there. Errors name
 * the manifest. Returns the kind's struct with one reference, or NULL. */
MUST_CHECK void *manifest_decode(struct files *files, const struct manifest *manifest,
                                 enum kind kind, const struct json *json, const char *path,
                                 struct error *err);

/* Checks the PriorityClasses, RuntimeClasses and LimitRanges, and then changes the
 * spec of a manifest's pod as the API server would. */
MUST_CHECK bool admission_prepare(struct files *files, struct error *err);
MUST_CHECK bool admission_apply(struct files *files, const struct manifest *manifest,
                                struct json *spec, struct error *err);

/* What the workload and ephemeral volume controllers would create. */
MUST_CHECK bool workloads_add_replicas(struct files *files, struct error *err);
MUST_CHECK bool workloads_add_ephemeral_claims(struct files *files, const struct manifest *pod,
                                               struct error *err);

/* Gives the class of each pool in the state a catalog. */
MUST_CHECK bool catalogs_add(struct files *files, struct error *err);

/* Whether the manifest is of a kind whose feature gate is off; if so, it warns. */
bool gated_is_off(struct files *files, const struct manifest *manifest);

/* Gives the CapacityBuffers their workloads, and tells of buffers and overlays that do nothing. */
MUST_CHECK bool gated_finish(struct files *files, struct error *err);

bool workload_is_template_only(const struct json *workload);
