/* Wires the rig up and takes it down. */
#include "sync/rig.h"

#include "base/alloc.h"

int rig_set_up(void **out)
{
    struct rig *rig = *out = NEW(struct rig);

    rig->bed = testbed_new(1);
    rig->bed->log.stream = open_memstream(&rig->log_text, &rig->log_length);
    interner_init(&rig->interner);
    rig->cluster = testbed_connect(rig->bed, false);
    rig->state = state_new(&rig->interner);
    rig->sync = cluster_sync_new(rig->cluster, rig->state);
    rig->writer = writer_new(rig->sync, cluster_sync_cluster(rig->sync));
    cluster_sync_follow(rig->sync, ALL_KINDS);
    rig_run(rig, SECOND_MS);
    return 0;
}

int rig_tear_down(void **in)
{
    struct rig *rig = *in;

    writer_free(rig->writer);
    cluster_sync_free(rig->sync);
    state_free(rig->state);
    kube_cluster_free(rig->cluster);
    interner_done(&rig->interner);
    (void)fclose(rig->bed->log.stream);
    free(rig->log_text);
    testbed_free(rig->bed);
    free(rig);
    return 0;
}

void rig_run(struct rig *rig, int64_t duration_ms)
{
    fake_platform_run(rig->bed->fake, duration_ms);
}

void rig_apply_pod(struct rig *rig, const char *name)
{
    testbed_apply(rig->bed, "pods",
                  "{metadata: {name: %s, namespace: default, labels: {app: web}},"
                  " spec: {nodeName: n1, containers: [{name: c}]},"
                  " status: {phase: Running}}",
                  name);
}
