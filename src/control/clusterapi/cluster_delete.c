/* Deletes a Cluster's workers, then its control plane, then its infrastructure.
 *
 * A step begins only when the one before is known to have ended: an object that cannot be read
 * may still stand for machines. */
#include "control/clusterapi/cluster_steps.h"

static void report(struct capi_pass *pass, const char *reason, const char *message)
{
    capi_set_condition(pass, pass->object, "Deleting", CONDITION_TRUE, reason, message);
}

/* Those that the Cluster does not own go with their owners. Returns whether all have gone. */
static bool remove_workers(struct capi_pass *pass, const struct cluster_family *family)
{
    struct capi_objects none = {0};
    const struct capi_objects groups[] = {
        family->pools, family->deployments, family->sets, family->workers,
        family->control_plane.referenced ? none : family->control_plane_machines};
    struct capi_objects remaining = {0};

    for (size_t i = 0; i < LENGTH(groups); i++) {
        VEC_EACH(object, &groups[i]) {
            if (capi_is_owned_by(*object, pass->original))
                capi_delete(pass, *object);
            vec_push_in(pass->arena, &remaining, *object);
        }
    }
    if (remaining.count > 0)
        report(pass, "WaitingForWorkersDeletion",
               cluster_name_some(pass->arena, "Still there", remaining));
    return remaining.count == 0;
}

static bool remove_provider(struct capi_pass *pass, const struct cluster_provider *provider,
                            const char *reason)
{
    const struct json *object = provider->found.object;

    if (!provider->referenced || provider->foreign || provider_missing(provider))
        return true;
    if (!object) {
        report(pass, "InternalError", provider->fault);
        return false;
    }
    capi_delete(pass, object);
    report(
        pass, reason,
        arena_printf(pass->arena, "Still there: %s %s", capi_kind_name(object), capi_name(object)));
    return false;
}

void cluster_dismantle(struct capi_pass *pass, const struct cluster_family *family)
{
    if (!remove_workers(pass, family) ||
        !remove_provider(pass, &family->control_plane, "WaitingForControlPlaneDeletion") ||
        !remove_provider(pass, &family->infrastructure, "WaitingForInfrastructureDeletion"))
        return;
    report(pass, "DeletionCompleted", NULL);
    if (capi_set_finalizer(pass->object, CLUSTER_FINALIZER, false))
        capi_event(pass, "Deleted", "Cluster %s has been deleted", capi_name(pass->object));
}
