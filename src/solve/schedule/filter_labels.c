#include "solve/schedule/filter_labels.h"

#include "fit/memo.h"
#include "model/names.h"

struct label_filter {
    const struct pod_class *class;
    const struct profile *profile;
    uint8_t *failures;
};

static void judge(void *context, const struct node_info *info)
{
    const struct label_filter *filter = context;
    const struct pod_class *class = filter->class;
    const struct site *site = &info->site;
    struct taint cordon = {KNOWN(TAINT_UNSCHEDULABLE), KNOWN(VALUE_EMPTY), EFFECT_NO_SCHEDULE};
    uint8_t failures = 0;

    if (info->node->cordoned && !tolerations_allow(class->tolerations, &cordon))
        failures |= FAILS_CORDON;
    if (taints_untolerated(site->taints, class->tolerations, false))
        failures |= FAILS_TAINT;
    if (!site_meets_terms(site, &filter->profile->added_affinity))
        failures |= FAILS_ADDED_AFFINITY;
    if (!site_selected_by(site, class))
        failures |= FAILS_AFFINITY;
    filter->failures[site->index] = failures;
}

const uint8_t *label_failures(const struct attempt *attempt)
{
    struct picture *picture = attempt->picture;
    const struct pod_class *class = attempt->pod->class;
    SCOPED_BUF(key);

    buf_add_text(&key, "filter_labels");
    memo_add_pointer(&key, attempt->profile);
    memo_add_tolerations(&key, class->tolerations);
    memo_add_requirements(&key, class->node_selector);
    memo_add_terms(&key, &class->node_affinity);

    void **slot = picture_memo(picture, &key);

    if (!*slot) {
        struct label_filter *filter = ARENA_NEW(&picture->derived, struct label_filter);

        *filter =
            (struct label_filter){class, attempt->profile, picture_array(picture, sizeof(uint8_t))};
        picture_keep(picture, attempt->pod);
        picture_follow(picture, judge, filter);
        *slot = filter;
    }
    return ((const struct label_filter *)*slot)->failures;
}

bool pod_names_nodes(const struct pod *pod, struct arena *arena, struct atoms *names)
{
    VEC(const struct atom *) listed = {0};

    if (pod->target_node) {
        *names = (struct atoms){&pod->target_node, 1};
        return true;
    }
    VEC_EACH(term, &pod->class->node_affinity) {
        const struct requirement *requirement = requirements_find(*term, KNOWN(FIELD_NODE_NAME));

        if (!requirement || requirement->complement)
            return false;
        VEC_EACH(name, requirement)
            vec_push_in(arena, &listed, *name);
    }

    struct requirement all =
        requirement_in(arena, KNOWN(FIELD_NODE_NAME), listed.items, listed.count);

    *names = (struct atoms){all.items, all.count};
    return pod->class->node_affinity.count > 0;
}
