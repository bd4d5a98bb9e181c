/* What is true of a snapshot's pools and hosts, whatever the method of disruption. */
#include "solve/candidacy_facts.h"

#include "base/text.h"
#include "model/names.h"
#include "model/repair.h"
#include "solve/drift.h"

/* Karpenter's scales, so that the same annotations and priorities protect the same nodes. */
#define DELETION_COST_UNIT (double)(1 << 27)
#define PRIORITY_UNIT (double)(1 << 25)
#define MOST_POD_COST 10.0

struct pool_facts *facts_of_host(const struct candidacy *candidacy, const struct host *host)
{
    const struct atom *name = labels_get(host_labels(host), KNOWN(LABEL_NODE_POOL));

    return host->claim && name ? map_get(candidacy->pools, name->text) : NULL;
}

const struct catalog *catalog_of_host(const struct candidacy *candidacy, const struct host *host)
{
    const struct pool_facts *facts = facts_of_host(candidacy, host);

    if (facts || !host->claim)
        return facts ? facts->catalog : NULL;
    return snapshot_find(candidacy->snapshot, KIND_CATALOG, NULL, host->claim->spec.class_ref.key);
}

static void count_host(struct candidacy *candidacy, const struct host *host)
{
    struct pool_facts *facts = facts_of_host(candidacy, host);
    bool unhealthy = node_ailment(host->node, catalog_of_host(candidacy, host)).condition;

    candidacy->health.nodes++;
    candidacy->health.unhealthy += unhealthy;
    if (!facts)
        return;
    facts->health.nodes++;
    facts->health.unhealthy += unhealthy;
    if (host_is_initialized(host) &&
        !conditions_true(host->claim->conditions, CONDITION_INSTANCE_TERMINATING)) {
        facts->budget.nodes++;
        facts->budget.disrupted += host_is_leaving(host) || !node_is_ready(host->node);
    }
}

struct group_slack *candidacy_slack(struct candidacy *candidacy, const struct host *host)
{
    const struct node_group *group =
        catalog_group_of(catalog_of_host(candidacy, host), host_labels(host));

    return group ? map_get(candidacy->groups, group->name->text) : NULL;
}

/* A group has shrunk by the time that a claim's instance is terminating. */
static void count_in_group(struct candidacy *candidacy, const struct host *host,
                           struct arena *arena)
{
    const struct node_group *group =
        catalog_group_of(catalog_of_host(candidacy, host), host_labels(host));

    if (!group)
        return;

    struct group_slack *slack = map_get(candidacy->groups, group->name->text);

    if (!slack) {
        slack = ARENA_NEW(arena, struct group_slack);
        *slack = (struct group_slack){group, group->removable};
        map_put(candidacy->groups, group->name->text, slack);
    }
    if (slack->spare && host_is_leaving(host) &&
        !conditions_true(host->claim->conditions, CONDITION_INSTANCE_TERMINATING))
        slack->spare--;
}

static void settle_budget(struct pool_facts *facts, int64_t now_ms)
{
    const struct pool_disruption *rules = &facts->pool->disruption;
    struct pool_budget *budget = &facts->budget;

    for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++) {
        uint32_t limit = budgets_limit(rules, reason, budget->nodes, now_ms);

        budget->limit[reason] = limit;
        budget->allowed[reason] = limit - MIN(limit, budget->disrupted);
        if (!budget->allowed[reason])
            budget->reopens_ms[reason] =
                budgets_reopen_ms(rules, reason, budget->nodes, budget->disrupted, now_ms);
    }
}

struct candidacy *candidacy_new(const struct snapshot *snapshot, struct arena *arena)
{
    struct candidacy *candidacy = ARENA_NEW(arena, struct candidacy);

    *candidacy = (struct candidacy){snapshot, map_new_in(arena), pdb_index_new(snapshot, arena),
                                    map_new_in(arena)};
    VEC_EACH(object, &snapshot->objects[KIND_NODE_POOL]) {
        struct pool_facts *facts = ARENA_NEW(arena, struct pool_facts);

        facts->pool = (const struct node_pool *)*object;
        facts->catalog =
            snapshot_catalog(snapshot, facts->pool->meta.name, facts->pool->spec.class_ref.key);
        map_put(candidacy->pools, (*object)->name, facts);
    }
    VEC_EACH(host, &snapshot->hosts) {
        if ((*host)->node)
            count_host(candidacy, *host);
        count_in_group(candidacy, *host, arena);
    }
    MAP_EACH(entry, candidacy->pools)
        settle_budget(entry->value, snapshot->now_ms);
    return candidacy;
}

void candidacy_hold_adopted(struct candidacy *candidacy, enum adopted_hold hold)
{
    candidacy->hold = hold;
}

void candidacy_widen_budgets(struct candidacy *candidacy)
{
    MAP_EACH(entry, candidacy->pools) {
        struct pool_budget *budget = &((struct pool_facts *)entry->value)->budget;

        if (budget->limit[REASON_UNDERUTILIZED] || budget->reopens_ms[REASON_UNDERUTILIZED])
            budget->limit[REASON_UNDERUTILIZED] = budget->allowed[REASON_UNDERUTILIZED] =
                BUDGET_UNLIMITED;
    }
}

/* Every claim that tenon plans has seats from its creation, even if they are none. The only other
 * that it makes succeeds a Machine. Neither annotation enters a hash. */
bool claim_is_adopted(const struct node_claim *claim)
{
    return !labels_get_text(claim->annotations, ANNOTATION_SEATS) &&
           !labels_get_text(claim->annotations, ANNOTATION_SUCCEEDS);
}

bool host_is_held(const struct host *host, const struct node_pool *pool, enum adopted_hold hold)
{
    if (hold == HOLD_NONE || !pool || !host->claim || !claim_is_adopted(host->claim))
        return false;

    const char *consent = labels_get_text(pool->annotations, ANNOTATION_CONSOLIDATE_ADOPTED);

    return consent ? !text_equal(consent, VALUE_TRUE) : hold == HOLD_UNLESS_ALLOWED;
}

void candidacy_turn_off_repair(struct candidacy *candidacy)
{
    candidacy->repair_is_off = true;
}

struct pdb_index *candidacy_pdbs(struct candidacy *candidacy)
{
    return candidacy->pdbs;
}

struct pool_budget candidacy_pool_budget(struct candidacy *candidacy, const struct node_pool *pool)
{
    const struct pool_facts *facts = map_get(candidacy->pools, pool->meta.name);

    return facts ? facts->budget : (struct pool_budget){0};
}

uint32_t candidacy_budget(struct candidacy *candidacy, const struct node_pool *pool,
                          enum disruption_reason reason)
{
    return candidacy_pool_budget(candidacy, pool).allowed[reason];
}

const struct node_pool *candidacy_pool(struct candidacy *candidacy, const struct host *host)
{
    const struct pool_facts *facts = facts_of_host(candidacy, host);

    return facts ? facts->pool : NULL;
}

const struct offering *candidacy_offering(struct candidacy *candidacy, const struct host *host)
{
    const struct labels *labels = host_labels(host);
    const struct instance_type *type = catalog_find(catalog_of_host(candidacy, host),
                                                    labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE)));

    return type ? instance_type_offering(type, labels) : NULL;
}

int64_t claim_consolidatable_ms(const struct node_claim *claim, const struct node_pool *pool)
{
    const struct condition *initialized = conditions_find(claim->conditions, CONDITION_INITIALIZED);

    if (pool->is_static || !initialized || initialized->status != CONDITION_TRUE)
        return NEVER_MS;
    return add_saturating(claim->last_pod_event_ms ? claim->last_pod_event_ms
                                                   : initialized->changed_ms,
                          pool->disruption.consolidate_after_ms);
}

int64_t claim_expiry_ms(const struct node_claim *claim)
{
    return claim->meta.created_ms
               ? add_saturating(claim->meta.created_ms, claim->spec.expire_after_ms)
               : NEVER_MS;
}

bool candidacy_is_settling(struct candidacy *candidacy, const struct host *host)
{
    const struct node_pool *pool = candidacy_pool(candidacy, host);
    int64_t due_ms = pool ? claim_consolidatable_ms(host->claim, pool) : NEVER_MS;

    /* A node that is never consolidated is a good home for pods. */
    return due_ms != NEVER_MS && pool->disruption.consolidate_after_ms &&
           due_ms > candidacy->snapshot->now_ms;
}

int64_t candidacy_drifted_ms(struct candidacy *candidacy, const struct host *host)
{
    const struct pool_facts *facts = facts_of_host(candidacy, host);
    int64_t now_ms = candidacy->snapshot->now_ms;

    if (!facts)
        return 0;

    const struct condition *drifted = conditions_find(host->claim->conditions, CONDITION_DRIFTED);
    struct drift_case subject = {host, facts->pool, facts->catalog, .now_ms = now_ms};

    if (drifted && drifted->status == CONDITION_TRUE)
        return MAX(drifted->changed_ms, 1);
    return claim_drift(&subject) ? now_ms : 0;
}

double host_disruption_cost(const struct host *host)
{
    double total = 1;

    VEC_EACH(pod, &host->pods) {
        double cost = 1 + (*pod)->extras->deletion_cost / DELETION_COST_UNIT +
                      (*pod)->class->priority / PRIORITY_UNIT;

        /* However cheap it claims to be, a pod that cannot be placed is not given up unseen. */
        if ((*pod)->class->refusal)
            cost = MAX(cost, 1);
        if (pod_is_reschedulable(*pod) && cost > 0)
            total += MIN(cost, MOST_POD_COST);
    }
    return total;
}

bool host_is_empty(const struct host *host)
{
    return host_disruption_cost(host) <= 1;
}
