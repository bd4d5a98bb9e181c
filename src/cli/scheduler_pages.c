/* Paths, status codes and metric names are kube-scheduler's. */
#include "cli/scheduler_pages.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/scheduler/config.h"
#include "control/scheduler/scheduler.h"

struct scheduler_pages {
    struct scheduler_server_parts parts;
    const char *const *disabled_metrics;
    struct metrics *indicators;
};

static void count_probe(const struct scheduler_pages *pages, const char *check, const char *path,
                        bool passed)
{
    const char *type = path + 1;

    metric_set(metrics_gauge(pages->indicators, "kubernetes_healthcheck",
                             "1 if the check passed when it was last asked for.",
                             METRIC_LABELS("name", "type")),
               METRIC_LABELS(check, type), passed);
    metric_add(metrics_counter(pages->indicators, "kubernetes_healthchecks_total",
                               "Checks made, by result.", METRIC_LABELS("name", "status", "type")),
               METRIC_LABELS(check, passed ? "success" : "error", type), 1);
}

/* An answer of any kind shows that the loop turns. */
static void serve_health(void *context, const struct server_request *request,
                         struct server_response *response)
{
    count_probe(context, "ping", request->path, true);
    buf_add_text(&response->body, "ok");
}

static void serve_readiness(void *context, const struct server_request *request,
                            struct server_response *response)
{
    const struct scheduler_pages *pages = context;
    struct error err = {0};
    bool ready = pages->parts.ready(pages->parts.context, &err);

    count_probe(pages, "sched-handler-sync", request->path, ready);
    response->status = ready ? 200 : 500;
    /* Anyone may ask, so the reason goes to the log. */
    buf_add_text(&response->body, ready ? "ok" : "not ready: the log says why\n");
    if (!ready)
        log_info(pages->parts.log, "not ready", "reason", err.text);
}

/* Whether the text, which follows "# HELP ", opens a family that is not wanted. */
static bool is_disabled(const struct scheduler_pages *pages, const char *text)
{
    for (const char *const *name = pages->disabled_metrics; *name; name++)
        if (text_starts_with(text, *name) && text[strlen(*name)] == ' ')
            return true;
    return false;
}

static void write_metrics(const struct scheduler_pages *pages, struct metrics *metrics,
                          struct server_response *response)
{
    static const char HELP[] = "# HELP ";
    bool disabled = false;
    SCOPED_BUF(all);

    response->content_type = METRICS_CONTENT_TYPE;
    metrics_write(metrics, &all);
    for (const char *line = buf_text(&all), *end = NULL; (end = strchr(line, '\n'));
         line = end + 1) {
        if (text_starts_with(line, HELP))
            disabled = is_disabled(pages, line + strlen(HELP));
        if (!disabled)
            buf_add(&response->body, line, (size_t)(end + 1 - line));
    }
}

static void serve_metrics(void *context, const struct server_request *request,
                          struct server_response *response)
{
    const struct scheduler_pages *pages = context;

    (void)request;
    write_metrics(pages, pages->parts.metrics, response);
}

static void serve_indicators(void *context, const struct server_request *request,
                             struct server_response *response)
{
    const struct scheduler_pages *pages = context;

    (void)request;
    write_metrics(pages, pages->indicators, response);
}

static const char *unit_of(const char *resource)
{
    if (text_equal(resource, "cpu"))
        return "cores";
    if (text_equal(resource, "memory") || text_equal(resource, "storage") ||
        text_equal(resource, "ephemeral-storage") || text_starts_with(resource, "hugepages-"))
        return "bytes";
    return text_starts_with(resource, "attachable-volumes-") ? "integer" : "";
}

#define MOST_OTHER_RESOURCES 16 /* a pod may make up any number of names */

static void set_requests(struct metric *family, const struct pod *pod)
{
    char priority[16];
    int others = 0;

    snprintf(priority, sizeof(priority), "%" PRId32, pod->class->priority);
    VEC_EACH(request, &pod->class->requests) {
        const char *resource = request->name->text;
        bool usual = text_equal(resource, "cpu") || text_equal(resource, "memory");

        if (!text_equal(resource, "pods") && (usual || others++ < MOST_OTHER_RESOURCES))
            metric_set(family,
                       METRIC_LABELS(atom_text(pod->meta.namespace), atom_text(pod->node_name),
                                     pod->meta.name, priority, resource,
                                     atom_text(pod->class->scheduler_name), unit_of(resource)),
                       (double)request->amount / (text_equal(resource, "cpu") ? 1000 : 1));
    }
}

/* A standby shows none, so that a sum over replicas counts each pod once. */
static void serve_resources(void *context, const struct server_request *request,
                            struct server_response *response)
{
    const struct scheduler_pages *pages = context;
    bool leads = role_is_acting(scheduler_role(pages->parts.scheduler));
    struct metrics *metrics = metrics_new();
    struct metric *family = metrics_gauge(
        metrics, "kube_pod_resource_request", "What each unfinished pod asks of a node.",
        METRIC_LABELS("namespace", "node", "pod", "priority", "resource", "scheduler", "unit"));

    (void)request;
    STATE_EACH(struct pod, pod, scheduler_state(pages->parts.scheduler), KIND_POD)
        if (leads && !pod_is_terminal(pod))
            set_requests(family, pod);
    write_metrics(pages, metrics, response);
    metrics_free(metrics);
}

static void serve_config(void *context, const struct server_request *request,
                         struct server_response *response)
{
    const struct scheduler_pages *pages = context;

    (void)request;
    response->content_type = "application/json";
    scheduler_config_show(&response->body, pages->parts.config);
}

struct scheduler_pages *scheduler_pages_new(struct server *server,
                                            const struct scheduler_server_parts *parts,
                                            const char *const *disabled_metrics)
{
    static const struct {
        const char *path;
        server_route_fn *serve;
    } ROUTES[] = {
        {"/healthz", serve_health},
        {"/livez", serve_health},
        {"/readyz", serve_readiness},
        {"/metrics", serve_metrics},
        {"/metrics/resources", serve_resources},
        {"/metrics/slis", serve_indicators},
        {"/configz", serve_config},
    };
    struct scheduler_pages *pages = NEW(struct scheduler_pages);

    *pages = (struct scheduler_pages){*parts, disabled_metrics, metrics_new()};
    metric_set(metrics_gauge(pages->indicators, "process_start_time_seconds",
                             "When the process began, since the Unix epoch.", NULL),
               NULL, (double)platform_now_ms(loop_platform(parts->loop)) / SECOND_MS);
    for (size_t i = 0; i < LENGTH(ROUTES); i++)
        server_route(server, ROUTES[i].path, ROUTES[i].serve, pages);
    return pages;
}

void scheduler_pages_free(struct scheduler_pages *pages)
{
    if (!pages)
        return;
    metrics_free(pages->indicators);
    free(pages);
}
