/* Prometheus metrics: a registry of families, each with a series for every set of label values.
 *
 * Every function accepts a NULL registry or family and does nothing, so metrics are optional. */
#pragma once

#include "base/buf.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A NULL-terminated list of label names, or of their values in the same order. A family without
 * labels takes NULL. No value may be NULL. */
#define METRIC_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct metrics;
struct metric;
struct platform;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* These return the family of that name, which is made on first use and lasts with the registry. */
struct metric *metrics_counter(struct metrics *metrics, const char *name, const char *help,
                               const char *const *labels);
struct metric *metrics_gauge(struct metrics *metrics, const char *name, const char *help,
                             const char *const *labels);

/* `bounds` rise; NULL gives bounds that suit durations from 5 ms to 10 minutes, in seconds. */
struct metric *metrics_histogram(struct metrics *metrics, const char *name, const char *help,
                                 const char *const *labels, const double *bounds, size_t count);

/* A histogram with `count` bounds, each `factor` times the last. */
struct metric *metrics_geometric(struct metrics *metrics, const char *name, const char *help,
                                 const char *const *labels, double first, double factor,
                                 size_t count);

/* Its quantiles 0, 0.5, 0.9, 0.99 and 1 are those of the last 10 minutes' observations by `clock`,
 * or of the latest 1,024 if there were more. */
struct metric *metrics_summary(struct metrics *metrics, const char *name, const char *help,
                               const char *const *labels, const struct platform *clock);

void metric_add(struct metric *metric, const char *const *values, double amount);
void metric_set(struct metric *metric, const char *const *values, double value);
void metric_observe(struct metric *metric, const char *const *values, double value);

/* A counter's or gauge's value, or a histogram's count; 0 for a missing series. */
double metric_value(const struct metric *metric, const char *const *values);

void metric_remove(struct metric *metric, const char *const *values);
void metric_clear(struct metric *metric);

/* Removes from every family the series in which `label` has that value. */
void metrics_drop_series(struct metrics *metrics, const char *label, const char *value);

/* Calls `collect` before each scrape, typically to clear and set gauges from a cache. */
void metrics_on_scrape(struct metrics *metrics, void (*collect)(void *context), void *context);

/* Families that are too large to keep, written piece by piece with net/exposition.h. */
struct metric_source {
    void *(*open)(void *context);                 /* NULL if it has nothing for this scrape */
    bool (*write)(void *opened, struct buf *out); /* a little; false once it has written all */
    void (*close)(void *opened);
};

/* `source` is a constant. */
void metrics_add_source(struct metrics *metrics, const struct metric_source *source, void *context);

/* Removes the collectors and sources that have this context. A scrape that is under way may then
 * only be freed. */
void metrics_forget(struct metrics *metrics, const void *context);

/* Appends the registry's families in the text exposition format, in sorted order. What the sources
 * have follows from metrics_scrape_more. */
struct metrics_scrape *metrics_scrape_new(struct metrics *metrics, struct buf *out);
void metrics_scrape_free(struct metrics_scrape *scrape);

/* Appends some tens of kilobytes. False if those were the last, of which there may be none. */
bool metrics_scrape_more(struct metrics_scrape *scrape, struct buf *out);

/* A whole scrape at once. */
void metrics_write(struct metrics *metrics, struct buf *out);
