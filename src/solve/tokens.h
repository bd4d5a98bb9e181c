/* The rules between pods on one new node (host ports, and spread and anti-affinity by hostname)
 * in a form that the packer can count.
 *
 * A pod uses some tokens and puts limits on some. A node is valid if no token's total use exceeds
 * a limit of one of its pods, whatever the order in which they arrive. */
#pragma once

#include "fit/world.h"

#define NO_LIMIT INT32_MAX

struct token_rule {
    uint32_t token;
    int32_t use;
    int32_t limit;
};

struct token_rules {
    struct token_rule *items;
    uint32_t count;
    uint32_t capacity;
};

struct token {
    const struct demand *demand; /* the first that has to do with it */
    const struct choice *unpinned;
    bool shared; /* pods of another demand or choice have to do with it as well */
    bool used;
    bool limited;
    uint32_t position; /* of its rule among those that were last gathered with it */

    /* Of the pods that both use and limit it: they need pods / limit nodes. */
    double pods;
    int32_t limit;
    int axis; /* among the scarce tokens, or -1 */
};

struct tokens {
    struct arena *arena;
    struct map *numbers;
    VEC(struct token) all;
    VEC(int32_t) scarce_limits;
};

void tokens_init(struct tokens *tokens, struct arena *arena);

/* The rules of `count` pods. With `certain`, only those that the scheduler enforces whichever
 * nodes exist. */
struct token_rules tokens_add(struct tokens *tokens, const struct demand *demand,
                              const struct choice *choice, uint32_t count, bool certain);

/* Picks the few tokens that force the most nodes, to be priced like resources. */
void tokens_choose_scarce(struct tokens *tokens);

/* A pod's need, or a node's room, followed by an entry for each scarce token. */
const int64_t *tokens_extend_need(const struct tokens *tokens, const int64_t *need,
                                  uint32_t axis_count, struct token_rules rules);
const int64_t *tokens_extend_room(const struct tokens *tokens, const int64_t *room,
                                  uint32_t axis_count);
