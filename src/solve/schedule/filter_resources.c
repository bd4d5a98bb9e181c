#include "solve/schedule/filter_resources.h"

#include <string.h>

#include "model/names.h"

/* Of the resources that no node has, a message names only so many. */
#define MOST_UNOFFERED 16

/* Only extended resources can be ignored: those with a prefix that is not Kubernetes' own. */
static bool is_ignored(const struct profile *profile, const struct atom *name)
{
    const char *slash = strchr(name->text, '/');

    if (!slash || strstr(name->text, "kubernetes.io/"))
        return false;
    VEC_EACH(ignored, &profile->ignored_resources)
        if (*ignored == name)
            return true;
    VEC_EACH(group, &profile->ignored_resource_groups)
        if ((*group)->length == (size_t)(slash - name->text) &&
            !strncmp((*group)->text, name->text, (*group)->length))
            return true;
    return false;
}

static const char *shortage_reason(const struct atom *name, struct arena *arena)
{
    return name == KNOWN(RESOURCE_PODS) ? "Too many pods"
                                        : arena_printf(arena, "Insufficient %s", name->text);
}

struct resource_filter resource_filter_make(const struct attempt *attempt)
{
    struct resource_filter filter = {attempt};
    struct arena *arena = attempt->arena;

    VEC_EACH(request, &attempt->pod->class->requests) {
        const struct atom *name = request->name;

        if (is_ignored(attempt->profile, name))
            continue;
        if (name == KNOWN(RESOURCE_PODS) || picture_offers(attempt->picture, name))
            vec_push_in(arena, &filter.needs,
                        (struct need){request->amount, picture_load(attempt->picture, name, NULL),
                                      .reason = shortage_reason(name, arena)});
        else if (filter.unoffered.count < MOST_UNOFFERED)
            vec_push_in(arena, &filter.unoffered, shortage_reason(name, arena));
    }
    return filter;
}

__attribute__((noinline)) static enum outcome explain(struct resource_filter *filter, uint32_t slot,
                                                      bool firm, struct diagnosis *diagnosis)
{
    const struct attempt *attempt = filter->attempt;
    enum outcome outcome = filter->unoffered.count ? OUTCOME_UNRESOLVABLE : OUTCOME_FITS;

    VEC_EACH(reason, &filter->unoffered)
        diagnosis_add(diagnosis, *reason, 1);
    VEC_EACH(need, &filter->needs) {
        if (firm && !need->firm)
            need->firm = picture_firm_load(attempt->picture, need->load->name,
                                           attempt->pod->class->priority);

        const struct load *load = firm ? need->firm : need->load;

        if (need->amount <= load->allocatable[slot] - load->requested[slot])
            continue;
        diagnosis_add(diagnosis, need->reason, 1);
        if (need->amount > load->allocatable[slot] && load->name != KNOWN(RESOURCE_PODS))
            outcome = OUTCOME_UNRESOLVABLE;
        else if (outcome == OUTCOME_FITS)
            outcome = OUTCOME_RESOLVABLE;
    }
    return outcome;
}

/* Most nodes have room, and this is asked of hundreds for each pod. */
enum outcome resource_filter_check(struct resource_filter *filter, uint32_t slot, bool firm,
                                   struct diagnosis *diagnosis)
{
    bool doubtful = firm || filter->unoffered.count;

    VEC_EACH(need, &filter->needs)
        doubtful |= need->amount > need->load->allocatable[slot] - need->load->requested[slot];
    return doubtful ? explain(filter, slot, firm, diagnosis) : OUTCOME_FITS;
}
