/* What the parts of the disruption controller share.
 *
 * Commands live in memory alone. All that one leaves in the cluster before it deletes is undone by
 * marks.c or by emptiness, so a restart simply forgets them. Instants are control_now_ms. */
#pragma once

#include "control/autoscaler/claim_creator.h"
#include "control/autoscaler/fleet.h"
#include "solve/disruption.h"

/* The controller's keys are these, a pool's name after the prefix, and the names of claims. */
#define SEARCH_KEY ":search"
#define COMMANDS_KEY ":commands"
#define POOL_KEY_PREFIX ":pool/"

struct command;

struct disrupter {
    struct controller *controller;
    const struct control *control;
    const struct autoscaler_settings *settings;
    struct claim_creator creator;

    VEC(struct command *) commands; /* oldest first */
    uint32_t command_count;         /* ever started */
    struct map condemned;           /* from a claim's name to its command */
    bool launching;                 /* a claim that appears now is a replacement */

    struct map paces;  /* pace.c's, by pool name */
    struct map spared; /* pace.c's, by node name */
    struct scout *scout;
    struct notices *notices;
};

/* Whether the cache is fit to delete by. */
bool disrupter_is_current(const struct disrupter *disrupter);

/* Keeps the taint and the DisruptionReason of the task's claim in step with the commands. */
int64_t marks_reconcile(struct task *task);

/* Whether the server has both on the host. */
bool marks_are_set(const struct state *state, const struct host *host);

/* Whether a Node or claim carries its mark. */
bool marks_are_on(const struct object *object);
