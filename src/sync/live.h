/* Reads a cluster once, for the commands that only look. Nothing is written to it. */
#pragma once

#include "kube/config.h"
#include "sync/files.h"
#include "sync/surroundings.h"

struct live_reader {
    /* Owns `object`. False stops the reading. */
    bool (*object)(void *context, struct json *object, struct error *err);
    void (*warn)(void *context, const char *message);
    void *context;
    bool workloads;                    /* also list Deployments, StatefulSets and Jobs */
    struct surroundings *surroundings; /* to fill in, or NULL */

    /* Optional: objects from elsewhere. The CapacityBuffers among them get their templates too. */
    struct {
        const struct json *const *items;
        uint32_t count;
    } others;
    uint32_t gated_on; /* those of GATED_KINDS that it cannot do without */
    bool machines;     /* also list Cluster API's Clusters and Machines */

    /* Told which kind is being listed, and how many of it have come. May be NULL. */
    void (*progress)(const char *activity, size_t objects);
};

/* The KIND_BITs that every plan depends on, node classes aside. */
uint32_t live_kinds(void);

/* Lists each kind that a plan depends on, page by page. A custom kind may be missing. */
MUST_CHECK bool live_read(const struct kube_config_sources *sources,
                          const struct live_reader *reader, struct error *err);

/* Adds the cluster's objects to `files`, with those of `paths` laid over them. */
MUST_CHECK bool live_add_to_files(struct files *files, const struct kube_config_sources *sources,
                                  struct texts paths, struct surroundings *surroundings,
                                  struct error *err);
