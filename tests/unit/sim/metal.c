/* A round follows each write to a provider's object or a Machine, and the end of each boot. */
#include "sim/metal.h"

#include <ctype.h>
#include <string.h>

#include "base/base64.h"
#include "base/text.h"
#include "kube/capi/object.h"
#include "sim/cluster_api.h"

#define GROUP "metal." CAPI_GROUP
#define REACTION_MS 400
#define KUBECONFIG                                                                             \
    "{current-context: main, contexts: [{name: main, context: {cluster: main, user: admin}}]," \
    " clusters: [{name: main, cluster: {server: '" TESTBED_SERVER "'}}],"                      \
    " users: [{name: admin, user: {token: secret}}]}"

const char *metal_either(const struct metal *metal, const char *v1beta1, const char *v1beta2)
{
    return text_equal(metal->version, "v1beta1") ? v1beta1 : v1beta2;
}

const struct json *metal_get(const struct metal *metal, const char *plural, const char *name)
{
    return api_store_get(metal->bed->store, (struct api_key){plural, "default", name});
}

static const char *plural_of(struct metal *metal, const char *kind)
{
    char *plural = arena_printf(&metal->arena, "%ss", kind);

    for (char *letter = plural; *letter; letter++)
        *letter = (char)tolower(*letter);
    return plural;
}

static const char *group_of(const char *kind)
{
    return text_starts_with(kind, "Metal") ? GROUP : CAPI_GROUP;
}

static void apply(struct metal *metal, const char *kind, const char *name, const char *metadata,
                  const char *rest)
{
    testbed_apply(metal->bed, plural_of(metal, kind),
                  "{apiVersion: %s/%s, kind: %s, metadata: {name: %s, namespace: default, %s}, %s}",
                  group_of(kind), metal->version, kind, name, metadata, rest);
}

void metal_apply(struct metal *metal, const char *kind, const char *name, const char *metadata,
                 const char *spec)
{
    apply(metal, kind, name, metadata, arena_printf(&metal->arena, "spec: {%s}", spec));
}

static const char *reference(struct metal *metal, const char *kind, const char *name)
{
    return arena_printf(&metal->arena, "{%s, kind: %s, name: %s}",
                        metal_either(metal, "apiVersion: " GROUP "/v1beta1", "apiGroup: " GROUP),
                        kind, name);
}

/* `flag` is what v1beta2 has in place of `ready`. */
static const char *ready_status(struct metal *metal, const char *flag, const char *more)
{
    const char *initialization = arena_printf(&metal->arena, "initialization: {%s: true}", flag);

    return arena_printf(&metal->arena, "status: {%s, %s}",
                        metal_either(metal, "ready: true", initialization), more);
}

static const char *machine_spec(struct metal *metal, const char *suffix, const char *config,
                                const char *machine)
{
    struct arena *arena = &metal->arena;

    return arena_printf(
        arena,
        "clusterName: main, version: v1.33.0, bootstrap: {configRef: %s}, infrastructureRef: %s",
        reference(metal, arena_printf(arena, "MetalConfig%s", suffix), config),
        reference(metal, arena_printf(arena, "MetalMachine%s", suffix), machine));
}

void metal_add_deployment(struct metal *metal, const char *name, const char *size, int replicas)
{
    metal_apply(metal, "MachineDeployment", name, "",
                arena_printf(&metal->arena,
                             "clusterName: main, replicas: %d, selector: {matchLabels: {pool: %s}},"
                             " template: {metadata: {labels: {pool: %s}}, spec: {%s}}",
                             replicas, name, name, machine_spec(metal, "Template", "boot", size)));
}

void metal_add_machine(struct metal *metal, const char *name, const char *metadata)
{
    metal_apply(metal, "MetalConfig", name, "", "");
    metal_apply(metal, "MetalMachine", name, "", "cpu: 2");
    metal_apply(metal, "Machine", name, metadata, machine_spec(metal, "", name, name));
}

static const struct json *machine_of(const struct metal *metal, const struct json *object)
{
    const struct json *owner = capi_owner_of_kind(object, "Machine");

    return metal_get(metal, "machines", json_string_or(json_get(owner, "name"), ""));
}

static void boot(struct metal *metal, const struct json *object)
{
    const char *name = capi_name(object);
    const char *id = arena_printf(&metal->arena, "metal://%s/%s", name,
                                  kube_metadata(object, "resourceVersion"));
    int cpu = (int)json_int_or(json_at(object, "spec.cpu"), 0);

    apply(metal, "MetalMachine", name, "",
          arena_printf(&metal->arena, "spec: {providerID: '%s'}, %s", id,
                       ready_status(metal, "provisioned", "")));
    testbed_apply(metal->bed, "nodes",
                  "{apiVersion: v1, kind: Node, metadata: {name: %s, labels:"
                  " {kubernetes.io/hostname: %s}}, spec: {providerID: '%s', taints:"
                  " [{key: node." CAPI_GROUP "/uninitialized, effect: NoSchedule}, %s]},"
                  " status: {capacity: {cpu: '%d', memory: 8Gi, pods: '110'},"
                  " allocatable: {cpu: '%d', memory: 8Gi, pods: '110'}, conditions:"
                  " [{type: Ready, status: 'True'}, {type: MemoryPressure, status: 'False'},"
                  " {type: DiskPressure, status: 'False'}, {type: PIDPressure, status: 'False'}]}}",
                  name, name, id, metal->taints, cpu, cpu);
}

/* Returns how long it has to wait, or NEVER_MS. */
static int64_t tend_machine(struct metal *metal, const struct json *object)
{
    int64_t wait_ms = capi_time_ms(json_at(object, "metadata.creationTimestamp")) + metal->boot_ms -
                      platform_now_ms(metal->bed->store->platform);

    if (capi_is_deleting(object))
        apply(metal, "MetalMachine", capi_name(object), "finalizers: []", "");
    else if (json_at(object, "spec.providerID") ||
             !json_at(machine_of(metal, object), "spec.bootstrap.dataSecretName"))
        return NEVER_MS;
    else if (!capi_has_finalizer(object, GROUP))
        apply(metal, "MetalMachine", capi_name(object), "finalizers: [" GROUP "]", "");
    else if (wait_ms > 0)
        return wait_ms;
    else
        boot(metal, object);
    return NEVER_MS;
}

static void run_round(void *context)
{
    struct metal *metal = context;
    SCOPED_ARENA(arena);
    struct api_list configs = api_store_list(metal->bed->store, METAL_CONFIGS, &arena);
    struct api_list machines = api_store_list(metal->bed->store, METAL_MACHINES, &arena);
    int64_t wait_ms = NEVER_MS;

    VEC_EACH(config, &configs)
        if (!json_get((*config)->object, "status") && machine_of(metal, (*config)->object))
            apply(metal, "MetalConfig", capi_name((*config)->object), "",
                  ready_status(metal, "dataSecretCreated", "dataSecretName: boot"));
    VEC_EACH(machine, &machines) {
        int64_t own_ms = tend_machine(metal, (*machine)->object);

        wait_ms = MIN(wait_ms, own_ms);
    }
    if (wait_ms != NEVER_MS && !timer_is_set(&metal->round))
        timer_after(&metal->round, MIN(wait_ms, 2 * SECOND_MS));
}

static void on_commit(void *context, const struct revision *revision)
{
    struct metal *metal = context;

    if ((text_starts_with(revision->plural, "metal") || text_equal(revision->plural, "machines")) &&
        !timer_is_set(&metal->round))
        timer_after(&metal->round, REACTION_MS);
}

static void add_cluster(struct metal *metal)
{
    SCOPED_BUF(kubeconfig);

    base64_encode(&kubeconfig, KUBECONFIG, strlen(KUBECONFIG));
    testbed_apply(metal->bed, "secrets",
                  "{metadata: {name: main-kubeconfig, namespace: default}, data: {value: '%s'}}",
                  buf_text(&kubeconfig));
    apply(metal, "MetalCluster", "main", "", ready_status(metal, "provisioned", ""));
    apply(metal, "MetalControlPlane", "main", "",
          ready_status(metal, "controlPlaneInitialized",
                       metal_either(metal, "initialized: true", "")));
    metal_apply(metal, "Cluster", "main", "",
                arena_printf(&metal->arena,
                             "controlPlaneEndpoint: {host: model.invalid, port: 443},"
                             " infrastructureRef: %s, controlPlaneRef: %s",
                             reference(metal, "MetalCluster", "main"),
                             reference(metal, "MetalControlPlane", "main")));
}

void metal_init(struct metal *metal, struct testbed *bed, const char *version)
{
    static const char *const kinds[] = {"Cluster",
                                        "Machine",
                                        "MachineSet",
                                        "MachineDeployment",
                                        "MachineHealthCheck",
                                        "MetalCluster",
                                        "MetalControlPlane",
                                        "MetalMachine",
                                        "MetalConfig",
                                        "MetalMachineTemplate",
                                        "MetalConfigTemplate"};

    *metal = (struct metal){bed, version, .boot_ms = 4 * SECOND_MS, .taints = ""};
    timer_init(&metal->round, bed->store->platform, run_round, metal);
    api_store_listen(bed->store, on_commit, metal);
    for (size_t i = 0; i < LENGTH(kinds); i++)
        cluster_api_define(bed, group_of(kinds[i]), plural_of(metal, kinds[i]), kinds[i], version);
    add_cluster(metal);
    metal_apply(metal, "MetalConfigTemplate", "boot", "", "template: {spec: {}}");
    for (int cpu = 2; cpu <= 4; cpu += 2)
        apply(metal, "MetalMachineTemplate", cpu == 2 ? "small" : "large", "",
              arena_printf(&metal->arena,
                           "spec: {template: {spec: {cpu: %d}}},"
                           " status: {capacity: {cpu: '%d', memory: 8Gi}}",
                           cpu, cpu));
}

void metal_done(struct metal *metal)
{
    timer_stop(&metal->round);
    arena_done(&metal->arena);
}
