#include "solve/schedule/diagnosis.h"

#include <string.h>

#include "base/buf.h"

/* Reasons are mostly a few constants. An extender may have one for each node. */
#define REASONS_SEARCHED 32

void diagnosis_add(struct diagnosis *diagnosis, const char *reason, uint32_t nodes)
{
    if (!diagnosis || !nodes)
        return;
    for (uint32_t i = 0; i < MIN(diagnosis->reasons.count, REASONS_SEARCHED); i++) {
        if (diagnosis->reasons.items[i].reason == reason) {
            diagnosis->reasons.items[i].nodes += nodes;
            return;
        }
    }
    vec_push_in(diagnosis->arena, &diagnosis->reasons, (struct reason_count){reason, nodes});
}

static int compare_reasons(const void *a, const void *b)
{
    return strcmp(((const struct reason_count *)a)->reason,
                  ((const struct reason_count *)b)->reason);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *diagnosis_message(struct diagnosis *diagnosis, uint32_t node_count, struct arena *arena)
{
    const struct reason_count *reasons = diagnosis->reasons.items;
    VEC(const char *) entries = {0};
    uint32_t nodes = 0;
    SCOPED_BUF(list);

    vec_sort(&diagnosis->reasons, compare_reasons);
    for (uint32_t i = 0; i < diagnosis->reasons.count; i++) {
        nodes += reasons[i].nodes;
        if (i + 1 < diagnosis->reasons.count && !compare_reasons(&reasons[i], &reasons[i + 1]))
            continue;
        vec_push_in(diagnosis->arena, &entries,
                    arena_printf(diagnosis->arena, "%u %s", nodes, reasons[i].reason));
        nodes = 0;
    }
    /* As texts, so that 10 comes before 2. */
    vec_sort(&entries, compare_texts);
    VEC_EACH(entry, &entries) {
        buf_separate(&list, ", ");
        buf_add_text(&list, *entry);
    }
    return diagnosis_outright(buf_text(&list), node_count, arena);
}

const char *diagnosis_outright(const char *reason, uint32_t node_count, struct arena *arena)
{
    return arena_printf(arena, "0/%u nodes are available: %s.", node_count, reason);
}
