/* Cluster API's objects, which stay JSON and are read by each rule that needs them. The input is a
 * mapping with a cluster, a deployment, a set, machines, a check, drain rules, a provider's object,
 * a node and a pod. */
#include "codec/decode.h"
#include "control/clusterapi/cluster_contract.h"
#include "control/clusterapi/health_check_rules.h"
#include "control/clusterapi/machine_drain_rules.h"
#include "control/clusterapi/machine_marks.h"
#include "control/clusterapi/machine_set_rules.h"
#include "fuzz.h"
#include "kube/capi/object.h"
#include "support/fake_platform.h"

/* The cache holds only objects with names. */
static struct json *object_or_null(struct json *value)
{
    return *capi_name(value) ? value : NULL;
}

static struct json *part(const struct fuzz_input *in, const char *key)
{
    return object_or_null(json_get(json_first(in->documents), key));
}

static struct capi_objects parts(const struct fuzz_input *in, const char *key)
{
    struct capi_objects objects = {0};

    JSON_EACH(item, json_get(json_first(in->documents), key))
        if (object_or_null(item))
            vec_push_in(in->arena, &objects, item);
    return objects;
}

static void order_set(const struct fuzz_input *in, const struct json *set,
                      const struct json *deployment)
{
    struct capi_objects machines = parts(in, "machines");

    set_revision(set);
    set_moving(in->arena, set);
    set_outdated(in->arena, set, deployment, FAKE_EPOCH_MS);
    set_rollout_due_ms(deployment, FAKE_EPOCH_MS);
    set_sort_for_deletion(&machines, set, deployment, FAKE_EPOCH_MS);
}

static void judge_health(const struct fuzz_input *in, const struct json *machine)
{
    struct health_rules rules;
    struct object *node = NULL;

    if (!fuzz_accepted(in, health_rules_read(part(in, "check"), in->arena, &rules, in->err)))
        return;
    if (object_decode(in->interner, KIND_NODE, part(in, "node"), &node, in->err))
        object_give(in->arena, node);

    struct health_subject subject = {part(in, "cluster"), machine, (const struct node *)node,
                                     FAKE_EPOCH_MS};

    health_check_covers(part(in, "check"), machine);
    health_rules_allowance(&rules, 1000, 3);
    health_judge(&rules, &subject, in->arena);
}

static void judge_drain(const struct fuzz_input *in, const struct json *machine)
{
    struct state *state = state_new(in->interner);
    struct arena arena = {0};
    struct drain_rules rules;
    struct object *pod = NULL;

    if (fuzz_accepted(in, drain_rules_read(parts(in, "rules"), machine, part(in, "cluster"), state,
                                           &arena, &rules, in->err)) &&
        object_decode(in->interner, KIND_POD, part(in, "pod"), &pod, in->err))
        drain_rules_wave(&rules, (const struct pod *)pod, false, FAKE_EPOCH_MS);
    object_release(pod);
    arena_done(&arena);
    state_free(state);
}

static void mark_node(const struct json *machine, const struct json *node)
{
    AUTO_JSON struct json *marks = machine_marks_new(machine, (struct machine_traits){0});
    AUTO_JSON struct json *marked = json_copy(node);

    machine_marks_apply(marks, marked);
}

void fuzz_cluster_api(const struct fuzz_input *in)
{
    const struct json *deployment = part(in, "deployment");
    const struct json *provided = part(in, "provided");
    struct capi_objects machines = parts(in, "machines");

    if (deployment && part(in, "set"))
        order_set(in, part(in, "set"), deployment);
    for (enum capi_version contract = CAPI_V1BETA1; contract <= CAPI_V1BETA2; contract++) {
        fuzz_accepted(in, contract_check_infrastructure(provided, contract, in->err));
        fuzz_accepted(in, contract_check_control_plane(provided, contract, in->err));
    }
    VEC_EACH(machine, &machines) {
        judge_health(in, *machine);
        judge_drain(in, *machine);
        if (part(in, "node"))
            mark_node(*machine, part(in, "node"));
    }
}
