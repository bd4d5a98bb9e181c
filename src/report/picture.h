/* The picture: all that the page shows of a cluster and its plan, as one JSON text.
 *
 * web/picture.js reads it and gives its types. It is no stable format. */
#pragma once

#include "report/explain.h"

struct picture {
    const struct snapshot *snapshot;
    const struct plan_report *plan;
    struct nodes_report nodes; /* of all hosts */
    double lower_bound;        /* see fleet_bound */
    const char *source;        /* such as "context prod" */
    struct texts warnings;
    const char *cluster_api; /* a JSON array, as machines_write makes it */
};

/* Equal input gives equal text, whatever the time. It may run on any thread. */
void picture_write(struct buf *out, const struct picture *picture);
