#include "sync/surroundings.h"

#include "base/map.h"
#include "base/text.h"
#include "sync/leaders.h"

static void note_pod(struct surroundings *surroundings, const struct json *pod)
{
    struct arena *arena = &surroundings->arena;
    const struct json *app = json_get(json_at(pod, "metadata.labels"), LABEL_APP_NAME);

    if (!app_is_karpenter(json_string(app)) || json_at(pod, "metadata.deletionTimestamp") ||
        !text_equal(json_string(json_at(pod, "status.phase")), "Running"))
        return;
    surroundings->karpenter_variables = map_new_in(arena);
    JSON_EACH(container, json_at(pod, "spec.containers")) {
        JSON_EACH(variable, json_get(container, "env")) {
            const char *name = json_string(json_get(variable, "name"));
            const char *value = json_string(json_get(variable, "value"));

            if (name && !text_empty(value))
                map_put(surroundings->karpenter_variables, name, arena_strdup(arena, value));
        }
    }
}

void surroundings_note(struct surroundings *surroundings, const struct json *object)
{
    const char *kind = json_string(json_get(object, "kind"));

    if (text_equal(kind, "Pod"))
        note_pod(surroundings, object);
    surroundings->overlays += text_equal(kind, "NodeOverlay");
    surroundings->buffers += text_equal(kind, "CapacityBuffer");
}

const char *surroundings_variable(const struct surroundings *surroundings, const char *name)
{
    return surroundings->karpenter_variables ? map_get(surroundings->karpenter_variables, name)
                                             : NULL;
}

void surroundings_done(struct surroundings *surroundings)
{
    arena_done(&surroundings->arena);
}
