/* When a starting node's gate has done its job. */
#include "control/autoscaler/gate.h"

#include "model/names.h"

const struct taint GATE = {KNOWN(TAINT_STEERING), KNOWN(VALUE_EMPTY), EFFECT_NO_SCHEDULE};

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
