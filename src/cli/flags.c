#include "cli/flags.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/time.h"
#include "cli/typo.h"
#include "report/terminal.h"

/* A flag, and the member that it fills. */
struct slot {
    const struct flag *flag;
    void *member;
    bool given;
};

struct parser {
    struct flag_set set;
    VEC(struct slot) slots;
    struct arena *arena;
    char *const *next; /* argument */
    struct error *err;
};

/* The position of `word` in "a|b|c", or -1. */
static int find_word(const char *words, const char *word)
{
    for (int position = 0; *words; position++) {
        size_t length = strcspn(words, "|");

        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return position;
        words += length + (words[length] == '|');
    }
    return -1;
}

static bool expected(struct error *err, const char *what, const char *text)
{
    return error_set(err, ERROR_USAGE, "expected %s, not \"%s\"", what, text);
}

static bool check_range(const struct flag *flag, double number, const char *text, struct error *err)
{
    if ((flag->min == 0 && flag->max == 0) || (number >= flag->min && number <= flag->max))
        return true;
    return error_set(err, ERROR_USAGE, "expected a number from %.15g to %.15g, not %s", flag->min,
                     flag->max, text);
}

static bool read_number(const struct flag *flag, const char *text, double *out, struct error *err)
{
    char *end = NULL;

    *out = strtod(text, &end);
    if (end == text || *end || !isfinite(*out))
        return expected(err, "a number", text);
    return check_range(flag, *out, text, err);
}

bool flag_read_bool(const char *text, bool *out, struct error *err)
{
    *out = find_word("true|True|TRUE|t|T|1", text) >= 0;
    return *out || find_word("false|False|FALSE|f|F|0", text) >= 0 ||
           expected(err, "true or false", text);
}

static bool refuse_choice(struct parser *parser, const struct flag *flag, const char *text)
{
    struct typo typo = typo_start(text);

    for (char *rest = arena_strdup(parser->arena, flag->value_name); rest;)
        typo_offer(&typo, strsep(&rest, "|"));
    return expected(parser->err, flag->value_name, text) || typo_advise(&typo, "", parser->err);
}

static bool assign(struct parser *parser, const struct slot *slot, const char *text)
{
    const struct flag *flag = slot->flag;
    struct error *err = parser->err;
    struct flag_list *list = slot->member;
    int64_t *whole = slot->member;
    int *choice = slot->member;

    switch (flag->type) {
    case FLAG_BOOL:
        return flag_read_bool(text, slot->member, err);
    case FLAG_STRING:
    case FLAG_SWITCH:
        *(const char **)slot->member = text;
        return true;
    case FLAG_LIST:
        vec_push_in(parser->arena, list, text);
        return true;
    case FLAG_INT:
        return text_to_int(text, whole) ? check_range(flag, (double)*whole, text, err)
                                        : expected(err, "a whole number", text);
    case FLAG_NUMBER:
        return read_number(flag, text, slot->member, err);
    case FLAG_DURATION:
        return (duration_parse(text, whole, err) && *whole >= 0) ||
               expected(err, "a duration such as 500ms, 10s or 1h30m", text);
    case FLAG_CHOICE:
        *choice = find_word(flag->value_name, text);
        return *choice >= 0 || refuse_choice(parser, flag, text);
    }
    return false;
}

/* Kubernetes' programs read an underscore in a name as a dash. */
static bool has_name(const struct flag *flag, const char *typed)
{
    const char *name = flag->name;

    for (; *name && *name == (*typed == '_' ? '-' : *typed); name++)
        typed++;
    return !*name && (!*typed || *typed == '=');
}

/* Go programs take long names after one dash too, and manifests written for them rely on it. */
const struct flag *flags_find(struct flag_set set, const char *argument, const char **value)
{
    const char *name = argument + (argument[1] == '-' ? 2 : 1);
    const struct flag *by_letter = NULL;

    for (size_t i = 0; i < set.count; i++) {
        const struct flag_group *group = set.sections[i].group;

        for (const struct flag *flag = group->flags; flag < group->flags + group->count; flag++) {
            if (has_name(flag, name)) {
                *value = strchr(name, '=') ? strchr(name, '=') + 1 : NULL;
                return flag;
            }
            if (flag->letter && flag->letter == argument[1] && !by_letter)
                by_letter = flag;
        }
    }
    *value = by_letter && name[1] ? name + 1 + (name[1] == '=') : NULL;
    return by_letter;
}

bool flag_needs_value(const struct flag *flag)
{
    return flag->type != FLAG_BOOL && flag->type != FLAG_SWITCH;
}

static struct slot *find_slot(struct parser *parser, const struct flag *flag)
{
    VEC_EACH(slot, &parser->slots)
        if (slot->flag == flag)
            return slot;
    return NULL;
}

/* The value is not repeated, as it may be a secret. */
static bool refuse_flag(struct parser *parser, const char *argument)
{
    const char *typed = arena_strndup(parser->arena, argument, strcspn(argument, "="));
    struct typo typo = typo_start(typed + strspn(typed, "-"));

    VEC_EACH(slot, &parser->slots)
        typo_offer(&typo, slot->flag->name);
    typo_offer(&typo, "help");
    return error_set(parser->err, ERROR_USAGE, "unknown flag %s", typed) ||
           typo_advise(&typo, "--", parser->err);
}

static bool read_flag(struct parser *parser, const char *argument)
{
    const char *value = NULL;
    struct slot *slot = find_slot(parser, flags_find(parser->set, argument, &value));

    if (!slot)
        return refuse_flag(parser, argument);
    if (!value && !flag_needs_value(slot->flag))
        value = "true";
    if (!value && !*parser->next)
        return error_set(parser->err, ERROR_USAGE, "%s needs a value", argument);
    slot->given = true;
    return assign(parser, slot, value ? value : *parser->next++) ||
           error_wrap(parser->err, "--%s", slot->flag->name);
}

static const char *find_variable(char *const *environment, const char *name)
{
    for (; name && *environment; environment++)
        if (text_starts_with(*environment, name) && (*environment)[strlen(name)] == '=')
            return *environment + strlen(name) + 1;
    return NULL;
}

/* An empty variable counts as unset, since charts often render one. */
static bool fill_missing(struct parser *parser, const struct slot *slot, char *const *environment)
{
    const struct flag *flag = slot->flag;
    const char *value = find_variable(environment, flag->variable);

    if (!text_empty(value))
        return assign(parser, slot, value) || error_wrap(parser->err, "%s", flag->variable);
    return !flag->fallback || assign(parser, slot, flag->fallback);
}

static bool read_arguments(struct parser *parser, struct flag_result *result)
{
    bool flags_ended = false;

    while (*parser->next && !result->wants_help) {
        const char *argument = *parser->next++;

        if (flags_ended || argument[0] != '-' || !argument[1])
            vec_push_in(parser->arena, &result->operands, argument);
        else if (text_equal(argument, "--"))
            flags_ended = true;
        else if (find_word("-h|--help|-help", argument) >= 0)
            result->wants_help = true;
        else if (!read_flag(parser, argument))
            return false;
    }
    return true;
}

bool flags_parse(struct flag_set set, char *const *arguments, char *const *environment,
                 struct arena *arena, void *options, struct flag_result *result, struct error *err)
{
    struct parser parser = {.set = set, .arena = arena, .next = arguments, .err = err};

    *result = (struct flag_result){0};
    for (size_t i = 0; i < set.count; i++) {
        const struct flag_group *group = set.sections[i].group;
        char *base = (char *)options + set.sections[i].offset;

        for (size_t j = 0; j < group->count; j++)
            vec_push_in(arena, &parser.slots,
                        (struct slot){&group->flags[j], base + group->flags[j].offset});
    }
    if (!read_arguments(&parser, result))
        return false;
    VEC_EACH(slot, &parser.slots)
        if (!result->wants_help && !slot->given && !fill_missing(&parser, slot, environment))
            return false;
    return true;
}

struct flag_list flag_list_split(struct flag_list list, struct arena *arena)
{
    struct flag_list values = {0};

    for (uint32_t i = 0; i < list.count; i++) {
        for (const char *rest = list.items[i]; *(rest += strspn(rest, ", "));) {
            size_t length = strcspn(rest, ",");

            vec_push_in(arena, &values, arena_strndup(arena, rest, length));
            rest += length;
        }
    }
    return values;
}

const char *flag_value_name(const struct flag *flag)
{
    static const char *const names[] = {
        [FLAG_BOOL] = "",   [FLAG_STRING] = "TEXT",   [FLAG_LIST] = "TEXT",
        [FLAG_INT] = "N",   [FLAG_NUMBER] = "NUMBER", [FLAG_DURATION] = "DURATION",
        [FLAG_CHOICE] = "", [FLAG_SWITCH] = "",
    };

    return flag->value_name ? flag->value_name : names[flag->type];
}

void flag_explain(struct buf *out, const struct flag *flag)
{
    buf_add_text(out, flag->help);
    if (flag->type == FLAG_LIST)
        buf_add_text(out, " May be repeated.");
    if (!text_empty(flag->fallback))
        buf_printf(out, " Default: %s.", flag->fallback);
    if (flag->variable)
        buf_printf(out, " Variable: %s.", flag->variable);
}

static void describe_flag(struct buf *out, const struct flag *flag)
{
    SCOPED_BUF(help);
    const char *value = flag_value_name(flag);

    buf_add_text(out, "  ");
    if (flag->letter)
        buf_printf(out, "-%c, ", flag->letter);
    buf_printf(out, "--%s%s%s\n", flag->name, *value ? " " : "", value);
    flag_explain(&help, flag);
    terminal_wrap(out, buf_text(&help), 6, TERMINAL_DEFAULT_WIDTH);
}

void flags_describe(struct buf *out, struct flag_set set)
{
    for (size_t i = 0; i < set.count; i++) {
        const struct flag_group *group = set.sections[i].group;

        buf_printf(out, "\n%s:\n", group->title);
        for (size_t j = 0; j < group->count; j++)
            describe_flag(out, &group->flags[j]);
    }
}
