/* The pods that a packer holds: grouped into lots and shapes, taken and given back. */
#include "fit/memo.h"
#include "solve/packer.h"

/* The lot that needs the most nodes goes first, so that it is not left over for the end. */
static bool more_urgent(const struct lot *a, const struct lot *b)
{
    uint64_t left = (uint64_t)a->left * b->cap;
    uint64_t right = (uint64_t)b->left * a->cap;

    if (left != right)
        return left > right;
    return a->left != b->left ? a->left > b->left : a->item < b->item;
}

static void sift_down(struct shape *shape, uint32_t at)
{
    struct lot **heap = shape->waiting.items;
    struct lot *lot = heap[at];

    for (uint32_t child = 2 * at + 1; child < shape->waiting.count; child = 2 * at + 1) {
        if (child + 1 < shape->waiting.count && more_urgent(heap[child + 1], heap[child]))
            child++;
        if (!more_urgent(heap[child], lot))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = lot;
}

static void push_waiting(struct packer *packer, struct lot *lot)
{
    struct shape *shape = lot->shape;
    uint32_t at = shape->waiting.count;

    vec_push_in(packer->arena, &shape->waiting, lot);
    for (; at && more_urgent(lot, shape->waiting.items[(at - 1) / 2]); at = (at - 1) / 2)
        shape->waiting.items[at] = shape->waiting.items[(at - 1) / 2];
    shape->waiting.items[at] = lot;
    lot->queued = true;
}

static void pop_waiting(struct shape *shape)
{
    shape->waiting.items[0]->queued = false;
    vec_swap_remove(&shape->waiting, 0);
    if (shape->waiting.count)
        sift_down(shape, 0);
}

/* Puts the heap right after its lots have changed behind its back. */
static void reorder(struct shape *shape)
{
    uint32_t kept = 0;

    VEC_EACH(lot, &shape->waiting) {
        (*lot)->queued = (*lot)->left > 0;
        if ((*lot)->queued)
            shape->waiting.items[kept++] = *lot;
    }
    shape->waiting.count = kept;
    for (uint32_t at = kept / 2; at-- > 0;)
        sift_down(shape, at);
    shape->disordered = false;
}

static void set_left(struct packer *packer, struct lot *lot, uint32_t left)
{
    struct shape *shape = lot->shape;
    int64_t change = (int64_t)left - lot->left;

    shape->per_node += MIN(left, lot->cap) - MIN(lot->left, lot->cap);
    shape->left += (uint32_t)change;
    packer->pods_left += (uint32_t)change;
    for (uint32_t i = 0; i < packer->axis_count; i++)
        packer->need_left[i] += (uint64_t)change * (uint64_t)shape->need[i];
    lot->left = left;
}

static void give_back(struct packer *packer, struct lot *lot, uint32_t count)
{
    struct shape *shape = lot->shape;

    set_left(packer, lot, lot->left + count);
    if (lot->queued)
        shape->disordered = true;
    else
        push_waiting(packer, lot);
    if (!shape->listed)
        vec_push_in(packer->arena, &packer->backlog, shape);
    shape->listed = true;
}

void lots_return(struct packer *packer, const struct load *load)
{
    VEC_EACH(part, load)
        give_back(packer, part->lot, part->count);
    backing_charge(load->bin->backing, -1);
}

void lots_take(struct packer *packer, const struct load *load)
{
    VEC_EACH(part, load) {
        set_left(packer, part->lot, part->lot->left - part->count);
        part->lot->shape->disordered = true;
    }
    backing_charge(load->bin->backing, 1);
}

static void deal_shape(struct packer *packer, struct shape *shape, uint32_t count)
{
    uint32_t first = packer->dealing.count;

    if (shape->disordered)
        reorder(shape);
    while (count) {
        struct lot *lot = shape->waiting.items[0];
        uint32_t taken = shape->waiting.count == 1 ? count : 1;

        if (!lot->dealt)
            vec_push_in(packer->arena, &packer->dealing, (struct part){lot});
        lot->dealt += taken;
        count -= taken;
        set_left(packer, lot, lot->left - taken);
        if (!lot->left || lot->dealt == lot->cap)
            pop_waiting(shape);
        else
            sift_down(shape, 0);
    }
    for (uint32_t i = first; i < packer->dealing.count; i++) {
        struct part *part = &packer->dealing.items[i];

        part->count = part->lot->dealt;
        part->lot->dealt = 0;
        if (part->lot->left && !part->lot->queued)
            push_waiting(packer, part->lot);
    }
}

struct load lots_deal(struct packer *packer, const struct pattern *pattern)
{
    packer->dealing.count = 0;
    VEC_EACH(helping, &pattern->helpings)
        deal_shape(packer, helping->shape, helping->count);
    backing_charge(pattern->bin->backing, 1);
    return (struct load){
        pattern->bin,
        arena_copy(packer->arena, packer->dealing.items, packer->dealing.count,
                   sizeof(struct part)),
        packer->dealing.count,
    };
}

void lots_abandon(struct packer *packer, struct shape *shape)
{
    VEC_EACH(lot, &shape->waiting)
        set_left(packer, *lot, 0);
    reorder(shape);
}

void lots_abandon_all(struct packer *packer)
{
    VEC_EACH(shape, &packer->shapes)
        lots_abandon(packer, *shape);
}

static uint32_t lane_of(struct packer *packer, struct map *lanes, const struct choice *choice)
{
    struct map_entry *entry = map_entry_for(lanes, &choice->index, sizeof(choice->index));

    if (!entry->value) {
        entry->value = arena_copy(packer->arena, &packer->lanes.count, 1, sizeof(uint32_t));
        vec_push_in(packer->arena, &packer->lanes, choice);
    }
    return *(uint32_t *)entry->value;
}

/* A rule on a token that no other lot touches is just a cap. Returns the other rules. */
static struct token_rules fold_private_rules(const struct tokens *tokens, struct token_rules rules,
                                             struct lot *lot)
{
    struct token_rules shared = {rules.items};

    VEC_EACH(rule, &rules) {
        const struct token *token = &tokens->all.items[rule->token];

        if (rule->use && rule->limit != NO_LIMIT)
            lot->hard_cap = MIN(lot->hard_cap, (uint32_t)rule->limit);
        if (token->shared && token->used && token->limited)
            shared.items[shared.count++] = *rule;
    }
    return shared;
}

static struct shape *shape_for(struct packer *packer, struct map *shapes, struct shape wanted)
{
    SCOPED_BUF(key);

    memo_add_number(&key, wanted.lane);
    buf_add(&key, wanted.need, packer->axis_count * sizeof(*wanted.need));
    buf_add(&key, wanted.rules.items, wanted.rules.count * sizeof(*wanted.rules.items));

    void **slot = memo_slot(shapes, &key);

    if (!*slot) {
        wanted.size = ARENA_ARRAY(packer->arena, double, packer->axis_count);
        for (uint32_t i = 0; i < packer->axis_count; i++)
            wanted.size[i] = (double)wanted.need[i];
        *slot = arena_copy(packer->arena, &wanted, 1, sizeof(wanted));
        vec_push_in(packer->arena, &packer->shapes, *slot);
    }
    return *slot;
}

void lots_create(struct packer *packer, const struct pack_item *items, const uint32_t *left,
                 uint32_t count)
{
    SCOPED_ARENA(scratch);
    struct tokens *tokens = &packer->tokens;
    struct token_rules *rules = ARENA_ARRAY(&scratch, struct token_rules, count);
    struct map *lanes = map_new_in(&scratch);
    struct map *shapes = map_new_in(&scratch);
    uint32_t world_axes = packer->world->axes.count;

    tokens_init(tokens, packer->arena);
    for (uint32_t i = 0; i < count; i++) {
        if (left[i]) {
            rules[i] = tokens_add(tokens, items[i].demand, items[i].choice, left[i], false);
            vec_push_in(
                packer->arena, &packer->lots,
                (struct lot){i, .total = left[i],
                             .hard_cap = MIN(left[i], items[i].count - items[i].must_spread),
                             .spread = items[i].spread && left[i] == items[i].count});
        }
    }
    tokens_choose_scarce(tokens);
    packer->axis_count = world_axes + tokens->scarce_limits.count;
    packer->need_left = ARENA_ARRAY(packer->arena, uint64_t, packer->axis_count);
    VEC_EACH(lot, &packer->lots) {
        const struct pack_item *item = &items[lot->item];
        struct shape shape = {
            .need =
                tokens_extend_need(tokens, item->demand->group->need, world_axes, rules[lot->item]),
            .lane = lane_of(packer, lanes, item->choice),
        };

        shape.rules = fold_private_rules(tokens, rules[lot->item], lot);
        lot->shape = shape_for(packer, shapes, shape);
        lot->cap = lot->hard_cap;
        if (lot->cap)
            give_back(packer, lot, lot->total);
    }
}
