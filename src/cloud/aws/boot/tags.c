/* The tags of what a class makes. Some say whose a resource is, so users may not set those. */
#include <strings.h>

#include "base/text.h"
#include "cloud/aws/boot/node.h"
#include "cloud/aws/context.h"
#include "codec/field.h"

#define MAX_TAGS 50
#define OWN_TAGS 8 /* on an instance: four from here, three from launching and naming, and Name */
#define MAX_KEY_CHARACTERS 128
#define MAX_VALUE_CHARACTERS 256

static bool is_restricted(const char *key)
{
    static const char *const keys[] = {TAG_CLUSTER_NAME, TAG_NODE_POOL, TAG_NODE_CLAIM,
                                       TAG_NODE_CLASS};

    for (size_t i = 0; i < LENGTH(keys); i++)
        if (text_equal(key, keys[i]))
            return true;
    return text_starts_with(key, TAG_CLUSTER_PREFIX) || text_starts_with(key, "tenon.sh/") ||
           strncasecmp(key, "aws:", 4) == 0;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (const char *c = text; *c; c++)
        count += ((unsigned char)*c & 0xc0) != 0x80;
    return count;
}

static void check_tag(struct decoder *d, const struct json *tag)
{
    const char *key = json_key(tag);

    if (!json_string(tag))
        field_malformed(d, tag, NULL, "must be a string");
    else if (is_restricted(key))
        field_objection(d, tag, NULL, "this key is reserved");
    else if (!*key || count_characters(key) > MAX_KEY_CHARACTERS)
        field_objection(d, tag, NULL, "a key must have 1 to %d characters", MAX_KEY_CHARACTERS);
    else if (count_characters(json_string(tag)) > MAX_VALUE_CHARACTERS)
        field_objection(d, tag, NULL, "a value may have at most %d characters",
                        MAX_VALUE_CHARACTERS);
}

struct json *boot_tags(const char *cluster, const struct node_class *class, const char *pool,
                       struct error *err)
{
    SCOPED_ARENA(scratch);
    struct decoder d = {.root = class->json, .arena = &scratch, .scratch = &scratch};
    const struct json *written = field_object(&d, field_object(&d, d.root, "spec"), "tags");
    AUTO_JSON struct json *all = written ? json_copy(written) : json_new_object();

    JSON_EACH(tag, written)
        check_tag(&d, tag);
    json_set_string(all, arena_printf(&scratch, TAG_CLUSTER_PREFIX "%s", cluster), "owned");
    json_set_string(all, TAG_CLUSTER_NAME, cluster);
    json_set_string(all, TAG_NODE_CLASS, class->name);
    if (pool)
        json_set_string(all, TAG_NODE_POOL, pool);
    if (json_count(written) - (json_get(written, "Name") != NULL) > MAX_TAGS - OWN_TAGS)
        field_objection(&d, written, NULL, "EC2's limit leaves room for %d tags besides Name",
                        MAX_TAGS - OWN_TAGS);
    if (!decoder_check(&d, err))
        return NULL;

    AUTO_JSON struct json *sorted = boot_sorted(all);
    struct json *tags = json_new_array();

    JSON_EACH(tag, sorted)
        boot_add_tag(tags, json_key(tag), json_string(tag));
    return tags;
}

void boot_add_tag(struct json *tags, const char *key, const char *value)
{
    struct json *tag = json_append(tags, json_new_object());

    json_set_string(tag, "Key", key);
    json_set_string(tag, "Value", value);
}

void boot_add_tag_specification(struct json *request, const char *resource_type,
                                const struct json *tags)
{
    struct json *entry =
        json_append(json_ensure_array(request, "TagSpecification"), json_new_object());

    json_set_string(entry, "ResourceType", resource_type);
    json_set(entry, "Tag", json_copy(tags));
}
