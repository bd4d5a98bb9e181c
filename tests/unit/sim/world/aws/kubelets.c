/* An instance's life as the cluster sees it. Its kubelet registers a Node with the labels and
 * taints of its user data; the control plane plays the care of pods. */
#include <string.h>

#include "base/text.h"
#include "cloud/sim/status.h"
#include "codec/yaml.h"
#include "model/names.h"
#include "net/encoding.h"
#include "sim/world/aws/account.h"
#include "sim/world/machines.h"
#include "sim/world/objects.h"
#include "support/test.h"

#define LABEL_FLAG "--node-labels="
#define ORPHAN_WAIT_MS MINUTE_MS

/* The one part of AL2023's MIME archive. */
static struct json *read_node_config(const struct machine *machine)
{
    SCOPED_BUF(archive);
    struct error err;

    assert_ok(base64_decode(&archive, machine->template->user_data, &err), &err);

    const char *start = strstr(buf_text(&archive), "apiVersion:");
    struct json *config = yaml_parse(start, (size_t)(strstr(start, "\n--") - start), &err);

    assert_ok(config, &err);
    return config;
}

static void add_labels(const struct machine *machine, const char *flag, struct json *labels)
{
    SCOPED_ARENA(arena);
    char *rest = arena_strdup(&arena, flag + strlen(LABEL_FLAG));

    for (char *value = NULL; (value = strsep(&rest, ",\""));) {
        const char *key = strsep(&value, "=");

        if (value)
            json_set_string(labels, key, value);
    }
    json_set_string(labels, LABEL_HOSTNAME, machine->id);
    json_set_string(labels, LABEL_INSTANCE_TYPE, machine->type->name);
    json_set_string(labels, LABEL_ZONE, MACHINE_ZONES[machine->zone]);
}

/* It has a little more memory than tenon expects, as real ones do. */
static void add_resources(const struct machine_type *type, int pods, struct json *node)
{
    struct json *capacity = json_ensure_object(node, "status.capacity");
    struct json *allocatable = json_ensure_object(node, "status.allocatable");
    int memory_mib = type->memory_mib * 93 / 100;

    json_set_string(capacity, "cpu", LOG_VALUE("%d", type->cpus));
    json_set_string(capacity, "memory", LOG_VALUE("%dMi", memory_mib));
    json_set_string(capacity, "pods", LOG_VALUE("%d", pods));
    json_set_string(allocatable, "cpu", LOG_VALUE("%dm", type->allocatable_cpu_milli));
    json_set_string(allocatable, "memory", LOG_VALUE("%dMi", memory_mib - 11 * pods - 355));
    json_set_string(allocatable, "pods", LOG_VALUE("%d", pods));
}

static void register_node(struct account *account, const struct machine *machine)
{
    AUTO_JSON struct json *config = read_node_config(machine);
    AUTO_JSON struct json *node = json_new_object();
    const struct json *kubelet = json_at(config, "spec.kubelet");
    struct json *spec = json_ensure_object(node, "spec");

    json_set_string(node, "apiVersion", "v1");
    json_set_string(node, "kind", "Node");
    json_set_string(json_ensure_object(node, "metadata"), "name", machine->id);
    add_labels(machine, json_string(json_first(json_get(kubelet, "flags"))),
               json_ensure_object(node, "metadata.labels"));
    json_set_string(spec, "providerID", machine->provider_id);
    json_set(spec, "taints", json_copy(json_at(kubelet, "config.registerWithTaints")));
    add_resources(machine->type, (int)json_int_or(json_at(kubelet, "config.maxPods"), 0), node);
    sim_condition_add(node, "Ready", false, NULL, world_now_ms(account->world));
    assert_true(
        api_succeeded(api_store_create(account->world->store, api_key_of("nodes", node), node)));
}

static void report_ready(struct sim_world *world, const struct machine *machine)
{
    const struct json *node = world_get(world, "nodes", machine->id);

    if (node)
        world_patch(world, "nodes", node,
                    "{'status': {'conditions': [{'type': 'Ready', 'status': 'True',"
                    " 'lastTransitionTime': '%s'}]}}",
                    time_format(world_now_ms(world)).text);
}

/* Whether the time has come, which it does once; if not, has the round wait for it. */
static bool is_due(struct account *account, int64_t *at_ms)
{
    if (*at_ms > account_now_ms(account)) {
        kubelets_wake(account, *at_ms);
        return false;
    }
    *at_ms = NEVER_MS;
    return true;
}

/* As AWS's cloud controller does. One with a finalizer is left, so that tenon must see to it. */
static void remove_orphan(struct account *account, const struct machine *machine)
{
    const struct json *node = world_get(account->world, "nodes", machine->id);
    int64_t at_ms = machine->ended_ms + ORPHAN_WAIT_MS;

    if (node && !json_first(json_at(node, "metadata.finalizers")) && is_due(account, &at_ms))
        world_delete(account->world, "nodes", node);
}

static void tend(struct account *account, struct machine *machine)
{
    if (machine_is_live(account, machine)) {
        if (is_due(account, &machine->boots_ms))
            register_node(account, machine);
        if (is_due(account, &machine->ready_ms))
            report_ready(account->world, machine);
        kubelets_wake(account, machine->ending_ms);
        return;
    }
    machine_ended(account->world, machine->provider_id, false);
    if (!machine->ends_silently)
        queue_send(account, machine, "EC2 Instance State-change Notification", "shutting-down");
    machine->ends_silently = true;
    remove_orphan(account, machine);
}

static void run_round(void *context)
{
    struct account *account = context;

    VEC_EACH(machine, &account->machines)
        tend(account, *machine);
}

void kubelets_wake(struct account *account, int64_t at_ms)
{
    if (!timer_is_set(account->kubelets) || at_ms < account->kubelets->at_ms)
        timer_at(account->kubelets, at_ms);
}

void kubelets_start(struct account *account)
{
    account->kubelets = world_timer(account->world, run_round, account);
}
