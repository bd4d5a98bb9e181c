/* The scheduler's configuration: a KubeSchedulerConfiguration, checked and with its defaults. */
#pragma once

#include "codec/json.h"
#include "model/interner.h"
#include "model/profile.h"

#define SCHEDULER_CONFIG_VERSION "kubescheduler.config.k8s.io/v1"
#define SCHEDULER_CONFIG_KIND "KubeSchedulerConfiguration"
#define DEFAULT_MAX_UNSCHEDULABLE_MS 300000

/* Strings that are not set are NULL. */
struct extender_config {
    const char *url_prefix; /* http:// or https://, without a final slash */
    const char *filter_verb;
    const char *prioritize_verb;
    const char *preempt_verb;
    const char *bind_verb; /* at most one extender has it */
    int64_t weight;
    int64_t timeout_ms;
    bool node_cache_capable; /* it is sent names, not nodes */
    bool ignorable;
    struct atoms managed_resources; /* if any, it sees only pods that ask for one of them */

    struct {
        bool insecure; /* as written, or enableHTTPS without a CA */
        const char *server_name;
        const char *certificate_file, *key_file, *ca_file;
        const char *certificate, *key, *ca; /* PEM; each takes precedence over its file */
    } tls;
};

struct election_config {
    bool enabled;
    const char *namespace;
    const char *name;
    int64_t lease_duration_ms;
    int64_t renew_deadline_ms;
    int64_t retry_period_ms;
};

struct client_config {
    const char *kubeconfig; /* or NULL */
    double qps;             /* negative for no limit */
    int64_t burst;
};

struct scheduler_config {
    struct arena arena;
    struct profiles profiles; /* at least one; their names differ */
    struct {
        const struct extender_config *items; /* in the order of calling: the ignorable last */
        uint32_t count;
    } extenders;
    struct election_config election;
    struct client_config client;
    int64_t initial_backoff_ms;
    int64_t max_backoff_ms;
    int64_t max_unschedulable_ms; /* how long a rejected pod waits for an event */
    bool delay_cache;             /* until the Lease is won */

    /* The v1 document with its defaults. It may hold extenders' keys: see scheduler_config_show. */
    const struct json *document;
};

/* A v1 document that sets nothing. */
struct json *scheduler_config_blank(void);

/* These hold atoms of `interner`, which must outlive them. */
RETURNS_NONNULL struct scheduler_config *scheduler_config_default(struct interner *interner);

/* From a v1 document. Both return NULL on an error, which names the field. */
MUST_CHECK struct scheduler_config *scheduler_config_parse(struct interner *interner,
                                                           const char *yaml, struct error *err);
MUST_CHECK struct scheduler_config *
scheduler_config_decode(struct interner *interner, const struct json *document, struct error *err);

void scheduler_config_free(struct scheduler_config *config);

/* The profile for a pod's schedulerName, or NULL. */
const struct profile *scheduler_config_profile(const struct scheduler_config *config,
                                               const struct atom *name);

/* Appends the body of /configz: {"componentconfig": DOCUMENT}, without keys and passwords. */
void scheduler_config_show(struct buf *out, const struct scheduler_config *config);
