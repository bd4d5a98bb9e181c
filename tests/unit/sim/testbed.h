/* A model cluster on simulated time, with nothing running against it yet. */
#pragma once

#include "kube/cluster.h"
#include "sim/faults.h"
#include "state/snapshot.h"

#define TESTBED_SERVER "https://model.invalid"

struct testbed {
    uint64_t seed;
    struct fake_platform *fake;
    struct api_server *server;
    struct api_store *store;
    struct faults *faults;
    struct log log;     /* silent, unless TENON_SIM_LOG is set */
    struct gates gates; /* of the processes that start from now on */
    uint32_t gated_on;  /* likewise */
};

struct testbed *testbed_new(uint64_t seed);
void testbed_free(struct testbed *bed);

/* A client of the model server, for the caller to free before the testbed. */
struct kube_cluster *testbed_connect(struct testbed *bed, bool needs_lease);

/* Creates the object, or merges it, with its status, into the one that exists. */
void testbed_apply(struct testbed *bed, const char *plural, const char *yaml_format, ...)
    PRINTF(3, 4);

/* `key` is "name" or "namespace/name". */
const struct json *testbed_get(const struct testbed *bed, const char *plural, const char *key);
void testbed_delete(struct testbed *bed, const char *plural, const char *key);

/* How many objects there are now, and how many have ever been created. */
uint32_t testbed_count(const struct testbed *bed, const char *plural);
uint32_t testbed_count_created(const struct testbed *bed, const char *plural);

struct seeds {
    uint64_t first;
    uint64_t last;
};

/* The seeds to run. TENON_SIM_SEED=N picks that one alone, and TENON_SIM_SEEDS=N picks 1 to N. */
struct seeds testbed_seeds(int64_t usual_count);
