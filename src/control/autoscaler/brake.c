/* The brake's periods, and how it makes itself heard. */
#include "control/autoscaler/brake.h"

#include "base/alloc.h"
#include "model/pool.h"

#define PERIOD_MS (15 * MINUTE_MS)
#define LAPSE_MS (5 * MINUTE_MS)
#define SPEAK_EVERY_MS MINUTE_MS
#define SHARES 5
#define LEAST_SHARE 3U

static void speak(const struct controller *controller, struct mass_removal removal)
{
    const struct control *control = controller->control;
    AUTO_FREE char *message = xprintf(
        "%u of %u %s, which is too many to remove at once; %s%s", removal.count, removal.total,
        removal.what,
        removal.until ? "none goes until " : "a fifth of the fleet may go after each 15 minutes",
        removal.until ? removal.until : "");

    log_warn(&controller->log, "holding back a mass removal", "reason", removal.reason, "detail",
             message, "hint", "check that this is the right cluster, cloud account and region");
    STATE_EACH(struct node_pool, pool, control->state, KIND_NODE_POOL)
        control_warning(control, pool, "RemovalsHeld", message);
}

bool brake_lets_one_go(struct brake *brake, const struct controller *controller,
                       struct mass_removal removal)
{
    int64_t now_ms = platform_monotonic_ms(controller->control->platform);

    if (!brake->asked_ms || now_ms - brake->asked_ms > LAPSE_MS)
        *brake = (struct brake){.opens_ms = now_ms + PERIOD_MS,
                                .share = MAX(LEAST_SHARE, (removal.total + SHARES - 1) / SHARES)};
    brake->asked_ms = now_ms;
    if (removal.until || now_ms >= brake->opens_ms) {
        brake->opens_ms = now_ms + PERIOD_MS;
        brake->allowance = removal.until ? 0 : brake->share;
    }
    if (brake->allowance > 0) {
        brake->allowance--;
        return true;
    }
    metric_add(metrics_counter(controller->control->metrics, "tenon_removals_held_total",
                               "Times that a removal was put off because too many were due.",
                               METRIC_LABELS("reason")),
               METRIC_LABELS(removal.reason), 1);
    if (now_ms >= brake->speaks_ms) {
        brake->speaks_ms = now_ms + SPEAK_EVERY_MS;
        speak(controller, removal);
    }
    return false;
}
