/* The shape of a NodePool's template under hash version v3. Its requirements do not count. */
#include "codec/shape_hash.h"

static const struct shape_field taint_fields[] = {
    {"key", "Key", SHAPE_STRING, HELD_BY_VALUE},
    {"value", "Value", SHAPE_STRING, HELD_BY_VALUE},
    {"effect", "Effect", SHAPE_STRING, HELD_BY_VALUE},
    {"timeAdded", "TimeAdded", SHAPE_TIME},
    {0},
};
static const struct shape taint = {"Taint", taint_fields};

static const struct shape_field class_ref_fields[] = {
    {"kind", "Kind", SHAPE_STRING, HELD_BY_VALUE},
    {"name", "Name", SHAPE_STRING, HELD_BY_VALUE},
    {"group", "Group", SHAPE_STRING, HELD_BY_VALUE},
    {0},
};
static const struct shape class_ref = {"NodeClassReference", class_ref_fields};

static const struct shape_field spec_fields[] = {
    {"taints", "Taints", SHAPE_STRUCT, HELD_IN_LIST, &taint},
    {"startupTaints", "StartupTaints", SHAPE_STRUCT, HELD_IN_LIST, &taint},
    {"nodeClassRef", "NodeClassRef", SHAPE_STRUCT, HELD_BY_POINTER, &class_ref},
    {"terminationGracePeriod", "TerminationGracePeriod", SHAPE_DURATION},
    {"expireAfter", "ExpireAfter", SHAPE_DURATION_OR_NEVER, HELD_BY_VALUE},
    {0},
};
static const struct shape spec = {"NodeClaimTemplateSpec", spec_fields};

static const struct shape_field metadata_fields[] = {
    {"labels", "Labels", SHAPE_STRING, HELD_IN_MAP},
    {"annotations", "Annotations", SHAPE_STRING, HELD_IN_MAP},
    {0},
};
static const struct shape metadata = {"ObjectMeta", metadata_fields};

static const struct shape_field template_fields[] = {
    {"metadata", "ObjectMeta", SHAPE_STRUCT, HELD_BY_VALUE, &metadata},
    {"spec", "Spec", SHAPE_STRUCT, HELD_BY_VALUE, &spec},
    {0},
};
static const struct shape claim_template = {"NodeClaimTemplate", template_fields};

uint64_t pool_template_hash(const struct json *template)
{
    AUTO_JSON struct json *defaulted = json_copy(template);
    struct json *own_spec = json_get(defaulted, "spec");

    if (json_type(own_spec) == JSON_OBJECT && !json_string(json_get(own_spec, "expireAfter")))
        json_set_string(own_spec, "expireAfter", "720h");
    return shape_hash(&claim_template, defaulted);
}
