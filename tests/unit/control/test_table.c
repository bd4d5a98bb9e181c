/* Keeps the architecture page and the RBAC manifest true to the table of controllers.
 *
 * Each has a generated part between two marker lines. TENON_REGENERATE=1 rewrites those parts. */
#include "support/generated.h"

#include <glob.h>
#include <string.h>

#include "base/alloc.h"
#include "control/autoscaler/fleet.h"
#include "support/permissions.h"

#define TABLE "src/control/autoscaler/table.c"

static const char *box_of(enum kind kind)
{
    if (kind == KIND_NODE_CLASS)
        return "NodeClass";
    return kind == KIND_CATALOG ? "Catalog" : kind_resource(kind)->kind;
}

static const char *kind_words(struct arena *arena, uint32_t kinds)
{
    SCOPED_BUF(words);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (kinds & KIND_BIT(kind)) {
            buf_separate(&words, ", ");
            buf_add_text(&words, box_of(kind));
        }
    }
    return arena_strdup(arena, buf_text(&words));
}

static void draw_controller(struct buf *out, const struct controller_spec *spec)
{
    SCOPED_ARENA(arena);
    char *id = arena_strdup(&arena, spec->name);

    for (char *dot = strchr(id, '.'); dot; dot = strchr(dot, '.'))
        *dot = '_';
    buf_printf(out, "    %s([%s])\n", id, spec->name);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (spec->watches & KIND_BIT(kind))
            buf_printf(out, "    %s -.-> %s\n", box_of(kind), id);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (spec->writes[kind])
            buf_printf(out, "    %s -->|%s| %s\n", id, verb_words(&arena, spec->writes[kind]),
                       box_of(kind));
    if (spec->cloud)
        buf_printf(out, "    %s ==>|%s| provider\n", id, spec->cloud);
}

static void list_controller(struct buf *out, const struct controller_spec *spec)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(writes);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (spec->writes[kind]) {
            buf_separate(&writes, "; ");
            buf_printf(&writes, "%s: %s", box_of(kind), verb_words(&arena, spec->writes[kind]));
        }
    }
    buf_printf(out, "| `%s` | %s | %s | %s |\n", spec->name, kind_words(&arena, spec->watches),
               kind_words(&arena, spec->reads), buf_text(&writes));
}

static void architecture_shows_every_controller(void **state)
{
    struct controller_table table = autoscaler_table();
    SCOPED_BUF(out);

    buf_add_text(&out, "```mermaid\nflowchart LR\n    provider[(provider)]\n"
                       "    NodeClass -.-> provider\n    provider --> Catalog\n");
    VEC_EACH(spec, &table)
        draw_controller(&out, spec);
    buf_add_text(&out,
                 "```\n\n| Controller | Watches | Also reads | Writes |\n|---|---|---|---|\n");
    VEC_EACH(spec, &table)
        list_controller(&out, spec);
    buf_add_char(&out, '\n');
    expect_generated(TABLE, "docs/architecture.md", buf_text(&out));
}

/* The writer reads an object back to settle a write whose outcome is unknown. */
static void expect_rbac(const char *path, uint32_t kinds)
{
    struct controller_table table = autoscaler_table();
    SCOPED_BUF(out);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        bool followed = false;
        unsigned verbs = 0;

        VEC_EACH(spec, &table) {
            followed |= ((spec->watches | spec->reads) & KIND_BIT(kind)) != 0;
            verbs |= spec->writes[kind];
        }
        if (followed && kinds & KIND_BIT(kind) && kind_resource(kind))
            grant_kind(&out, kind_resource(kind), verbs ? "get, list, watch" : "list, watch",
                       verbs);
    }
    expect_generated(TABLE, path, buf_text(&out));
}

static void rbac_grants_what_the_controllers_use_and_no_more(void **state)
{
    expect_rbac("deploy/rbac.yaml", ~GATED_KINDS);
    expect_rbac("deploy/rbac-node-overlay.yaml", OVERLAY_KINDS);
    expect_rbac("deploy/rbac-capacity-buffer.yaml", BUFFER_KINDS);
}

static void every_controller_in_the_folder_has_a_row(void **state)
{
    glob_t sources;
    uint32_t defined = 0;

    assert_int_equal(glob(TENON_SOURCE_DIR "/src/control/autoscaler/*.c", 0, NULL, &sources), 0);
    assert_int_equal(
        glob(TENON_SOURCE_DIR "/src/control/autoscaler/*/*.c", GLOB_APPEND, NULL, &sources), 0);
    for (size_t i = 0; i < sources.gl_pathc; i++) {
        SCOPED_BUF(source);

        test_read_file(&source, sources.gl_pathv[i]);
        for (const char *at = buf_text(&source);
             (at = strstr(at, "\nconst struct controller_ops ")); at++)
            defined++;
    }
    globfree(&sources);
    assert_int_equal(defined, autoscaler_table().count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(architecture_shows_every_controller),
        cmocka_unit_test(rbac_grants_what_the_controllers_use_and_no_more),
        cmocka_unit_test(every_controller_in_the_folder_has_a_row),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
