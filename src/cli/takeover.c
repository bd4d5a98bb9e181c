#include "cli/takeover.h"

#include <string.h>

#include "base/base64.h"
#include "base/text.h"
#include "catalog/ec2_hash.h"
#include "catalog/ec2_spec.h"
#include "solve/drift.h"
#include "sync/leaders.h"

struct preview {
    struct planning *planning;
    const struct snapshot *snapshot;
    const struct surroundings *surroundings;
    struct arena *arena;
    struct takeover *takeover;
    struct map *class_hashes; /* struct spec_hash, by the class's key */
};

static void add_flag(struct preview *p, const char *name, const char *value, const char *because)
{
    vec_push_in(p->arena, &p->takeover->flags,
                (struct takeover_flag){arena_printf(p->arena, "--%s=%s", name, value), because});
}

/* Returns whether one of them is Karpenter's. */
static bool find_leases(struct preview *p)
{
    struct leaders leaders =
        leaders_find(p->surroundings->leases, p->planning->input.state, p->arena);
    const struct leader *latest = NULL;

    p->takeover->leases_known = p->surroundings->leases != NULL;
    VEC_EACH(leader, &leaders) {
        vec_push_in(p->arena, &p->takeover->leases,
                    (struct takeover_lease){leader->namespace, leader->name, leader->holder,
                                            leader_program(leader),
                                            !leader_has_expired(leader, p->snapshot->now_ms)});
        if (!leader->is_tenon && (!latest || leader->renewed_ms > latest->renewed_ms))
            latest = leader;
    }
    if (latest)
        add_flag(p, "leader-election-namespace", latest->namespace, "Karpenter's Lease");
    if (latest && !text_equal(latest->name, DEFAULT_AUTOSCALER_LEASE))
        add_flag(p, "leader-election-name", latest->name, "Karpenter's Lease");
    return latest != NULL;
}

static enum claim_phase phase_of(const struct node_claim *claim)
{
    if (claim->meta.deleted_ms)
        return CLAIM_DELETING;
    if (conditions_true(claim->conditions, CONDITION_DISRUPTION_REASON))
        return CLAIM_DISRUPTING;
    if (conditions_true(claim->conditions, CONDITION_INITIALIZED))
        return CLAIM_INITIALIZED;
    if (conditions_true(claim->conditions, CONDITION_REGISTERED))
        return CLAIM_REGISTERED;
    return text_empty(claim->provider_id) ? CLAIM_LAUNCHING : CLAIM_LAUNCHED;
}

/* Returns whether there are any. */
static bool count_claims(struct preview *p)
{
    bool any = false;

    STATE_EACH(struct node_claim, claim, p->planning->input.state, KIND_NODE_CLAIM) {
        if (claim_is_adopted(claim)) {
            p->takeover->claims[phase_of(claim)]++;
            any = true;
        }
    }
    return any;
}

static void add_hash(struct preview *p, const char *kind, const char *name,
                     const struct spec_hash *hash)
{
    enum hash_finding finding = HASH_EDITED;

    if (!hash->stored.hash || !hash->stored.version)
        finding = HASH_ABSENT;
    else if (stamp_equal(hash->stored, hash->computed))
        finding = HASH_REPRODUCED;
    else if (stamp_equal(hash->stored, spec_hash_wanted(hash)))
        finding = HASH_KEPT;
    vec_push_in(p->arena, &p->takeover->hashes,
                (struct takeover_hash){kind, name, hash->stored, hash->computed, finding});
}

static const char *ca_bundle(const struct preview *p)
{
    SCOPED_BUF(encoded);
    const char *given = surroundings_variable(p->surroundings, "CLUSTER_CA_BUNDLE");
    const char *pem = p->surroundings->ca_pem;

    if (!given && pem)
        base64_encode(&encoded, pem, strlen(pem));
    return given ? given : arena_strdup(p->arena, buf_text(&encoded));
}

static void check_hashes(struct preview *p)
{
    const char *bundle = ca_bundle(p);

    VEC_EACH(pool, &p->snapshot->objects[KIND_NODE_POOL])
        add_hash(p, "NodePool", (*pool)->name, &((const struct node_pool *)*pool)->hash);
    VEC_EACH(object, &p->snapshot->objects[KIND_NODE_CLASS]) {
        const struct node_class *class = (const struct node_class *)*object;

        if (!text_equal(json_string(json_get(class->json, "kind")), EC2_CLASS_KIND))
            continue;

        struct spec_hash *hash = ARENA_NEW(p->arena, struct spec_hash);

        *hash = ec2_class_hash(class->json, bundle, p->arena);
        map_put(p->class_hashes, class->meta.name, hash);
        add_hash(p, EC2_CLASS_KIND, class->name, hash);
    }
}

/* The cloud's own reasons, such as a new image, show only once the claim is marked. */
static struct takeover_departure find_drift(const struct preview *p, const struct host *host)
{
    const struct node_claim *claim = host->claim;
    const struct condition *mark = conditions_find(claim->conditions, CONDITION_DRIFTED);
    const struct spec_hash *class_hash = map_get(p->class_hashes, claim->spec.class_ref.key);
    const struct node_pool *pool = candidacy_pool(p->planning->candidacy, host);

    if (mark && mark->status == CONDITION_TRUE)
        return (struct takeover_departure){host_name(host),
                                           *mark->reason ? mark->reason : CONDITION_DRIFTED, true};

    const char *reason = claim_drift(&(struct drift_case){
        host, pool, snapshot_find(p->snapshot, KIND_CATALOG, NULL, claim->spec.class_ref.key),
        .now_ms = p->snapshot->now_ms});

    if (!reason && pool && class_hash && spec_hash_drifted(class_hash, claim->annotations))
        reason = "NodeClassDrift";
    return (struct takeover_departure){host_name(host), reason};
}

static const char *find_removal(const struct preview *p, const struct host *host)
{
    struct candidacy *candidacy = p->planning->candidacy;

    if (!host->node && conditions_true(host->claim->conditions, CONDITION_REGISTERED))
        return "NodeMissing";
    if (candidacy_allows(candidacy, host, METHOD_REPAIR))
        return "Unhealthy";
    if (candidacy_allows(candidacy, host, METHOD_EXPIRATION))
        return "Expired";
    return candidacy_allows(candidacy, host, METHOD_EMPTINESS) ? "Empty" : NULL;
}

/* What is news comes first. */
static int by_reason(const void *left, const void *right)
{
    const struct takeover_departure *a = left;
    const struct takeover_departure *b = right;

    if (a->known != b->known)
        return COMPARE(a->known, b->known);
    return text_equal(a->reason, b->reason) ? text_compare_natural(a->node, b->node)
                                            : strcmp(a->reason, b->reason);
}

static void find_departures(struct preview *p)
{
    VEC_EACH(host, &p->snapshot->hosts) {
        if (!(*host)->claim || (*host)->claim->meta.deleted_ms)
            continue;

        struct takeover_departure drift = find_drift(p, *host);
        struct takeover_departure removal = {host_name(*host), find_removal(p, *host)};

        if (removal.reason)
            vec_push_in(p->arena, &p->takeover->removed, removal);
        else if (drift.reason)
            vec_push_in(p->arena, &p->takeover->drifting, drift);
    }
    vec_sort(&p->takeover->drifting, by_reason);
    vec_sort(&p->takeover->removed, by_reason);
}

static uint32_t count_static_pools(const struct snapshot *snapshot)
{
    uint32_t count = 0;

    VEC_EACH(pool, &snapshot->objects[KIND_NODE_POOL])
        count += ((const struct node_pool *)*pool)->is_static;
    return count;
}

/* For when Karpenter's own gates cannot be read. */
static void guess_gates(struct preview *p)
{
    const struct {
        const char *gate;
        const char *use;
        uint32_t count;
    } uses[] = {
        {"StaticCapacity", "NodePools with replicas", count_static_pools(p->snapshot)},
        {"NodeOverlay", "NodeOverlays", p->surroundings->overlays},
        {"CapacityBuffer", "CapacityBuffers", p->surroundings->buffers},
    };
    SCOPED_BUF(gates);
    SCOPED_BUF(reasons);

    for (size_t i = 0; i < LENGTH(uses); i++) {
        if (!uses[i].count)
            continue;
        buf_separate(&gates, ",");
        buf_printf(&gates, "%s=true", uses[i].gate);
        buf_separate(&reasons, ", ");
        buf_add_text(&reasons, uses[i].use);
    }
    if (gates.length)
        add_flag(p, "feature-gates", buf_text(&gates),
                 arena_printf(p->arena, "the cluster has %s", buf_text(&reasons)));
}

/* Only those that bear on what is launched or disrupted are shown, and none of them is secret. */
static void copy_settings(struct preview *p)
{
    static const struct {
        const char *variable;
        const char *flag;
        const char *usual;
    } settings[] = {
        {"CLUSTER_NAME", "cluster-name"},
        {"CLUSTER_ENDPOINT", "cluster-endpoint"},
        {"INTERRUPTION_QUEUE", "interruption-queue"},
        {"ISOLATED_VPC", "isolated-vpc", "false"},
        {"RESERVED_ENIS", "reserved-enis", "0"},
        {"VM_MEMORY_OVERHEAD_PERCENT", "vm-memory-overhead-percent", "0.075"},
        {"PREFERENCE_POLICY", "preference-policy", "Respect"},
        {"MIN_VALUES_POLICY", "min-values-policy", "Strict"},
        {"FEATURE_GATES", "feature-gates"},
    };

    for (size_t i = 0; i < LENGTH(settings); i++) {
        const char *value = surroundings_variable(p->surroundings, settings[i].variable);

        if (value && !text_equal(value, settings[i].usual))
            add_flag(p, settings[i].flag, value, "as in Karpenter's pod");
    }
    if (surroundings_variable(p->surroundings, "CLUSTER_CA_BUNDLE"))
        add_flag(p, "cluster-ca-bundle", "...", "CLUSTER_CA_BUNDLE in Karpenter's pod");
    if (text_equal(surroundings_variable(p->surroundings, "ENABLE_ZONAL_SHIFT"), "true"))
        add_flag(p, "enable-zonal-shift", "false", "Karpenter uses zonal shift, which tenon lacks");
    if (text_equal(surroundings_variable(p->surroundings, "IGNORE_DRA_REQUESTS"), "false"))
        add_flag(p, "ignore-dra-requests", "true", "Karpenter plans for DRA, and tenon cannot");
    if (!surroundings_variable(p->surroundings, "FEATURE_GATES"))
        guess_gates(p);
}

const struct takeover *takeover_preview(struct planning *planning,
                                        const struct planning_options *options)
{
    struct arena *arena = &planning->arena;
    struct preview p = {planning,
                        planning->snapshot,
                        &planning->input.surroundings,
                        arena,
                        ARENA_NEW(arena, struct takeover),
                        map_new_in(arena)};
    struct disruption_options search = solve_settings_disruption(&options->solve);

    if (options->input.paths.count && !options->input.live)
        return NULL;

    bool has_lease = find_leases(&p);
    bool has_claims = count_claims(&p);

    if (!has_lease && !has_claims && !p.surroundings->karpenter_variables)
        return NULL;
    check_hashes(&p);
    find_departures(&p);
    p.takeover->held = held_back_find(p.snapshot, &search, arena);
    copy_settings(&p);
    return p.takeover;
}
