/* What a MachineHealthCheck of either version asks for, and what it makes of one Machine. Pure. */
#pragma once

#include "control/clusterapi/conditions.h"

struct health_rule {
    const char *type;
    const char *status;
    int64_t timeout_ms;
};

struct health_rule_list {
    struct health_rule *items;
    uint32_t count;
    uint32_t capacity;
};

struct health_rules {
    struct health_rule_list node;
    struct health_rule_list machine;
    int64_t startup_ms; /* 0 for no limit */

    /* Remediation is allowed while this many Machines are not known to be healthy. */
    int64_t least;
    int64_t most;
    bool most_is_percent;
    const char *limit; /* the same for people, such as "maxUnhealthy is 40%" */
};

/* The result borrows from `check`. An error names the field. */
MUST_CHECK bool health_rules_read(const struct json *check, struct arena *arena,
                                  struct health_rules *out, struct error *err);

/* How many more of `total` may turn unhealthy; negative if remediation is not allowed. */
int64_t health_rules_allowance(const struct health_rules *rules, int64_t total, int64_t unhealthy);

/* Whether the check covers the Machine: it is selected, and neither paused nor exempt. */
bool health_check_covers(const struct json *check, const struct json *machine);

/* Whether the Cluster's API server has come up, so that Machines are judged by their Nodes. */
bool health_expects_nodes(const struct json *cluster);

/* The name in the Machine's nodeRef, or "". */
const char *health_node_name(const struct json *machine);

struct health_subject {
    const struct json *cluster;
    const struct json *machine;
    const struct node *node; /* NULL if a current view has none, or none is expected */
    int64_t now_ms;
};

enum health_state {
    HEALTH_UNDECIDED, /* it is starting, leaving, or within a timeout */
    HEALTH_GOOD,
    HEALTH_BAD,
};

struct health_verdict {
    enum health_state state;
    int64_t next_ms;    /* when time alone would make it bad, or NEVER_MS */
    const char *reason; /* these three for a bad one */
    const char *legacy_reason;
    const char *message;
};

struct health_verdict health_judge(const struct health_rules *rules,
                                   const struct health_subject *subject, struct arena *arena);
