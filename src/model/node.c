#include "model/node.h"

#include "base/vec.h"
#include "model/names.h"

bool node_is_ready(const struct node *node)
{
    return conditions_true(node->conditions, CONDITION_READY);
}

bool node_is_registered(const struct node *node)
{
    return labels_get(node->meta.labels, KNOWN(LABEL_REGISTERED)) == KNOWN(VALUE_TRUE);
}

bool node_is_initialized(const struct node *node)
{
    return labels_get(node->meta.labels, KNOWN(LABEL_INITIALIZED)) == KNOWN(VALUE_TRUE);
}

struct seat *seats_entry(struct seat_vector *seats, uint64_t key, struct arena *arena)
{
    VEC_EACH(seat, seats)
        if (seat->key == key)
            return seat;
    vec_push_in(arena, seats, (struct seat){key});
    return &vec_last(seats);
}
