/* Whether this machine's clock can be believed, going by the dates on the API server's replies.
 *
 * Ages and deadlines count from the server's timestamps, so a clock that has jumped ahead would
 * find every node expired and every grace period over. */
#pragma once

#include "kube/cluster.h"

/* How long to wait before asking again. */
#define CLOCK_RETRY_MS (10 * SECOND_MS)

struct server_clock {
    int64_t date_ms; /* of the latest dated reply; 0 if there has been none */
    int64_t sent_ms; /* when its request left, on the monotonic clock */
    bool complained;
};

struct server_clock *kube_cluster_clock(struct kube_cluster *cluster);

void kube_clock_note(struct kube_cluster *cluster, const struct http_response *response,
                     int64_t sent_ms);

/* Ask before deleting anything because its time has come. */
bool kube_clock_is_ahead(struct kube_cluster *cluster);
