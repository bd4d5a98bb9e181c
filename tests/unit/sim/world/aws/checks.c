/* The invariants that only the account's own truth can judge. */
#include "base/text.h"
#include "cloud/aws/launch/tags.h"
#include "cloud/sim/status.h"
#include "model/names.h"
#include "sim/world/aws/account.h"
#include "sim/world/objects.h"
#include "sim/world/replicas.h"
#include "solve/drift.h"

/* The UID of its claim. An instance of a batch has none until a claim records it. */
static const char *owner_of(const struct machine *machine)
{
    return machine->claim_uid ? machine->claim_uid : machine_tag(machine, TAG_CLAIM_UID);
}

/* Even one that has ended counts, since the claim may have recorded it. */
static void check_only_instance(struct account *account, const struct machine *machine)
{
    const char *owner = owner_of(machine);

    VEC_EACH(other, &account->machines)
        if (owner && *other != machine && text_equal(owner_of(*other), owner))
            world_fail(account->world, "one-instance", "claim %s has both %s and %s", owner,
                       (*other)->id, machine->id);
}

void check_launch(struct account *account, const struct machine *machine)
{
    const char *batch = machine_tag(machine, TAG_BATCH);

    check_only_instance(account, machine);
    if (batch)
        world_count(account->world, "AWS instances launched in batches", 1);
    VEC_EACH(other, &account->machines)
        if (batch && text_equal(machine_tag(*other, TAG_BATCH), batch) &&
            !text_equal((*other)->token, machine->token))
            world_fail(account->world, "one-instance", "two fleets have launched for batch %s",
                       batch);
}

void check_unclaimed(struct account *account, const struct machine *machine)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(claim, account->world, "nodeclaims", &arena)
        if (text_equal(text_at(claim, "metadata.uid"), owner_of(machine)) && !is_deleting(claim))
            world_fail(account->world, "has-cause", "%s was terminated, though claim %s stays",
                       machine->id, name_of(claim));
}

static void note_record(struct account *account, const char *uid, struct machine *machine)
{
    if (owner_of(machine) && !text_equal(owner_of(machine), uid))
        world_fail(account->world, "one-claim", "%s belongs to both %s and %s", machine->id,
                   owner_of(machine), uid);
    machine->claim_uid = arena_strdup(account->arena, uid);
    check_only_instance(account, machine);
}

/* Of all that the provider compares, only the image ever changes. But an instance that was
 * launched from a short list of security groups does lack one. */
static void check_drift(struct account *account, const struct json *claim, const bool *has_group)
{
    const char *reason = text_at(sim_condition(claim, CONDITION_DRIFTED), "reason");

    if (text_equal(reason, "SubnetDrift") ||
        (text_equal(reason, "SecurityGroupDrift") && has_group[0] && has_group[1]) ||
        text_equal(reason, DRIFT_INSTANCE_TYPE) ||
        (text_equal(reason, "AMIDrift") && !account->release))
        world_fail(account->world, "has-cause", "claim %s is marked %s, but nothing has changed",
                   name_of(claim), reason);
}

void check_claim(struct account *account, const struct revision *revision)
{
    const struct json *claim = revision->object;
    const char *provider_id = text_at(claim, "status.providerID");
    struct machine *machine = account_machine(account, provider_id);

    if (!text_starts_with(provider_id, "aws:"))
        return;
    if (!machine || machine->foreign) {
        world_fail(account->world, "ownership", "claim %s has recorded someone else's %s",
                   name_of(claim), provider_id);
        return;
    }
    if (!text_equal(machine->claim_uid, text_at(claim, "metadata.uid")))
        note_record(account, text_at(claim, "metadata.uid"), machine);
    check_drift(account, claim, machine->template->has_group);
    if (revision->deleted && written_by(account->world, NULL) && machine_is_live(account, machine))
        world_fail(account->world, "gone-means-gone", "claim %s was let go while %s runs",
                   name_of(claim), machine->id);
}

bool check_leftovers(const struct account *account, struct error *err)
{
    VEC_EACH(template, &account->templates)
        if (!(*template)->foreign && !(*template)->deleted && !template_is_for_dry_run(*template))
            return error_set(err, ERROR_FAILED, "template %s has leaked", (*template)->name);
    return queue_is_empty(account) ||
           error_set(err, ERROR_FAILED, "a message is left in the queue");
}
