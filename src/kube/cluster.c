/* The cluster handle, its write gate, and the admission of waiting calls. */
#include "kube/cluster.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/version.h"
#include "kube/admission.h"
#include "kube/clock.h"
#include "kube/gate.h"
#include "net/encoding.h"
#include "net/pace.h"

/* Bounds the memory and the connections that a slow server can tie up. */
enum {
    IN_FLIGHT_LIMIT = 64
};

struct kube_cluster {
    struct platform *platform;
    struct kube_config *config;
    struct kube_cluster_options options;
    struct credentials *credentials;
    struct metric *requests;
    int64_t writes_until_ms;
    const struct kube_cluster *leader; /* whose gate writes must also pass, or NULL */
    struct server_clock clock;
    struct token_bucket bucket;
    struct list waiting[ADMISSION_SPARE + 1];
    struct list in_flight; /* of the normal and spare classes */
    struct timer turn;
};

static void ask_for_turn(void *context)
{
    struct kube_cluster *cluster = context;

    timer_after(&cluster->turn, 0);
}

/* How long the class's next call must wait; 0 takes a token for it. */
static int64_t take_place(struct kube_cluster *cluster, enum admission_class class)
{
    if (class == ADMISSION_LEASE)
        return 0;
    if (class != ADMISSION_STREAM && cluster->in_flight.count >= IN_FLIGHT_LIMIT)
        return NEVER_MS;
    /* Spare calls leave half of the burst for those that matter. */
    cluster->bucket.burst = cluster->options.burst / (class == ADMISSION_SPARE ? 2.0 : 1.0);
    return token_bucket_take(&cluster->bucket, platform_monotonic_ms(cluster->platform));
}

/* Returns whether the whole class was dealt with. */
static bool admit_class(struct kube_cluster *cluster, enum admission_class class)
{
    while (cluster->waiting[class].first) {
        struct ticket *ticket = CONTAINER_OF(cluster->waiting[class].first, struct ticket, link);
        struct identity identity;
        struct error error;

        if (!credentials_poll(cluster->credentials, &identity, &error)) {
            if (error.kind == ERROR_NOT_READY)
                return false;
            list_remove(&ticket->link);
            ticket->admit(ticket, NULL, &error);
            continue;
        }

        int64_t wait_ms = take_place(cluster, class);

        if (wait_ms > 0) {
            timer_after(&cluster->turn, wait_ms);
            return false;
        }
        list_remove(&ticket->link);
        if (class >= ADMISSION_NORMAL)
            list_append(&cluster->in_flight, &ticket->link);
        ticket->admit(ticket, &identity, NULL);
    }
    return true;
}

static void admit_waiting(void *context)
{
    for (enum admission_class class = ADMISSION_LEASE; class <= ADMISSION_SPARE; class ++)
        if (!admit_class(context, class))
            return;
}

void admission_wait(struct kube_cluster *cluster, struct ticket *ticket)
{
    list_append(&cluster->waiting[ticket->class], &ticket->link);
    ask_for_turn(cluster);
}

void admission_leave(struct kube_cluster *cluster, struct ticket *ticket)
{
    if (ticket->link.list == &cluster->in_flight && cluster->in_flight.count >= IN_FLIGHT_LIMIT)
        ask_for_turn(cluster);
    list_remove(&ticket->link);
}

struct kube_cluster *kube_cluster_new_take(struct platform *platform, struct kube_config *config,
                                           const struct kube_cluster_options *options)
{
    struct kube_cluster *cluster = NEW(struct kube_cluster);

    *cluster = (struct kube_cluster){
        .platform = platform,
        .config = config,
        .options = *options,
        .writes_until_ms = options->needs_lease ? 0 : NEVER_MS,
        .bucket = {.per_second = options->qps},
        .requests = metrics_counter(options->metrics, "rest_client_requests_total",
                                    "Requests sent to the API server.",
                                    METRIC_LABELS("code", "host", "method")),
    };
    cluster->options.user_agent = options->user_agent
                                      ? arena_strdup(&config->arena, options->user_agent)
                                      : arena_printf(&config->arena, "tenon/%s", tenon_version());
    cluster->credentials =
        credentials_new(platform, config, &cluster->options.log, ask_for_turn, cluster);
    timer_init(&cluster->turn, platform, admit_waiting, cluster);
    return cluster;
}

void kube_cluster_free(struct kube_cluster *cluster)
{
    if (!cluster)
        return;
    timer_stop(&cluster->turn);
    credentials_free(cluster->credentials);
    kube_config_free(cluster->config);
    free(cluster);
}

struct platform *kube_cluster_platform(const struct kube_cluster *cluster)
{
    return cluster->platform;
}

const struct kube_config *kube_cluster_config(const struct kube_cluster *cluster)
{
    return cluster->config;
}

const struct log *kube_cluster_log(const struct kube_cluster *cluster)
{
    return &cluster->options.log;
}

struct metrics *kube_cluster_metrics(const struct kube_cluster *cluster)
{
    return cluster->options.metrics;
}

struct credentials *kube_cluster_credentials(const struct kube_cluster *cluster)
{
    return cluster->credentials;
}

const struct kube_cluster_options *kube_cluster_options(const struct kube_cluster *cluster)
{
    return &cluster->options;
}

struct server_clock *kube_cluster_clock(struct kube_cluster *cluster)
{
    return &cluster->clock;
}

bool kube_cluster_may_write(const struct kube_cluster *cluster)
{
    for (; cluster; cluster = cluster->leader)
        if (cluster->options.read_only ||
            platform_monotonic_ms(cluster->platform) >= cluster->writes_until_ms)
            return false;
    return true;
}

void kube_cluster_share_gate(struct kube_cluster *cluster, const struct kube_cluster *leader)
{
    cluster->leader = leader;
}

void kube_cluster_allow_writes_until(struct kube_cluster *cluster, int64_t monotonic_ms)
{
    cluster->writes_until_ms = monotonic_ms;
}

void kube_cluster_count(struct kube_cluster *cluster, const char *method, int status)
{
    SCOPED_BUF(host);
    char code[16] = "<error>";

    if (!cluster->requests)
        return;
    if (status)
        snprintf(code, sizeof(code), "%d", status);
    url_authority(&host, cluster->config->server);
    metric_add(cluster->requests, METRIC_LABELS(code, buf_text(&host), method), 1);
    metric_add(metrics_counter(cluster->options.metrics, "client_go_request_total",
                               "Requests sent to any API server.", METRIC_LABELS("code", "method")),
               METRIC_LABELS(code, method), 1);
}
