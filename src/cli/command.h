/* The commands of the program. A new one is declared here and listed in command.c. */
#pragma once

#include "cli/flags.h"
#include "report/terminal.h"

struct command {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *description; /* paragraphs, broken at 80 columns, with a final newline */
    const char *examples;    /* indented lines, with a final newline */
    const char *operands;    /* as in "nodes [NAME]"; NULL if it takes none */
    struct flag_set flags;
    size_t options_size; /* of the struct that `flags` fill */

    /* On false the error is printed, and the exit status is 2 for ERROR_USAGE and otherwise 1.
     * An error without text prints nothing, for a command that has logged it already. */
    bool (*run)(const void *options, struct flag_list operands, struct error *err);

    /* Adds operands to complete, for a command whose `operands` do not list them; or NULL. */
    void (*suggest)(struct arena *arena, struct flag_list *operands);
};

struct command_list {
    const struct command *const *items;
    uint32_t count;
};

extern const struct command plan_command;
extern const struct command explain_command;
extern const struct command view_command;
extern const struct command snapshot_command;
extern const struct command catalog_command;
extern const struct command autoscaler_command;
extern const struct command scheduler_command;
extern const struct command clusterapi_command;
extern const struct command completion_command;
extern const struct command manual_command;
extern const struct command version_command;

#define PROGRAM_PURPOSE \
    "decides which nodes a Kubernetes cluster should have, and which pods go on them"

/* In the order of the help. */
struct command_list command_list(void);

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);

/* Puts the command's name before any --kubeconfig and --context, which kubectl's users often write
 * first. Both lists end in NULL. */
char *const *command_name_first(char *const *arguments, struct arena *arena);

/* Runs the command line, and returns the exit status. Both lists end in NULL. The last part of
 * `path` tells whether kubectl has called the program, as its plugin or to complete a word. */
int command_main(const char *path, char *const *arguments, char *const *environment);

/* Sets the error for an operand that the command has no use for, and returns false. */
bool command_refuse_operand(const struct command *command, const char *operand, struct error *err);

/* Writes to standard output, failing if any of it is lost. */
MUST_CHECK bool command_print(const struct buf *text, struct error *err);

/* What standard output can show. */
struct screen command_screen(void);

/* Writes "prefix: message" to standard error, with control characters made harmless. */
void command_complain(const char *prefix, const char *message);
