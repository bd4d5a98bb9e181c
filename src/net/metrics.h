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

void metric_add(struct metric *metric, const char *const *values, double amount);
void metric_set(struct metric *metric, const char *const *values, double value);
void metric_observe(struct metric *metric, const char *const *values, double value);

/* A counter's or gauge's value, or a histogram's count; 0 for a missing series. */
double metric_value(const struct metric *metric, const char *const *values);

void metric_remove(struct metric *metric, const char *const *values);
void metric_clear(struct metric *metric);

/* Calls `collect` before each scrape, typically to clear and set gauges from a cache. */
void metrics_on_scrape(struct metrics *metrics, void (*collect)(void *context), void *context);

/* Removes the collectors that have this context. */
void metrics_forget(struct metrics *metrics, const void *context);

/* Appends the text exposition format, in sorted order. */
void metrics_write(struct metrics *metrics, struct buf *out);
