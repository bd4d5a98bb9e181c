/* When a starting node's gate has done its job. */
#include "control/autoscaler/gate.h"

#include "model/names.h"

const struct taint GATE = {KNOWN(TAINT_STEERING), KNOWN(VALUE_EMPTY), EFFECT_NO_SCHEDULE};

bool pod_needs_steering(const struct autoscaler_settings *settings, const struct pod *pod)
{
    return settings->steer && !profiles_find(settings->solve.profiles, pod->class->scheduler_name);
}

bool claim_needs_gate(const struct autoscaler_settings *settings, const struct state *state,
                      const struct node_claim *claim, int64_t now_ms)
{
    if (!settings->steer || !settings->solve.profiles.count)
        return settings->steer && claim->seats.count;

    SCOPED_ARENA(arena);
    struct seats seats =
        host_vacant_seats(state_host_of_claim(state, claim->meta.name), true, now_ms, &arena);
    uint32_t cursor = 0;

    for (const struct pod *pod; (pod = state_next_unbound(state, &cursor));) {
        if (!pod_needs_steering(settings, pod) || !pod_awaits_node(pod))
            continue;

        uint64_t key = pod_seat_key(pod);

        VEC_EACH(seat, &seats)
            if (seat->key == key)
                return true;
    }
    return false;
}

bool node_is_gated(const struct node *node)
{
    return node && taints_find(node->taints, GATE.key, GATE.effect);
}

static bool blocks_besides_gate(const struct taint *taint)
{
    return taint->key != GATE.key && taint->effect != EFFECT_PREFER_NO_SCHEDULE;
}

static bool is_still_starting(const struct host *host)
{
    VEC_EACH(taint, &host->node->taints)
        if (blocks_besides_gate(taint) &&
            (taint_is_ephemeral(taint) ||
             taints_find(host->claim->spec.startup_taints, taint->key, taint->effect)))
            return true;
    return false;
}

static bool only_gate_keeps_out(const struct node *node, struct tolerations tolerations)
{
    VEC_EACH(taint, &node->taints)
        if (blocks_besides_gate(taint) && !tolerations_allow(tolerations, taint))
            return false;
    return !tolerations_allow(tolerations, &GATE);
}

bool gate_is_ripe(const struct state *state, const struct host *host)
{
    if (!is_still_starting(host))
        return true;
    STATE_EACH(struct daemon_set, daemon_set, state, KIND_DAEMON_SET)
        if (only_gate_keeps_out(host->node, daemon_set->pod->class->tolerations))
            return true;
    return false;
}
