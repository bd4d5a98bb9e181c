/* Where a command that only looks gets its cluster from, and its instance types. */
#pragma once

#include "catalog/source.h"
#include "cli/flags.h"
#include "kube/config.h"
#include "state/state.h"
#include "sync/files.h"
#include "sync/surroundings.h"

struct cluster_options {
    const char *kubeconfig;
    const char *context;
};

struct price_options {
    const char *catalog_path;
    double spot_discount;
    const char *kwok_types_path;
};

struct input_options {
    struct flag_list paths;
    bool live;
    const char *now;
    struct cluster_options cluster;
    struct price_options prices;
    uint32_t gated_on; /* those of GATED_KINDS whose feature gates are on */
    bool machines;     /* also read Cluster API's Clusters and Machines */
    bool quiet;        /* warnings are only kept, and no progress shows */
};

/* These fill a struct cluster_options, a struct price_options, and the rest of input_options. */
extern const struct flag_group cluster_flags;
extern const struct flag_group price_flags;
extern const struct flag_group input_flags;

/* The sections for a struct input_options at `offset`. */
/* clang-format off */
#define INPUT_SECTIONS(offset)                                          \
    {&input_flags, (offset)},                                           \
    {&cluster_flags, (offset) + offsetof(struct input_options, cluster)}, \
    {&price_flags, (offset) + offsetof(struct input_options, prices)}
/* clang-format on */

struct input {
    struct interner interner;
    struct arena arena;
    struct state *state;
    struct catalog_source catalogs;
    struct surroundings surroundings; /* of a live cluster */
    struct machines machines;
    int64_t now_ms;
    const char *source; /* in a few words */
    VEC(const char *) warnings;
    bool quiet;
};

/* Reads the files, the live cluster if there are none, or both. Warnings go to standard error.
 * Call input_done afterwards, even on an error. */
MUST_CHECK bool input_load(struct input *input, const struct input_options *options,
                           struct error *err);

/* The same with an empty state, and with what view/follower.h needs to fill it. The caller owns
 * `config`. */
MUST_CHECK bool input_prepare_to_follow(struct input *input, const struct input_options *options,
                                        struct kube_config **config, struct files_options *files,
                                        struct error *err);

/* The same with an empty state: only the instance types are read. */
MUST_CHECK bool input_load_prices(struct input *input, const struct price_options *options,
                                  struct error *err);
void input_done(struct input *input);

/* Prints a warning; in the shape of a reader's callback. */
void input_warn(void *context, const char *message);
