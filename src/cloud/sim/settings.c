/* Reads the simulated cloud's settings. */
#include "cloud/sim/settings.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "base/vec.h"

#define ZONES_MAX 32

static const struct {
    const char *name;
    const char *fallback;
} definitions[SIM_SETTING_COUNT] = {
    [SIM_BOOT_TIME] = {"boot-time", SIM_DEFAULT_BOOT},
    [SIM_ZONES] = {"zones", ""},
    [SIM_SPOT_DISCOUNT] = {"spot-discount", NULL},
    [SIM_NO_CAPACITY] = {"no-capacity", ""},
    [SIM_NO_CAPACITY_RATE] = {"no-capacity-rate", "0"},
    [SIM_NEVER_JOIN] = {"never-join", ""},
    [SIM_NEVER_JOIN_RATE] = {"never-join-rate", "0"},
    [SIM_STARTUP_TAINT_TIME] = {"startup-taint-time", SIM_DEFAULT_STARTUP_TAINT},
};

bool sim_delay_parse(const char *text, int64_t *out_ms, struct error *err)
{
    int64_t delay_ms = NEVER_MS;

    if (!text_equal(text, "Never") && !duration_parse(text, &delay_ms, err))
        return false;
    if (delay_ms < 0)
        return error_set(err, ERROR_INVALID, "\"%s\" is negative", text);
    *out_ms = delay_ms;
    return true;
}

struct texts sim_list_split(struct arena *arena, const char *list)
{
    VEC(const char *) items = {0};

    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        size_t length = strcspn(list, ", ");

        vec_push_in(arena, &items, arena_strndup(arena, list, length));
        list += length;
    }
    return (struct texts){items.items, items.count};
}

bool sim_patterns_match(const char *patterns, const char *name)
{
    SCOPED_ARENA(arena);
    struct texts list = sim_list_split(&arena, patterns);

    VEC_EACH(pattern, &list)
        if (fnmatch(*pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

static bool read_fraction(const char *text, double *out, struct error *err)
{
    char *end = NULL;
    double fraction = strtod(text, &end);

    if (end == text || *end || !(fraction >= 0 && fraction <= 1))
        return error_set(err, ERROR_INVALID, "\"%s\" is not a number from 0 to 1", text);
    *out = fraction;
    return true;
}

static bool read_zones(const char *text, const char **out, struct error *err)
{
    SCOPED_ARENA(arena);
    struct texts zones = sim_list_split(&arena, text);

    if (zones.count > ZONES_MAX)
        return error_set(err, ERROR_INVALID, "more than %d zones", ZONES_MAX);
    VEC_EACH(zone, &zones)
        if (!label_value_is_valid(*zone))
            return error_set(err, ERROR_INVALID, "\"%s\" is not a valid zone name", *zone);
    *out = text;
    return true;
}

static bool read_setting(enum sim_setting setting, const char *text, struct sim_settings *out,
                         struct error *err)
{
    switch (setting) {
    case SIM_BOOT_TIME:
        return sim_delay_parse(text, &out->boot_ms, err);
    case SIM_ZONES:
        return read_zones(text, &out->zones, err);
    case SIM_SPOT_DISCOUNT:
        return !text || read_fraction(text, &out->spot_discount, err);
    case SIM_NO_CAPACITY:
        out->no_capacity = text;
        break;
    case SIM_NO_CAPACITY_RATE:
        return read_fraction(text, &out->no_capacity_rate, err);
    case SIM_NEVER_JOIN:
        out->never_join = text;
        break;
    case SIM_NEVER_JOIN_RATE:
        return read_fraction(text, &out->never_join_rate, err);
    case SIM_STARTUP_TAINT_TIME:
        return sim_delay_parse(text, &out->startup_taint_ms, err);
    case SIM_SETTING_COUNT:
        break;
    }
    return true;
}

bool sim_settings_read(const struct sim_options *options, const struct json *annotations,
                       struct sim_settings *out, struct error *err)
{
    SCOPED_ARENA(arena);
    struct sim_settings settings = {.spot_discount = -1};

    for (enum sim_setting setting = 0; setting < SIM_SETTING_COUNT; setting++) {
        const char *name = definitions[setting].name;
        const char *annotated =
            json_string(json_get(annotations, arena_printf(&arena, SIM_PREFIX "%s", name)));
        const char *text = annotated ? annotated : options->settings[setting];

        if (text_empty(text))
            text = definitions[setting].fallback;
        if (!read_setting(setting, text, &settings, err))
            return error_wrap(err, "%s%s", annotated ? "annotation " SIM_PREFIX : "--sim-", name);
    }
    *out = settings;
    return true;
}
