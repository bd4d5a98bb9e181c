/* `simulate FIRST [LAST]` runs these seeds of tests/unit/sim/world, and prints a line of JSON for
 * each. tools/simulate.py runs it in several processes, and adds the lines up. */
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "json_pool.h"
#include "sim/world/world.h"

/* A seed that runs away is to end as a crash, and spare the machine. */
#define HANG_SECONDS 300
#define MEMORY_LIMIT ((rlim_t)1 << 30)

static bool run_seed(int64_t seed)
{
    struct outcome outcome;
    AUTO_JSON struct json *line = json_new_object();
    SCOPED_BUF(text);

    alarm(HANG_SECONDS);
    world_run((uint64_t)seed, &outcome);
    json_set_int(line, "seed", seed);
    json_set_string(line, "scene", outcome.scene);
    json_set_string(line, "check", outcome.check);
    json_set_string(line, "why", outcome.why.text);
    json_set_string(line, "trace", LOG_VALUE("%016" PRIx64, outcome.trace));

    struct json *counts = json_ensure_object(line, "counts");

    MAP_EACH(entry, &outcome.counts)
        json_set_int(counts, entry->key, (int64_t)outcome_count(&outcome, entry->key));
    json_write(&text, line);
    puts(buf_text(&text));
    fflush(stdout);
    outcome_done(&outcome);
    return !outcome.check;
}

int main(int argc, char **argv)
{
    int64_t first = 0;
    int64_t last = 0;
    bool passed = true;

    if (argc < 2 || argc > 3 || !text_to_int(argv[1], &first) ||
        !text_to_int(argv[argc - 1], &last)) {
        fputs("usage: simulate FIRST [LAST]\n", stderr);
        return 2;
    }
#ifndef __SANITIZE_ADDRESS__ /* which reserves terabytes */
    setrlimit(RLIMIT_AS, &(struct rlimit){MEMORY_LIMIT, MEMORY_LIMIT});
#endif
    for (int64_t seed = first; seed <= last; seed++) {
        json_pool_reset();
        passed &= run_seed(seed);
    }
    return passed ? 0 : 1;
}
