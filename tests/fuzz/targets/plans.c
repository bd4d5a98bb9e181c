/* Decoded input on its way through a plan, its explanations and its reports. */
#include "base/text.h"
#include "catalog/kwok.h"
#include "codec/decode.h"
#include "fuzz.h"
#include "model/pool.h"
#include "report/explain.h"
#include "solve/solver.h"
#include "state/snapshot.h"
#include "support/fake_platform.h"
#include "sync/files.h"

#define MOST_REPLICAS 12

#define OFFERING(zone, type, price)                                         \
    "{Price: " price ", Available: true, Requirements: ["                   \
    "{key: topology.kubernetes.io/zone, operator: In, values: [" zone "]}," \
    "{key: karpenter.sh/capacity-type, operator: In, values: [" type "]}]},"
#define TYPE(name, cpu, price)                                         \
    "{name: " name ", architecture: amd64, operatingSystems: [linux]," \
    " resources: {cpu: " cpu ", memory: " cpu                          \
    "Gi, pods: 20}, offerings: [" OFFERING("a", "on-demand", price)    \
        OFFERING("b", "spot", price) "]},"

static const char TYPES[] = "[" TYPE("small", "2", "0.1") TYPE("large", "48", "2") "]";

/* A large plan is slow without being wrong. Counts that are past every limit stay. */
static void shrink_counts(struct json *object)
{
    static const char *const keys[] = {"replicas", "parallelism", "percentage"};

    for (size_t i = 0; i < LENGTH(keys); i++) {
        int64_t count = json_int_or(json_get(object, keys[i]), 0);

        if (count > MOST_REPLICAS && count <= FILES_MAX_PODS)
            json_set_int(object, keys[i], MOST_REPLICAS);
    }
}

static void plan_and_report(const struct fuzz_input *in, struct state *state)
{
    struct snapshot *snapshot = snapshot_take(state, FAKE_EPOCH_MS);
    struct arena arena = {0};
    struct solve_options options = {0};
    struct disruption_options search = {0};
    struct plan_report report = {
        .plan = solver_plan(snapshot, &options, &arena),
        .disruptions = *disruption_plan(snapshot, &search, &arena),
        .screen = {100},
    };
    SCOPED_BUF(out);

    plan_report_write(&out, &report, REPORT_JSON);

    AUTO_JSON struct json *json = json_parse(out.data, out.length, in->err);

    assert(json);
    plan_report_write(&out, &report, REPORT_TABLE);
    STATE_EACH(struct pod, pod, state, KIND_POD) {
        pod_explanation_write(&out, explain_pod(snapshot, &options, report.plan, pod, &arena),
                              &report, REPORT_TABLE);
        break;
    }
    arena_done(&arena);
    snapshot_free(snapshot);
}

static void ignore_warning(void *context, const char *message)
{
    assert(*message);
}

/* As `tenon plan -f` reads them. */
void fuzz_manifests(const struct fuzz_input *in)
{
    struct state *state = state_new(in->interner);
    struct files *files = files_new(state, &(struct files_options){.warn = ignore_warning});
    SCOPED_BUF(text);

    fuzz_walk(in->documents, shrink_counts);
    json_write(&text, in->documents);

    bool read = files_add_text(files, "input", text.data, text.length, in->err) &&
                files_finish(files, in->err);

    files_free(files);
    if (fuzz_accepted(in, read))
        plan_and_report(in, state);
    state_free(state);
}

static void put_take(struct state *state, void *object)
{
    state_put(state, object);
    object_release(object);
}

/* As a run sees them. With two instance types and no proofreading, it is many times quicker. */
void fuzz_plan(const struct fuzz_input *in)
{
    struct state *state = state_new(in->interner);
    const struct json *types = fuzz_constant(in, TYPES);

    fuzz_walk(in->documents, shrink_counts);
    JSON_EACH(document, in->documents) {
        struct object *object = NULL;
        enum kind kind = KIND_COUNT;

        if (!api_kind_find(json_string_or(json_get(document, "apiVersion"), ""),
                           json_string_or(json_get(document, "kind"), ""), &kind) ||
            !object_decode(in->interner, kind, document, &object, in->err))
            continue;
        if (kind == KIND_NODE_POOL) {
            struct node_pool *pool = (struct node_pool *)object;

            pool->ready = !pool->invalid;
            put_take(state,
                     kwok_catalog_new(in->interner, pool->spec.class_ref.key, types, in->err));
        }
        put_take(state, object);
    }
    plan_and_report(in, state);
    state_free(state);
}
