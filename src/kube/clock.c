/* The server's time is carried forward on the monotonic clock, so a jump shows at once. */
#include "kube/clock.h"

#include <curl/curl.h>

#define TOLERANCE_MS (2 * MINUTE_MS)

/* The least by which the wall clock leads: the server dated its reply after the request left. */
static int64_t lead_ms(struct kube_cluster *cluster)
{
    const struct server_clock *clock = kube_cluster_clock(cluster);
    const struct platform *platform = kube_cluster_platform(cluster);
    int64_t server_ms =
        clock->date_ms + SECOND_MS + (platform_monotonic_ms(platform) - clock->sent_ms);

    return clock->date_ms ? MAX(0, platform_now_ms(platform) - server_ms) : 0;
}

bool kube_clock_is_ahead(struct kube_cluster *cluster)
{
    return lead_ms(cluster) > TOLERANCE_MS;
}

static void report(struct kube_cluster *cluster)
{
    struct server_clock *clock = kube_cluster_clock(cluster);
    bool ahead = kube_clock_is_ahead(cluster);

    if (ahead == clock->complained)
        return;
    clock->complained = ahead;
    metric_set(metrics_gauge(kube_cluster_metrics(cluster), "tenon_clock_ahead",
                             "1 while this machine's clock is far ahead of the API server's.",
                             NULL),
               NULL, ahead);
    if (ahead)
        log_warn(kube_cluster_log(cluster), "this machine's clock is ahead of the API server's",
                 "by", duration_format(lead_ms(cluster)).text, "consequence",
                 "nothing is deleted for its age or a deadline until they agree");
    else
        log_info(kube_cluster_log(cluster), "the clock agrees with the API server's again");
}

void kube_clock_note(struct kube_cluster *cluster, const struct http_response *response,
                     int64_t sent_ms)
{
    struct server_clock *clock = kube_cluster_clock(cluster);
    SCOPED_BUF(date);

    /* One date a second is enough, and that of a watch which began earlier is old. */
    if (clock->date_ms && sent_ms < clock->sent_ms + SECOND_MS)
        return;

    time_t seconds =
        http_response_header(response, "Date", &date) ? curl_getdate(buf_text(&date), NULL) : 0;

    if (seconds <= 0)
        return;
    clock->date_ms = (int64_t)seconds * SECOND_MS;
    clock->sent_ms = sent_ms;
    report(cluster);
}
