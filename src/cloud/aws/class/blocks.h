/* Drains the instances of a capacity block before EC2 takes them back. */
#pragma once

#include "cloud/aws/class/inquiry.h"

/* Of ask_reservations' answer, the IDs of those that are expiring; NULL if there are none. */
struct json *expiring_blocks(const struct json *reservations);

/* The question is such a list. Each of their instances gets an interruption. */
void ask_block_notices(struct inquiry *inquiry);

/* Does the same for the instances of expiring blocks that no class selects any longer. They have
 * drifted, but a budget may hold them past the block's end. The question is ignored. */
void ask_stray_blocks(struct inquiry *inquiry);
