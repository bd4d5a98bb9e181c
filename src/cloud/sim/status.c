/* Times and conditions as JSON. */
#include "cloud/sim/status.h"

#include "base/text.h"
#include "base/time.h"

int64_t sim_time_or(const struct json *value, int64_t fallback)
{
    struct error err;
    int64_t at_ms = 0;

    return json_string(value) && time_parse(json_string(value), &at_ms, &err) ? at_ms : fallback;
}

const struct json *sim_condition(const struct json *object, const char *type)
{
    JSON_EACH(condition, json_at(object, "status.conditions"))
        if (text_equal(json_string(json_get(condition, "type")), type))
            return condition;
    return NULL;
}

bool sim_condition_true(const struct json *object, const char *type)
{
    return text_equal(json_string(json_get(sim_condition(object, type), "status")), "True");
}

struct json *sim_condition_add(struct json *object, const char *type, bool truth,
                               const char *reason, int64_t changed_ms)
{
    struct json *condition =
        json_append(json_ensure_array(object, "status.conditions"), json_new_object());

    json_set_string(condition, "type", type);
    json_set_string(condition, "status", truth ? "True" : "False");
    json_set_string(condition, "reason", reason ? reason : "");
    json_set_string(condition, "message", "");
    json_set_string(condition, "lastTransitionTime", time_format(changed_ms).text);
    return condition;
}
