/* Keeps the architecture page and the RBAC manifest true to the table of Cluster API's controllers.
 * TENON_REGENERATE=1 rewrites their generated parts. */
#include "support/generated.h"

#include "control/clusterapi/clusterapi.h"
#include "support/permissions.h"

#define TABLE "src/control/clusterapi/table.c"

/* A get proves that an object has gone, or settles a write whose outcome is unknown. */
#define READS "get, list, watch"

static const char *const PROVIDER_GROUPS[] = {"infrastructure." CAPI_GROUP, "bootstrap." CAPI_GROUP,
                                              "controlplane." CAPI_GROUP};

static void add_writes(struct buf *out, const char *kind, unsigned verbs)
{
    SCOPED_ARENA(arena);

    if (!verbs)
        return;
    buf_separate(out, "; ");
    buf_printf(out, "%s: %s", kind, verb_words(&arena, verbs));
}

static void list_controller(struct buf *out, const struct capi_controller *row)
{
    SCOPED_BUF(reads);
    SCOPED_BUF(writes);

    for (enum capi_kind kind = 0; kind < CAPI_CORE_COUNT; kind++) {
        if (row->reads & CAPI_BIT(kind)) {
            buf_separate(&reads, ", ");
            buf_add_text(&reads, capi_core_resource(kind)->kind);
        }
        add_writes(&writes, capi_core_resource(kind)->kind, row->writes[kind]);
    }
    add_writes(&writes, "providers' objects", row->provider_writes);
    add_writes(&writes, "Secret", row->secret_writes);
    buf_printf(out, "| `%s` | %s | %s | %s |\n", row->name, capi_core_resource(row->kind)->kind,
               buf_text(&reads), buf_text(&writes));
}

static void architecture_shows_every_controller(void **state)
{
    struct capi_table table = capi_table();
    SCOPED_BUF(out);

    buf_add_text(&out, "\n| Controller | Reconciles | Reads | Writes |\n|---|---|---|---|\n");
    VEC_EACH(row, &table)
        list_controller(&out, row);
    buf_add_char(&out, '\n');
    expect_generated(TABLE, "docs/architecture.md", buf_text(&out));
}

static void grant_core_kind(struct buf *out, struct capi_table table, enum capi_kind kind)
{
    unsigned verbs = 0;

    VEC_EACH(row, &table)
        verbs |= capi_controller_writes(row, kind);
    grant_kind(out, capi_core_resource(kind), READS, verbs);
}

static void rbac_grants_what_the_controllers_use_and_no_more(void **state)
{
    struct capi_table table = capi_table();
    unsigned provider_verbs = 0;
    unsigned secret_verbs = 0;
    SCOPED_BUF(out);

    for (enum capi_kind kind = 0; kind < CAPI_CORE_COUNT; kind++)
        if (clusterapi_kinds(table) & CAPI_BIT(kind))
            grant_core_kind(&out, table, kind);
    VEC_EACH(row, &table) {
        provider_verbs |= row->provider_writes;
        secret_verbs |= row->secret_writes;
    }
    for (size_t i = 0; i < LENGTH(PROVIDER_GROUPS); i++)
        grant_kind(&out, &(struct kube_resource){.group = PROVIDER_GROUPS[i], .plural = "\"*\""},
                   READS, provider_verbs);
    grant_kind(&out, &KUBE_SECRETS, READS, secret_verbs);
    expect_generated(TABLE, "deploy/rbac-clusterapi.yaml", buf_text(&out));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(architecture_shows_every_controller),
        cmocka_unit_test(rbac_grants_what_the_controllers_use_and_no_more),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
