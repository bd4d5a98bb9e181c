#include "model/buffer.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/vec.h"

bool buffer_scalable_kind(const char *name, enum kind *out)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (SCALABLE_KINDS & KIND_BIT(kind) && text_equal(kind_name(kind), name)) {
            *out = kind;
            return true;
        }
    }
    return false;
}

/* The larger of `replicas` and `percentage`, within the limits; or else what the limits allow. */
static int64_t count_pods(const struct capacity_buffer *buffer, const struct pod_template *template,
                          const char **field)
{
    int64_t count = buffer->replicas;

    *field = "spec.replicas";
    if (buffer->percentage >= 0 && buffer->template_kind != KIND_POD_TEMPLATE) {
        int64_t share = ((int64_t) template->replicas * buffer->percentage + 99) / 100;

        if (share > count)
            *field = "spec.percentage";
        count = MAX(count, share);
    }
    VEC_EACH(limit, &buffer->limits) {
        int64_t request = resources_get(template->pod->class->requests, limit->name);

        if (request && (count < 0 || limit->amount / request < count)) {
            count = limit->amount / request;
            *field = "spec.limits";
        }
    }
    return MAX(count, 0);
}

static struct buffer_size failure(const char *problem, bool too_large)
{
    return (struct buffer_size){0, "ResolutionFailed", problem, too_large};
}

struct buffer_size buffer_measure(const struct capacity_buffer *buffer,
                                  const struct pod_template *template, uint32_t *total,
                                  struct arena *arena)
{
    const char *kind = kind_name(buffer->template_kind);
    bool scalable = buffer->template_kind != KIND_POD_TEMPLATE;
    const char *field = NULL;

    if (buffer->invalid)
        return failure(buffer->invalid, false);
    if (!template)
        return (struct buffer_size){0, scalable ? "ScalableRefNotFound" : "PodTemplateNotFound",
                                    arena_printf(arena, "spec.%s: there is no %s %s/%.253s",
                                                 scalable ? "scalableRef" : "podTemplateRef", kind,
                                                 buffer->meta.namespace->text,
                                                 buffer->template_name)};
    if (template->invalid)
        return failure(
            arena_printf(arena, "%s %s: %s", kind, template->meta.name, template->invalid), false);

    int64_t count = count_pods(buffer, template, &field);

    if (count > MAX_BUFFER_PODS)
        return failure(arena_printf(arena,
                                    "%s: comes to %" PRId64 " pods; a buffer may have at most %d",
                                    field, count, MAX_BUFFER_PODS),
                       true);
    if (*total + count > MAX_ALL_BUFFER_PODS)
        return failure(arena_printf(arena, "%s: all buffers together may have at most %d pods",
                                    field, MAX_ALL_BUFFER_PODS),
                       true);
    *total += (uint32_t)count;
    return (struct buffer_size){(uint32_t)count, "Resolved"};
}
