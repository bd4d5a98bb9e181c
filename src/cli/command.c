#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/complete.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "cli/screen.h"
#include "cli/typo.h"

#define EXIT_USAGE 2

bool command_print(const struct buf *text, struct error *err)
{
    if (isatty(STDOUT_FILENO))
        progress_clear();
    if (fwrite(buf_text(text), 1, text->length, stdout) == text->length && fflush(stdout) == 0)
        return true;
    return error_set(err, ERROR_FAILED, "standard output: %s", strerror(errno));
}

struct screen command_screen(void)
{
    return screen_of(STDOUT_FILENO);
}

void command_complain(const char *prefix, const char *message)
{
    SCOPED_BUF(safe);
    enum tone tone = text_equal(prefix, "warning") ? TONE_CAUTION : TONE_BAD;

    terminal_add_toned(&safe, prefix, tone, screen_of(STDERR_FILENO));
    buf_add_text(&safe, ": ");
    terminal_add(&safe, message);
    progress_clear();
    fprintf(stderr, "%s\n", buf_text(&safe));
}

static bool print_version(const void *options, struct flag_list operands, struct error *err)
{
    SCOPED_BUF(out);

    (void)options;
    (void)operands;
    buf_printf(&out, "tenon %s\n", tenon_version());
    return command_print(&out, err);
}

const struct command version_command = {
    .name = "version",
    .summary = "Print the version",
    .description = "Prints the version of this program.\n",
    .examples = "  tenon version\n",
    .run = print_version,
};

static const struct command *const commands[] = {
    &autoscaler_command, &scheduler_command, &clusterapi_command, &plan_command,
    &explain_command,    &view_command,      &snapshot_command,   &catalog_command,
    &completion_command, &manual_command,    &version_command,
};

struct command_list command_list(void)
{
    return (struct command_list){commands, LENGTH(commands)};
}

const struct command *command_find(const char *name)
{
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (text_equal(commands[i]->name, name))
            return commands[i];
    return NULL;
}

char *const *command_name_first(char *const *arguments, struct arena *arena)
{
    struct flag_set leading = {&(struct flag_section){&cluster_flags}, 1};
    const char *value = NULL;
    size_t count = 0;
    size_t name = 0;

    while (arguments[count])
        count++;
    while (name < count && arguments[name][0] == '-' &&
           flags_find(leading, arguments[name], &value))
        name += value ? 1 : 2;
    if (name >= count)
        return arguments;

    char **moved = ARENA_ARRAY(arena, char *, count + 1);

    moved[0] = arguments[name];
    for (size_t i = 1; i < count; i++)
        moved[i] = arguments[i <= name ? i - 1 : i];
    return moved;
}

/* In what follows, `program` is what the user typed: "tenon" or "kubectl tenon". */
static void add_examples(struct buf *out, const char *examples, const char *program)
{
    static const char call[] = " tenon ";

    buf_add_text(out, "\nExamples:\n");
    for (const char *found; (found = strstr(examples, call)); examples = found + strlen(call))
        buf_printf(out, "%.*s %s ", (int)(found - examples), examples, program);
    buf_add_text(out, examples);
}

static void describe_program(struct buf *out, const char *program)
{
    buf_printf(out, "Usage: %s COMMAND [FLAGS]\n\n", program);
    terminal_wrap(out, "tenon " PROGRAM_PURPOSE ".", 0, TERMINAL_DEFAULT_WIDTH);
    buf_add_text(out, "\nCommands:\n");
    for (size_t i = 0; i < LENGTH(commands); i++)
        buf_printf(out, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    add_examples(out,
                 "  tenon plan -f pool.yaml -f deployment.yaml   # price manifests\n"
                 "  tenon explain nodes                          # why each node stays\n"
                 "  tenon run --shadow --cluster-name prod       # decide, but change nothing\n",
                 program);
    buf_printf(out, "\nRun \"%s COMMAND --help\" for a command's flags and examples.\n", program);
}

static bool print_help(const struct command *command, const char *program, struct error *err)
{
    SCOPED_BUF(out);

    if (!command) {
        describe_program(&out, program);
        return command_print(&out, err);
    }
    buf_printf(&out, "Usage: %s %s", program, command->name);
    if (command->operands)
        buf_printf(&out, " %s", command->operands);
    buf_printf(&out, "%s\n\n%s", command->flags.count ? " [FLAGS]" : "", command->description);
    add_examples(&out, command->examples, program);
    flags_describe(&out, command->flags);
    return command_print(&out, err);
}

static bool find_command(const char *name, const struct command **out, struct error *err)
{
    *out = text_equal(name, "--version") ? &version_command : command_find(name);
    if (*out)
        return true;

    struct typo typo = typo_start(name + strspn(name, "-"));

    for (size_t i = 0; i < LENGTH(commands); i++)
        typo_offer(&typo, commands[i]->name);
    typo_offer(&typo, "help");
    return error_set(err, ERROR_USAGE, "expected a command, not \"%s\"", name) ||
           typo_advise(&typo, "", err);
}

bool command_refuse_operand(const struct command *command, const char *operand, struct error *err)
{
    const struct flag *flag = flags_find(command->flags, "--filename", &(const char *){NULL});
    bool is_input = flag && text_equal(flag->name, "filename") &&
                    (text_equal(operand, "-") || access(operand, F_OK) == 0);

    return error_set(err, ERROR_USAGE, "unexpected argument \"%s\"%s", operand,
                     is_input ? "; put -f before each file or folder" : "");
}

static bool run_command(const struct command *command, const char *program, char *const *arguments,
                        char *const *environment, struct error *err)
{
    SCOPED_ARENA(arena);
    void *options = arena_alloc(&arena, 1, MAX(command->options_size, 1));
    struct flag_result result;

    if (!flags_parse(command->flags, arguments, environment, &arena, options, &result, err))
        return false;
    if (result.wants_help)
        return print_help(command, program, err);
    if (result.operands.count && !command->operands)
        return command_refuse_operand(command, result.operands.items[0], err);
    return command->run(options, result.operands, err);
}

static int report_failure(const struct command *command, const char *program,
                          const struct error *err)
{
    if (*err->text)
        command_complain("tenon", err->text);
    if (err->kind != ERROR_USAGE)
        return EXIT_FAILURE;
    fprintf(stderr, "Run \"%s %s%s--help\" for usage.\n", program, command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

static int dispatch(const char *program, char *const *arguments, char *const *environment)
{
    const char *name = arguments[0];
    const struct command *command = NULL;
    struct error err = {0};
    bool succeeded = false;

    if (!name) {
        SCOPED_BUF(usage);

        describe_program(&usage, program);
        fputs(buf_text(&usage), stderr);
        return EXIT_USAGE;
    }
    if (text_equal(name, "help") || text_equal(name, "--help") || text_equal(name, "-h"))
        succeeded = (!arguments[1] || find_command(arguments[1], &command, &err)) &&
                    print_help(command, program, &err);
    else if (find_command(name, &command, &err) && command)
        succeeded = run_command(command, program, arguments + 1, environment, &err);
    return succeeded ? EXIT_SUCCESS : report_failure(command, program, &err);
}

static int print_completions(char *const *words)
{
    SCOPED_BUF(out);
    struct error err;

    complete(&out, words);
    return command_print(&out, &err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_main(const char *path, char *const *arguments, char *const *environment)
{
    SCOPED_ARENA(arena);
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    if (text_equal(file, "kubectl_complete-tenon"))
        return print_completions(arguments);
    if (text_equal(arguments[0], "__complete"))
        return print_completions(arguments + 1);
    return dispatch(text_equal(file, "kubectl-tenon") ? "kubectl tenon" : "tenon",
                    command_name_first(arguments, &arena), environment);
}
