#include "support/scenario.h"

#include <string.h>

#include "base/alloc.h"
#include "catalog/ec2.h"
#include "support/test.h"

static void note_warning(void *context, const char *message)
{
    buf_printf(context, "%s\n", message);
}

static struct scenario *load(const char *path, const char *yaml, struct error *err)
{
    struct scenario *scenario = NEW(struct scenario);
    struct files_options options = {DEFAULT_SPOT_DISCOUNT, NULL, note_warning, &scenario->warnings};

    interner_init(&scenario->interner);
    scenario->state = state_new(&scenario->interner);

    struct files *files = files_new(scenario->state, &options);
    bool loaded = (yaml ? files_add_text(files, path, yaml, strlen(yaml), err)
                        : files_add_path(files, path, err)) &&
                  files_finish(files, err);

    files_free(files);
    if (!loaded) {
        scenario_free(scenario);
        return NULL;
    }
    scenario_refresh(scenario);
    return scenario;
}

static struct scenario *load_or_fail(const char *path, const char *yaml)
{
    struct error err;
    struct scenario *scenario = load(path, yaml, &err);

    assert_ok(scenario, &err);
    return scenario;
}

struct scenario *scenario_try(const char *yaml, struct error *err)
{
    return load("scenario", yaml, err);
}

struct scenario *scenario_new(const char *yaml)
{
    return load_or_fail("scenario", yaml);
}

struct scenario *scenario_load(const char *path)
{
    return load_or_fail(path, NULL);
}

void scenario_refresh(struct scenario *scenario)
{
    if (scenario->snapshot)
        snapshot_free(scenario->snapshot);
    scenario->snapshot = snapshot_take(scenario->state, SCENARIO_NOW_MS);
}

void scenario_free(struct scenario *scenario)
{
    if (!scenario)
        return;
    arena_done(&scenario->arena);
    if (scenario->snapshot)
        snapshot_free(scenario->snapshot);
    state_free(scenario->state);
    interner_done(&scenario->interner);
    buf_done(&scenario->warnings);
    free(scenario);
}

void scenario_free_indirect(struct scenario **scenario)
{
    scenario_free(*scenario);
}
