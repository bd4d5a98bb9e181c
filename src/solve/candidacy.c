/* The table of candidacy, at the end of this file, and the test behind each of its rows. */
#include "solve/candidacy.h"

#include "base/text.h"
#include "model/names.h"
#include "model/repair.h"
#include "model/surge.h"
#include "solve/candidacy_facts.h"
#include "solve/drift.h"
#include "solve/waiting.h"

/* One question about one host. `claim`, `node`, `facts` and `pool` may be NULL, except for a rule
 * that says that it needs them. */
struct inquiry {
    struct candidacy *candidacy;
    const struct host *host;
    enum disruption_method method;
    int64_t now_ms;
    const struct node_claim *claim;
    const struct node *node;
    const struct pool_facts *facts;
    const struct node_pool *pool;

    const struct candidacy_rule *rule;
    bool blocked;
    struct arena *arena; /* for `blockers`; NULL if yes or no is answer enough */
    struct blockers blockers;
};

static void PRINTF(4, 5) add_blocker(struct inquiry *q, const struct object *object,
                                     int64_t lapses_ms, const char *format, ...)
{
    struct blocker blocker = {q->rule->code, object, .lapses_ms = lapses_ms};
    va_list arguments;

    if (lapses_ms == NEVER_MS || lapses_ms <= q->now_ms)
        blocker.lapses_ms = 0;
    VEC_EACH(earlier, &q->blockers)
        if (earlier->code == blocker.code && earlier->object == object)
            return;
    va_start(arguments, format);
    blocker.message = arena_vprintf(q->arena, format, arguments);
    va_end(arguments);
    vec_push_in(q->arena, &q->blockers, blocker);
    q->blockers.routine |= q->rule->routine;
}

/* The arguments are worked out only if someone will read them. */
#define BLOCK(q, ...) ((q)->blocked = true, (q)->arena ? add_blocker(q, __VA_ARGS__) : (void)0)

static const struct object *machine(const struct inquiry *q)
{
    return q->node ? &q->node->meta : &q->claim->meta;
}

static void check_managed(struct inquiry *q)
{
    if (!q->claim)
        BLOCK(q, machine(q), 0, "no NodeClaim owns the node");
}

static void check_joined(struct inquiry *q)
{
    if (!q->node)
        BLOCK(q, &q->claim->meta, 0, "its machine has not joined the cluster");
}

static void check_initialized(struct inquiry *q)
{
    if (!host_is_initialized(q->host))
        BLOCK(q, machine(q), 0, "the node is not initialized yet");
}

static void check_deleting(struct inquiry *q)
{
    if (q->claim->meta.deleted_ms || machine(q)->deleted_ms)
        BLOCK(q, q->claim->meta.deleted_ms ? &q->claim->meta : machine(q), 0,
              "the node is being deleted already");
}

static void check_queued(struct inquiry *q)
{
    if (q->host->condemned)
        BLOCK(q, machine(q), 0, "a disruption under way has chosen the node already");
}

static void check_nominated(struct inquiry *q)
{
    if (q->host->nominated_until_ms > q->now_ms)
        BLOCK(q, machine(q), q->host->nominated_until_ms, "a pending pod is expected on the node");
}

static void check_pool_exists(struct inquiry *q)
{
    if (!q->pool)
        BLOCK(q, machine(q), 0, "there is no NodePool \"%s\"",
              atom_text(labels_get(host_labels(q->host), KNOWN(LABEL_NODE_POOL))));
}

static void check_pool_usable(struct inquiry *q)
{
    if (q->pool->invalid)
        BLOCK(q, &q->pool->meta, 0, "the pool is invalid: %s", q->pool->invalid);
    else if (!q->facts->catalog || !q->facts->catalog->types.count)
        BLOCK(q, &q->pool->meta, 0, "the pool's node class offers no instance types");
}

static void check_static_gate(struct inquiry *q)
{
    if (q->pool->is_static && !q->candidacy->snapshot->gates.static_capacity)
        BLOCK(q, &q->pool->meta, 0, "the pool's " STATIC_CAPACITY_IS_OFF);
}

static void check_dynamic(struct inquiry *q)
{
    if (q->pool->is_static)
        BLOCK(q, &q->pool->meta, 0, "the pool is static: only spec.replicas shrinks it");
}

static void check_paused(struct inquiry *q)
{
    if (q->pool->disruption.paused)
        BLOCK(q, &q->pool->meta, 0, "the pool has the annotation " ANNOTATION_PAUSE);
}

static void check_node_annotation(struct inquiry *q)
{
    if (text_equal(labels_get_text(q->node->annotations, ANNOTATION_DO_NOT_DISRUPT), VALUE_TRUE))
        BLOCK(q, machine(q), 0, "the node has the annotation " ANNOTATION_DO_NOT_DISRUPT);
}

/* The condition lags behind the pods and the pool, so the clock must agree with a true one. */
static void check_consolidatable(struct inquiry *q)
{
    const struct condition *mark = conditions_find(q->claim->conditions, CONDITION_CONSOLIDATABLE);
    int64_t wait_ms = q->pool->disruption.consolidate_after_ms;
    int64_t due_ms = claim_consolidatable_ms(q->claim, q->pool);

    if (q->pool->is_static)
        return;
    if (wait_ms == NEVER_MS)
        BLOCK(q, &q->pool->meta, 0, "the pool's consolidateAfter is Never");
    else if (candidacy_is_settling(q->candidacy, q->host))
        BLOCK(q, &q->claim->meta, due_ms, "its pods changed within consolidateAfter, %s",
              duration_format(wait_ms).text);
    else if (mark ? mark->status != CONDITION_TRUE : !q->pool->edited || due_ms == NEVER_MS)
        BLOCK(q, &q->claim->meta, 0, "the NodeClaim's condition Consolidatable is not True");
}

static void check_policy(struct inquiry *q)
{
    if (q->pool->disruption.policy == POLICY_WHEN_EMPTY)
        BLOCK(q, &q->pool->meta, 0, "the pool's consolidationPolicy is WhenEmpty");
}

static void check_empty(struct inquiry *q)
{
    if (!host_is_empty(q->host))
        BLOCK(q, machine(q), 0, "the node has pods that would have to move");
}

static void check_occupied(struct inquiry *q)
{
    if (host_is_empty(q->host))
        BLOCK(q, machine(q), 0, "the node is empty, which is a case for emptiness");
}

static void check_price(struct inquiry *q)
{
    const struct labels *labels = host_labels(q->host);

    if (!candidacy_offering(q->candidacy, q->host))
        BLOCK(q, machine(q), 0,
              "no price is known for instance type \"%s\", zone \"%s\" and capacity type \"%s\"",
              atom_text(labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE))),
              atom_text(labels_get(labels, KNOWN(LABEL_ZONE))),
              atom_text(labels_get(labels, KNOWN(LABEL_CAPACITY_TYPE))));
}

static void check_drifted(struct inquiry *q)
{
    if (!candidacy_drifted_ms(q->candidacy, q->host))
        BLOCK(q, &q->claim->meta, claim_rotation_ms(q->claim, q->pool), "the node has not drifted");
}

static void check_drift_halted(struct inquiry *q)
{
    const struct condition *halt = conditions_find(q->pool->conditions, CONDITION_DRIFT_HALTED);

    if (halt && halt->status == CONDITION_TRUE)
        BLOCK(q, &q->pool->meta, 0, "the pool's drift has halted: %s",
              *halt->message ? halt->message : halt->reason);
}

static void check_expired(struct inquiry *q)
{
    int64_t expiry_ms = claim_expiry_ms(q->claim);

    if (q->claim->spec.expire_after_ms == NEVER_MS)
        BLOCK(q, &q->claim->meta, 0, "the NodeClaim's expireAfter is Never");
    else if (expiry_ms > q->now_ms)
        BLOCK(q, &q->claim->meta, expiry_ms, "the NodeClaim is younger than its expireAfter, %s",
              duration_format(q->claim->spec.expire_after_ms).text);
}

static void check_repair_gate(struct inquiry *q)
{
    if (q->candidacy->repair_is_off)
        BLOCK(q, machine(q), 0, "the feature gate NodeRepair is off");
}

static void check_ailing(struct inquiry *q)
{
    struct ailment ailment = node_ailment(q->node, catalog_of_host(q->candidacy, q->host));

    if (!ailment.condition)
        BLOCK(q, machine(q), 0, "the node is healthy");
    else if (ailment.due_ms > q->now_ms)
        BLOCK(q, machine(q), ailment.due_ms, "its condition %s is %s, but may yet recover",
              ailment.condition->type, condition_status_name(ailment.condition->status));
}

static void check_outbreak(struct inquiry *q)
{
    struct health_count health = q->facts ? q->facts->health : q->candidacy->health;

    if (repair_is_halted(health.unhealthy, health.nodes))
        BLOCK(q, q->pool ? &q->pool->meta : machine(q), 0,
              "%u of the %s's %u nodes are unhealthy, which is more than 20%%", health.unhealthy,
              q->pool ? "pool" : "cluster", health.nodes);
}

static void check_budget(struct inquiry *q)
{
    enum disruption_reason reason = q->method == METHOD_EMPTINESS ? REASON_EMPTY
                                    : q->method == METHOD_DRIFT   ? REASON_DRIFTED
                                                                  : REASON_UNDERUTILIZED;
    const struct pool_budget *budget = &q->facts->budget;
    const char *fault = q->pool->disruption.budget_fault;

    if (fault)
        BLOCK(q, &q->pool->meta, 0, "the pool's budgets allow nothing: %s", fault);
    else if (!budget->limit[reason])
        BLOCK(q, &q->pool->meta, budget->reopens_ms[reason], "the pool's budget for %s is 0",
              disruption_reason_name(reason));
    else if (!budget->allowed[reason])
        BLOCK(q, &q->pool->meta, budget->reopens_ms[reason],
              "the pool's budget for %s is %u, with %u leaving or not Ready",
              disruption_reason_name(reason), budget->limit[reason], budget->disrupted);
}

static void check_group_size(struct inquiry *q)
{
    if (!q->facts->catalog || !q->facts->catalog->group_key || host_is_leaving(q->host))
        return;

    const struct group_slack *slack = candidacy_slack(q->candidacy, q->host);

    if (!slack)
        BLOCK(q, machine(q), 0, "its node class no longer offers its node group");
    else if (!slack->spare)
        BLOCK(q, machine(q), 0, "node group %s may not shrink: %s", slack->group->name->text,
              slack->group->floor);
}

static void check_adopted(struct inquiry *q)
{
    if (!host_is_held(q->host, q->pool, q->candidacy->hold))
        return;

    const char *consent = labels_get_text(q->pool->annotations, ANNOTATION_CONSOLIDATE_ADOPTED);

    if (consent)
        BLOCK(q, &q->pool->meta, 0,
              "Karpenter launched the node, and the pool's " ANNOTATION_CONSOLIDATE_ADOPTED
              " is \"%.40s\", not \"true\"",
              consent);
    else
        BLOCK(q, &q->pool->meta, 0,
              "Karpenter launched the node; allow its consolidation with --consolidate-adopted, "
              "or annotate the pool " ANNOTATION_CONSOLIDATE_ADOPTED "=true");
}

/* In order, if they are to be named. */
static const struct pod *const *pods_of(const struct inquiry *q)
{
    if (!q->arena || q->host->pods.count < 2)
        return q->host->pods.items;

    struct pod_vector pods = {0};

    VEC_EACH(pod, &q->host->pods)
        vec_push_in(q->arena, &pods, *pod);
    pods_sort(pods.items, pods.count);
    return pods.items;
}

static void check_pod_annotation(struct inquiry *q, const struct pod *pod)
{
    if (pod_is_active(pod) && pod_protected_until(pod) > q->now_ms)
        BLOCK(q, &pod->meta, pod_protected_until(pod),
              "pod %s has the annotation " ANNOTATION_DO_NOT_DISRUPT,
              object_key(q->arena, &pod->meta));
}

/* A pod's own annotation does not hide its budgets, since they would block once it had lapsed. */
static void check_pod_budgets(struct inquiry *q, const struct pod *pod)
{
    struct pdb_list budgets = pdb_index_covering(q->candidacy->pdbs, pod);

    if (!budgets.count || !pod_is_evictable(pod, NEVER_MS))
        return;
    VEC_EACH(item, &budgets) {
        const struct disruption_budget *budget = *item;

        if (budgets.count > 1)
            BLOCK(q, &budget->meta, 0,
                  "%s is one of %u PodDisruptionBudgets over pod %s, and Kubernetes evicts no pod "
                  "that has several",
                  object_key(q->arena, &budget->meta), budgets.count,
                  object_key(q->arena, &pod->meta));
        else if (!pdb_index_allowed(q->candidacy->pdbs, budget) &&
                 !disruption_budget_yields_to_surge(budget, pod) &&
                 (pod->ready || !budget->allows_unready))
            BLOCK(q, &budget->meta, 0, "%s allows no eviction of pod %s",
                  object_key(q->arena, &budget->meta), object_key(q->arena, &pod->meta));
    }
}

enum {
    EMPTINESS = 1 << METHOD_EMPTINESS,
    CONSOLIDATION = 1 << METHOD_CONSOLIDATION,
    DRIFT = 1 << METHOD_DRIFT,
    EXPIRATION = 1 << METHOD_EXPIRATION,
    REPAIR = 1 << METHOD_REPAIR,
    VOLUNTARY = EMPTINESS | CONSOLIDATION | DRIFT,
    EVERY_METHOD = (1 << METHOD_COUNT) - 1,
};

enum {
    HAS_CLAIM = 1,
    HAS_NODE = 2,
    HAS_POOL = 4,
};

/* clang-format off */
static const struct row {
    struct candidacy_rule rule;
    unsigned needs; /* without these, an earlier row has said so, and this one is passed over */
    void (*check)(struct inquiry *q);
    void (*check_pod)(struct inquiry *q, const struct pod *pod);
} table[] = {
    {{"Unmanaged", "No NodeClaim owns the node", EVERY_METHOD, .routine = true},
     0, check_managed},
    {{"NoNode", "The claim has no Node yet", VOLUNTARY | REPAIR, .routine = true},
     HAS_CLAIM, check_joined},
    {{"NotInitialized", "The node is not initialized", VOLUNTARY, .routine = true},
     HAS_CLAIM | HAS_NODE, check_initialized},
    {{"Deleting", "The node is being deleted", VOLUNTARY | EXPIRATION, .routine = true},
     HAS_CLAIM, check_deleting},
    {{"AlreadyChosen", "A command under way has chosen it", VOLUNTARY, .routine = true},
     HAS_CLAIM, check_queued},
    {{"NodePoolMissing", "Its pool does not exist", VOLUNTARY},
     HAS_CLAIM, check_pool_exists},
    {{"NodePoolUnusable", "Its pool is invalid, or has no instance types", VOLUNTARY},
     HAS_POOL, check_pool_usable},
    {{"StaticCapacityDisabled", "Its pool has `replicas`, and the gate `StaticCapacity` is off",
      VOLUNTARY | EXPIRATION | REPAIR},
     HAS_POOL, check_static_gate},
    {{"StaticPool", "Its pool has `replicas`", EMPTINESS | CONSOLIDATION, .routine = true},
     HAS_POOL, check_dynamic},
    {{"Paused", "Its pool has `" ANNOTATION_PAUSE "`", VOLUNTARY | EXPIRATION | REPAIR},
     HAS_POOL, check_paused},
    {{"Nominated", "A pending pod is expected on it", VOLUNTARY},
     HAS_CLAIM, check_nominated},
    {{"NodeDoNotDisrupt", "The Node has `" ANNOTATION_DO_NOT_DISRUPT "`", VOLUNTARY},
     HAS_CLAIM | HAS_NODE, check_node_annotation},
    {{"NotConsolidatable", "`consolidateAfter` has not passed since its pods changed",
      EMPTINESS | CONSOLIDATION, .routine = true},
     HAS_POOL, check_consolidatable},
    {{"ConsolidationPolicy", "The policy is `WhenEmpty`", CONSOLIDATION, .routine = true},
     HAS_POOL, check_policy},
    {{"NotEmpty", "It has pods that would have to move", EMPTINESS, .routine = true},
     HAS_CLAIM, check_empty},
    {{"Empty", "It has none", CONSOLIDATION, .routine = true},
     HAS_CLAIM, check_occupied},
    {{"UnknownPrice", "Its type, zone and capacity type are not in the catalog", CONSOLIDATION},
     HAS_POOL | HAS_NODE, check_price},
    {{"NotDrifted", "It has not drifted", DRIFT, .routine = true},
     HAS_POOL, check_drifted},
    {{"DriftHalted", "Its pool has the condition `" CONDITION_DRIFT_HALTED "`", DRIFT},
     HAS_POOL, check_drift_halted},
    {{"NotExpired", "It is younger than `expireAfter`", EXPIRATION, .routine = true},
     HAS_CLAIM, check_expired},
    {{"RepairDisabled", "The gate `NodeRepair` is off", REPAIR, .routine = true},
     HAS_CLAIM, check_repair_gate},
    {{"Healthy", "No bad condition has outlasted its toleration", REPAIR, .routine = true},
     HAS_CLAIM | HAS_NODE, check_ailing},
    {{"TooManyUnhealthy", "Over 20% of the pool, rounded up, is unhealthy", REPAIR},
     HAS_CLAIM, check_outbreak},
    {{"Budget", "The pool's budget has no room", VOLUNTARY},
     HAS_POOL, check_budget},
    {{"GroupSize", "Its MachineDeployment is at its minimum, paused or rolling out", VOLUNTARY},
     HAS_POOL, check_group_size},
    {{"PodDoNotDisrupt", "A pod has `" ANNOTATION_DO_NOT_DISRUPT "`", VOLUNTARY, .lifted = DRIFT},
     HAS_CLAIM, .check_pod = check_pod_annotation},
    {{"PodDisruptionBudget", "A pod's PDB allows no eviction, or it has several", VOLUNTARY,
      .lifted = DRIFT},
     HAS_CLAIM, .check_pod = check_pod_budgets},
    {{"Adopted", "Karpenter launched it, and [consolidating those](#nodes-that-karpenter-launched) "
      "is not allowed yet", CONSOLIDATION},
     HAS_POOL, check_adopted},
};
/* clang-format on */

const struct candidacy_rule *candidacy_rule_at(size_t index)
{
    return index < LENGTH(table) ? &table[index].rule : NULL;
}

const char *disruption_method_name(enum disruption_method method)
{
    static const char *const names[METHOD_COUNT] = {
        "emptiness", "consolidation", "drift", "expiration", "interruption", "repair", "manual"};

    return names[method];
}

static void apply_row(struct inquiry *q, const struct row *row)
{
    q->rule = &row->rule;
    if (row->check) {
        row->check(q);
        return;
    }

    const struct pod *const *pods = pods_of(q);

    for (uint32_t i = 0; i < q->host->pods.count; i++)
        row->check_pod(q, pods[i]);
}

static struct inquiry inquire(struct candidacy *candidacy, const struct host *host,
                              enum disruption_method method, bool routine_only, struct arena *arena)
{
    const struct pool_facts *facts = facts_of_host(candidacy, host);
    struct inquiry q = {candidacy,     host,       method, candidacy->snapshot->now_ms,
                        host->claim,   host->node, facts,  facts ? facts->pool : NULL,
                        .arena = arena};
    unsigned has = (q.claim ? HAS_CLAIM : 0) | (q.node ? HAS_NODE : 0) | (q.pool ? HAS_POOL : 0);
    bool has_grace_period = q.claim && q.claim->spec.grace_period_ms != NEVER_MS;

    for (const struct row *row = table; row < table + LENGTH(table) && (arena || !q.blocked);
         row++) {
        unsigned methods = row->rule.methods & ~(has_grace_period ? row->rule.lifted : 0);

        if (methods >> method & 1 && !(row->needs & ~has) && (row->rule.routine || !routine_only))
            apply_row(&q, row);
    }
    return q;
}

bool candidacy_allows(struct candidacy *candidacy, const struct host *host,
                      enum disruption_method method)
{
    return !inquire(candidacy, host, method, false, NULL).blocked;
}

struct blockers candidacy_blockers(struct candidacy *candidacy, const struct host *host,
                                   enum disruption_method method, struct arena *arena)
{
    return inquire(candidacy, host, method, false, arena).blockers;
}

const char *candidacy_event(struct candidacy *candidacy, const struct host *host,
                            struct arena *arena)
{
    for (enum disruption_method method = 0; method < METHOD_COUNT; method++) {
        SCOPED_ARENA(scratch);

        if (candidacy_allows(candidacy, host, method) ||
            inquire(candidacy, host, method, true, NULL).blocked)
            continue;

        struct blockers blockers = candidacy_blockers(candidacy, host, method, &scratch);

        if (blockers.count)
            return arena_printf(arena, "%s blocks %s: %s", blockers.items->code,
                                disruption_method_name(method), blockers.items->message);
    }
    return NULL;
}
