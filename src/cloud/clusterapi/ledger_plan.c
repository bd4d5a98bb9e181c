/* Answers launches and terminations by editing the ledger. ledger.c lists an entry's members. */
#include "cloud/clusterapi/ledger.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "base/time.h"
#include "catalog/cluster_api.h"

#define BIRTH_WAIT_MS (2 * MINUTE_MS)    /* for a MachineSet to create a Machine */
#define REMOVAL_WAIT_MS (15 * SECOND_MS) /* and to delete a marked one */
#define MARK CAPI_DELETE_MACHINE_ANNOTATION

struct ledger {
    const struct ledger_facts *facts;
    struct arena *arena;
    struct json *entries;
    struct deployment_sizes sizes; /* with `replicas` as it is to be written */
    struct map *machines;          /* by name */
    struct map *holders;           /* entries, by their Machine's name */
    struct ledger_plan plan;
};

void wish_answer(struct wish *wish, enum verdict verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    wish->verdict = verdict;
    wish->text = arena_vprintf(&wish->arena, format, arguments);
    va_end(arguments);
}

void wish_report_machine(struct wish *wish, const struct json *machine)
{
    wish->machine = arena_strdup(&wish->arena, capi_name(machine));
    if (*machine_provider_id(machine))
        wish_answer(wish, VERDICT_LAUNCHED, "%s", machine_provider_id(machine));
    else
        wish_answer(wish, VERDICT_WAITING, "Machine %s/%s has no provider ID yet",
                    capi_namespace(machine), wish->machine);
}

static void answer(const struct ledger *ledger, struct wish *wish, enum verdict verdict,
                   const char *state)
{
    wish_answer(wish, verdict, "MachineDeployment %s %s", capi_name(ledger->facts->deployment),
                state);
}

static int64_t born_ms(const struct json *machine)
{
    return capi_time_ms(json_at(machine, "metadata.creationTimestamp"));
}

static const struct json *machine_of(const struct ledger *ledger, const struct json *entry)
{
    return entry_machine(entry) ? map_get(ledger->machines, entry_machine(entry)) : NULL;
}

static const struct json *holder_of(const struct ledger *ledger, const struct json *machine)
{
    return map_get(ledger->holders, capi_name(machine));
}

static bool is_alive(const struct json *machine)
{
    return machine && !capi_is_deleting(machine);
}

/* Whether its MachineSets have yet to create a Machine that spec.replicas asks for. */
static bool is_short(const struct ledger *ledger)
{
    int64_t staying = 0;

    VEC_EACH(machine, &ledger->facts->machines)
        staying += is_alive(*machine) && !entry_is_released(holder_of(ledger, *machine));
    return staying < ledger->sizes.replicas;
}

static void stamp(const struct ledger *ledger, struct json *entry, const char *key)
{
    json_set_string(entry, key, time_format(ledger->facts->now_ms).text);
}

static bool is_overdue(const struct ledger *ledger, const struct json *order)
{
    return ledger->facts->now_ms - entry_ordered_ms(order) > BIRTH_WAIT_MS;
}

static void drop(struct ledger *ledger, struct json *entry)
{
    if (entry_machine(entry))
        map_remove(ledger->holders, entry_machine(entry));
    json_free(json_detach(ledger->entries, entry));
}

/* Moves the line between old Machines and new ones up to this one's birth. */
static void draw_line(struct json *entry, const struct json *machine)
{
    if (born_ms(machine) <= capi_time_ms(json_get(entry, "after")))
        return;
    json_set_string(entry, "after", time_format(born_ms(machine)).text);
    json_remove(entry, "except");
}

static bool is_new_to(const struct json *order, const struct json *machine)
{
    JSON_EACH(name, json_get(order, "except"))
        if (text_equal(json_string(name), capi_name(machine)))
            return false;
    return born_ms(machine) >= capi_time_ms(json_get(order, "after"));
}

/* The newest free Machine that the order may have, or NULL. */
static const struct json *candidate_for(const struct ledger *ledger, const struct json *order)
{
    const struct json *newest = NULL;

    VEC_EACH(machine, &ledger->facts->machines)
        if (!holder_of(ledger, *machine) && is_alive(*machine) &&
            !capi_annotation(*machine, MARK) && is_new_to(order, *machine) &&
            (!newest || born_ms(*machine) > born_ms(newest)))
            newest = *machine;
    return newest;
}

/* The line stays: in a rollout, this Machine's replacement may have been born before it. */
static void bind_machine(struct ledger *ledger, struct json *entry, const struct json *machine)
{
    json_set_string(entry, "machine", capi_name(machine));
    map_put(ledger->holders, capi_name(machine), entry);
}

static void fill_orders(struct ledger *ledger, bool heirs)
{
    JSON_EACH(entry, ledger->entries) {
        const struct json *machine = !entry_machine(entry) && entry_is_heir(entry) == heirs
                                         ? candidate_for(ledger, entry)
                                         : NULL;

        if (machine)
            bind_machine(ledger, entry, machine);
    }
}

static void unbind(struct ledger *ledger, struct json *entry)
{
    map_remove(ledger->holders, entry_machine(entry));
    json_remove(entry, "machine");
    stamp(ledger, entry, "at");
}

/* Raising replicas before a MachineSet has acted on their lowering would cancel both. */
static bool awaits_removal(const struct ledger *ledger)
{
    JSON_EACH(entry, ledger->entries)
        if (entry_is_released(entry) && is_alive(machine_of(ledger, entry)))
            return true;
    return false;
}

/* Whether more Machines are free than there are replicas without a claim, as in a rollout. */
static bool has_surge(const struct ledger *ledger)
{
    int64_t room = ledger->sizes.replicas;

    JSON_EACH(entry, ledger->entries)
        room -= !entry_is_released(entry);
    VEC_EACH(machine, &ledger->facts->machines)
        room -= is_alive(*machine) && !holder_of(ledger, *machine);
    return room < 0;
}

static bool may_be_replacement(const struct ledger *ledger, const struct json *machine)
{
    JSON_EACH(entry, ledger->entries)
        if (entry_machine(entry) && !entry_is_released(entry) && is_new_to(entry, machine))
            return true;
    return false;
}

/* A surge is nobody's yet, and may be all that is left to replace this order's Machine. */
static void order(struct ledger *ledger, const char *claim)
{
    bool surging = has_surge(ledger);
    struct json *entry = json_set(ledger->entries, claim, json_new_object());

    stamp(ledger, entry, "at");
    VEC_EACH(machine, &ledger->facts->machines) {
        if (holder_of(ledger, *machine) || (surging && may_be_replacement(ledger, *machine)))
            continue;
        draw_line(entry, *machine);
        if (is_new_to(entry, *machine))
            json_append(json_ensure_array(entry, "except"), json_new_string(capi_name(*machine)));
    }
    ledger->sizes.replicas++;
}

static void launch_anew(struct ledger *ledger, struct wish *wish)
{
    if (ledger->facts->paused) {
        answer(ledger, wish, VERDICT_REFUSED, "is paused");
    } else if (wish->kind == WISH_RESUME || !capi_label(ledger->facts->deployment, LABEL_MEMBER)) {
        answer(ledger, wish, VERDICT_REFUSED, "is no longer on offer to this claim");
    } else if (ledger->sizes.replicas >= ledger->sizes.max) {
        answer(ledger, wish, VERDICT_REFUSED, "is at its maximum size");
    } else if (awaits_removal(ledger)) {
        answer(ledger, wish, VERDICT_WAITING, "has yet to delete a Machine");
    } else {
        order(ledger, wish->claim);
        answer(ledger, wish, VERDICT_WAITING, "has yet to create a Machine");
    }
}

static void launch(struct ledger *ledger, struct wish *wish)
{
    struct json *entry = json_get(ledger->entries, wish->claim);
    const struct json *machine = machine_of(ledger, entry);

    if (!entry) {
        launch_anew(ledger, wish);
    } else if (entry_is_released(entry)) {
        answer(ledger, wish, VERDICT_REFUSED, "has released a claim of this name");
    } else if (is_alive(machine)) {
        wish_report_machine(wish, machine);
    } else if (ledger->facts->paused) {
        answer(ledger, wish, VERDICT_WAITING, "is paused");
    } else if (entry_machine(entry)) {
        unbind(ledger, entry);
    } else if (is_overdue(ledger, entry) && !is_short(ledger)) {
        drop(ledger, entry);
        answer(ledger, wish, VERDICT_REFUSED, "was scaled down by someone else");
    } else {
        answer(ledger, wish, VERDICT_WAITING, "has yet to create a Machine");
    }
}

/* Why lowering replicas now might cost another Machine its life, or NULL. */
static const char *hindrance(const struct ledger *ledger)
{
    if (deployment_is_rolling(ledger->facts->deployment, ledger->facts->machines))
        return "is rolling out, and would choose for itself which MachineSet shrinks";
    VEC_EACH(machine, &ledger->facts->machines)
        if (is_alive(*machine) && capi_annotation(*machine, MARK) && !holder_of(ledger, *machine))
            return arena_printf(ledger->arena, "might delete Machine %s instead, which has " MARK,
                                capi_name(*machine));
    return NULL;
}

/* At the minimum size the Machine is deleted outright. Its replacement is no claim's. */
static void release(struct ledger *ledger, struct wish *wish, struct json *entry,
                    const struct json *machine)
{
    bool shrinks = ledger->sizes.replicas > ledger->sizes.min;
    const char *obstacle = shrinks ? hindrance(ledger) : NULL;

    if (obstacle) {
        answer(ledger, wish, VERDICT_WAITING, obstacle);
    } else if (shrinks && !capi_annotation(machine, MARK)) {
        vec_push_in(ledger->arena, &ledger->plan.marks, machine);
    } else {
        ledger->sizes.replicas -= shrinks;
        stamp(ledger, entry, "released");
        answer(ledger, wish, VERDICT_LEAVING, "is removing the Machine");
    }
}

/* A Machine that is about to be born can be removed by name, so that is worth waiting for. */
static void withdraw(struct ledger *ledger, struct wish *wish, struct json *entry)
{
    bool shrinks = is_short(ledger) && ledger->sizes.replicas > ledger->sizes.min;
    const char *obstacle = shrinks ? hindrance(ledger) : NULL;

    if (obstacle || !is_overdue(ledger, entry)) {
        answer(ledger, wish, VERDICT_WAITING, obstacle ? obstacle : "may yet create the Machine");
        return;
    }
    ledger->sizes.replicas -= shrinks;
    drop(ledger, entry);
    answer(ledger, wish, VERDICT_GONE, "never created the Machine");
}

static const char *heir_name(struct arena *arena, const char *claim)
{
    const char *dash = strrchr(claim, '-');
    size_t stem = dash ? (size_t)(dash - claim) : strlen(claim);

    return arena_printf(arena, "%.*s-%06x", (int)MIN(stem, 56U), claim,
                        (unsigned)(hash_text(claim) & 0xffffff));
}

/* The Machine went without being released, so the replica that was raised for it still stands,
 * unless someone has lowered that. */
static void bequeath(struct ledger *ledger, struct wish *wish, struct json *entry)
{
    const char *name = heir_name(ledger->arena, wish->claim);

    if (!is_short(ledger) && !candidate_for(ledger, entry)) {
        answer(ledger, wish, VERDICT_GONE, "was scaled down by someone else");
    } else {
        struct json *heir = json_set(ledger->entries, name, json_copy(entry));

        unbind(ledger, heir);
        json_set_string(heir, "succeeds", wish->claim);
        wish_answer(wish, VERDICT_REPLACED, "%s", name);
    }
    drop(ledger, entry);
}

/* Gives an entry to a claim that another autoscaler launched, or whose entry was wiped. */
static struct json *adopt(struct ledger *ledger, const struct wish *wish)
{
    VEC_EACH(machine, &ledger->facts->machines) {
        if (!*wish->provider_id || !text_equal(machine_provider_id(*machine), wish->provider_id) ||
            holder_of(ledger, *machine))
            continue;

        struct json *entry = json_set(ledger->entries, wish->claim, json_new_object());

        stamp(ledger, entry, "at");
        draw_line(entry, *machine);
        bind_machine(ledger, entry, *machine);
        return entry;
    }
    return NULL;
}

static void terminate(struct ledger *ledger, struct wish *wish)
{
    struct json *entry = ledger_find(ledger->entries, wish->claim);

    if (ledger->facts->paused) {
        answer(ledger, wish, VERDICT_WAITING, "is paused");
        return;
    }
    if (!entry)
        entry = adopt(ledger, wish);

    const struct json *machine = machine_of(ledger, entry);

    if (!entry) {
        answer(ledger, wish, VERDICT_GONE, "has no Machine for this claim");
    } else if (!text_equal(json_key(entry), wish->claim)) {
        wish_answer(wish, VERDICT_REPLACED, "%s", json_key(entry));
    } else if (text_starts_with(wish->provider_id, PLACEHOLDER_ID) &&
               *machine_provider_id(machine)) {
        answer(ledger, wish, VERDICT_WAITING, "has provisioned the Machine since it was listed");
    } else if (machine && (entry_is_released(entry) || capi_is_deleting(machine))) {
        answer(ledger, wish, VERDICT_LEAVING, "is removing the Machine");
    } else if (machine) {
        release(ledger, wish, entry, machine);
    } else if (entry_is_released(entry)) {
        drop(ledger, entry);
        answer(ledger, wish, VERDICT_GONE, "has removed the Machine");
    } else if (entry_machine(entry)) {
        bequeath(ledger, wish, entry);
    } else {
        withdraw(ledger, wish, entry);
    }
}

/* A MachineSet passes a marked Machine over if it was short of one anyway, or has one that is
 * being deleted for another reason. */
static void find_lingerers(struct ledger *ledger)
{
    const struct json *deployment = ledger->facts->deployment;

    if (json_int_or(json_at(deployment, "status.observedGeneration"), INT64_MAX) <
        json_int_or(json_at(deployment, "metadata.generation"), 0))
        return;
    JSON_EACH(entry, ledger->entries) {
        const struct json *machine = machine_of(ledger, entry);
        int64_t waited_ms = ledger->facts->now_ms - capi_time_ms(json_get(entry, "released"));

        if (entry_is_released(entry) && is_alive(machine) &&
            (waited_ms > REMOVAL_WAIT_MS || !capi_annotation(machine, MARK)))
            vec_push_in(ledger->arena, &ledger->plan.deletes, machine);
    }
}

static struct json *encode_patch(const struct ledger *ledger)
{
    SCOPED_BUF(text);
    struct json *patch = json_new_object();

    json_give(ledger->arena, patch);
    json_write(&text, ledger->entries);
    json_set_string(json_ensure_object(patch, "metadata.annotations"), ANNOTATION_CLAIMS,
                    json_first(ledger->entries) ? buf_text(&text) : NULL);
    if (ledger->sizes.replicas !=
        json_int_or(json_at(ledger->facts->deployment, "spec.replicas"), 0))
        json_set_int(json_ensure_object(patch, "spec"), "replicas", ledger->sizes.replicas);
    return patch;
}

struct ledger_plan ledger_plan(const struct ledger_facts *facts, struct wish *const *wishes,
                               uint32_t count, struct arena *arena)
{
    struct error err;
    struct ledger ledger = {facts, arena, ledger_read(facts->deployment, arena, &err),
                            .machines = map_new_in(arena), .holders = map_new_in(arena)};

    if (!ledger.entries || !deployment_sizes_read(facts->deployment, &ledger.sizes, &err)) {
        if (ledger.entries)
            error_wrap(&err, "MachineDeployment %s", capi_name(facts->deployment));
        for (uint32_t i = 0; i < count; i++)
            wish_answer(wishes[i], VERDICT_FAILED, "%s", err.text);
        return ledger.plan;
    }

    AUTO_JSON struct json *before = json_copy(ledger.entries);

    VEC_EACH(machine, &facts->machines)
        map_put(ledger.machines, capi_name(*machine), (void *)*machine);
    JSON_EACH(entry, ledger.entries)
        if (entry_machine(entry))
            map_put(ledger.holders, entry_machine(entry), entry);
    if (!facts->paused) {
        find_lingerers(&ledger);
        fill_orders(&ledger, false);

        /* Until the replacement is born, an heir could take a Machine that a user has added. */
        if (!is_short(&ledger))
            fill_orders(&ledger, true);
    }

    /* Orders come first, since a release in this plan would hold them up. */
    for (uint32_t i = 0; i < count; i++)
        if (wishes[i]->kind != WISH_TERMINATE)
            launch(&ledger, wishes[i]);
    for (uint32_t i = 0; i < count; i++)
        if (wishes[i]->kind == WISH_TERMINATE)
            terminate(&ledger, wishes[i]);
    if (!json_equal(before, ledger.entries))
        ledger.plan.patch = encode_patch(&ledger);
    return ledger.plan;
}
