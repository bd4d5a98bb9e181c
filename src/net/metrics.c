/* The registry. A series is keyed by its labels as they are printed. */
#include "net/metrics.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "net/exposition.h"
#include "net/platform.h"

#define SUMMARY_WINDOW_MS (10 * MINUTE_MS)
#define SUMMARY_SIZE 1024
#define PIECE_BYTES ((size_t)64 << 10)

struct observation {
    double value;
    int64_t at_ms;
};

struct series {
    double value; /* a histogram's or summary's count */
    double sum;
    VEC(struct observation) recent; /* a summary's: a ring, once it is full */
    uint64_t buckets[];             /* not cumulative */
};

struct metric {
    const char *name;
    const char *help;
    const char *type;
    VEC(const char *) labels;
    const double *bounds; /* NULL unless it is a histogram */
    size_t bound_count;
    const struct platform *clock; /* NULL unless it is a summary */
    struct map series;
};

struct collector {
    void (*collect)(void *context);
    void *context;
    const struct metric_source *source; /* in place of `collect` */
};

struct metrics {
    struct arena arena;
    struct map families;
    VEC(struct collector) collectors;
};

struct opened_source {
    const struct metric_source *source;
    void *opened;
};

struct metrics_scrape {
    VEC(struct opened_source) sources;
    uint32_t finished;
};

/* Those of Karpenter and controller-runtime. */
static const double DURATION_BOUNDS[] = {
    0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7,
    0.8,   0.9,  1,     1.25, 1.5, 1.75, 2,   2.5,  3,   3.5,  4,   4.5,  5,   6,   7,
    8,     9,    10,    15,   20,  25,   30,  40,   50,  60,   120, 150,  300, 450, 600};

struct metrics *metrics_new(void)
{
    return NEW(struct metrics);
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    MAP_EACH(entry, &metrics->families)
        metric_clear(entry->value);
    map_done(&metrics->families);
    vec_done(&metrics->collectors);
    arena_done(&metrics->arena);
    free(metrics);
}

static struct metric *family_for(struct metrics *metrics, const char *type, const char *name,
                                 const char *help, const char *const *labels)
{
    if (!metrics)
        return NULL;

    struct arena *arena = &metrics->arena;
    struct map_entry *entry = map_entry_for(&metrics->families, name, strlen(name));
    struct metric *metric = entry->value;

    if (metric) {
        assert(text_equal(metric->type, type));
        return metric;
    }
    metric = entry->value = ARENA_NEW(arena, struct metric);
    *metric = (struct metric){.name = entry->key, .help = arena_strdup(arena, help), .type = type};
    for (; labels && *labels; labels++)
        vec_push_in(arena, &metric->labels, arena_strdup(arena, *labels));
    return metric;
}

struct metric *metrics_counter(struct metrics *metrics, const char *name, const char *help,
                               const char *const *labels)
{
    return family_for(metrics, "counter", name, help, labels);
}

struct metric *metrics_gauge(struct metrics *metrics, const char *name, const char *help,
                             const char *const *labels)
{
    return family_for(metrics, "gauge", name, help, labels);
}

struct metric *metrics_histogram(struct metrics *metrics, const char *name, const char *help,
                                 const char *const *labels, const double *bounds, size_t count)
{
    struct metric *metric = family_for(metrics, "histogram", name, help, labels);

    if (metric && !metric->bounds) {
        metric->bounds =
            bounds ? arena_copy(&metrics->arena, bounds, count, sizeof(*bounds)) : DURATION_BOUNDS;
        metric->bound_count = bounds ? count : LENGTH(DURATION_BOUNDS);
    }
    return metric;
}

struct metric *metrics_geometric(struct metrics *metrics, const char *name, const char *help,
                                 const char *const *labels, double first, double factor,
                                 size_t count)
{
    struct metric *metric = family_for(metrics, "histogram", name, help, labels);

    if (metric && !metric->bounds) {
        double *bounds = ARENA_ARRAY(&metrics->arena, double, count);

        for (size_t i = 0; i < count; i++)
            bounds[i] = first * pow(factor, (double)i);
        metric->bounds = bounds;
        metric->bound_count = count;
    }
    return metric;
}

struct metric *metrics_summary(struct metrics *metrics, const char *name, const char *help,
                               const char *const *labels, const struct platform *clock)
{
    struct metric *metric = family_for(metrics, "summary", name, help, labels);

    if (metric)
        metric->clock = clock;
    return metric;
}

static void series_free(void *value)
{
    struct series *series = value;

    if (series)
        vec_done(&series->recent);
    free(series);
}

static const char *series_key(struct buf *key, const struct metric *metric,
                              const char *const *values)
{
    VEC_EACH(label, &metric->labels) {
        assert(values && *values);
        exposition_label(key, *label, *values++);
    }
    return buf_text(key);
}

static struct series *series_for(struct metric *metric, const char *const *values)
{
    SCOPED_BUF(key);
    const char *text = series_key(&key, metric, values);
    struct map_entry *entry = map_entry_for(&metric->series, text, key.length);

    if (!entry->value)
        entry->value = xcalloc(1, sizeof(struct series) + metric->bound_count * sizeof(uint64_t));
    return entry->value;
}

void metric_add(struct metric *metric, const char *const *values, double amount)
{
    if (metric)
        series_for(metric, values)->value += amount;
}

void metric_set(struct metric *metric, const char *const *values, double value)
{
    if (metric)
        series_for(metric, values)->value = value;
}

void metric_observe(struct metric *metric, const char *const *values, double value)
{
    if (!metric)
        return;

    struct series *series = series_for(metric, values);

    if (metric->clock) {
        struct observation observation = {value, platform_monotonic_ms(metric->clock)};

        if (series->recent.count < SUMMARY_SIZE)
            vec_push(&series->recent, observation);
        else
            series->recent.items[(uint64_t)series->value % SUMMARY_SIZE] = observation;
    }
    series->value++;
    series->sum += value;
    for (size_t i = 0; i < metric->bound_count; i++) {
        if (value <= metric->bounds[i]) {
            series->buckets[i]++;
            break;
        }
    }
}

double metric_value(const struct metric *metric, const char *const *values)
{
    SCOPED_BUF(key);
    const struct series *series =
        metric ? map_get(&metric->series, series_key(&key, metric, values)) : NULL;

    return series ? series->value : 0;
}

void metric_remove(struct metric *metric, const char *const *values)
{
    SCOPED_BUF(key);

    if (metric)
        series_free(map_remove(&metric->series, series_key(&key, metric, values)));
}

void metric_clear(struct metric *metric)
{
    if (!metric)
        return;
    map_done_with(&metric->series, series_free);
    metric->series = (struct map){0};
}

/* Quotes within values are escaped, so what follows a comma and matches is a label. */
static bool has_label(const char *key, const char *printed)
{
    for (const char *at = key; (at = strstr(at, printed)); at++)
        if (at == key || at[-1] == ',')
            return true;
    return false;
}

static void drop_matching(struct metric *metric, const char *printed)
{
    SCOPED_ARENA(arena);
    VEC(const char *) keys = {0};

    MAP_EACH(entry, &metric->series)
        if (has_label(entry->key, printed))
            vec_push_in(&arena, &keys, arena_strdup(&arena, entry->key));
    VEC_EACH(key, &keys)
        series_free(map_remove(&metric->series, *key));
}

void metrics_drop_series(struct metrics *metrics, const char *label, const char *value)
{
    SCOPED_BUF(printed);

    if (!metrics)
        return;
    exposition_label(&printed, label, value);
    MAP_EACH(entry, &metrics->families)
        drop_matching(entry->value, buf_text(&printed));
}

void metrics_on_scrape(struct metrics *metrics, void (*collect)(void *context), void *context)
{
    if (metrics)
        vec_push(&metrics->collectors, (struct collector){collect, context});
}

void metrics_add_source(struct metrics *metrics, const struct metric_source *source, void *context)
{
    if (metrics)
        vec_push(&metrics->collectors, (struct collector){.context = context, .source = source});
}

void metrics_forget(struct metrics *metrics, const void *context)
{
    for (uint32_t i = metrics ? metrics->collectors.count : 0; i-- > 0;)
        if (metrics->collectors.items[i].context == context)
            vec_swap_remove(&metrics->collectors, i);
}

static void write_with_label(struct buf *out, const char *name, const char *suffix,
                             const char *labels, const char *label, double at, double value)
{
    SCOPED_BUF(all);

    buf_add_text(&all, labels);
    exposition_number_label(&all, label, at);
    exposition_sample(out, name, suffix, buf_text(&all), value);
}

static void write_buckets(struct buf *out, const struct metric *metric, const char *labels,
                          const struct series *series)
{
    uint64_t below = 0;

    for (size_t i = 0; i < metric->bound_count; i++) {
        below += series->buckets[i];
        write_with_label(out, metric->name, "_bucket", labels, "le", metric->bounds[i],
                         (double)below);
    }
    write_with_label(out, metric->name, "_bucket", labels, "le", INFINITY, series->value);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void write_quantiles(struct buf *out, const struct metric *metric, const char *labels,
                            const struct series *series)
{
    static const double quantiles[] = {0, 0.5, 0.9, 0.99, 1};
    int64_t now_ms = platform_monotonic_ms(metric->clock);
    VEC(double) values = {0};

    VEC_EACH(observation, &series->recent)
        if (now_ms - observation->at_ms < SUMMARY_WINDOW_MS)
            vec_push(&values, observation->value);
    vec_sort(&values, compare_numbers);
    for (size_t i = 0; i < LENGTH(quantiles); i++) {
        size_t rank = (size_t)fmax(1, ceil(quantiles[i] * values.count));

        write_with_label(out, metric->name, "", labels, "quantile", quantiles[i],
                         values.count ? values.items[rank - 1] : NAN);
    }
    vec_done(&values);
}

static void write_series(struct buf *out, const struct metric *metric, const char *labels,
                         const struct series *series)
{
    if (!metric->bounds && !metric->clock) {
        exposition_sample(out, metric->name, "", labels, series->value);
        return;
    }
    (metric->bounds ? write_buckets : write_quantiles)(out, metric, labels, series);
    exposition_sample(out, metric->name, "_sum", labels, series->sum);
    exposition_sample(out, metric->name, "_count", labels, series->value);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp((*(const struct map_entry *const *)a)->key,
                  (*(const struct map_entry *const *)b)->key);
}

/* NULL-terminated. */
static const struct map_entry **sorted_entries(struct arena *arena, const struct map *map)
{
    const struct map_entry **entries =
        ARENA_ARRAY(arena, const struct map_entry *, map_count(map) + 1);
    size_t count = 0;

    MAP_EACH(entry, map)
        entries[count++] = entry;
    sort_array((void *)entries, count, sizeof(const struct map_entry *), compare_entries);
    return entries;
}

static void write_family(struct buf *out, const struct metric *metric)
{
    SCOPED_ARENA(arena);

    if (map_count(&metric->series) == 0)
        return;
    exposition_header(out, metric->name, metric->type, metric->help);
    for (const struct map_entry **entry = sorted_entries(&arena, &metric->series); *entry; entry++)
        write_series(out, metric, (*entry)->key, (*entry)->value);
}

struct metrics_scrape *metrics_scrape_new(struct metrics *metrics, struct buf *out)
{
    SCOPED_ARENA(arena);
    struct metrics_scrape *scrape = NEW(struct metrics_scrape);

    if (!metrics)
        return scrape;
    VEC_EACH(collector, &metrics->collectors) {
        void *opened = collector->source ? collector->source->open(collector->context) : NULL;

        if (opened)
            vec_push(&scrape->sources, (struct opened_source){collector->source, opened});
        if (collector->collect)
            collector->collect(collector->context);
    }
    for (const struct map_entry **entry = sorted_entries(&arena, &metrics->families); *entry;
         entry++)
        write_family(out, (*entry)->value);
    return scrape;
}

void metrics_scrape_free(struct metrics_scrape *scrape)
{
    if (!scrape)
        return;
    VEC_EACH(item, &scrape->sources)
        item->source->close(item->opened);
    vec_done(&scrape->sources);
    free(scrape);
}

bool metrics_scrape_more(struct metrics_scrape *scrape, struct buf *out)
{
    size_t enough = out->length + PIECE_BYTES;

    while (scrape->finished < scrape->sources.count && out->length < enough) {
        const struct opened_source *item = &scrape->sources.items[scrape->finished];

        scrape->finished += !item->source->write(item->opened, out);
    }
    return scrape->finished < scrape->sources.count;
}

void metrics_write(struct metrics *metrics, struct buf *out)
{
    struct metrics_scrape *scrape = metrics_scrape_new(metrics, out);

    while (metrics_scrape_more(scrape, out))
        continue;
    metrics_scrape_free(scrape);
}
