#include "control/autoscaler/claim_batches.h"

#include "base/map.h"
#include "codec/encode.h"
#include "control/autoscaler/claim_manifest.h"
#include "model/names.h"

struct group {
    uint32_t unplaced;
    struct launch_batch next;
};

static struct group *group_of(struct map *groups, const struct planned_claim *planned,
                              struct arena *arena)
{
    AUTO_JSON struct json *manifest = claim_manifest(planned, "any");
    SCOPED_BUF(likeness);

    json_remove(json_ensure_object(manifest, "metadata.annotations"), ANNOTATION_SEATS);
    json_write(&likeness, manifest);

    struct map_entry *entry = map_entry_for(groups, buf_text(&likeness), likeness.length);

    if (!entry->value)
        entry->value = ARENA_NEW(arena, struct group);
    return entry->value;
}

static struct launch_batch take_place(struct group *group, struct platform *platform)
{
    if (!group)
        return (struct launch_batch){0};
    if (group->next.index == group->next.size) {
        if (group->unplaced < 2)
            return (struct launch_batch){0};
        group->next = launch_batch_new(&platform->rng, platform_now_ms(platform),
                                       MIN(group->unplaced, LAUNCH_BATCH_MOST_CLAIMS));
    }

    struct launch_batch place = group->next;

    group->next.index++;
    group->unplaced--;
    return place;
}

const struct launch_batch *claim_batches(struct provider *provider, struct platform *platform,
                                         const struct planned_claim *const *planned, uint32_t count,
                                         struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct map *by_likeness = map_new_in(&scratch);
    VEC(struct group *) groups = {0};
    VEC(struct launch_batch) places = {0};

    for (uint32_t i = 0; i < count; i++) {
        struct group *group = NULL;

        if (provider_batches(provider, planned[i]->offering)) {
            group = group_of(by_likeness, planned[i], &scratch);
            group->unplaced++;
        }
        vec_push_in(&scratch, &groups, group);
    }
    VEC_EACH(group, &groups)
        vec_push_in(arena, &places, take_place(*group, platform));
    return places.items;
}
