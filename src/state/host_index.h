/* Joins Nodes, claims and bound pods into hosts, in whatever order they come. A zeroed index is
 * empty. For the rest of this folder. */
#pragma once

#include "base/map.h"
#include "state/host.h"

struct host_index {
    struct map by_node;  /* to struct berth; also of names that only pods mention */
    struct map by_claim; /* to struct berth */
    struct map by_id;    /* to struct machine */
    uint64_t marks_stamp;
};

void host_index_done(struct host_index *index);

/* Takes in a change to one object of any kind. One of the two may be NULL. */
void host_index_update(struct host_index *index, const struct object *before,
                       const struct object *after);

/* A snapshot's hold on a host, which keeps it from changing. */
void host_retain(const struct host *host);
void host_release(const struct host *host);
