/* The controllers of `tenon clusterapi`, in the order in which they are made. */
#include "control/clusterapi/table.h"

#define CREATE VERB_BIT(VERB_CREATE)
#define PATCH VERB_BIT(VERB_PATCH)
#define STATUS VERB_BIT(VERB_PATCH_STATUS)
#define DELETE VERB_BIT(VERB_DELETE)

static const struct capi_controller controllers[] = {
    {0},
};

struct capi_table capi_table(void)
{
    return (struct capi_table){controllers, LENGTH(controllers) - 1};
}
