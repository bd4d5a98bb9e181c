#include "support/permissions.h"

static const struct {
    const char *word;
    const char *subresource;
    const char *rbac_verb;
} VERBS[VERB_COUNT] = {
    [VERB_CREATE] = {"create", "", "create"},
    [VERB_PATCH] = {"patch", "", "patch"},
    [VERB_PATCH_STATUS] = {"status", "/status", "patch"},
    [VERB_DELETE] = {"delete", "", "delete"},
    [VERB_EVICT] = {"evict", "/eviction", "create"},
};

const char *verb_words(struct arena *arena, unsigned verbs)
{
    SCOPED_BUF(words);

    for (enum write_verb verb = 0; verb < VERB_COUNT; verb++) {
        if (verbs & VERB_BIT(verb)) {
            buf_separate(&words, ", ");
            buf_add_text(&words, VERBS[verb].word);
        }
    }
    return arena_strdup(arena, buf_text(&words));
}

void grant_kind(struct buf *out, const struct kube_resource *resource, const char *reads,
                unsigned verbs)
{
    static const char rule[] = "  - apiGroups: [\"%s\"]\n    resources: [%s%s]\n    verbs: [%s]\n";
    SCOPED_BUF(own);

    buf_add_text(&own, reads);
    for (enum write_verb verb = 0; verb < VERB_COUNT; verb++)
        if (verbs & VERB_BIT(verb) && !VERBS[verb].subresource[0])
            buf_printf(&own, ", %s", VERBS[verb].rbac_verb);
    buf_printf(out, rule, resource->group, resource->plural, "", buf_text(&own));
    for (enum write_verb verb = 0; verb < VERB_COUNT; verb++)
        if (verbs & VERB_BIT(verb) && VERBS[verb].subresource[0])
            buf_printf(out, rule, resource->group, resource->plural, VERBS[verb].subresource,
                       VERBS[verb].rbac_verb);
}
