/* Flags as tables, which drive parsing, help, the manual page and completion.
 *
 * A flag is written `--name=value`, `--name value`, `-n value` or `-nvalue`; a boolean as
 * `--name` or `--name=false`. The command line overrides the environment, and that the default. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/* Each names the C type of the member that the flag fills. */
enum flag_type {
    FLAG_BOOL,     /* bool */
    FLAG_STRING,   /* const char *; NULL if it is not set and has no default */
    FLAG_LIST,     /* struct flag_list: the flag may be repeated */
    FLAG_SWITCH,   /* const char *: like a string, but "true" if it is given no value with = */
    FLAG_INT,      /* int64_t */
    FLAG_NUMBER,   /* double */
    FLAG_DURATION, /* int64_t, in milliseconds; never negative */
    FLAG_CHOICE,   /* an enum or int: the value's position among the words of `value_name` */
};

struct flag_list {
    const char **items;
    uint32_t count;
    uint32_t capacity;
};

struct flag {
    const char *name; /* without the dashes */
    enum flag_type type;
    size_t offset;          /* of its member, in the group's struct */
    const char *help;       /* whole sentences */
    const char *fallback;   /* the default as a user would write it, or NULL for zero */
    const char *variable;   /* its environment variable, or NULL */
    const char *value_name; /* "FILE"; for a choice, "table|wide|json"; NULL names the type */
    char letter;            /* its short form, or 0 */
    double min;             /* a number's range, inclusive; unchecked if both are 0 */
    double max;

    /* Adds values to complete, for a flag whose `value_name` does not list them; or NULL. */
    void (*suggest)(struct arena *arena, struct flag_list *values);
};

/* Flags that fill one struct. Commands may share a group. */
struct flag_group {
    const char *title; /* its heading in help */
    const struct flag *flags;
    size_t count;
};

/* A group, and where its struct lies within a command's options. */
struct flag_section {
    const struct flag_group *group;
    size_t offset;
};

struct flag_set {
    const struct flag_section *sections;
    size_t count;
};

struct flag_result {
    struct flag_list operands; /* the arguments that are not flags */
    bool wants_help;           /* -h or --help; the options are then incomplete */
};

/* Fills the zeroed `options` from `arguments` (without the program's and command's names) and
 * `environment` (NAME=value), which both end in NULL and are borrowed. Lists live in `arena`.
 * Errors are ERROR_USAGE. */
MUST_CHECK bool flags_parse(struct flag_set set, char *const *arguments, char *const *environment,
                            struct arena *arena, void *options, struct flag_result *result,
                            struct error *err);

/* The flag that an argument such as "--name=value" or "-n" names, or NULL. `value` gets the value
 * within the argument, or NULL. */
const struct flag *flags_find(struct flag_set set, const char *argument, const char **value);

/* Whether it takes the next argument as its value, when it is given none with "=". */
bool flag_needs_value(const struct flag *flag);

/* What stands for its value in help; may be empty. */
const char *flag_value_name(const struct flag *flag);

/* Appends its help, default and variable, as one line. */
void flag_explain(struct buf *out, const struct flag *flag);

/* A boolean in any of Go's spellings. */
MUST_CHECK bool flag_read_bool(const char *text, bool *out, struct error *err);

/* The values of a list whose items may each hold several, between commas. None is empty. */
struct flag_list flag_list_split(struct flag_list list, struct arena *arena);

/* Appends each group under its title, wrapped to 80 columns. */
void flags_describe(struct buf *out, struct flag_set set);
