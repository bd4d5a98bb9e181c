/* Explanations, for people and for programs. */
#pragma once

#include "report/plan.h"
#include "solve/explain.h"

/* `report` holds the plan that is explained. */
void pod_explanation_write(struct buf *out, const struct pod_explanation *explanation,
                           const struct plan_report *report, enum report_format format);

struct nodes_report {
    struct host_list hosts;
    struct object_list pools;
    struct candidacy *candidacy;
    enum adopted_hold run_hold; /* candidates that it covers are marked */
    const struct disruption_plan *plan;
    struct screen screen;
    struct static_steps statics;
};

void nodes_report_write(struct buf *out, const struct nodes_report *report,
                        enum report_format format);

/* `explanation` is the host's entry in the JSON report; `foremost` the method of the table's row.
 */
typedef void node_visit_fn(void *context, const struct host *host, const struct json *explanation,
                           enum disruption_method foremost);
void nodes_report_each(const struct nodes_report *report, node_visit_fn *visit, void *context);

/* A pool's entry in the JSON report. The caller owns it. */
struct json *pool_budget_json(const struct nodes_report *report, const struct node_pool *pool);
