/* A plan, for people and for programs. */
#pragma once

#include "report/page.h"
#include "solve/disruption.h"

#define HELD_BACK_NOTE                                                                      \
    "a run consolidates nodes that Karpenter launched only with --consolidate-adopted, or " \
    "once their pool has " ANNOTATION_CONSOLIDATE_ADOPTED "=true"

struct plan_report {
    const struct plan *plan;
    const struct plan *without_headroom; /* NULL unless a pool reserves some */
    double solve_seconds;
    double spot_discount; /* behind the plan's spot prices, if they are assumed */
    struct screen screen;
    bool lacks_pools;

    struct disruption_plan disruptions;
    double fleet_price;       /* of the pools' nodes that are not leaving, in dollars per hour */
    bool fleet_price_assumed; /* it, or a replacement's, rests on the spot discount */

    const struct takeover *takeover; /* or NULL */
};

void plan_report_write(struct buf *out, const struct plan_report *report,
                       enum report_format format);

/* The caller owns the result. */
struct json *planned_claim_json(const struct planned_claim *claim, const char *name);

/* Says how to go on, if pods are left over because the input has no NodePool. */
void plan_report_advise(const struct page *page, const struct plan_report *report);

void plan_report_table(struct buf *out, const struct plan_report *report, bool wide);

/* For a plan that has CapacityBuffers. The caller owns the JSON. */
struct json *plan_buffers_json(const struct plan *plan);
void plan_buffers_table(const struct page *page, const struct plan *plan);

/* A name for each of the plan's claims: its pool's, and a number that counts within the pool.
 * Those of the disruptions' replacements follow. */
const char *const *plan_claim_names(struct arena *arena, const struct plan_report *report);

/* What the disruptions save together, and what the pools' nodes cost after the whole plan. */
double plan_report_savings(const struct plan_report *report);
double plan_report_final_price(const struct plan_report *report);

/* A label of the offering that the claim prefers; "" if it has none. */
const char *planned_claim_label(const struct planned_claim *claim, const struct atom *key);

/* Whether a claim's price rests on the assumed spot discount. */
bool plan_assumes_spot_price(const struct plan *plan);
bool plan_report_assumes_spot_price(const struct plan_report *report);

/* What the plan costs, in dollars per hour, beyond `without_headroom`. */
double plan_report_headroom_cost(const struct plan_report *report);
