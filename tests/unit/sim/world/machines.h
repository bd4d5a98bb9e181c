/* The ledger of the cloud's machines, which the part MACHINES checks. Clouds keep it. */
#pragma once

#include "sim/world/world.h"

struct machine_entry {
    const char *provider_id;
    const char *claim;  /* whatever names its claim; NULL if it is someone else's */
    int64_t ended_ms;   /* 0 while it runs */
    bool died;          /* it ended without tenon's asking */
    bool denied;        /* the cloud has claimed for long not to have it */
    bool interrupted;   /* the cloud has given notice */
    bool pods_may_drop; /* the notice is of a kind that deletes pods at once */
};

void machine_launched(struct sim_world *world, const char *provider_id, const char *claim);

/* `asked` is whether tenon asked for it. Further calls for one machine do nothing. */
void machine_ended(struct sim_world *world, const char *provider_id, bool asked);
void machine_denied(struct sim_world *world, const char *provider_id);
void machine_interrupted(struct sim_world *world, const char *provider_id, bool pods_may_drop);

/* NULL if there never was one. */
const struct machine_entry *machine_find(const struct sim_world *world, const char *provider_id);
