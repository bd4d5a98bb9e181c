/* The gauges follow every estimate. A pool's Event and log line are repeated before the Event
 * expires, and sooner if the saving has changed much. */
#include "control/autoscaler/disruption/held_notices.h"

#include <math.h>

#include "base/alloc.h"
#include "control/autoscaler/fleet.h"

#define REPEAT_MS (45 * MINUTE_MS)
#define REWORD_MS (2 * MINUTE_MS)
#define NOTABLE_CHANGE 0.1

struct told {
    double savings;
    int64_t at_ms;
};

static bool is_news(const struct told *told, double savings, int64_t now_ms)
{
    bool changed = fabs(savings - told->savings) > NOTABLE_CHANGE * told->savings;

    return !told->at_ms || now_ms - told->at_ms >= (changed ? REWORD_MS : REPEAT_MS);
}

static void tell(const struct control *control, const struct log *log, const struct held_pool *held)
{
    static const char remedy[] = "annotate the NodePool " ANNOTATION_CONSOLIDATE_ADOPTED "=true";
    AUTO_FREE char *message =
        xprintf("Consolidating %u node%s that Karpenter launched would save $%.4f an hour. To "
                "allow it, %s",
                held->removed, held->removed == 1 ? "" : "s", held->savings, remedy);

    log_info(log, "holding back consolidation of nodes that Karpenter launched", "nodepool",
             held->pool->meta.name, "nodes", LOG_VALUE("%u", held->removed), "saving",
             LOG_VALUE("%.4f", held->savings), "to-allow", remedy);
    control_event(control, held->pool, "ConsolidationHeld", message);
}

void held_notices_publish(struct held_notices *notices, const struct control *control,
                          const struct log *log, const struct held_back *held)
{
    struct metric *nodes = metrics_gauge(control->metrics, "tenon_consolidation_held_nodes",
                                         "Nodes that Karpenter launched, and that would be "
                                         "candidates if consolidation were allowed.",
                                         METRIC_LABELS("nodepool"));
    struct metric *savings =
        metrics_gauge(control->metrics, "tenon_consolidation_held_savings_dollars_per_hour",
                      "What consolidating the nodes that Karpenter launched would save.",
                      METRIC_LABELS("nodepool"));
    struct held_notices next = {0};
    int64_t now_ms = control_now_ms(control);

    next.told = map_new_in(&next.arena);
    metric_clear(nodes);
    metric_clear(savings);
    VEC_EACH(entry, &held->pools) {
        const char *name = entry->pool->meta.name;
        const struct told *old = notices->told ? map_get(notices->told, name) : NULL;
        struct told told = old ? *old : (struct told){0};

        if (!fleet_serves(control, &entry->pool->spec.class_ref))
            continue;
        metric_set(nodes, METRIC_LABELS(name), entry->nodes);
        metric_set(savings, METRIC_LABELS(name), entry->savings);
        if (entry->removed && is_news(&told, entry->savings, now_ms)) {
            tell(control, log, entry);
            told = (struct told){entry->savings, now_ms};
        }
        map_put(next.told, name, arena_copy(&next.arena, &told, 1, sizeof(told)));
    }
    held_notices_done(notices);
    *notices = next;
}

void held_notices_done(struct held_notices *notices)
{
    arena_done(&notices->arena);
}
