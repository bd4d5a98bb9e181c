/* Reading, setting and combining conditions in JSON. */
#include "control/clusterapi/conditions.h"

#include <string.h>

#include "base/text.h"

#define MESSAGE_LIMIT 10000 /* the schemas allow 10,240 */
#define NAMED_LIMIT 3
#define LEGACY_REASON_LIMIT 256
#define SEVERITY_LIMIT 32

static const char *text_of(const struct json *entry, const char *key)
{
    return json_string_or(json_get(entry, key), "");
}

static struct json *find(const struct json *list, const char *type)
{
    JSON_EACH(entry, list)
        if (text_equal(text_of(entry, "type"), type))
            return entry;
    return NULL;
}

static struct capi_condition read_from(const struct json *list, const char *type)
{
    const struct json *entry = find(list, type);
    const char *status = text_of(entry, "status");

    return (struct capi_condition){
        .present = entry != NULL,
        .status = text_equal(status, "True")    ? CONDITION_TRUE
                  : text_equal(status, "False") ? CONDITION_FALSE
                                                : CONDITION_UNKNOWN,
        .reason = text_of(entry, "reason"),
        .message = text_of(entry, "message"),
        .severity = text_of(entry, "severity"),
        .changed_ms = capi_time_ms(json_get(entry, "lastTransitionTime")),
        .generation = json_int_or(json_get(entry, "observedGeneration"), 0),
    };
}

struct capi_condition capi_condition(const struct json *object, const char *type)
{
    return read_from(capi_field(object, CAPI_CONDITIONS), type);
}

bool capi_is_true(const struct json *object, const char *type)
{
    return capi_condition(object, type).status == CONDITION_TRUE;
}

struct capi_condition capi_legacy_condition(const struct json *object, const char *type)
{
    return read_from(capi_field(object, CAPI_LEGACY_CONDITIONS), type);
}

static struct capi_condition read_preferring(const struct json *object, const char *path,
                                             const char *type)
{
    const struct json *list = json_at(object, path);

    return read_from(list ? list : json_at(object, "status.conditions"), type);
}

struct capi_condition capi_provider_condition(const struct json *object, const char *type)
{
    return read_preferring(object, CAPI_CONDITIONS.v1beta1, type);
}

/* From status.deprecated.v1beta1.conditions if it has them, else status.conditions. */
static struct capi_condition capi_provider_legacy_condition(const struct json *object,
                                                            const char *type)
{
    return read_preferring(object, CAPI_LEGACY_CONDITIONS.v1beta2, type);
}

/* An unchanged member is left alone, since callers may hold its text. */
static void set_text(struct json *entry, const char *key, const char *text)
{
    if (!text)
        json_remove(entry, key);
    else if (!text_equal(json_string(json_get(entry, key)), text))
        json_set_string(entry, key, text);
}

static const char *clipped(struct arena *arena, const char *message)
{
    size_t length = message ? strnlen(message, MESSAGE_LIMIT) : 0;

    while (length > 0 && ((unsigned char)message[length] & 0xc0U) == 0x80U)
        length--;
    return arena_strndup(arena, message ? message : "", length);
}

static struct json *set_status(const struct capi_pass *pass, struct json *object,
                               struct capi_field field, const char *type,
                               enum condition_status status)
{
    if (json_type(capi_field(object, field)) != JSON_ARRAY)
        capi_set_field_take(object, field, json_new_array());

    struct json *list = capi_field(object, field);
    struct json *entry = find(list, type);

    if (!entry) {
        entry = json_append(list, json_new_object());
        json_set_string(entry, "type", type);
    }
    if (!text_equal(text_of(entry, "status"), condition_status_name(status))) {
        json_set_string(entry, "status", condition_status_name(status));
        json_set_string(entry, "lastTransitionTime", time_format(pass->now_ms).text);
    }
    return entry;
}

void capi_set_condition(const struct capi_pass *pass, struct json *object, const char *type,
                        enum condition_status status, const char *reason, const char *message)
{
    struct json *entry = set_status(pass, object, CAPI_CONDITIONS, type, status);

    set_text(entry, "reason", text_empty(reason) ? "NoReasonReported" : reason);
    set_text(entry, "message", clipped(pass->arena, message));
    json_set_int(entry, "observedGeneration",
                 json_int_or(json_at(object, "metadata.generation"), 0));
}

void capi_remove_condition(struct json *object, const char *type)
{
    struct json *list = capi_field(object, CAPI_CONDITIONS);

    json_free(json_detach(list, find(list, type)));
}

void capi_set_legacy(const struct capi_pass *pass, struct json *object, const char *type,
                     enum condition_status status, const char *severity, const char *reason,
                     const char *message)
{
    struct json *entry = set_status(pass, object, CAPI_LEGACY_CONDITIONS, type, status);
    bool good = status == CONDITION_TRUE;

    set_text(entry, "severity", good || text_empty(severity) ? NULL : severity);
    set_text(entry, "reason", good || text_empty(reason) ? NULL : reason);
    set_text(entry, "message", good || text_empty(message) ? NULL : clipped(pass->arena, message));
}

static const char *reason_for(struct capi_reasons reasons, enum condition_status status)
{
    return status == CONDITION_TRUE    ? reasons.when_true
           : status == CONDITION_FALSE ? reasons.when_false
                                       : reasons.when_unknown;
}

/* A provider's older conditions may have any text for a reason, which the schema would refuse. */
static bool is_valid_reason(const char *reason)
{
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
    size_t length = strlen(reason);

    return length <= 1024 && strspn(reason, LETTERS) > 0 &&
           strspn(reason, LETTERS "0123456789_,:") == length && !strchr(",:", reason[length - 1]);
}

static const char *awaiting(const struct capi_pass *pass, const struct json *provider)
{
    return arena_printf(pass->arena, "Waiting for %s %s", capi_kind_name(provider),
                        capi_name(provider));
}

void capi_mirror(struct capi_pass *pass, const char *type, const struct json *provider,
                 const char *source, bool fallback, struct capi_reasons reasons)
{
    struct capi_condition found = capi_provider_condition(provider, source);

    if (!found.present) {
        found.status = fallback ? CONDITION_TRUE : CONDITION_FALSE;
        found.message = fallback ? "" : awaiting(pass, provider);
    }
    capi_set_condition(pass, pass->object, type, found.status,
                       is_valid_reason(found.reason) ? found.reason
                                                     : reason_for(reasons, found.status),
                       found.message);
}

void capi_mirror_legacy(struct capi_pass *pass, const char *type, const struct json *provider,
                        const char *source, bool fallback, const char *reason)
{
    struct capi_condition found = capi_provider_legacy_condition(provider, source);

    /* What the schema refuses would hold up the whole status. */
    if (strlen(found.reason) > LEGACY_REASON_LIMIT)
        found.reason = reason;
    if (strlen(found.severity) > SEVERITY_LIMIT)
        found.severity = NULL;
    if (found.present)
        capi_set_legacy(pass, pass->object, type, found.status, found.severity, found.reason,
                        found.message);
    else
        capi_set_legacy(pass, pass->object, type, fallback ? CONDITION_TRUE : CONDITION_FALSE,
                        "Info", reason, NULL);
}

/* In rising order of concern. */
enum health {
    HEALTH_GOOD,
    HEALTH_UNKNOWN,
    HEALTH_BAD,
};

static enum health health_of(struct capi_condition condition, struct capi_part part)
{
    if (condition.status == CONDITION_UNKNOWN)
        return !condition.present && part.optional ? HEALTH_GOOD : HEALTH_UNKNOWN;
    return (condition.status == CONDITION_TRUE) != part.negative ? HEALTH_GOOD : HEALTH_BAD;
}

static enum condition_status status_of(enum health health, bool negative)
{
    if (health == HEALTH_UNKNOWN)
        return CONDITION_UNKNOWN;
    return (health == HEALTH_GOOD) != negative ? CONDITION_TRUE : CONDITION_FALSE;
}

/* Adds a bullet for the condition, under which a message's own bullets are indented. */
static void add_bullet(struct buf *out, const char *subject, struct capi_condition condition)
{
    const char *text = !condition.present   ? "not reported yet"
                       : *condition.message ? condition.message
                                            : condition.reason;

    buf_separate(out, "\n");
    buf_printf(out, "* %s:%s", subject, text_starts_with(text, "* ") ? "\n  " : " ");
    for (; *text; text++) {
        buf_add_char(out, *text);
        if (*text == '\n')
            buf_add_spaces(out, 2);
    }
}

static enum health add_part(struct buf *message, const struct json *object, struct capi_part part)
{
    struct capi_condition condition = capi_condition(object, part.type);
    enum health health = health_of(condition, part);

    if (health != HEALTH_GOOD)
        add_bullet(message, part.type, condition);
    return health;
}

void capi_summarize(struct capi_pass *pass, const char *type, const struct capi_part *parts,
                    size_t count, const struct json *gates, struct capi_reasons reasons)
{
    SCOPED_BUF(message);
    VEC(struct capi_part) all = {0};
    enum health worst = HEALTH_GOOD;

    for (size_t i = 0; i < count; i++)
        vec_push_in(pass->arena, &all, parts[i]);
    JSON_EACH(gate, gates)
        vec_push_in(pass->arena, &all,
                    ((struct capi_part){text_of(gate, "conditionType"),
                                        text_equal(text_of(gate, "polarity"), "Negative")}));
    VEC_EACH(part, &all) {
        /* A summary that quoted itself would grow with every pass. */
        enum health health =
            text_equal(part->type, type) ? HEALTH_GOOD : add_part(&message, pass->object, *part);

        worst = MAX(worst, health);
    }

    enum condition_status status = status_of(worst, false);

    capi_set_condition(pass, pass->object, type, status, reason_for(reasons, status),
                       buf_text(&message));
}

static int legacy_concern(struct capi_condition condition)
{
    if (!condition.present)
        return 0;
    if (condition.status != CONDITION_FALSE)
        return condition.status == CONDITION_TRUE ? 1 : 2;
    return text_equal(condition.severity, "Error")     ? 5
           : text_equal(condition.severity, "Warning") ? 4
                                                       : 3;
}

void capi_summarize_legacy(struct capi_pass *pass, const char *const *types)
{
    struct capi_condition worst = {0};

    for (; *types; types++) {
        struct capi_condition condition = capi_legacy_condition(pass->object, *types);

        if (legacy_concern(condition) > legacy_concern(worst))
            worst = condition;
    }
    if (worst.present)
        capi_set_legacy(pass, pass->object, "Ready", worst.status, worst.severity, worst.reason,
                        worst.message);
}

static struct capi_condition condition_of_any(const struct json *object, const char *type)
{
    return text_starts_with(text_of(object, "apiVersion"), CAPI_GROUP "/")
               ? capi_condition(object, type)
               : capi_provider_condition(object, type);
}

void capi_aggregate(struct capi_pass *pass, const char *type, struct capi_objects objects,
                    struct capi_part source, struct capi_reasons reasons)
{
    SCOPED_BUF(message);
    enum health worst = HEALTH_GOOD;
    uint32_t troubled = 0;

    for (enum health health = HEALTH_BAD; health > HEALTH_GOOD; health--)
        VEC_EACH(object, &objects) {
            struct capi_condition condition = condition_of_any(*object, source.type);

            if (health_of(condition, source) != health)
                continue;
            worst = MAX(worst, health);
            if (troubled++ < NAMED_LIMIT)
                add_bullet(
                    &message,
                    arena_printf(pass->arena, "%s %s", capi_kind_name(*object), capi_name(*object)),
                    condition);
        }
    if (troubled > NAMED_LIMIT)
        buf_printf(&message, "\n* And %u more", troubled - NAMED_LIMIT);

    enum condition_status status = status_of(worst, source.negative);

    capi_set_condition(pass, pass->object, type, status, reason_for(reasons, status),
                       buf_text(&message));
}
