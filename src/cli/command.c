#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/version.h"
#include "report/terminal.h"

#define EXIT_USAGE 2

bool command_print(const struct buf *text, struct error *err)
{
    if (fwrite(buf_text(text), 1, text->length, stdout) == text->length && fflush(stdout) == 0)
        return true;
    return error_set(err, ERROR_FAILED, "standard output: %s", strerror(errno));
}

size_t command_output_width(void)
{
    struct winsize size = {0};

    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : TERMINAL_DEFAULT_WIDTH;
}

void command_complain(const char *prefix, const char *message)
{
    SCOPED_BUF(safe);

    terminal_add(&safe, message);
    fprintf(stderr, "%s: %s\n", prefix, buf_text(&safe));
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
    .run = print_version,
};

static const struct command *const commands[] = {
    &autoscaler_command, &scheduler_command, &clusterapi_command, &plan_command,
    &explain_command,    &snapshot_command,  &catalog_command,    &version_command,
};

static void describe_program(struct buf *out)
{
    buf_add_text(out, "Usage: tenon COMMAND [FLAGS]\n\n"
                      "tenon decides which nodes a Kubernetes cluster should have, and which pods "
                      "go on\nthem.\n\nCommands:\n");
    for (size_t i = 0; i < LENGTH(commands); i++)
        buf_printf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    buf_add_text(out, "\nRun \"tenon COMMAND --help\" for a command's flags and examples.\n");
}

static bool print_help(const struct command *command, struct error *err)
{
    SCOPED_BUF(out);

    if (!command) {
        describe_program(&out);
        return command_print(&out, err);
    }
    buf_printf(&out, "Usage: tenon %s", command->name);
    if (command->operands)
        buf_printf(&out, " %s", command->operands);
    buf_printf(&out, "%s\n\n%s", command->flags.count ? " [FLAGS]" : "", command->description);
    if (command->examples)
        buf_printf(&out, "\nExamples:\n%s", command->examples);
    flags_describe(&out, command->flags);
    return command_print(&out, err);
}

static bool find_command(const char *name, const struct command **out, struct error *err)
{
    if (text_equal(name, "--version"))
        name = version_command.name;
    for (size_t i = 0; i < LENGTH(commands); i++) {
        if (text_equal(commands[i]->name, name)) {
            *out = commands[i];
            return true;
        }
    }
    return error_set(err, ERROR_USAGE, "expected a command, not \"%s\"", name);
}

static bool run_command(const struct command *command, char *const *arguments,
                        char *const *environment, struct error *err)
{
    SCOPED_ARENA(arena);
    void *options = arena_alloc(&arena, 1, MAX(command->options_size, 1));
    struct flag_result result;

    if (!flags_parse(command->flags, arguments, environment, &arena, options, &result, err))
        return false;
    if (result.wants_help)
        return print_help(command, err);
    if (result.operands.count && !command->operands)
        return error_set(err, ERROR_USAGE, "unexpected argument \"%s\"", result.operands.items[0]);
    return command->run(options, result.operands, err);
}

static int report_failure(const struct command *command, const struct error *err)
{
    if (*err->text)
        command_complain("tenon", err->text);
    if (err->kind != ERROR_USAGE)
        return EXIT_FAILURE;
    fprintf(stderr, "Run \"tenon %s%s--help\" for usage.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

int command_main(char *const *arguments, char *const *environment)
{
    const char *name = arguments[0];
    const struct command *command = NULL;
    struct error err = {0};
    bool succeeded = false;

    if (!name) {
        SCOPED_BUF(usage);

        describe_program(&usage);
        fputs(buf_text(&usage), stderr);
        return EXIT_USAGE;
    }
    if (text_equal(name, "help") || text_equal(name, "--help") || text_equal(name, "-h"))
        succeeded = (!arguments[1] || find_command(arguments[1], &command, &err)) &&
                    print_help(command, &err);
    else if (find_command(name, &command, &err) && command)
        succeeded = run_command(command, arguments + 1, environment, &err);
    return succeeded ? EXIT_SUCCESS : report_failure(command, &err);
}
