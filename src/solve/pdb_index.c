/* Each budget is filed under one label that its selector demands, the one that the fewest other
 * budgets demand, or else under its namespace alone. Answers are kept by label set. */
#include "solve/pdb_index.h"

#include "base/map.h"
#include "model/pod_labels.h"

struct shelf_key {
    const struct atom *namespace;
    struct label label; /* zeroed for the budgets that demand none */
};

struct shelf {
    uint32_t demand;
    VEC(const struct disruption_budget *) budgets;
};

struct head_count {
    uint32_t expected;
    uint32_t healthy;
};

struct pdb_index {
    const struct snapshot *snapshot;
    struct arena *arena;
    struct map *shelves;
    struct map *answers;
    struct map *lists;       /* each distinct answer, by its budgets */
    struct map *head_counts; /* by budget; NULL until one is needed */
};

static void *zeroed_for(struct pdb_index *index, struct map *map, const void *key, size_t key_size,
                        size_t size)
{
    struct map_entry *entry = map_entry_for(map, key, key_size);

    if (!entry->value)
        entry->value = arena_alloc(index->arena, 1, size);
    return entry->value;
}

static struct shelf *shelf_for(struct pdb_index *index, const struct disruption_budget *budget,
                               const struct atom *key, const struct atom *value)
{
    struct shelf_key place = {budget->meta.namespace, {key, value}};

    return zeroed_for(index, index->shelves, &place, sizeof(place), sizeof(struct shelf));
}

static bool demands_label(const struct requirement *requirement)
{
    return !requirement->complement && !requirement->may_be_absent;
}

static void count_demand(struct pdb_index *index, const struct disruption_budget *budget)
{
    VEC_EACH(requirement, &budget->selector.requirements)
        if (demands_label(requirement))
            VEC_EACH(value, requirement)
                shelf_for(index, budget, requirement->key, *value)->demand++;
}

static void file_budget(struct pdb_index *index, const struct disruption_budget *budget)
{
    const struct requirement *rarest = NULL;
    uint64_t least = UINT64_MAX;

    VEC_EACH(requirement, &budget->selector.requirements) {
        uint64_t demand = 0;

        if (!demands_label(requirement))
            continue;
        VEC_EACH(value, requirement)
            demand += shelf_for(index, budget, requirement->key, *value)->demand;
        if (demand < least) {
            least = demand;
            rarest = requirement;
        }
    }
    for (uint32_t i = 0; i < (rarest ? rarest->count : 1); i++) {
        struct shelf *shelf = rarest ? shelf_for(index, budget, rarest->key, rarest->items[i])
                                     : shelf_for(index, budget, NULL, NULL);

        vec_push_in(index->arena, &shelf->budgets, budget);
    }
}

struct pdb_index *pdb_index_new(const struct snapshot *snapshot, struct arena *arena)
{
    struct pdb_index *index = ARENA_NEW(arena, struct pdb_index);

    *index = (struct pdb_index){snapshot, arena, map_new_in(arena), map_new_in(arena),
                                map_new_in(arena)};
    VEC_EACH(budget, &snapshot->objects[KIND_DISRUPTION_BUDGET])
        count_demand(index, (const struct disruption_budget *)*budget);
    VEC_EACH(budget, &snapshot->objects[KIND_DISRUPTION_BUDGET])
        file_budget(index, (const struct disruption_budget *)*budget);
    return index;
}

static int compare_budgets(const void *a, const void *b)
{
    return object_compare(*(const struct object *const *)a, *(const struct object *const *)b);
}

static struct pdb_list *look_up(struct pdb_index *index, const struct pod *pod)
{
    const struct labels *labels = pod->meta.labels;
    VEC(const struct disruption_budget *) found = {0};

    for (uint32_t i = 0; i <= labels->count; i++) {
        struct shelf_key place = {pod->meta.namespace,
                                  i ? labels->items[i - 1] : (struct label){0}};
        const struct shelf *shelf = map_get_bytes(index->shelves, &place, sizeof(place));

        for (uint32_t j = 0; shelf && j < shelf->budgets.count; j++)
            if (disruption_budget_covers(shelf->budgets.items[j], pod))
                vec_push(&found, shelf->budgets.items[j]);
    }
    vec_sort(&found, compare_budgets);

    struct pdb_list *list =
        zeroed_for(index, index->lists, found.count ? (const void *)found.items : "",
                   found.count * sizeof(void *), sizeof(*list));

    if (list->count < found.count)
        *list = (struct pdb_list){
            arena_copy(index->arena, (const void *)found.items, found.count, sizeof(void *)),
            found.count};
    vec_done(&found);
    return list;
}

struct pdb_list pdb_index_covering(struct pdb_index *index, const struct pod *pod)
{
    if (!map_count(index->shelves))
        return (struct pdb_list){0};
    if (!pod_may_share_labels(pod))
        return *look_up(index, pod);

    const void *key[] = {pod->meta.namespace, pod->meta.labels};
    struct map_entry *answer = map_entry_for(index->answers, (const void *)key, sizeof(key));

    if (!answer->value)
        answer->value = look_up(index, pod);
    return *(struct pdb_list *)answer->value;
}

static struct head_count *heads_of(struct pdb_index *index, const struct disruption_budget *budget)
{
    uintptr_t key = (uintptr_t)budget;

    return zeroed_for(index, index->head_counts, &key, sizeof(key), sizeof(struct head_count));
}

static void count_pod(struct pdb_index *index, const struct pod *pod)
{
    struct pdb_list budgets = pdb_index_covering(index, pod);

    VEC_EACH(budget, &budgets) {
        struct head_count *heads = heads_of(index, *budget);

        heads->expected += pod_is_active(pod);
        heads->healthy += pod_is_active(pod) && pod->ready;
    }
}

uint32_t pdb_index_allowed(struct pdb_index *index, const struct disruption_budget *budget)
{
    if (!budget->lacks_status)
        return (uint32_t)budget->disruptions_allowed;
    if (!index->head_counts) {
        index->head_counts = map_new_in(index->arena);
        VEC_EACH(pod, &index->snapshot->objects[KIND_POD])
            count_pod(index, (const struct pod *)*pod);
        VEC_EACH(host, &index->snapshot->hosts)
            VEC_EACH(pod, &(*host)->pods)
                count_pod(index, *pod);
    }

    const struct head_count *heads = heads_of(index, budget);
    uint32_t limit = portion_of(budget->limit, heads->expected);
    uint32_t needed =
        budget->limits_unavailable ? heads->expected - MIN(limit, heads->expected) : limit;

    return heads->healthy - MIN(needed, heads->healthy);
}
