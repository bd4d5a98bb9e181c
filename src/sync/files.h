/* Manifests into a state, as if they had been applied to a cluster with no scheduler. */
#pragma once

#include "codec/json.h"
#include "state/state.h"
#include "sync/machines.h"

#define FILES_MAX_MIB 1024        /* of one file */
#define FILES_MAX_OBJECTS 2000000 /* of the kinds that are read */
#define FILES_MAX_WARNINGS 100    /* about fields */
#define FILES_MAX_PODS 2000000    /* that workloads add; their volume claims count as pods too */

/* Marks a workload that is there only to shape a CapacityBuffer: it adds no pods. */
#define ANNOTATION_TEMPLATE_ONLY "tenon.sh/template-only"

struct files_options {
    double spot_discount;
    const struct json *kwok_types; /* NULL for the default ones */

    /* Told of input that is accepted but may not mean what its author thinks. May be NULL. */
    void (*warn)(void *context, const char *message);
    void *context;

    const struct json *catalog; /* a catalog file's contents, to replace the built-in types */
    uint32_t gated_off;         /* those of GATED_KINDS to leave out, with a warning */
    struct machines *machines;  /* gets Cluster API's Clusters and Machines; may be NULL */

    /* Told what is being read, and how many objects have been so far. May be NULL. */
    void (*progress)(const char *activity, size_t objects);
};

struct files;

/* Borrows `state`, which must be empty, and copies `options`. */
struct files *files_new(struct state *state, const struct files_options *options);
void files_free(struct files *files);

/* Reads a file, a folder's .yaml, .yml and .json files at any depth, or "-", standard input.
 * Errors here and below name the file, line, object and field. */
MUST_CHECK bool files_add_path(struct files *files, const char *path, struct error *err);
MUST_CHECK bool files_add_text(struct files *files, const char *name, const char *text,
                               size_t length, struct error *err);

/* Adds one object. `origin` stands for its file in messages, and must outlast `files`. */
MUST_CHECK bool files_add_object_take(struct files *files, const char *origin, struct json *object,
                                      struct error *err);

/* Until it is called with NULL, the objects that are read go to `divert`, which owns them, and not
 * into the state. `key` is "Kind/namespace/name", with an empty namespace if the kind has none. */
typedef void files_divert_fn(void *context, const char *origin, const char *key,
                             struct json *object);
void files_divert(struct files *files, files_divert_fn *divert, void *context);

/* Call once, after the last input. Admits the pods, adds the replicas that workloads lack, and
 * gives each pool a catalog. */
MUST_CHECK bool files_finish(struct files *files, struct error *err);

/* Gives the pools of a state that was filled from a cluster new catalogs, as files_finish would. */
MUST_CHECK bool files_renew_catalogs(struct state *state, const struct files_options *options,
                                     struct error *err);

/* The objects that are added from now on are changes to a live cluster. */
void files_begin_edits(struct files *files);
