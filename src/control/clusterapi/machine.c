/* A pass over a Machine, and the roster by which news from a workload cluster finds its Machines.
 */
#include "control/clusterapi/machine.h"

#include "base/alloc.h"
#include "base/text.h"
#include "control/clusterapi/machine_steps.h"

struct roster {
    VEC(struct machine_memory *) members;
};

struct machines {
    struct capi *capi;
    struct map rosters; /* by the Cluster's key */
};

void machine_wake(void *memory)
{
    const struct machine_memory *own = memory;

    capi_wake(own->capi, CAPI_MACHINE, own->key);
}

static void enrol(struct machine_memory *memory, const char *cluster_key)
{
    struct roster *roster = map_get(&memory->machines->rosters, cluster_key);

    if (!roster) {
        roster = NEW(struct roster);
        map_put(&memory->machines->rosters, cluster_key, roster);
    }
    memory->cluster_key = xstrdup(cluster_key);
    vec_push(&roster->members, memory);
}

static void withdraw(struct machine_memory *memory)
{
    struct roster *roster = map_get(&memory->machines->rosters, memory->cluster_key);
    uint32_t index = 0;

    while (roster->members.items[index] != memory)
        index++;
    vec_swap_remove(&roster->members, index);
    if (roster->members.count > 0)
        return;
    map_remove(&memory->machines->rosters, memory->cluster_key);
    vec_done(&roster->members);
    free(roster);
}

static void forget(void *context)
{
    struct machine_memory *memory = context;

    if (!memory->machines)
        return;
    machine_drain_end(memory);
    node_call_done(&memory->sync);
    node_call_done(&memory->search);
    node_call_done(&memory->removal);
    withdraw(memory);
    json_free(memory->volumes);
    free(memory->key);
    free(memory->cluster_key);
    free(memory->provider_id);
    free(memory->node_name);
    *memory = (struct machine_memory){0};
}

static struct machine_memory *recall(struct capi_pass *pass)
{
    struct machine_memory *memory = capi_memory(pass, sizeof(*memory));
    const char *cluster_key = arena_printf(pass->arena, "%s/%s", capi_namespace(pass->object),
                                           capi_cluster_name(pass->object));

    if (text_equal(memory->cluster_key, cluster_key))
        return memory;
    forget(memory);
    memory->machines = pass->data;
    memory->capi = pass->capi;
    memory->key = xstrdup(pass->key);
    enrol(memory, cluster_key);
    return memory;
}

/* A Machine with one of these labels has an owner that may not have claimed it yet. */
static bool stands_alone(const struct json *machine)
{
    return !capi_controller_of(machine) && !capi_label(machine, CAPI_SET_NAME_LABEL) &&
           !capi_label(machine, CAPI_GROUP "/pool-name") &&
           !capi_label(machine, CAPI_GROUP "/control-plane-name");
}

static const struct json *owning_set(const struct capi_pass *pass)
{
    const char *name =
        json_string(json_get(capi_owner_of_kind(pass->object, "MachineSet"), "name"));

    return name ? capi_get(&pass->view, CAPI_MACHINE_SET, capi_namespace(pass->object), name)
                : NULL;
}

/* A request to create a Machine may land after the whole Cluster has gone. It has the finalizer
 * from birth, and nothing to clean up. */
static void release_if_bare(struct machine_pass *m)
{
    if (!m->deleting || capi_is_paused(NULL, m->machine) ||
        json_at(m->machine, "spec.providerID") || !machine_resolve_providers(m))
        return;
    if (m->infrastructure.outcome == CAPI_MISSING &&
        (!m->has_bootstrap || m->bootstrap.outcome == CAPI_MISSING))
        capi_set_finalizer(m->machine, MACHINE_FINALIZER, false);
}

static int64_t reconcile(struct capi_pass *pass)
{
    struct machine_pass m = {
        .pass = pass,
        .machine = pass->object,
        .memory = recall(pass),
        .deleting = capi_is_deleting(pass->object),
        .next_ms = NEVER_MS,
    };

    if (!pass->cluster) {
        capi_warning(pass, "ClusterNotFound", "spec.clusterName: there is no Cluster %s",
                     capi_cluster_name(m.machine));
        release_if_bare(&m);
    }

    /* Without a Cluster, a finalizer would only keep a mistyped Machine from being deleted. */
    if (!capi_begin(pass, pass->cluster ? MACHINE_FINALIZER : NULL)) {
        machine_drain_end(m.memory);
        return NEVER_MS;
    }
    capi_set_label(m.machine, CAPI_CLUSTER_NAME_LABEL, capi_name(pass->cluster));
    if (stands_alone(m.machine))
        capi_set_owner(m.machine, pass->cluster, false);
    if (!machine_resolve_providers(&m))
        return NEVER_MS;

    m.set = owning_set(pass);
    machine_follow_providers(&m);
    machine_follow_node(&m);
    if (m.deleting)
        machine_delete(&m);
    else
        capi_set_condition(pass, m.machine, "Deleting", CONDITION_FALSE, "NotDeleting", NULL);
    machine_report(&m);
    machine_drain_trim(&m);
    return m.next_ms;
}

static void workload_changed(void *context, const char *key)
{
    const struct machines *machines = context;
    const struct roster *roster = map_get(&machines->rosters, key);

    for (uint32_t i = 0; roster && i < roster->members.count; i++)
        machine_wake(roster->members.items[i]);
}

static bool concerns(const struct machine_memory *memory, const struct node *node)
{
    return node && (text_equal(memory->provider_id, node->provider_id) ||
                    text_equal(memory->node_name, node->meta.name));
}

static void node_changed(void *context, const char *key, const struct node *before,
                         const struct node *after)
{
    const struct machines *machines = context;
    const struct roster *roster = map_get(&machines->rosters, key);

    for (uint32_t i = 0; roster && i < roster->members.count; i++) {
        struct machine_memory *memory = roster->members.items[i];

        if (concerns(memory, before) || concerns(memory, after))
            machine_wake(memory);
    }
}

static void *init(struct capi *capi)
{
    static const struct workload_observer observer = {workload_changed, node_changed};
    struct machines *machines = NEW(struct machines);

    machines->capi = capi;
    workloads_observe(capi->workloads, &observer, machines);
    return machines;
}

static void done(void *data)
{
    struct machines *machines = data;

    workloads_forget(machines->capi->workloads, machines);
    map_done(&machines->rosters);
    free(machines);
}

const struct capi_ops capi_machine_ops = {
    .reconcile = reconcile,
    .init = init,
    .done = done,
    .forget = forget,
};
