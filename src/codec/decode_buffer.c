/* CapacityBuffers. One whose values are wrong is decoded all the same, and says what is wrong. */
#include "base/text.h"
#include "codec/parts.h"
#include "model/buffer.h"

static void scalable_decode(struct decoder *d, const struct json *reference,
                            struct capacity_buffer *buffer)
{
    const char *group = field_string(d, reference, "apiGroup", "");
    const char *kind = field_required_string(d, reference, "kind");

    if (*group && !text_equal(group, "apps"))
        field_objection(d, reference, "apiGroup", "\"%.80s\" is not supported, only apps", group);
    if (!buffer_scalable_kind(kind, &buffer->template_kind))
        field_objection(d, reference, "kind",
                        "\"%.80s\" is not supported, only Deployment, ReplicaSet and StatefulSet",
                        kind);
}

static void reference_decode(struct decoder *d, const struct json *spec,
                             struct capacity_buffer *buffer)
{
    const struct json *template = field_object(d, spec, "podTemplateRef");
    const struct json *scalable = field_object(d, spec, "scalableRef");

    buffer->template_kind = KIND_POD_TEMPLATE;
    buffer->template_name = "";
    if (!template == !scalable) {
        field_objection(d, d->root, "spec", "needs either podTemplateRef or scalableRef");
        return;
    }
    buffer->template_name =
        arena_strdup(d->arena, field_required_string(d, template ? template : scalable, "name"));
    if (scalable)
        scalable_decode(d, scalable, buffer);
    else if (buffer->replicas < 0 && !field_object(d, spec, "limits"))
        field_objection(d, spec, "podTemplateRef", "needs replicas or limits beside it");
}

void capacity_buffer_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct capacity_buffer *buffer = object;
    const struct json *spec = source->spec;
    const struct json *status = source->status;

    field_require(d, d->root, "spec");
    buffer->generation = field_int(d, source->metadata, "generation", 0);
    buffer->owner = owner_intern(d->interner, OWNER_CAPACITY_BUFFER,
                                 kind_name(KIND_CAPACITY_BUFFER), buffer->meta.name, "");
    shared_give(d->arena, buffer->owner);
    buffer->replicas = field_int_within(d, spec, "replicas", -1, 0, INT32_MAX);
    buffer->percentage = field_int_within(d, spec, "percentage", -1, 0, INT32_MAX);
    buffer->limits = field_resources(d, spec, "limits");
    buffer->strategy = field_text(d, spec, "provisioningStrategy", STRATEGY_ACTIVE_CAPACITY);
    if (!text_equal(buffer->strategy, STRATEGY_ACTIVE_CAPACITY))
        field_objection(d, spec, "provisioningStrategy",
                        "\"%.80s\" is not supported, only " STRATEGY_ACTIVE_CAPACITY,
                        buffer->strategy);
    reference_decode(d, spec, buffer);

    buffer->conditions = field_conditions(d, status, true);
    buffer->status = (struct buffer_status){
        .replicas = field_int(d, status, "replicas", -1),
        .template_generation = field_int(d, status, "podTemplateGeneration", -1),
        .template_name = field_text(d, field_object(d, status, "podTemplateRef"), "name", NULL),
        .strategy = field_text(d, status, "provisioningStrategy", NULL),
    };
    buffer->invalid = decoder_take_objection(d);
}
