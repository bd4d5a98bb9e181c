/* ImageLocality. An image is worth its size times the share of the nodes that hold it, so that the
 * first node to pull it does not draw every replica. */
#include <string.h>

#include "base/alloc.h"
#include "solve/schedule/score_plugins.h"

#define LEAST_BYTES (INT64_C(23) << 20)
#define MOST_BYTES_PER_CONTAINER (INT64_C(1000) << 20)

/* An image name that some node has, which keeps its atom alive. */
struct holding {
    int64_t size_bytes; /* as the first node gave it */
    uint32_t node_count;
    uint64_t visit; /* the last to count it, as a node may list a name twice */

    bool *on_slot; /* derived; NULL until a pod asks, and stale after `generation` */
    uint64_t generation;
};

struct image_index {
    const struct picture *picture;
    struct map holdings; /* by the name's address */
    uint64_t visits;
};

struct image_index *image_index_new(const struct picture *picture)
{
    struct image_index *index = NEW(struct image_index);

    index->picture = picture;
    return index;
}

void image_index_free(struct image_index *index)
{
    if (index)
        map_done_with(&index->holdings, free);
    free(index);
}

static bool knows_slots(const struct image_index *index, const struct holding *holding)
{
    return holding->on_slot && holding->generation == index->picture->generation;
}

static void count_images(struct image_index *index, const struct makeup *makeup, uint32_t slot,
                         bool held)
{
    index->visits++;
    VEC_EACH(image, &makeup->images) {
        struct map_entry *entry = map_entry_for(&index->holdings, &image->name, sizeof(void *));

        if (!entry->value)
            entry->value = NEW(struct holding);

        struct holding *holding = entry->value;

        if (holding->visit == index->visits)
            continue;
        holding->visit = index->visits;
        if (held && !holding->node_count)
            holding->size_bytes = image->size_bytes;
        holding->node_count += held ? 1 : -1U;
        if (knows_slots(index, holding))
            holding->on_slot[slot] = held;
    }
}

static struct holding *find_holding(const struct image_index *index, const struct image *image)
{
    return map_get_bytes(&index->holdings, &image->name, sizeof(void *));
}

void image_index_update(struct image_index *index, const struct node_info *info,
                        const struct node *before)
{
    const struct makeup *old = before ? before->makeup : NULL;
    const struct makeup *new = info->node ? info->node->makeup : NULL;

    if (old == new)
        return;
    if (old)
        count_images(index, old, info->site.index, false);
    if (new)
        count_images(index, new, info->site.index, true);
    for (uint32_t i = 0; old && i < old->images.count; i++) {
        const struct image *image = &old->images.items[i];
        const struct holding *holding = find_holding(index, image);

        if (holding && !holding->node_count)
            free(map_remove_bytes(&index->holdings, &image->name, sizeof(void *)));
    }
}

static bool has_image(const struct node_info *info, const struct atom *name)
{
    if (!info || !info->node)
        return false;
    VEC_EACH(image, &info->node->makeup->images)
        if (image->name == name)
            return true;
    return false;
}

static void find_slots(struct picture *picture, struct holding *holding, const struct atom *name)
{
    holding->on_slot = picture_array(picture, sizeof(bool));
    holding->generation = picture->generation;
    for (uint32_t slot = 0; slot < picture->slot_count; slot++)
        holding->on_slot[slot] = has_image(picture->slots[slot], name);
}

void score_images(const struct sheet *sheet, struct image_index *index)
{
    struct picture *picture = sheet->attempt->picture;
    const struct makeup *makeup = sheet->attempt->pod->makeup;
    int64_t weight = sheet_weight(sheet, PLUGIN_IMAGE_LOCALITY);
    int64_t most = MOST_BYTES_PER_CONTAINER * makeup->images.count;
    bool held = false;

    if (!weight || !map_count(&index->holdings))
        return;
    memset(sheet->raw, 0, sheet->feasible.count * sizeof(*sheet->raw));
    VEC_EACH(image, &makeup->images) {
        struct holding *holding = find_holding(index, image);

        if (!holding)
            continue;

        double share = (double)holding->node_count / picture->node_count;
        int64_t worth = (int64_t)MIN((double)holding->size_bytes * share, (double)most);

        if (!knows_slots(index, holding))
            find_slots(picture, holding, image->name);
        for (uint32_t j = 0; j < sheet->feasible.count; j++)
            sheet->raw[j] =
                MIN(sheet->raw[j] + worth * holding->on_slot[sheet->feasible.items[j]], most);
        held = true;
    }
    for (uint32_t i = 0; held && i < sheet->feasible.count; i++)
        if (sheet->raw[i] > LEAST_BYTES)
            sheet->totals[i] +=
                weight * (TOP_SCORE * (sheet->raw[i] - LEAST_BYTES) / (most - LEAST_BYTES));
}
