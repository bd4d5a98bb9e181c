/* Takes a role, such as the autoscaler or the scheduler, through its phases:
 * list everything, campaign, catch up with the last leader, act, stop. */
#pragma once

#include "control/control.h"
#include "control/rivals.h"

struct role;

/* What the process decides. */
struct role_options {
    const struct kube_election_options *election; /* copied; NULL leads without a Lease */

    /* Optional. Called once, from the loop, when it has ceased to act: with NULL after role_stop,
     * or with the reason why the Lease was lost, or a rival was found (ERROR_EXISTS). */
    void (*stopped)(void *context, const struct error *why);
    void *context;

    /* Optional, and copied. The role then starts only if it has no rival, and stops for one. */
    const struct rival_options *rivals;
};

/* What sets one role apart. */
struct role_spec {
    const char *name;

    /* A standby's watch may lag behind the last leader's final writes, so a new leader lists the
     * objects of this kind afresh: those that the field selector picks, if there is one. */
    enum kind catch_up_kind;
    const char *catch_up_fields;

    /* Optional. If set, the role campaigns at once, and this starts its informers when it leads. */
    void (*follow_late)(void *context);

    /* Optional, all three, for a role with a cache of its own. It campaigns only while it is
     * prepared. Once elected it calls `catch_up`, in place of the list above, and acts when it is
     * prepared again. Call role_reconsider when the answer may have changed. */
    bool (*is_prepared)(void *context, bool leading, struct error *why);
    void (*catch_up)(void *context);
    bool (*is_unsettled)(void *context); /* after `stop`: its writes may be under way */

    /* Optional. Called after role_stop, if the role was acting, to start the writes that clear what
     * only a running process would; and a few times more, once they have ended. It is not `alone`
     * if it is giving way to a rival. */
    void (*tidy)(void *context, bool alone);

    /* How long role_stop keeps the Lease for the sake of writes that are under way. */
    int64_t settle_ms;

    void (*start)(void *context);
    void (*stop)(void *context); /* only after `start` */
};

/* `spec` is copied. The role waits for all that `control` follows by the loop's next turn. */
struct role *role_new(const struct control *control, const struct role_spec *spec, void *context,
                      const struct role_options *options);

/* Stops acting, but writes nothing and keeps the Lease. */
void role_free(struct role *role);

/* Stops acting and gives up the Lease. Further calls do nothing. */
void role_stop(struct role *role);

void role_reconsider(struct role *role);

/* Whether it leads or could take over. If not, `err` says what stands in the way. */
MUST_CHECK bool role_ready(const struct role *role, struct error *err);
bool role_is_acting(const struct role *role);
