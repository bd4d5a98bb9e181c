/* Runs each target on the files in its folder of inputs/, or one target on the files given. */
#include <glob.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fuzz.h"

#define INPUT_LIMIT (1 << 24)

static void replay(const struct fuzz_target *target, char *const *paths)
{
    for (; *paths; paths++) {
        SCOPED_BUF(text);
        struct error err;

        fprintf(stderr, "%s\n", *paths);
        if (!buf_add_file(&text, *paths, INPUT_LIMIT, &err)) {
            fprintf(stderr, "%s\n", err.text);
            exit(1);
        }
        fuzz_run(target, buf_text(&text), text.length);
    }
}

static void replay_kept(const struct fuzz_target *target)
{
    AUTO_FREE char *pattern = xprintf("inputs/%s/*", target->name);
    glob_t found;

    if (glob(pattern, 0, NULL, &found) != 0) {
        fprintf(stderr, "nothing matches %s\n", pattern);
        exit(1);
    }
    replay(target, found.gl_pathv);
    globfree(&found);
}

int main(int count, char **arguments)
{
    bool found = false;

    fuzz_setup();
    for (const struct fuzz_target *target = FUZZ_TARGETS; target->name; target++) {
        if (count > 1 && !text_equal(arguments[1], target->name))
            continue;
        if (count > 2)
            replay(target, arguments + 2);
        else
            replay_kept(target);
        found = true;
    }
    if (!found)
        fprintf(stderr, "there is no target %s\n", arguments[1]);
    return !found;
}
