/* Instances, and the late, stale and partial views that EC2 gives of them. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "sim/world/aws/account.h"
#include "sim/world/machines.h"

#define PENDING_MS (5 * SECOND_MS)
#define NOT_FOUND "InvalidInstanceID.NotFound"

struct machine *machine_add(struct account *account, const struct machine_type *type, uint32_t zone)
{
    struct machine *machine = ARENA_NEW(account->arena, struct machine);

    /* IDs are in no order. */
    const char *id =
        arena_printf(account->arena, "i-%04" PRIx64 "%04x",
                     rng_below(&account->world->rng, 0x10000), account->machines.count);

    *machine = (struct machine){
        .id = id,
        .provider_id = arena_printf(account->arena, "aws:///%s/%s", MACHINE_ZONES[zone], id),
        .type = type,
        .zone = zone,
        .image = region_image(account),
        .tags = json_new_object(),
        .launched_ms = account_now_ms(account),
        .shows_ms = account_shows_ms(account),
        .boots_ms = NEVER_MS,
        .ready_ms = NEVER_MS,
        .impaired_ms = NEVER_MS,
        .ending_ms = NEVER_MS,
        .ended_ms = NEVER_MS,
    };
    machine->tags_show_ms = account_shows_ms(account);
    json_give(account->arena, machine->tags);
    vec_push_in(account->arena, &account->machines, machine);
    return machine;
}

struct machine *account_machine(const struct account *account, const char *provider_id)
{
    VEC_EACH(machine, &account->machines)
        if (text_equal((*machine)->provider_id, provider_id))
            return *machine;
    return NULL;
}

bool machine_is_live(const struct account *account, const struct machine *machine)
{
    return account_now_ms(account) < machine->ending_ms;
}

const char *machine_tag(const struct machine *machine, const char *key)
{
    return json_string(json_get(machine->tags, key));
}

void machine_end(struct account *account, struct machine *machine, int64_t at_ms)
{
    if (at_ms >= machine->ending_ms)
        return;
    machine->ending_ms = at_ms;
    machine->ended_ms = at_ms + world_between(account->world, SECOND_MS, 15 * SECOND_MS);
    kubelets_wake(account, at_ms);
}

static const char *state_at(const struct machine *machine, int64_t at_ms)
{
    if (at_ms >= machine->ended_ms)
        return "terminated";
    if (at_ms >= machine->ending_ms)
        return "shutting-down";
    return at_ms < machine->launched_ms + PENDING_MS ? "pending" : "running";
}

static void describe(struct account *account, const struct machine *machine, const char *state,
                     const struct json *tags, struct json *item)
{
    json_set_string(item, "instanceId", machine->id);
    json_set_string(item, "instanceType", machine->type->name);
    json_set_string(item, "imageId", machine->image);
    json_set_string(item, "subnetId", LOG_VALUE("subnet-%u", machine->zone));
    json_set_string(item, "launchTime", account_time(account, machine->launched_ms).text);
    json_set_string(json_ensure_object(item, "instanceState"), "name", state);
    json_set_string(json_ensure_object(item, "placement"), "availabilityZone",
                    MACHINE_ZONES[machine->zone]);
    for (uint32_t i = 0; i < ACCOUNT_GROUPS; i++)
        if (machine->template && machine->template->has_group[i])
            json_set_string(account_add_item(item, "groupSet"), "groupId", SECURITY_GROUPS[i]);
    if (machine->spot)
        json_set_string(item, "instanceLifecycle", "spot");
    if (machine->template)
        json_set_string(json_ensure_object(item, "iamInstanceProfile"), "arn",
                        LOG_VALUE("instance-profile/%s", machine->template->profile));
    query_write_tags(item, tags);
}

struct account_reply ec2_describe_instances(struct account *account,
                                            const struct fake_aws_request *request)
{
    int64_t as_of_ms =
        account_now_ms(account) - world_between(account->world, 0, account->weather.staleness_ms);
    bool by_id = fake_aws_parameter(request, "InstanceId.1");
    struct page page = query_page(account, request);
    struct json *reply = json_new_object();

    for (; page.at < account->machines.count && page.room; page.at++) {
        const struct machine *machine = account->machines.items[page.at];
        const struct json *tags = as_of_ms < machine->tags_show_ms ? NULL : machine->tags;
        const char *state = state_at(machine, as_of_ms);

        if (as_of_ms < machine->shows_ms || account_is_blind(account) ||
            (by_id && !query_lists(request, "InstanceId.", machine->id)) ||
            !query_filters_allow(request, tags, machine->id, state) ||
            world_chance(account->world, account->weather.omissions))
            continue;
        describe(account, machine, state, tags,
                 account_add_item(account_add_item(reply, "reservationSet"), "instancesSet"));
        page.room--;
    }
    query_end_page(reply, page, account->machines.count);
    if (!by_id || json_first(reply))
        return reply_with(reply);
    json_free(reply);
    return refusal(400, NOT_FOUND);
}

struct account_reply ec2_describe_status(struct account *account,
                                         const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    if (!query_lists(request, "Filter.1.Name", "instance-status.status"))
        return reply_with(reply);
    VEC_EACH(each, &account->machines) {
        const struct machine *machine = *each;

        if (machine->impaired_ms == NEVER_MS || !machine_is_live(account, machine))
            continue;

        struct json *item = account_add_item(reply, "instanceStatusSet");
        struct json *detail = account_add_item(item, "instanceStatus.details");

        json_set_string(item, "instanceId", machine->id);
        json_set_string(item, "availabilityZone", MACHINE_ZONES[machine->zone]);
        json_set_string(json_get(item, "instanceStatus"), "status", "impaired");
        json_set_string(detail, "status", "failed");
        json_set_string(detail, "impairedSince", account_time(account, machine->impaired_ms).text);
    }
    return reply_with(reply);
}

/* One ID that has yet to show fails the whole of a write. */
static bool all_show(struct account *account, const struct fake_aws_request *request,
                     const char *prefix)
{
    bool all = true;

    world_stir(account->world);
    VEC_EACH(machine, &account->machines) {
        if (!query_lists(request, prefix, (*machine)->id))
            continue;
        if ((*machine)->foreign)
            world_fail(account->world, "ownership", "%s names the foreign instance %s",
                       request->action, (*machine)->id);
        all &= (*machine)->shows_ms <= account_now_ms(account);
    }
    return all;
}

struct account_reply ec2_terminate(struct account *account, const struct fake_aws_request *request)
{
    if (!all_show(account, request, "InstanceId."))
        return refusal(400, NOT_FOUND);

    struct json *reply = json_new_object();

    VEC_EACH(machine, &account->machines) {
        if (!query_lists(request, "InstanceId.", (*machine)->id))
            continue;
        if (machine_is_live(account, *machine)) {
            check_unclaimed(account, *machine);
            machine_ended(account->world, (*machine)->provider_id, true);
        }
        machine_end(account, *machine, account_now_ms(account));
        json_set_string(account_add_item(reply, "instancesSet"), "instanceId", (*machine)->id);
    }
    return reply_with(reply);
}

struct account_reply ec2_create_tags(struct account *account,
                                     const struct fake_aws_request *request)
{
    if (!all_show(account, request, "ResourceId."))
        return refusal(400, NOT_FOUND);
    VEC_EACH(machine, &account->machines)
        if (query_lists(request, "ResourceId.", (*machine)->id))
            query_read_tags(request, "", (*machine)->tags);
    return reply_with(json_new_object());
}
