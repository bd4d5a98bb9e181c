/* `tenon manual`: the command table as a manual page, in roff. */
#include <ctype.h>
#include <limits.h>

#include "base/version.h"
#include "cli/command.h"

static const char ending[] =
    ".SH ENVIRONMENT\n"
    "A flag overrides its variable, and an empty variable counts as unset.\n"
    ".TP\n.B KUBECONFIG\n"
    "The kubeconfig files to merge, between colons, unless \\fB\\-\\-kubeconfig\\fR is given.\n"
    ".TP\n.B NO_COLOR\nIf not empty, turns off colour on a terminal.\n"
    ".TP\n.B TERM\nIf it is dumb, turns off colour and the line that shows progress.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nAn answer, or a clean stop.\n"
    ".TP\n.B 1\nBad input, or a failure.\n"
    ".TP\n.B 2\nBad usage.\n"
    ".SH FILES\n"
    "PREFIX is /usr for the Debian package, and by default /usr/local otherwise.\n"
    ".TP\n.I PREFIX/share/tenon/deploy\nThe CRDs, RBAC, IAM policies and Helm chart.\n"
    ".TP\n.I PREFIX/share/tenon/docs\nThe full documentation.\n"
    ".TP\n.I PREFIX/share/tenon/examples\nManifests to plan with.\n"
    ".SH SEE ALSO\n"
    ".BR kubectl (1)\n";

/* Characters that roff would act on, or print as others that cannot be typed. */
static const char *const escapes[UCHAR_MAX + 1] = {
    ['-'] = "\\-",   ['\\'] = "\\(rs", ['\''] = "\\(aq", ['`'] = "\\(ga",
    ['~'] = "\\(ti", ['^'] = "\\(ha",  ['"'] = "\\(dq",
};

/* An empty line ends a paragraph. */
static void add_text(struct buf *out, const char *text)
{
    for (; *text; text++) {
        bool starts_line = !out->length || out->data[out->length - 1] == '\n';

        if (*text == '\n' && starts_line)
            buf_add_text(out, ".PP\n");
        else if (*text == '.' && starts_line)
            buf_add_text(out, "\\&.");
        else if (escapes[(unsigned char)*text])
            buf_add_text(out, escapes[(unsigned char)*text]);
        else
            buf_add_char(out, *text);
    }
}

static void add_between(struct buf *out, const char *before, const char *text, const char *after)
{
    buf_add_text(out, before);
    add_text(out, text);
    buf_add_text(out, after);
}

static void add_flag(struct buf *out, const struct flag *flag)
{
    SCOPED_BUF(help);

    buf_add_text(out, ".TP\n");
    if (flag->letter)
        buf_printf(out, "\\fB\\-%c\\fR, ", flag->letter);
    add_between(out, "\\fB\\-\\-", flag->name, "\\fR");
    if (*flag_value_name(flag))
        add_between(out, " \\fI", flag_value_name(flag), "\\fR");
    flag_explain(&help, flag);
    add_between(out, "\n", buf_text(&help), "\n");
}

static void add_command(struct buf *out, const struct command *command)
{
    buf_add_text(out, ".SH TENON ");
    for (const char *letter = command->name; *letter; letter++)
        buf_add_char(out, (char)toupper((unsigned char)*letter));
    add_between(out, "\n\\fBtenon ", command->name, "\\fR");
    if (command->operands)
        add_between(out, " ", command->operands, "");
    buf_add_text(out, command->flags.count ? " [FLAGS]\n" : "\n");
    add_between(out, ".PP\n", command->description, "");
    add_between(out, ".PP\n.EX\n", command->examples, ".EE\n");
    for (size_t i = 0; i < command->flags.count; i++) {
        const struct flag_group *group = command->flags.sections[i].group;

        add_between(out, ".SS ", group->title, "\n");
        for (size_t j = 0; j < group->count; j++)
            add_flag(out, &group->flags[j]);
    }
}

static bool print_manual(const void *options, struct flag_list operands, struct error *err)
{
    SCOPED_BUF(out);
    struct command_list commands = command_list();

    (void)options;
    (void)operands;
    buf_printf(&out, ".TH TENON 1 \"\" \"tenon %s\" \"User Commands\"\n", tenon_version());
    buf_add_text(
        &out, ".nr HY 0\n.nh\n.ad l\n"
              ".SH NAME\ntenon, kubectl\\-tenon \\- node autoscaler and scheduler for Kubernetes\n"
              ".SH SYNOPSIS\n.B tenon\nCOMMAND [FLAGS]\n.br\n.B kubectl tenon\nCOMMAND [FLAGS]\n"
              ".SH DESCRIPTION\ntenon " PROGRAM_PURPOSE ".\n"
              ".PP\nA flag's value follows a space or an equals sign.\n"
              "A flag that shows no value is turned off with \\fB=false\\fR.\n"
              ".SH COMMANDS\n");
    VEC_EACH(command, &commands) {
        add_between(&out, ".TP 12\n.B ", (*command)->name, "\n");
        add_between(&out, "", (*command)->summary, ".\n");
    }
    VEC_EACH(command, &commands)
        add_command(&out, *command);
    buf_add_text(&out, ending);
    return command_print(&out, err);
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Print the manual page",
    .description = "Prints the source of the page that \"man tenon\" shows once it is installed.\n",
    .examples = "  tenon manual | man -l -\n",
    .run = print_manual,
};
