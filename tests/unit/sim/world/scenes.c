/* The scenes that a seed may pick. Changing the weights changes what each seed plays. */
#include "base/text.h"
#include "sim/world/capi.h"
#include "sim/world/parts.h"
#include "support/test.h"

#define PARTS(...) ((const struct part *const[]){__VA_ARGS__, NULL})

static const struct scene scenes[] = {
    {"sim", 100, &SIM_CLOUD, PARTS(AUTOSCALING_PARTS(&SIM_CLOUD_PART))},
    {"aws", 20, &AWS_CLOUD, PARTS(AUTOSCALING_PARTS(&AWS_CLOUD_PART))},
    {"machines", 1, NULL,
     PARTS(&TROUBLES, &CONTROL_PLANE, &WORKLOADS, &NEIGHBOURS, &CAPI_PROVIDERS, CAPI_PARTS)},
    {"clusterapi", 1, &CAPI_CLOUD,
     PARTS(AUTOSCALING_PARTS(&CAPI_PROVIDERS), CAPI_PARTS, &CAPI_CLAIM_CHECKS)},
};

const struct scene *scene_pick(struct rng *rng)
{
    const char *wanted = getenv("TENON_SIM_SCENE");
    uint64_t total = 0;

    for (size_t i = 0; i < LENGTH(scenes); i++)
        total += scenes[i].weight;

    int64_t draw = (int64_t)rng_below(rng, total);

    for (size_t i = 0; i < LENGTH(scenes); i++) {
        draw -= scenes[i].weight;
        if (text_empty(wanted) ? draw < 0 : text_equal(wanted, scenes[i].name))
            return &scenes[i];
    }
    fail_msg("TENON_SIM_SCENE: there is no scene %s", wanted);
    return NULL;
}
