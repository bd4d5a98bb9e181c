/* What EC2's requests have in common: tags, filters and pages. */
#include <string.h>

#include "aws/fake_ec2.h"
#include "base/alloc.h"
#include "base/text.h"
#include "sim/world/aws/account.h"
#include "support/test.h"

void query_read_tags(const struct fake_aws_request *request, const char *prefix, struct json *tags)
{
    const char *key = NULL;

    for (int i = 1; (key = fake_parameter(request, "%sTag.%d.Key", prefix, i)); i++)
        json_set_string(tags, key, fake_parameter(request, "%sTag.%d.Value", prefix, i));
}

void query_write_tags(struct json *item, const struct json *tags)
{
    JSON_EACH(tag, tags) {
        struct json *entry = account_add_item(item, "tagSet");

        json_set_string(entry, "key", json_key(tag));
        json_set_string(entry, "value", json_string(tag));
    }
}

bool query_lists(const struct fake_aws_request *request, const char *prefix, const char *value)
{
    JSON_EACH(parameter, request->parameters)
        if (text_equal(json_string(parameter), value) &&
            text_starts_with(json_key(parameter), prefix))
            return true;
    return false;
}

static bool filter_allows(const struct fake_aws_request *request, const struct json *filter,
                          const struct json *tags, const char *id, const char *state)
{
    const char *name = json_string(filter);
    char values[32] = "";

    /* From "Filter.2.Name" to "Filter.2.". */
    strncat(values, json_key(filter),
            MIN(strlen(json_key(filter)) - strlen("Name"), sizeof(values) - 1));
    if (text_starts_with(name, "tag:"))
        return query_lists(request, values, json_string(json_get(tags, name + strlen("tag:"))));
    if (text_equal(name, "instance-id"))
        return query_lists(request, values, id);
    if (text_equal(name, "instance-state-name"))
        return query_lists(request, values, state);
    assert_string_equal(name, "tag-key");
    JSON_EACH(tag, tags)
        if (query_lists(request, values, json_key(tag)))
            return true;
    return false;
}

bool query_filters_allow(const struct fake_aws_request *request, const struct json *tags,
                         const char *id, const char *state)
{
    JSON_EACH(parameter, request->parameters)
        if (text_ends_with(json_key(parameter), ".Name") &&
            !filter_allows(request, parameter, tags, id, state))
            return false;
    return true;
}

struct page query_page(const struct account *account, const struct fake_aws_request *request)
{
    const char *token = fake_aws_parameter(request, "NextToken");
    bool paged = fake_aws_parameter(request, "MaxResults") && account->weather.page_size;
    int64_t at = 0;

    assert_true(!token || text_to_int(token, &at));
    return (struct page){(uint32_t)at, paged ? account->weather.page_size : UINT32_MAX};
}

void query_end_page(struct json *reply, struct page page, uint32_t count)
{
    if (page.at < count)
        json_set_string(reply, "nextToken", LOG_VALUE("%u", page.at));
}
