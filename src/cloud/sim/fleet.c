/* The records are listed first, and a Node is created only once its record has been seen. So every
 * Node and pod of a machine finds it here, however the three watches lag behind one another. */
#include "cloud/sim/fleet.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/sim/nodes.h"
#include "cloud/sim/pods.h"
#include "kube/informer.h"

#define ANNOTATION_INTERRUPT SIM_PREFIX "interrupt"
#define ANNOTATION_HIDDEN SIM_PREFIX "hidden"

#define LEASE_PERIOD_MS (10 * SECOND_MS)
#define FIRST_LEASE_SPREAD_MS (2 * SECOND_MS)

struct machine {
    struct fleet *fleet;
    struct arena arena;
    struct instance_ref ref;
    int64_t launched_ms;
    const char *node_name;
    char *node_uid;         /* NULL while it has no Node */
    struct json *lone_node; /* its Node, for as long as that has no finalizer */
    struct sim_boot boot;
    struct timer lease;
    bool record_listed;
    bool node_listed;
    bool hidden;
    char *interruption; /* the annotation's value when it was last seen, or NULL */
};

struct fleet {
    struct kube_cluster *client;
    struct platform *platform;
    struct fleet_handler handler;
    void *context;
    struct map machines; /* by claim UID */
    struct map by_node;  /* the same, by the name that their Node has or will have */
    struct kube_informer *records;
    struct kube_informer *nodes;
    struct kube_informer *pods;
    struct chores *node_chores; /* apart, so that a flood of pods holds up no Lease */
    struct chores *pod_chores;
};

static void on_pod(void *context, enum kube_change change, struct json *pod)
{
    struct fleet *fleet = context;

    if (change != KUBE_DELETED &&
        map_get(&fleet->by_node, json_string_or(json_at(pod, "spec.nodeName"), "")))
        sim_pod_tend(fleet->pod_chores, pod, platform_now_ms(fleet->platform),
                     kube_cluster_log(fleet->client));
    else
        chores_drop(fleet->pod_chores, kube_metadata(pod, "uid"));
}

static void renew_lease(void *context)
{
    struct machine *machine = context;
    struct fleet *fleet = machine->fleet;
    int64_t jitter_ms = (int64_t)rng_below(&fleet->platform->rng, LEASE_PERIOD_MS / 4);

    if (machine->node_uid)
        sim_node_renew_lease(fleet->node_chores, machine->node_name, machine->node_uid,
                             platform_now_ms(fleet->platform));
    timer_after(&machine->lease, LEASE_PERIOD_MS + jitter_ms);
}

static void forget_node(struct machine *machine)
{
    if (!machine->node_uid)
        return;
    chores_drop(machine->fleet->node_chores, machine->node_uid);
    timer_stop(&machine->lease);
    free(machine->node_uid);
    machine->node_uid = NULL;
    json_free(machine->lone_node);
    machine->lone_node = NULL;
}

static void adopt_node(struct machine *machine, const struct json *node)
{
    struct rng *rng = &machine->fleet->platform->rng;
    const char *uid = kube_metadata(node, "uid");

    machine->node_listed = true;
    if (!text_equal(machine->node_uid, uid)) {
        forget_node(machine);
        machine->node_uid = xstrdup(uid);
        timer_after(&machine->lease, (int64_t)rng_below(rng, FIRST_LEASE_SPREAD_MS));
    }
    json_free(machine->lone_node);
    machine->lone_node = sim_node_is_held(node) ? NULL : json_copy(node);
}

/* A notice's ID is "node/kind". */
static void obey_annotations(struct machine *machine, const struct json *node)
{
    struct fleet *fleet = machine->fleet;
    const struct json *annotations = json_at(node, "metadata.annotations");
    const char *kind = json_string(json_get(annotations, ANNOTATION_INTERRUPT));

    machine->hidden = text_equal(json_string(json_get(annotations, ANNOTATION_HIDDEN)), "true");
    if (text_equal(kind, machine->interruption))
        return;
    free(machine->interruption);
    machine->interruption = kind ? xstrdup(kind) : NULL;
    if (!kind)
        return;

    AUTO_FREE char *id = xprintf("%s/%s", machine->node_name, kind);
    struct interruption notice = {id, .instance_id = instance_id_of(machine->ref.provider_id)};

    if (interruption_kind_parse(kind, &notice.kind))
        fleet->handler.interrupted(fleet->context, &notice);
    else
        log_warn(kube_cluster_log(fleet->client), "ignoring an unknown kind of interruption",
                 "Node", machine->node_name, "annotation", ANNOTATION_INTERRUPT, "value", kind);
}

static void on_node(void *context, enum kube_change change, struct json *node)
{
    struct fleet *fleet = context;
    const char *name = kube_metadata(node, "name");
    struct machine *machine = map_get(&fleet->by_node, name);
    int64_t now_ms = platform_now_ms(fleet->platform);

    if (change == KUBE_DELETED) {
        chores_drop(fleet->node_chores, name);
        if (machine)
            forget_node(machine);
    } else if (machine) {
        adopt_node(machine, node);
        sim_node_tend(fleet->node_chores, node, &machine->boot, now_ms);
        obey_annotations(machine, node);
    } else if (record_owns_provider_id(json_string_or(json_at(node, "spec.providerID"), ""))) {
        sim_node_tend_orphan(fleet->node_chores, node, now_ms);
    }
}

static void on_nodes_begin(void *context)
{
    struct fleet *fleet = context;

    MAP_EACH(entry, &fleet->machines)
        ((struct machine *)entry->value)->node_listed = false;
}

static void on_nodes_end(void *context, const char *resource_version)
{
    struct fleet *fleet = context;

    (void)resource_version;
    MAP_EACH(entry, &fleet->machines) {
        struct machine *machine = entry->value;

        if (!machine->node_listed)
            forget_node(machine);
    }
    chores_pause(fleet->node_chores, false);
}

static void machine_free(void *value)
{
    struct machine *machine = value;

    forget_node(machine);
    free(machine->interruption);
    json_free(machine->boot.startup_taints);
    arena_done(&machine->arena);
    free(machine);
}

static void start_machine(struct fleet *fleet, const struct record *record)
{
    struct machine *machine = NEW(struct machine);
    struct arena *arena = &machine->arena;
    struct chore_plan join = {{KUBE_CREATE, &KUBE_NODES, .body = record->node}, record->join_ms};

    machine->fleet = fleet;
    machine->ref.claim_name = arena_strdup(arena, record->ref.claim_name);
    machine->ref.claim_uid = arena_strdup(arena, record->ref.claim_uid);
    machine->ref.provider_id = arena_strdup(arena, record->ref.provider_id);
    machine->launched_ms = record->launched_ms;
    machine->node_name = arena_strdup(arena, record->node_name);
    machine->boot = (struct sim_boot){record->ready_ms, record->startup_taint_ms};
    if (json_count(record->startup_taints))
        machine->boot.startup_taints = json_copy(record->startup_taints);
    machine->record_listed = true;
    timer_init(&machine->lease, fleet->platform, renew_lease, machine);
    map_put(&fleet->machines, machine->ref.claim_uid, machine);
    map_put(&fleet->by_node, machine->node_name, machine);

    /* If the Node exists already, its first event replaces this chore. */
    chores_plan(fleet->node_chores, machine->node_name, &join);
    fleet->handler.started(fleet->context, machine->ref.claim_uid, record->offering);
}

static void end_machine(struct fleet *fleet, struct machine *machine)
{
    map_remove(&fleet->machines, machine->ref.claim_uid);
    map_remove(&fleet->by_node, machine->node_name);
    chores_drop(fleet->node_chores, machine->node_name);
    if (machine->lone_node)
        sim_node_tend_orphan(fleet->node_chores, machine->lone_node,
                             platform_now_ms(fleet->platform));
    fleet->handler.ended(fleet->context, machine->ref.claim_uid);
    machine_free(machine);
}

static void on_record(void *context, enum kube_change change, struct json *config_map)
{
    struct fleet *fleet = context;
    SCOPED_ARENA(arena);
    struct record record;
    struct error err;

    if (!record_decode(&arena, config_map, &record, &err)) {
        log_warn(kube_cluster_log(fleet->client), "ignoring a malformed instance record", "error",
                 err.text);
        return;
    }

    struct machine *machine = map_get(&fleet->machines, record.ref.claim_uid);

    if (machine && change == KUBE_DELETED)
        end_machine(fleet, machine);
    else if (machine)
        machine->record_listed = true;
    else if (change != KUBE_DELETED)
        start_machine(fleet, &record);
}

static void on_records_begin(void *context)
{
    struct fleet *fleet = context;

    MAP_EACH(entry, &fleet->machines)
        ((struct machine *)entry->value)->record_listed = false;
}

static void follow_nodes_and_pods(struct fleet *fleet)
{
    static const struct kube_informer_handler node_handler = {on_nodes_begin, on_node,
                                                              on_nodes_end};
    static const struct kube_informer_handler pod_handler = {.object = on_pod};
    struct kube_selection nodes = {&KUBE_NODES, .label_selector = LABEL_SIM_INSTANCE};
    struct kube_selection pods = {&KUBE_PODS, .field_selector = "spec.nodeName!="};

    fleet->nodes = kube_informer_new(fleet->client, &nodes, &node_handler, fleet);
    fleet->pods = kube_informer_new(fleet->client, &pods, &pod_handler, fleet);
}

static void on_records_end(void *context, const char *resource_version)
{
    struct fleet *fleet = context;
    VEC(struct machine *) gone = {0};

    (void)resource_version;
    MAP_EACH(entry, &fleet->machines)
        if (!((struct machine *)entry->value)->record_listed)
            vec_push(&gone, entry->value);
    VEC_EACH(machine, &gone)
        end_machine(fleet, *machine);
    vec_done(&gone);
    if (!fleet->nodes)
        follow_nodes_and_pods(fleet);
}

struct fleet *fleet_new(struct kube_cluster *client, const struct kube_cluster *leader,
                        const char *namespace, const struct fleet_handler *handler, void *context)
{
    static const struct kube_informer_handler record_handler = {on_records_begin, on_record,
                                                                on_records_end};
    struct kube_selection records = {&KUBE_CONFIG_MAPS, namespace, LABEL_SIM_INSTANCE};
    struct fleet *fleet = NEW(struct fleet);

    fleet->client = client;
    fleet->platform = kube_cluster_platform(client);
    fleet->handler = *handler;
    fleet->context = context;
    fleet->node_chores = chores_new(client, leader);
    fleet->pod_chores = chores_new(client, leader);
    chores_pause(fleet->node_chores, true); /* until it is known which machines have joined */
    fleet->records = kube_informer_new(client, &records, &record_handler, fleet);
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    if (!fleet)
        return;
    kube_informer_free(fleet->pods);
    kube_informer_free(fleet->nodes);
    kube_informer_free(fleet->records);
    map_done(&fleet->by_node);
    map_done_with(&fleet->machines, machine_free);
    chores_free(fleet->pod_chores);
    chores_free(fleet->node_chores);
    free(fleet);
}

struct provider_reply fleet_list(const struct fleet *fleet, struct arena *arena)
{
    struct provider_reply reply = {0};

    if (!fleet || !kube_informer_synced(fleet->records)) {
        error_set(&reply.error, ERROR_NOT_READY, "the instance records have not been read yet");
        return reply;
    }

    struct instance *instances = ARENA_ARRAY(arena, struct instance, map_count(&fleet->machines));

    MAP_EACH(entry, &fleet->machines) {
        const struct machine *machine = entry->value;

        if (!machine->hidden)
            instances[reply.count++] = (struct instance){machine->ref, machine->launched_ms};
    }
    reply.instances = instances;
    return reply;
}

bool fleet_hides(const struct fleet *fleet, const char *claim_uid)
{
    const struct machine *machine = fleet ? map_get(&fleet->machines, claim_uid) : NULL;

    return machine && machine->hidden;
}

void fleet_acknowledge(struct fleet *fleet, const char *id)
{
    SCOPED_ARENA(arena);
    const char *name = arena_strndup(&arena, id, strcspn(id, "/"));
    AUTO_JSON struct json *patch = json_new_object();
    struct chore_plan plan = {{KUBE_MERGE_PATCH, &KUBE_NODES, .name = name, .body = patch}};

    json_set_string(json_ensure_object(patch, "metadata.annotations"), ANNOTATION_INTERRUPT, NULL);
    if (fleet)
        chores_plan(fleet->node_chores, id, &plan);
}
