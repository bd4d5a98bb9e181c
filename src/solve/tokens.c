#include "solve/tokens.h"

#include <string.h>

enum {
    MOST_SCARCE = 3
};

struct adding {
    struct tokens *tokens;
    const struct demand *demand;
    const struct choice *unpinned;
    struct token_rules rules;
};

void tokens_init(struct tokens *tokens, struct arena *arena)
{
    *tokens = (struct tokens){arena, map_new_in(arena)};
}

/* Counters are named by their index, and ports by negative numbers. */
static struct token_rule *rule_for(struct adding *adding, int64_t name)
{
    struct tokens *tokens = adding->tokens;
    struct map_entry *entry = map_entry_for(tokens->numbers, &name, sizeof(name));

    if (!entry->value) {
        entry->value = arena_copy(tokens->arena, &tokens->all.count, 1, sizeof(uint32_t));
        vec_push_in(tokens->arena, &tokens->all,
                    (struct token){adding->demand, adding->unpinned, .axis = -1});
    }

    uint32_t number = *(uint32_t *)entry->value;
    struct token *token = &tokens->all.items[number];

    token->shared |= token->demand != adding->demand || token->unpinned != adding->unpinned;
    if (token->position < adding->rules.count &&
        adding->rules.items[token->position].token == number)
        return &adding->rules.items[token->position];
    token->position = adding->rules.count;
    vec_push_in(tokens->arena, &adding->rules, (struct token_rule){number, 0, NO_LIMIT});
    return &vec_last(&adding->rules);
}

static void add_rules(struct adding *adding, bool certain)
{
    const struct group *group = adding->demand->group;

    VEC_EACH(counter, &group->traits->feeds)
        if ((*counter)->by_host && (*counter)->checked)
            rule_for(adding, (*counter)->index)->use = 1;
    VEC_EACH(check, &adding->demand->checks) {
        if (!check->counter->by_host || check->kind == CHECK_AFFINITY ||
            (certain && check->kind == CHECK_SPREAD))
            continue;

        struct token_rule *rule = rule_for(adding, check->counter->index);

        rule->limit = MIN(rule->limit, MAX(check_host_limit(check), 0));
    }
    /* Two addresses on one port could share a node, but are kept apart here. */
    VEC_EACH(port, &group->sample->class->host_ports) {
        if (!certain || !port->ip) {
            struct token_rule *rule = rule_for(adding, -1 - (port->port * 4 + (int)port->protocol));

            rule->use = rule->limit = 1;
        }
    }
}

static bool binds_itself(const struct token_rule *rule)
{
    return rule->use && rule->limit != NO_LIMIT && rule->limit > 0;
}

struct token_rules tokens_add(struct tokens *tokens, const struct demand *demand,
                              const struct choice *choice, uint32_t count, bool certain)
{
    struct adding adding = {tokens, demand, choice ? choice->unpinned : NULL};

    add_rules(&adding, certain);
    VEC_EACH(rule, &adding.rules) {
        struct token *token = &tokens->all.items[rule->token];

        token->used |= rule->use > 0;
        token->limited |= rule->limit != NO_LIMIT;
        if (binds_itself(rule)) {
            token->pods += count;
            token->limit = MAX(token->limit, rule->limit);
        }
    }
    return adding.rules;
}

static double nodes_forced(const struct token *token)
{
    return token->limit ? token->pods / token->limit : 0;
}

/* An anti-affinity for oneself makes two tokens, one for each direction, with the same users. */
static bool is_twin(const struct token *a, const struct token *b)
{
    return a->demand == b->demand && a->pods == b->pods && a->limit == b->limit;
}

void tokens_choose_scarce(struct tokens *tokens)
{
    const struct token *chosen[MOST_SCARCE];

    for (uint32_t count = 0; count < MOST_SCARCE; count++) {
        struct token *best = NULL;

        VEC_EACH(token, &tokens->all) {
            bool taken = false;

            for (uint32_t i = 0; i < count; i++)
                taken |= is_twin(token, chosen[i]);
            if (!taken && nodes_forced(token) > (best ? nodes_forced(best) : 1))
                best = token;
        }
        if (!best || (count && nodes_forced(best) < nodes_forced(chosen[0]) / 4))
            return;
        best->axis = (int)count;
        chosen[count] = best;
        vec_push_in(tokens->arena, &tokens->scarce_limits, best->limit);
    }
}

static int64_t *extend(const struct tokens *tokens, const int64_t *vector, uint32_t axis_count)
{
    return memcpy(ARENA_ARRAY(tokens->arena, int64_t, axis_count + tokens->scarce_limits.count),
                  vector, axis_count * sizeof(*vector));
}

const int64_t *tokens_extend_need(const struct tokens *tokens, const int64_t *need,
                                  uint32_t axis_count, struct token_rules rules)
{
    if (!tokens->scarce_limits.count)
        return need;

    int64_t *extended = extend(tokens, need, axis_count);

    VEC_EACH(rule, &rules) {
        int axis = tokens->all.items[rule->token].axis;

        if (axis >= 0 && binds_itself(rule))
            extended[axis_count + (uint32_t)axis] = 1;
    }
    return extended;
}

const int64_t *tokens_extend_room(const struct tokens *tokens, const int64_t *room,
                                  uint32_t axis_count)
{
    if (!tokens->scarce_limits.count)
        return room;

    int64_t *extended = extend(tokens, room, axis_count);

    for (uint32_t i = 0; i < tokens->scarce_limits.count; i++)
        extended[axis_count + i] = tokens->scarce_limits.items[i];
    return extended;
}
