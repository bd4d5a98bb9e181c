/* Launch templates, and instant fleets that buy the cheapest of what is in stock. */
#include <string.h>

#include "aws/fake_ec2.h"
#include "base/text.h"
#include "cloud/aws/context.h"
#include "sim/world/aws/account.h"
#include "sim/world/machines.h"
#include "support/test.h"

#define NO_TEMPLATE "InvalidLaunchTemplateName.NotFoundException"

struct fleet {
    const struct json *parameters;
    const struct json *reply;
};

struct override {
    const struct machine_template *template;
    const struct machine_type *type;
    uint32_t zone;
    const char *image;
    bool spot;
};

struct machine_template *template_add(struct account *account, const char *name)
{
    struct machine_template *template = ARENA_NEW(account->arena, struct machine_template);

    *template = (struct machine_template){name, json_new_object()};
    template->shows_ms =
        account_now_ms(account) +
        MIN(world_between(account->world, 0, account->weather.lag_ms), 3 * SECOND_MS);
    json_give(account->arena, template->tags);
    vec_push_in(account->arena, &account->templates, template);
    return template;
}

static struct machine_template *find_template(const struct account *account, const char *name)
{
    VEC_EACH(template, &account->templates)
        if (!(*template)->deleted && text_equal((*template)->name, name))
            return *template;
    return NULL;
}

static bool shows(const struct account *account, const struct machine_template *template)
{
    return template && !template->deleted && template->shows_ms <= account_now_ms(account);
}

/* Each class is tried out every half hour, from a template of its own. */
bool template_is_for_dry_run(const struct machine_template *template)
{
    return text_equal(json_string(json_get(template->tags, TAG_NODE_POOL)), "dry-run");
}

static void note_write(struct account *account, const struct machine_template *template)
{
    if (!template || !template_is_for_dry_run(template))
        world_stir(account->world);
}

struct account_reply ec2_create_template(struct account *account,
                                         const struct fake_aws_request *request)
{
    const char *name = fake_aws_parameter(request, "LaunchTemplateName");
    struct machine_template *template = find_template(account, name);

    if (template) {
        note_write(account, template);
        return refusal(400, "InvalidLaunchTemplateName.AlreadyExistsException");
    }
    template = template_add(account, name);
    template->user_data = fake_aws_parameter(request, "LaunchTemplateData.UserData");
    template->profile = fake_aws_parameter(request, "LaunchTemplateData.IamInstanceProfile.Name");
    for (uint32_t i = 0; i < ACCOUNT_GROUPS; i++)
        template->has_group[i] = query_lists(request, "LaunchTemplateData.", SECURITY_GROUPS[i]);
    query_read_tags(request, "TagSpecification.1.", template->tags);
    note_write(account, template);
    return reply_with(json_new_object());
}

struct account_reply ec2_describe_templates(struct account *account,
                                            const struct fake_aws_request *request)
{
    const char *name = fake_aws_parameter(request, "LaunchTemplateName.1");
    struct page page = query_page(account, request);

    if (name && !shows(account, find_template(account, name)))
        return refusal(400, NO_TEMPLATE);

    struct json *reply = json_new_object();

    for (; page.at < account->templates.count && page.room; page.at++) {
        const struct machine_template *template = account->templates.items[page.at];

        if (!shows(account, template) || account_is_blind(account) ||
            (name && !text_equal(name, template->name)) ||
            !query_filters_allow(request, template->tags, NULL, NULL))
            continue;

        struct json *item = account_add_item(reply, "launchTemplates");

        json_set_string(item, "launchTemplateName", template->name);
        query_write_tags(item, template->tags);
        page.room--;
    }
    query_end_page(reply, page, account->templates.count);
    return reply_with(reply);
}

struct account_reply ec2_delete_template(struct account *account,
                                         const struct fake_aws_request *request)
{
    struct machine_template *template =
        find_template(account, fake_aws_parameter(request, "LaunchTemplateName"));

    note_write(account, template);
    if (!shows(account, template))
        return refusal(400, NO_TEMPLATE);
    if (template->foreign)
        world_fail(account->world, "ownership", "the foreign template %s was deleted",
                   template->name);
    template->deleted = true;
    return reply_with(json_new_object());
}

static double price_of(const struct override *override)
{
    return region_price(override->type, override->zone, override->spot);
}

static int by_price(const void *left, const void *right)
{
    const struct override *a = left;
    const struct override *b = right;

    return price_of(a) == price_of(b) ? COMPARE(a->zone, b->zone)
                                      : COMPARE(price_of(a), price_of(b));
}

struct overrides {
    struct override *items;
    uint32_t count;
    uint32_t capacity;
};

/* A type that the region lacks is passed over. */
static void read_overrides(const struct fake_aws_request *request, int config,
                           struct override override, struct arena *arena, struct overrides *out)
{
    for (int i = 1;; i++) {
        const char *prefix =
            arena_printf(arena, "LaunchTemplateConfigs.%d.Overrides.%d", config, i);
        const char *name = fake_parameter(request, "%s.InstanceType", prefix);

        if (!name)
            return;
        override.image = fake_parameter(request, "%s.ImageId", prefix);
        override.zone = (uint32_t)(fake_parameter(request, "%s.SubnetId", prefix)[7] - '0');
        for (override.type = MACHINE_TYPES; override.type < MACHINE_TYPES + ACCOUNT_TYPES;
             override.type++)
            if (text_equal(override.type->name, name))
                vec_push_in(arena, out, override);
    }
}

/* False if a template does not show. */
static bool read_configs(const struct account *account, const struct fake_aws_request *request,
                         struct arena *arena, struct overrides *out)
{
    bool spot = query_lists(request, "TargetCapacitySpecification.Default", "spot");

    for (int i = 1;; i++) {
        const char *name = fake_parameter(
            request, "LaunchTemplateConfigs.%d.LaunchTemplateSpecification.LaunchTemplateName", i);
        const struct machine_template *template = find_template(account, name);

        if (!shows(account, template))
            return !name;
        read_overrides(request, i, (struct override){template, .spot = spot}, arena, out);
    }
}

static struct json *add_entry(struct json *reply, const char *list, const struct override *override)
{
    struct json *entry = account_add_item(reply, list);
    struct json *given = json_ensure_object(entry, "launchTemplateAndOverrides.overrides");

    json_set_string(given, "instanceType", override->type->name);
    json_set_string(given, "availabilityZone", MACHINE_ZONES[override->zone]);
    json_set_string(given, "subnetId", LOG_VALUE("subnet-%u", override->zone));
    return entry;
}

static const char *launch(struct account *account, const struct fake_aws_request *request,
                          const struct override *override)
{
    struct machine *machine = machine_add(account, override->type, override->zone);

    machine->spot = override->spot;
    machine->image = override->image;
    machine->template = override->template;
    machine->token = fake_aws_parameter(request, "ClientToken");
    query_read_tags(request, "TagSpecification.1.", machine->tags);
    if (!world_chance(account->world, account->weather.duds)) {
        machine->boots_ms = machine->launched_ms + world_between(account->world, 1, 20) * SECOND_MS;
        machine->ready_ms = machine->boots_ms + world_between(account->world, 0, 10) * SECOND_MS;
        kubelets_wake(account, machine->boots_ms);
    }
    log_info(&account->world->log, "EC2 launches", "instance", machine->id, "token", machine->token,
             "shows-in", duration_format(machine->shows_ms - machine->launched_ms).text, "tags-in",
             duration_format(machine->tags_show_ms - machine->launched_ms).text);
    check_launch(account, machine);
    machine_launched(account->world, machine->provider_id, machine->id);
    return machine->id;
}

static struct fleet *run_fleet(struct account *account, const struct fake_aws_request *request,
                               struct overrides overrides)
{
    struct fleet fleet = {request->parameters};
    struct json *reply = account_yaml(account, "{fleetId: fleet-1}");
    int64_t missing = 0;

    assert_true(text_to_int(
        fake_aws_parameter(request, "TargetCapacitySpecification.TotalTargetCapacity"), &missing));
    vec_sort(&overrides, by_price);
    VEC_EACH(override, &overrides) {
        ptrdiff_t place = (override->type - MACHINE_TYPES) * ACCOUNT_ZONES + override->zone;
        int64_t *stock = &account->stock[place * 2 + override->spot];
        struct json *entry =
            missing && *stock ? add_entry(reply, "fleetInstanceSet", override) : NULL;

        for (; missing && *stock; missing--, --*stock)
            json_append(json_ensure_array(entry, "instanceIds"),
                        json_new_string(launch(account, request, override)));
        if (missing)
            json_set_string(add_entry(reply, "errorSet", override), "errorCode",
                            "InsufficientInstanceCapacity");
    }
    fleet.reply = reply;
    return arena_copy(account->arena, &fleet, 1, sizeof(fleet));
}

/* The token is looked at last, so a refusal says nothing of what it has done. */
struct account_reply ec2_create_fleet(struct account *account,
                                      const struct fake_aws_request *request)
{
    SCOPED_ARENA(arena);
    const char *token = fake_aws_parameter(request, "ClientToken");
    struct overrides overrides = {0};

    if (!read_configs(account, request, &arena, &overrides))
        return refusal(400, NO_TEMPLATE);
    if (fake_aws_parameter(request, "DryRun"))
        return refusal(412, "DryRunOperation");
    assert_in_range(strlen(token), 1, 64);
    world_stir(account->world);
    if (!map_get(&account->fleets, token))
        map_put(&account->fleets, token, run_fleet(account, request, overrides));

    const struct fleet *fleet = map_get(&account->fleets, token);

    if (!json_equal(fleet->parameters, request->parameters))
        return refusal(400, "IdempotentParameterMismatch");
    return (struct account_reply){json_copy(fleet->reply),
                                  .delay_ms = world_between(account->world, 500, 3000)};
}

struct account_reply ec2_run_instances(struct account *account,
                                       const struct fake_aws_request *request)
{
    assert_non_null(fake_aws_parameter(request, "DryRun"));
    return refusal(412, "DryRunOperation");
}
