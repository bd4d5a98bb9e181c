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
