/* A cache and a writer on the model API server, for the tests of this folder. */
#pragma once

#include "sim/testbed.h"
#include "support/test.h"
#include "sync/writer.h"

struct rig {
    struct testbed *bed;
    struct interner interner;
    struct kube_cluster *cluster;
    struct state *state;
    struct cluster_sync *sync;
    struct writer *writer;

    char *log_text; /* call fflush on the testbed's log first */
    size_t log_length;
};

/* It follows every kind, and has listed them. */
int rig_set_up(void **out);
int rig_tear_down(void **in);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

void rig_run(struct rig *rig, int64_t duration_ms);

/* Creates or changes a running pod on the node n1, labelled app=web, in "default". */
void rig_apply_pod(struct rig *rig, const char *name);
