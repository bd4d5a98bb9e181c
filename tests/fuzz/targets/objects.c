/* Objects as the API server sends them, and catalog files. */
#include "base/text.h"
#include "catalog/file.h"
#include "cloud/launch_batch.h"
#include "cloud/sim/record.h"
#include "codec/decode.h"
#include "codec/protobuf.h"
#include "control/autoscaler/disruption/halt.h"
#include "fuzz.h"
#include "sync/redact.h"
#include "sync/stand_in.h"

/* Some annotations are parsed only by the controller that uses them. */
static void read_annotations(const struct object *object)
{
    if (object->kind == KIND_NODE_CLAIM) {
        struct launch_batch batch = launch_batch_of((const struct node_claim *)object);

        assert(!*batch.id || (batch.index < batch.size && batch.size <= LAUNCH_BATCH_MOST_CLAIMS));
    } else if (object->kind == KIND_NODE_POOL) {
        struct halt halt = {0};

        halt_load(&halt, (const struct node_pool *)object);
        halt_clear(&halt);
    }
}

static void decode(const struct fuzz_input *in, enum kind kind, const struct json *document)
{
    struct object *object = NULL;

    if (fuzz_accepted(in, object_decode(in->interner, kind, document, &object, in->err)))
        read_annotations(object);
    else
        object = stand_in_decode(in->interner, kind, document);
    object_release(object);
}

static void decode_simulated(const struct fuzz_input *in, const struct json *document)
{
    const struct json *annotations = json_at(document, "metadata.annotations");
    struct sim_settings settings;
    struct record record;
    struct instance instance;

    fuzz_accepted(in, sim_settings_read(&(struct sim_options){0}, annotations, &settings, in->err));
    if (fuzz_accepted(in, record_decode(in->arena, document, &record, in->err)))
        fuzz_accepted(in, record_describe(in->arena, in->interner, &record, &instance, in->err));
}

void fuzz_objects(const struct fuzz_input *in)
{
    JSON_EACH(document, in->documents) {
        const char *name = json_string_or(json_get(document, "kind"), "");
        enum kind found = KIND_COUNT;

        if (!api_kind_find(json_string_or(json_get(document, "apiVersion"), ""), name, &found)) {
            decode_simulated(in, document);
            continue;
        }
        /* Some kinds have two forms in the model. */
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            if (kind == found || text_equal(api_kind_of(kind)->name, name))
                decode(in, kind, document);
        redact(document);
    }
}

/* The input as one Pod, and as one Node. */
void fuzz_protobuf(const struct fuzz_input *in)
{
    static const enum kind kinds[] = {KIND_POD, KIND_NODE};

    for (size_t i = 0; i < LENGTH(kinds); i++) {
        const struct protobuf_field *schema = protobuf_schema(api_kind_of(kinds[i])->name);
        AUTO_JSON struct json *object = protobuf_read(schema, in->text, in->length, in->err);

        if (fuzz_accepted(in, object))
            decode(in, kinds[i], object);
    }
}

/* The input is in the form of tenon or of KWOK. */
void fuzz_catalog(const struct fuzz_input *in)
{
    const struct json *file = json_first(in->documents);
    const struct ec2_market market = {.spot_discount = DEFAULT_SPOT_DISCOUNT};
    struct catalog *catalog = catalog_file_read(in->interner, "", file, &market, in->err);

    if (!fuzz_accepted(in, catalog))
        return;
    object_give(in->arena, catalog);
    catalog_file_unknown_field(file);

    AUTO_JSON struct json *written = catalog_file_encode(catalog, market.spot_discount);

    assert(json_count(json_get(written, "instanceTypes")) == catalog->types.count);
}
