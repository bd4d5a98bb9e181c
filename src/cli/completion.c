/* `tenon completion`: the scripts of data/completion, which call complete.c at each Tab. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/typo.h"

extern const char completion_bash[];
extern const char completion_fish[];
extern const char completion_zsh[];

static const struct {
    const char *shell;
    const char *script;
} scripts[] = {
    {"bash", completion_bash},
    {"fish", completion_fish},
    {"zsh", completion_zsh},
};

static bool print_script(const void *options, struct flag_list operands, struct error *err)
{
    SCOPED_BUF(out);
    struct typo typo = typo_start(operands.count ? operands.items[0] : "");

    (void)options;
    for (size_t i = 0; i < LENGTH(scripts) && operands.count == 1; i++) {
        if (text_equal(scripts[i].shell, operands.items[0])) {
            buf_add_text(&out, scripts[i].script);
            return command_print(&out, err);
        }
        typo_offer(&typo, scripts[i].shell);
    }
    return error_set(err, ERROR_USAGE, "name one shell: %s", completion_command.operands) ||
           typo_advise(&typo, "", err);
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print a shell's completion script",
    .description = "Prints a script that completes commands, flags and their values. The packages\n"
                   "and \"make install\" put these scripts where the shells find them.\n",
    .examples = "  tenon completion bash > ~/.local/share/bash-completion/completions/tenon\n"
                "  tenon completion fish > ~/.config/fish/completions/tenon.fish\n",
    .operands = "bash|zsh|fish",
    .run = print_script,
};
