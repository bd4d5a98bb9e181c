/* The picture's dense arrays by slot, and the bound on all that is derived. */
#include "solve/schedule/derived.h"

#include "fit/memo.h"
#include "model/names.h"

enum {
    /* The bound grows with the pods, as does the cost of deriving things again. */
    LEAST_BOUND = 2 << 20,
    BOUND_PER_POD = 64,

    /* After so many arrivals, most of it may be about pods that have gone. */
    LEAST_TURNOVER = 256,
    TURNOVER_PER_POD = 2,

    /* Rough sizes, which also limit how many things each change has to visit. */
    MEMO_WEIGHT = 512,
    KEPT_POD_WEIGHT = 1024,
    DOMAIN_WEIGHT = 96,
};

struct follower {
    void (*refresh)(void *context, const struct node_info *info);
    void *context;
};

struct numbering {
    struct domains domains;
    struct map *numbers; /* by value, to a uint32_t */
};

struct derivations {
    struct map *memo;
    VEC(struct load *) loads;
    VEC(struct numbering *) numberings;
    VEC(struct follower) followers;
    uint32_t *no_domains; /* shared by the keys that no node has */
    size_t weight;
    size_t excused;
    size_t arrivals; /* of pods, since the first value was derived */
};

static struct derivations *derivations_of(struct picture *picture)
{
    if (!picture->derivations) {
        picture->derivations = ARENA_NEW(&picture->derived, struct derivations);
        picture->derivations->memo = map_new_in(&picture->derived);
    }
    return picture->derivations;
}

void derived_weigh(struct picture *picture, size_t bytes)
{
    derivations_of(picture)->weight += bytes;
}

size_t derived_weight(const struct picture *picture)
{
    return picture->derivations ? picture->derivations->weight : 0;
}

void derived_excuse(struct picture *picture, size_t bytes)
{
    derivations_of(picture)->excused += bytes;
}

void derived_note_arrival(struct picture *picture)
{
    if (picture->derivations)
        picture->derivations->arrivals++;
}

bool derived_is_excessive(const struct picture *picture)
{
    const struct derivations *derivations = picture->derivations;
    size_t turnover = LEAST_TURNOVER + (size_t)picture->pod_count * TURNOVER_PER_POD;
    size_t bound = LEAST_BOUND + (size_t)picture->pod_count * BOUND_PER_POD;

    return derivations &&
           (derivations->weight > bound + derivations->excused || derivations->arrivals > turnover);
}

void derived_drop(struct picture *picture)
{
    arena_done(&picture->derived);
    picture->derivations = NULL;
    picture->counts = NULL;
    picture->generation++;
}

void **picture_memo(struct picture *picture, const struct buf *key)
{
    struct map *memo = derivations_of(picture)->memo;
    uint32_t before = map_count(memo);
    void **slot = memo_slot(memo, key);

    if (map_count(memo) > before)
        derived_weigh(picture, MEMO_WEIGHT + key->length);
    return slot;
}

void picture_keep(struct picture *picture, const struct pod *pod)
{
    object_retain(pod);
    object_give(&picture->derived, pod);
    derived_weigh(picture, KEPT_POD_WEIGHT);
}

void derived_keep_atom(struct picture *picture, const struct atom *atom)
{
    shared_retain(atom);
    shared_give(&picture->derived, atom);
}

void *picture_array(struct picture *picture, size_t item_size)
{
    derived_weigh(picture, item_size * picture->slot_count);
    return arena_alloc(&picture->derived, picture->slot_count, item_size);
}

void picture_follow(struct picture *picture,
                    void (*refresh)(void *context, const struct node_info *info), void *context)
{
    struct derivations *derivations = derivations_of(picture);

    vec_push_in(&picture->derived, &derivations->followers, (struct follower){refresh, context});
    VEC_EACH(info, &picture->by_zone)
        refresh(context, *info);
}

static int64_t amount_of(const struct load *load, const struct pod *pod)
{
    if (pod->class->priority < load->least_priority)
        return 0;
    return load->amount ? load->amount(pod, load->name)
                        : resources_get(pod->class->requests, load->name);
}

static void measure(const struct load *load, const struct node_info *info)
{
    int64_t sum = 0;

    VEC_EACH(resident, &info->pods)
        sum = add_saturating(sum, amount_of(load, resident->pod));
    load->requested[info->site.index] = sum;
    load->allocatable[info->site.index] = resources_get(info->node->allocatable, load->name);
}

static const struct load *load_for(struct picture *picture, struct load wanted)
{
    struct derivations *derivations = derivations_of(picture);

    VEC_EACH(known, &derivations->loads)
        if ((*known)->name == wanted.name && (*known)->amount == wanted.amount &&
            (*known)->least_priority == wanted.least_priority)
            return *known;

    struct load *load = arena_copy(&picture->derived, &wanted, 1, sizeof(wanted));

    derived_keep_atom(picture, load->name);
    derived_weigh(picture, MEMO_WEIGHT);
    load->allocatable = picture_array(picture, sizeof(int64_t));
    load->requested = picture_array(picture, sizeof(int64_t));
    VEC_EACH(info, &picture->by_zone)
        measure(load, *info);
    vec_push_in(&picture->derived, &derivations->loads, load);
    return load;
}

const struct load *picture_load(struct picture *picture, const struct atom *name,
                                int64_t (*amount)(const struct pod *, const struct atom *))
{
    return load_for(picture, (struct load){name, amount, .least_priority = INT32_MIN});
}

const struct load *picture_firm_load(struct picture *picture, const struct atom *name,
                                     int32_t priority)
{
    return load_for(picture, (struct load){name, .least_priority = priority});
}

void derived_measure(struct picture *picture, const struct node_info *info)
{
    if (picture->derivations)
        VEC_EACH(load, &picture->derivations->loads)
            measure(*load, info);
}

void derived_move_pod(struct picture *picture, const struct node_info *info, const struct pod *pod,
                      int32_t change)
{
    if (!picture->derivations)
        return;
    VEC_EACH(load, &picture->derivations->loads) {
        int64_t *sum = &(*load)->requested[info->site.index];

        /* Nothing can be taken from a sum that has saturated. */
        if (*sum == INT64_MAX)
            measure(*load, info);
        else
            *sum = add_saturating(*sum, change * amount_of(*load, pod));
    }
}

uint32_t domains_number(const struct domains *domains, const struct atom *value)
{
    const struct numbering *numbering = (const struct numbering *)domains;
    const uint32_t *number = map_get_bytes(numbering->numbers, &value, sizeof(void *));

    return number ? *number : 0;
}

static uint32_t number_node(struct picture *picture, struct numbering *numbering,
                            const struct node_info *info)
{
    const struct atom *value = site_label(&info->site, numbering->domains.key);

    if (numbering->domains.key == KNOWN(FIELD_NODE_NAME))
        return info->site.index + 1;
    if (!value)
        return 0;

    struct map_entry *entry = map_entry_for(numbering->numbers, &value, sizeof(void *));

    if (!entry->value) {
        uint32_t number = map_count(numbering->numbers);

        entry->value = arena_copy(&picture->derived, &number, 1, sizeof(number));
        derived_keep_atom(picture, value);
        derived_weigh(picture, DOMAIN_WEIGHT);
    }
    return *(uint32_t *)entry->value;
}

static bool is_label_of_any(const struct picture *picture, const struct atom *key)
{
    VEC_EACH(info, &picture->by_zone)
        if (site_label(&(*info)->site, key))
            return true;
    return false;
}

static void number_nodes(struct picture *picture, struct numbering *numbering)
{
    struct derivations *derivations = derivations_of(picture);
    struct domains *domains = &numbering->domains;

    bool by_node = domains->key == KNOWN(FIELD_NODE_NAME);

    if (!by_node && !is_label_of_any(picture, domains->key)) {
        if (!derivations->no_domains)
            derivations->no_domains = picture_array(picture, sizeof(uint32_t));
        domains->of_slot = derivations->no_domains;
        domains->limit = 1;
        return;
    }
    domains->of_slot = picture_array(picture, sizeof(uint32_t));
    VEC_EACH(info, &picture->by_zone)
        domains->of_slot[(*info)->site.index] = number_node(picture, numbering, *info);
    /* Numbers are not used twice. With a quarter to spare, running out is rare enough. */
    domains->limit = by_node ? picture->slot_count + 1 : map_count(numbering->numbers) * 5 / 4 + 16;
}

const struct domains *picture_domains(struct picture *picture, const struct atom *key)
{
    struct derivations *derivations = derivations_of(picture);
    SCOPED_BUF(name);

    buf_add_text(&name, "derived");
    memo_add_pointer(&name, key);

    void **slot = picture_memo(picture, &name);

    if (!*slot) {
        struct numbering *numbering = ARENA_NEW(&picture->derived, struct numbering);

        derived_keep_atom(picture, key);
        numbering->domains.key = key;
        numbering->numbers = map_new_in(&picture->derived);
        number_nodes(picture, numbering);
        vec_push_in(&picture->derived, &derivations->numberings, numbering);
        *slot = numbering;
    }
    return *slot;
}

void derived_relabel(struct picture *picture, const struct node_info *info)
{
    if (!picture->derivations)
        return;
    VEC_EACH(numbering, &picture->derivations->numberings) {
        uint32_t number = number_node(picture, *numbering, info);

        if (number >= (*numbering)->domains.limit) {
            derived_drop(picture);
            return;
        }
        (*numbering)->domains.of_slot[info->site.index] = number;
    }
    VEC_EACH(follower, &picture->derivations->followers)
        follower->refresh(follower->context, info);
}
