/* The DaemonSet pods that a node has yet to get, by the rules that plans go by. */
#pragma once

#include "solve/schedule/picture.h"

struct absentees;

struct daemon_list {
    const struct daemon **items;
    uint32_t count;
    uint32_t capacity;
};

struct absentees *absentees_new(struct state *state);
void absentees_free(struct absentees *absentees);

/* Brings it up to date, before each decision. */
void absentees_refresh(struct absentees *absentees);

/* Without those that the node could not hold even if it were empty. The list lasts until the next
 * call. */
const struct daemon_list *absentees_of(struct absentees *absentees, const struct node_info *info);
