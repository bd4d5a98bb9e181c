/* Terms are alternatives. Within one an ID overrides all else, as it does for Karpenter. */
#include "cloud/aws/class/selectors.h"

#include <string.h>

#include "base/text.h"
#include "cloud/aws/class/search.h"
#include "model/names.h"

static const struct json *terms_of(const struct search *search)
{
    return json_get(search->errand.question, "terms");
}

static void finish_subnets(struct search *search, struct json *found)
{
    if (json_count(found))
        errand_answer(&search->errand, found);
    else
        errand_refuse(&search->errand, "SubnetsNotFound",
                      "spec.subnetSelectorTerms matches no subnet");
}

void ask_subnets(struct inquiry *inquiry)
{
    static const struct search_kind kind = {"DescribeSubnets",
                                            "subnetSet",
                                            500,
                                            {{"id", "subnetId"},
                                             {"zone", "availabilityZone"},
                                             {"zoneID", "availabilityZoneId"},
                                             {"free", "availableIpAddressCount"}}};
    struct search *search = search_new(inquiry, sizeof(*search), &kind, finish_subnets);

    JSON_EACH(term, terms_of(search)) {
        if (*text_at(term, "id"))
            search_where(search, "subnet-id", text_at(term, "id"));
        else
            search_tagged(search, json_get(term, "tags"));
    }
    search_run(search, "spec.subnetSelectorTerms");
}

static void finish_security_groups(struct search *search, struct json *found)
{
    if (json_count(found))
        errand_answer(&search->errand, found);
    else
        errand_refuse(&search->errand, "SecurityGroupsNotFound",
                      "spec.securityGroupSelectorTerms matches no security group");
}

void ask_security_groups(struct inquiry *inquiry)
{
    static const struct search_kind kind = {"DescribeSecurityGroups",
                                            "securityGroupInfo",
                                            500,
                                            {{"id", "groupId"}, {"name", "groupName"}}};
    struct search *search = search_new(inquiry, sizeof(*search), &kind, finish_security_groups);

    JSON_EACH(term, terms_of(search)) {
        if (*text_at(term, "id"))
            search_where(search, "group-id", text_at(term, "id"));
        else if (*text_at(term, "name"))
            search_where(search, "group-name", text_at(term, "name"));
        else
            search_tagged(search, json_get(term, "tags"));
    }
    search_run(search, "spec.securityGroupSelectorTerms");
}

/* Gives it the status's form. False for a kind that the status cannot hold. */
static bool shape_reservation(struct json *item, int64_t now_ms)
{
    const char *criteria = text_at(item, "instanceMatchCriteria");
    bool block = text_equal(text_at(item, "reservationType"), "capacity-block");
    struct error err;
    int64_t ends_ms = NEVER_MS;

    if (!json_get(item, "reservationType"))
        json_set_string(item, "reservationType", "default");
    if (time_parse(text_at(item, "endTime"), &ends_ms, &err))
        json_set_string(item, "endTime", time_format(ends_ms).text);
    else
        json_remove(item, "endTime");
    json_set_bool(item, "interruptible", aws_is_true(json_get(item, "interruptible")));
    json_set_string(item, "state",
                    block && now_ms >= ends_ms - BLOCK_CLOSING_MS ? "expiring" : "active");
    return (block || text_equal(text_at(item, "reservationType"), "default")) &&
           (text_equal(criteria, "open") || text_equal(criteria, "targeted"));
}

struct json *usable_reservations(struct search *search, struct json *found)
{
    struct json *usable = errand_array(&search->errand);

    JSON_EACH(item, found)
        if (shape_reservation(item, platform_now_ms(search->errand.aws->platform)))
            json_append(usable, json_copy(item));
    return usable;
}

static void finish_reservations(struct search *search, struct json *found)
{
    errand_answer(&search->errand, usable_reservations(search, found));
}

static struct json *query_reservations(struct search *search, const struct json *term)
{
    if (*text_at(term, "id"))
        return search_named(search, "CapacityReservationId", text_at(term, "id"));

    struct json *query = search_tagged(search, json_get(term, "tags"));

    if (*text_at(term, "ownerID"))
        aws_add_filter(query, "owner-id", text_at(term, "ownerID"));
    if (*text_at(term, "instanceMatchCriteria"))
        aws_add_filter(query, "instance-match-criteria", text_at(term, "instanceMatchCriteria"));
    return query;
}

struct search *reservation_search_new(struct inquiry *inquiry,
                                      void (*finish)(struct search *search, struct json *found))
{
    static const struct search_kind kind = {"DescribeCapacityReservations",
                                            "capacityReservationSet",
                                            1000,
                                            {{"id", "capacityReservationId"},
                                             {"ownerID", "ownerId"},
                                             {"instanceType", "instanceType"},
                                             {"availabilityZone", "availabilityZone"},
                                             {"instanceMatchCriteria", "instanceMatchCriteria"},
                                             {"reservationType", "reservationType"},
                                             {"interruptible", "interruptible"},
                                             {"endTime", "endDate"},
                                             {"available", "availableInstanceCount"}}};

    return search_new(inquiry, sizeof(struct search), &kind, finish);
}

void ask_reservations(struct inquiry *inquiry)
{
    struct search *search = reservation_search_new(inquiry, finish_reservations);

    JSON_EACH(term, terms_of(search))
        aws_add_filter(query_reservations(search, term), "state", "active");
    search_run(search, "spec.capacityReservationSelectorTerms");
}

static void finish_placement_group(struct search *search, struct json *found)
{
    const struct json *term = terms_of(search);

    if (json_count(found) || !json_count(search->queries))
        errand_answer(&search->errand, found);
    else
        errand_refuse(&search->errand, "PlacementGroupNotFound",
                      "spec.placementGroupSelector: no placement group %s is available",
                      text_at(term, json_get(term, "id") ? "id" : "name"));
}

void ask_placement_group(struct inquiry *inquiry)
{
    static const struct search_kind kind = {"DescribePlacementGroups", "placementGroupSet",
                                            .fields = {{"id", "groupId"},
                                                       {"name", "groupName"},
                                                       {"strategy", "strategy"},
                                                       {"partitions", "partitionCount"}}};
    struct search *search = search_new(inquiry, sizeof(*search), &kind, finish_placement_group);
    const struct json *term = terms_of(search);

    if (json_get(term, "id"))
        search_named(search, "GroupId", text_at(term, "id"));
    else if (json_get(term, "name"))
        search_named(search, "GroupName", text_at(term, "name"));
    JSON_EACH(query, search->queries)
        aws_add_filter(query, "state", "available");
    search_run(search, "spec.placementGroupSelector");
}

/* The number that a reference's version stands for; 0 if the template has no such version. */
static int64_t template_version(const struct json *template, const char *reference)
{
    const char *colon = strchr(reference, ':');
    int64_t latest = aws_int(json_get(template, "latest"), 0);
    int64_t number = 0;

    if (!colon || text_equal(colon + 1, "$Default"))
        return aws_int(json_get(template, "default"), 0);
    if (text_equal(colon + 1, "$Latest"))
        return latest;
    return text_to_int(colon + 1, &number) && number > 0 && number <= latest ? number : 0;
}

static void finish_launch_template(struct search *search, struct json *found)
{
    struct errand *errand = &search->errand;
    const char *reference = json_string(terms_of(search));
    struct json *template = json_first(found);
    int64_t version = template ? template_version(template, reference) : 0;

    if (version)
        json_set_string(template, "version",
                        arena_printf(&errand->arena, "%lld", (long long)version));
    if (version || !reference)
        errand_answer(errand, found);
    else
        errand_refuse(errand, "LaunchTemplateNotFound",
                      "the annotation " ANNOTATION_LAUNCH_TEMPLATE
                      ": \"%.200s\" names no %s; write an ID or a name, and optionally a colon "
                      "and a number, $Latest or $Default",
                      reference, template ? "version of that template" : "launch template");
}

static bool is_template_id(const char *text)
{
    return text_starts_with(text, "lt-") && strlen(text) >= strlen("lt-01234567") &&
           !text[3 + strspn(text + 3, "0123456789abcdef")];
}

void ask_launch_template(struct inquiry *inquiry)
{
    static const struct search_kind kind = {"DescribeLaunchTemplates", "launchTemplates",
                                            .fields = {{"id", "launchTemplateId"},
                                                       {"default", "defaultVersionNumber"},
                                                       {"latest", "latestVersionNumber"}}};
    struct search *search = search_new(inquiry, sizeof(*search), &kind, finish_launch_template);
    const char *reference = json_string_or(terms_of(search), "");
    const char *name = arena_strndup(&search->errand.arena, reference, strcspn(reference, ":"));

    if (*name)
        search_named(search, is_template_id(name) ? "LaunchTemplateId" : "LaunchTemplateName",
                     name);
    search_run(search, ANNOTATION_LAUNCH_TEMPLATE);
}
