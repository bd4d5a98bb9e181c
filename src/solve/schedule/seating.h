/* The plan as the scheduler needs it: the vacant seats on each host, and the pods that want them.
 *
 * A seat is for any pod of its pod_seat_key. Seats come from the latest plan's bookings and, while
 * a node is new, from its claim. */
#pragma once

#include "state/state.h"

struct seating;

/* The pods of one seat key that need a node. */
struct party {
    uint64_t key;
    const struct pod_class *class; /* NULL while there are none */
    uint32_t pending;
    uint32_t displaced; /* on hosts that are leaving */
    VEC(struct vacancy *) vacancies;
};

/* A host that has vacant seats. */
struct venue {
    const char *node_name; /* NULL until the machine joins */
    bool initialized;
    bool awaited; /* it is starting, and neither failed nor overdue */
    VEC(struct vacancy *) vacancies;
};

struct vacancy {
    struct party *party;
    const struct venue *venue;
    uint32_t count; /* may have fallen to 0 */
};

struct seating *seating_new(struct state *state);
void seating_free(struct seating *seating);

/* Brings it up to date. What the look-ups return lasts until the next call. */
void seating_refresh(struct seating *seating, int64_t now_ms);

/* Both return NULL where there are no seats. */
const struct party *seating_party(const struct seating *seating, const struct pod *pod);
const struct venue *seating_venue(const struct seating *seating, const char *node_name);

/* When the host's claim finished starting it: NEVER_MS if it has not, 0 without a claim. */
int64_t host_initialized_ms(const struct host *host);
