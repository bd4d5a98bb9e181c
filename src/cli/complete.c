/* Candidates come from the command table. In the name of a value or of operands, FILE, DIR and
 * FOLDER stand for paths, and a word with a small letter stands for itself. */
#include "cli/complete.h"

#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/input.h"
#include "kube/kubeconfig.h"
#include "report/terminal.h"

enum paths {
    OFFER_FILES = 0,
    OFFER_NO_PATHS = 4,
    OFFER_FOLDERS = 16,
};

struct completion {
    struct buf *out;
    struct arena *arena;
    char *const *before; /* the words before the last, with the command first; ends in NULL */
    struct flag_set flags;
    const char *typed; /* what a candidate must start with */
    enum paths paths;
};

/* What the words before the last amount to. */
struct position {
    const struct flag *awaiting; /* a flag that still lacks its value */
    const char *value;           /* the last of the flag that was asked for */
    uint32_t operands;
    bool flags_ended;
};

static struct position read_words(const struct completion *completion, const char *wanted)
{
    struct position at = {0};

    for (char *const *word = completion->before; *word; word++) {
        const struct flag *flag = at.awaiting;
        const char *value = *word;

        if (!flag && (at.flags_ended || **word != '-'))
            at.operands++;
        else if (!flag && text_equal(*word, "--"))
            at.flags_ended = true;
        else if (!flag)
            flag = flags_find(completion->flags, *word, &value);
        at.awaiting = flag && !value && flag_needs_value(flag) ? flag : NULL;
        if (flag && text_equal(flag->name, wanted))
            at.value = value;
    }
    return at;
}

/* Only the description's first sentence is shown. */
static void offer(struct completion *completion, const char *word, const char *description)
{
    if (!*word || !text_starts_with(word, completion->typed))
        return;
    terminal_add(completion->out, word);
    if (description) {
        const char *end = strstr(description, ". ");
        size_t length = end ? (size_t)(end - description)
                            : strlen(description) - text_ends_with(description, ".");

        buf_printf(completion->out, "\t%.*s", (int)length, description);
    }
    buf_add_char(completion->out, '\n');
}

/* `names` is like "table|wide", "FILE|DIR|-" or "pod NAMESPACE/NAME | nodes [NAME]". */
static void offer_alternatives(struct completion *completion, const char *names)
{
    char *rest = arena_strdup(completion->arena, names);

    for (char *word = strsep(&rest, "|"); word; word = strsep(&rest, "|")) {
        word += strspn(word, " ");
        word[strcspn(word, " ")] = '\0';
        if (text_starts_with(word, "FILE"))
            completion->paths = OFFER_FILES;
        else if (text_equal(word, "DIR") || text_equal(word, "FOLDER"))
            completion->paths = completion->paths == OFFER_FILES ? OFFER_FILES : OFFER_FOLDERS;
        else if (strpbrk(word, "abcdefghijklmnopqrstuvwxyz"))
            offer(completion, word, NULL);
    }
}

/* In a list with commas, the last item is completed. */
static void offer_suggestions(struct completion *completion,
                              void (*suggest)(struct arena *, struct flag_list *))
{
    const char *typed = completion->typed;
    const char *comma = strrchr(typed, ',');
    int kept = comma ? (int)(comma + 1 - typed) : 0;
    struct flag_list words = {0};

    suggest(completion->arena, &words);
    VEC_EACH(word, &words)
        offer(completion, arena_printf(completion->arena, "%.*s%s", kept, typed, *word), NULL);
}

static void offer_context(void *completion, const char *name)
{
    offer(completion, name, NULL);
}

/* The contexts for --PREFIXcontext are those of --PREFIXkubeconfig, whose ~ no shell has read. */
static void offer_contexts(struct completion *completion, const struct flag *flag)
{
    CLEANUP(kubeconfig_done) struct kubeconfig merged = {0};
    int prefix = (int)(strlen(flag->name) - strlen("context"));
    const char *file_flag = arena_printf(completion->arena, "%.*skubeconfig", prefix, flag->name);
    struct kube_config_sources sources =
        kube_config_environment(read_words(completion, file_flag).value, NULL);
    struct error ignored;

    if (sources.path && sources.home && text_starts_with(sources.path, "~/"))
        sources.path = arena_printf(completion->arena, "%s%s", sources.home, sources.path + 1);
    if (!text_equal(sources.path, "-") && kubeconfig_add_sources(&merged, &sources, &ignored))
        kubeconfig_each_context(&merged, offer_context, completion);
}

static void offer_values(struct completion *completion, const struct flag *flag)
{
    if (flag->suggest)
        offer_suggestions(completion, flag->suggest);
    else if (text_ends_with(flag->name, "context"))
        offer_contexts(completion, flag);
    else
        offer_alternatives(completion,
                           flag_needs_value(flag) ? flag_value_name(flag) : "true|false");
}

static void offer_flags(struct completion *completion)
{
    const char *equals = strchr(completion->typed, '=');

    if (equals) {
        const char *value = NULL;
        const struct flag *flag = flags_find(completion->flags, completion->typed, &value);

        completion->typed = equals + 1;
        if (flag)
            offer_values(completion, flag);
        return;
    }
    for (size_t i = 0; i < completion->flags.count; i++) {
        const struct flag_group *group = completion->flags.sections[i].group;

        for (const struct flag *flag = group->flags; flag < group->flags + group->count; flag++) {
            offer(completion, arena_printf(completion->arena, "--%s", flag->name), flag->help);
            if (flag->letter)
                offer(completion, arena_printf(completion->arena, "-%c", flag->letter), flag->help);
        }
    }
    offer(completion, "--help", "Show the usage");
}

static void offer_commands(struct completion *completion)
{
    struct command_list commands = command_list();

    VEC_EACH(command, &commands)
        offer(completion, (*command)->name, (*command)->summary);
}

/* `position` counts the command's name, so it is 1 for a command's first operand. */
static void offer_operands(struct completion *completion, uint32_t position)
{
    const char *name = completion->before[0];
    const struct command *command = command_find(name);

    if (position == 0)
        offer(completion, "help", "Show a command's flags and examples");
    if (position == 0 || (position == 1 && text_equal(name, "help")))
        offer_commands(completion);
    else if (command && command->suggest)
        offer_suggestions(completion, command->suggest);
    else if (command && command->operands && position == 1)
        offer_alternatives(completion, command->operands);
}

void complete(struct buf *out, char *const *words)
{
    SCOPED_ARENA(arena);
    struct flag_section leading = {&cluster_flags};
    struct completion completion = {.out = out, .arena = &arena, .paths = OFFER_NO_PATHS};
    size_t count = 0;

    while (words[count] && words[count + 1])
        count++;

    char **before = ARENA_ARRAY(&arena, char *, count + 1);

    for (size_t i = 0; i < count; i++)
        before[i] = words[i];
    completion.before = command_name_first(before, &arena);
    completion.typed = words[count] ? words[count] : "";

    const struct command *command = command_find(completion.before[0]);

    completion.flags = command ? command->flags : (struct flag_set){&leading, 1};

    struct position at = read_words(&completion, NULL);

    if (at.awaiting)
        offer_values(&completion, at.awaiting);
    else if (completion.typed[0] == '-' && !at.flags_ended)
        offer_flags(&completion);
    else
        offer_operands(&completion, at.operands);
    buf_printf(out, ":%d\n", completion.paths);
}
