/* A model cluster with tenon running against it, for stories about disruption.
 *
 * Its pool `main` sells c5.large, which holds two pods of the ReplicaSet `web`. */
#pragma once

#include "sim/actors.h"
#include "sim/process.h"

struct stage {
    struct testbed *bed;
    struct actors *actors;
    struct process *process;
    uint32_t restarts;
    uint32_t most_disrupted; /* Nodes that were tainted or being deleted at one time */
};

typedef void story_fn(struct stage *stage);

/* A cmocka test, whose state is the story to run for each seed. */
void stage_play(void **story);

#define STORY(story)                                 \
    {                                                \
#story, stage_play, .initial_state = (story) \
    }

void stage_restart(struct stage *stage);
void stage_pass(struct stage *stage, int64_t duration_ms);

/* Lets time pass in small steps until `condition` holds, and fails after `limit_ms`. */
#define STAGE_AWAIT(stage, limit_ms, condition)                                 \
    for (int64_t waited_ms = 0; !(condition); waited_ms += 100) {               \
        if (waited_ms > (limit_ms))                                             \
            fail_msg("seed %d: never %s", (int)(stage)->bed->seed, #condition); \
        stage_pass(stage, 100);                                                 \
    }

/* Each merges YAML into its object. */
void stage_edit_pool(struct stage *stage, const char *pool, const char *yaml);
void stage_edit_class(struct stage *stage, const char *class, const char *annotations);
void stage_edit_app(struct stage *stage, const char *app, const char *spec);

/* Adds a pool, a class and an app of these names. The app runs on that pool alone. */
void stage_add_pool(struct stage *stage, const char *pool, const char *app);

/* Has the pool sell these types alone, so that nodes of any other drift. */
void stage_sell(struct stage *stage, const char *pool, const char *types);

/* Scales the app and waits until all pods run. */
void stage_scale(struct stage *stage, const char *app, uint32_t replicas);

uint32_t stage_count_tainted(const struct stage *stage);
uint32_t stage_count_of_type(const struct stage *stage, const char *type);
uint32_t stage_count_with(const struct stage *stage, const char *plural, const char *condition);

/* The name of a Node that has the disruption taint, or NULL. */
const char *stage_tainted_node(const struct stage *stage);
