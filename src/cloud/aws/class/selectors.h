/* The errands that resolve a class's selectors. Each question is {"terms": the field's value}, and
 * each answer a list of objects with an "id". */
#pragma once

#include "cloud/aws/class/search.h"

/* With "zone", "zoneID" and "free". */
void ask_subnets(struct inquiry *inquiry);

/* With "name". */
void ask_security_groups(struct inquiry *inquiry);

/* As in status.capacityReservations, and with "available". It may be empty. */
void ask_reservations(struct inquiry *inquiry);

/* A search for reservations, and what it found in the form of that answer. */
struct search *reservation_search_new(struct inquiry *inquiry,
                                      void (*finish)(struct search *search, struct json *found));
struct json *usable_reservations(struct search *search, struct json *found);

/* With "name", "strategy" and "partitions". Empty without a selector. */
void ask_placement_group(struct inquiry *inquiry);

/* With a numeric "version". The terms are the annotation's text; empty without one. */
void ask_launch_template(struct inquiry *inquiry);
