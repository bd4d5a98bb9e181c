/* Fuzz targets. libFuzzer runs them in `make fuzz`, and `make test` replays their kept inputs.
 *
 * A target opens no socket, starts no program and reads no file that its input names: servers and
 * plugins are played on the fake platform. It states its properties with assert. */
#pragma once

#include <assert.h>

#include "codec/json.h"
#include "model/interner.h"

/* All of it is released after the run. */
struct fuzz_input {
    const char *text; /* followed by a NUL */
    size_t length;
    struct json *documents; /* a list, for FUZZ_DOCUMENTS */
    struct arena *arena;
    struct interner *interner;
    struct error *err;
};

enum fuzz_form {
    FUZZ_BYTES,
    FUZZ_DOCUMENTS, /* YAML or JSON, mutated value by value. Other text is not run. */
};

typedef void fuzz_fn(const struct fuzz_input *in);

struct fuzz_target {
    const char *name; /* also its folder in inputs/ */
    fuzz_fn *run;
    enum fuzz_form form;
};

fuzz_fn fuzz_quantity, fuzz_time, fuzz_cron, fuzz_time_zone, fuzz_encodings, fuzz_flags;
fuzz_fn fuzz_json, fuzz_yaml, fuzz_patch;
fuzz_fn fuzz_objects, fuzz_catalog, fuzz_manifests, fuzz_plan;
fuzz_fn fuzz_kubeconfig, fuzz_exec_credential, fuzz_splitter, fuzz_api_reply;
fuzz_fn fuzz_protobuf, fuzz_protobuf_list;
fuzz_fn fuzz_scheduler_config, fuzz_extender;
fuzz_fn fuzz_aws_reply, fuzz_aws_notice, fuzz_aws_profiles, fuzz_aws_keys, fuzz_aws_account;
fuzz_fn fuzz_toml, fuzz_mime, fuzz_node_class;
fuzz_fn fuzz_cluster_api, fuzz_machine_deployment;

/* Ends with an entry that has no name. */
extern const struct fuzz_target FUZZ_TARGETS[];

/* Call it first. It replaces the process's environment. */
void fuzz_setup(void);
void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length);

/* The documents of a stream as a list, for the caller to free; NULL if it is malformed. */
struct json *fuzz_parse_documents(const char *text, size_t length);

/* For targets. */

/* Returns `ok`. A failure must have left an error with a kind and a text, which is cleared. */
bool fuzz_accepted(const struct fuzz_input *in, bool ok);

/* The value of YAML that is known to be good. It lasts for the run. */
struct json *fuzz_constant(const struct fuzz_input *in, const char *yaml);

/* Writes a file in the process's own folder, which is also $TZDIR, and returns its path. */
const char *fuzz_write_file(const struct fuzz_input *in, const char *name, const char *bytes,
                            size_t length);

/* Calls `visit` for `value` and then for all that is left within it. */
void fuzz_walk(struct json *value, void (*visit)(struct json *value));
