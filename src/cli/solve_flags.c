#include "cli/solve_flags.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

static void suggest_gates(struct arena *arena, struct flag_list *values);

static const struct flag flags[] = {
    {"preference-policy", FLAG_CHOICE, offsetof(struct solve_settings, preference_policy),
     "Whether pods' soft scheduling rules influence which nodes are launched.", "Respect",
     "PREFERENCE_POLICY", "Respect|Ignore"},
    {"min-values-policy", FLAG_CHOICE, offsetof(struct solve_settings, min_values_policy),
     "Whether a node may be launched when a pool's minValues cannot be met.", "Strict",
     "MIN_VALUES_POLICY", "Strict|BestEffort"},
    {"spread-replicas", FLAG_BOOL, offsetof(struct solve_settings, spread_replicas),
     "Put each controller's replicas on at least two nodes and zones where that costs little.",
     "true", "TENON_SPREAD_REPLICAS"},
    {"node-cost", FLAG_NUMBER, offsetof(struct solve_settings, node_cost),
     "What each node costs per hour beyond its price, such as disks and per-host licences.", "0",
     "TENON_NODE_COST", "DOLLARS", .max = 1000},
    {"min-saving", FLAG_STRING, offsetof(struct solve_settings, min_saving),
     "The part of its nodes' price that a consolidation must save, like 0.1 or 10%.",
     TEXT_OF(DEFAULT_MIN_SAVING), "TENON_MIN_SAVING", "SHARE"},
    {"consolidate-adopted", FLAG_SWITCH, offsetof(struct solve_settings, consolidate_adopted),
     "Also consolidate nodes that Karpenter launched and that have pods. Unless it is given as "
     "true or false, a plan shows those moves and marks them as held.",
     NULL, "TENON_CONSOLIDATE_ADOPTED"},
    {"feature-gates", FLAG_STRING, offsetof(struct solve_settings, feature_gates),
     "Karpenter's feature gates. ReservedCapacity alone is on by default.", NULL, "FEATURE_GATES",
     "NAME=BOOL,...", .suggest = suggest_gates},
};

const struct flag_group solve_flags = {"Placement", flags, LENGTH(flags)};

enum {
    GATE_NODE_REPAIR,
    GATE_SPOT_TO_SPOT,
    GATE_RESERVED_CAPACITY,
    GATE_STATIC_CAPACITY,
    GATE_CAPACITY_BUFFER,
    GATE_NODE_OVERLAY,
};

static const char *const gates[] = {
    [GATE_NODE_REPAIR] = "NodeRepair",
    [GATE_SPOT_TO_SPOT] = "SpotToSpotConsolidation",
    [GATE_RESERVED_CAPACITY] = "ReservedCapacity",
    [GATE_STATIC_CAPACITY] = "StaticCapacity",
    [GATE_CAPACITY_BUFFER] = "CapacityBuffer",
    [GATE_NODE_OVERLAY] = "NodeOverlay",
};

static bool read_gate(const char *name, const char *value, bool *open, struct error *err)
{
    SCOPED_BUF(known);

    if (!value || (strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0))
        return error_set(err, ERROR_USAGE, "expected %s=true or %s=false", name, name);
    for (size_t i = 0; i < LENGTH(gates); i++) {
        if (text_equal(gates[i], name)) {
            open[i] = strcasecmp(value, "true") == 0;
            return true;
        }
        buf_separate(&known, ", ");
        buf_add_text(&known, gates[i]);
    }
    return error_set(err, ERROR_USAGE, "there is no gate %s, only %s", name, buf_text(&known));
}

static void suggest_gates(struct arena *arena, struct flag_list *values)
{
    for (size_t i = 0; i < LENGTH(gates); i++) {
        vec_push_in(arena, values, arena_printf(arena, "%s=true", gates[i]));
        vec_push_in(arena, values, arena_printf(arena, "%s=false", gates[i]));
    }
}

static bool read_gates(const char *text, bool *open, struct error *err)
{
    SCOPED_ARENA(arena);
    char *rest = arena_strdup(&arena, text ? text : "");

    for (char *value = strsep(&rest, ", \n"); value; value = strsep(&rest, ", \n")) {
        if (text_empty(value))
            continue;

        const char *name = strsep(&value, "=");

        if (!read_gate(name, value, open, err))
            return error_wrap(err, "--feature-gates");
    }
    return true;
}

static bool gate_is_open(const struct solve_settings *settings, int gate)
{
    bool open[LENGTH(gates)] = {[GATE_RESERVED_CAPACITY] = true};
    struct error err;

    return read_gates(settings->feature_gates, open, &err) && open[gate];
}

/* Negative if the text is not a share from 0 to 1. */
static double read_share(const char *text)
{
    char *end = NULL;
    double share = strtod(text, &end);
    bool percent = text_equal(end, "%");

    share /= percent ? 100 : 1;
    return end != text && (percent || !*end) && share >= 0 && share <= 1 ? share : -1;
}

bool solve_settings_check(const struct solve_settings *settings, struct error *err)
{
    bool open[LENGTH(gates)] = {0};

    if (read_share(settings->min_saving) < 0)
        return error_set(err, ERROR_USAGE,
                         "--min-saving: \"%.80s\" is not a share from 0 to 1, or from 0%% to 100%%",
                         settings->min_saving);
    if (!text_empty(settings->consolidate_adopted) &&
        !flag_read_bool(settings->consolidate_adopted, &(bool){false}, err))
        return error_wrap(err, "--consolidate-adopted");
    return read_gates(settings->feature_gates, open, err);
}

struct solve_options solve_settings_options(const struct solve_settings *settings)
{
    return (struct solve_options){
        .ignore_preferences = settings->preference_policy == PREFERENCES_IGNORE,
        .min_values_best_effort = settings->min_values_policy == MIN_VALUES_BEST_EFFORT,
        .huddle_replicas = !settings->spread_replicas,
        .node_cost = settings->node_cost,
    };
}

static enum adopted_hold read_hold(const char *text)
{
    bool allowed = false;
    struct error err;

    return text && flag_read_bool(text, &allowed, &err) && allowed ? HOLD_IF_FORBIDDEN
                                                                   : HOLD_UNLESS_ALLOWED;
}

struct disruption_options solve_settings_disruption(const struct solve_settings *settings)
{
    return (struct disruption_options){
        .solve = solve_settings_options(settings),
        .min_saving = read_share(settings->min_saving),
        .hold_adopted = read_hold(settings->consolidate_adopted),
        .spot_to_spot = gate_is_open(settings, GATE_SPOT_TO_SPOT),
    };
}

struct gates solve_settings_gates(const struct solve_settings *settings)
{
    return (struct gates){
        .static_capacity = gate_is_open(settings, GATE_STATIC_CAPACITY),
        .no_reserved_capacity = !gate_is_open(settings, GATE_RESERVED_CAPACITY),
    };
}

bool solve_settings_repairs(const struct solve_settings *settings)
{
    return gate_is_open(settings, GATE_NODE_REPAIR);
}

uint32_t solve_settings_gated_kinds(const struct solve_settings *settings)
{
    return (gate_is_open(settings, GATE_NODE_OVERLAY) ? OVERLAY_KINDS : 0) |
           (gate_is_open(settings, GATE_CAPACITY_BUFFER) ? BUFFER_KINDS : 0);
}
