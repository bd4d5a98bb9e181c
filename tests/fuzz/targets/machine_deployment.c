/* A MachineDeployment as the provider sees it: its offering and its ledger. The documents are the
 * MachineDeployment, its template, the class, and then Machines. */
#include "catalog/cluster_api.h"
#include "cloud/clusterapi/ledger.h"
#include "fuzz.h"
#include "kube/capi/object.h"
#include "support/fake_platform.h"

static void keep_ledger(const struct fuzz_input *in, const struct json *deployment,
                        const struct json *machine)
{
    struct ledger_facts facts = {deployment, .now_ms = FAKE_EPOCH_MS};
    struct wish launch = {WISH_LAUNCH, "new", ""};
    struct wish terminate = {WISH_TERMINATE, "old", "id-1"};

    for (; *capi_name(machine); machine = json_next(machine))
        vec_push_in(in->arena, &facts.machines, machine);

    struct ledger_plan plan =
        ledger_plan(&facts, (struct wish *[]){&launch, &terminate}, 2, in->arena);

    assert(json_int_or(json_at(plan.patch, "spec.replicas"), 0) >= 0);
    arena_done(&launch.arena);
    arena_done(&terminate.arena);
}

void fuzz_machine_deployment(const struct fuzz_input *in)
{
    const struct json *deployment = json_first(in->documents);
    struct member member = {deployment, json_next(deployment)};
    const struct json *class = json_next(member.template);
    int64_t timeout_ms = 0;
    SCOPED_BUF(problems);

    if (!*capi_name(deployment))
        return;
    fuzz_accepted(in, class_settings_read(in->interner, class, &timeout_ms, &timeout_ms, in->err));
    deployment_is_member(in->interner, class, deployment);
    object_release(members_catalog_new(in->interner, "", &(struct members){&member, 1},
                                       (struct ec2_specs){0}, &problems));
    keep_ledger(in, deployment, json_next(class));
}
