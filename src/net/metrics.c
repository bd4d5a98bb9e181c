/* The registry. A series is keyed by its labels as they are printed. */
#include "net/metrics.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

struct series {
    double value; /* a histogram's count */
    double sum;
    uint64_t buckets[]; /* not cumulative */
};

struct metric {
    const char *name;
    const char *help;
    const char *type;
    VEC(const char *) labels;
    const double *bounds; /* NULL unless it is a histogram */
    size_t bound_count;
    struct map series;
};

struct collector {
    void (*collect)(void *context);
    void *context;
};

struct metrics {
    struct arena arena;
    struct map families;
    VEC(struct collector) collectors;
};

static const double DURATION_BOUNDS[] = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1,  2.5,
                                         5,     10,   20,    30,   60,  120,  300, 600};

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

/* One byte that is not UTF-8 would make Prometheus reject the whole scrape. */
static void add_escaped(struct buf *out, const char *text, bool quoted)
{
    while (*text) {
        size_t length = utf8_length(text);

        if (*text == '\n')
            buf_add_text(out, "\\n");
        else if (*text == '\\' || (quoted && *text == '"'))
            buf_printf(out, "\\%c", *text);
        else if (length == 0)
            buf_add_text(out, "\uFFFD");
        else
            buf_add(out, text, length);
        text += MAX(length, 1);
    }
}

static const char *series_key(struct buf *key, const struct metric *metric,
                              const char *const *values)
{
    VEC_EACH(label, &metric->labels) {
        assert(values && *values);
        buf_separate(key, ",");
        buf_add_text(key, *label);
        buf_add_text(key, "=\"");
        add_escaped(key, *values++, true);
        buf_add_char(key, '"');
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
        free(map_remove(&metric->series, series_key(&key, metric, values)));
}

void metric_clear(struct metric *metric)
{
    if (!metric)
        return;
    map_done_with(&metric->series, free);
    metric->series = (struct map){0};
}

void metrics_on_scrape(struct metrics *metrics, void (*collect)(void *context), void *context)
{
    if (metrics)
        vec_push(&metrics->collectors, (struct collector){collect, context});
}

void metrics_forget(struct metrics *metrics, const void *context)
{
    for (uint32_t i = metrics ? metrics->collectors.count : 0; i-- > 0;)
        if (metrics->collectors.items[i].context == context)
            vec_swap_remove(&metrics->collectors, i);
}

static void add_number(struct buf *out, double number)
{
    char text[32];

    if (!isfinite(number)) {
        const char *infinity = number > 0 ? "+Inf" : "-Inf";

        buf_add_text(out, isnan(number) ? "NaN" : infinity);
        return;
    }
    snprintf(text, sizeof(text), "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof(text), "%.17g", number);
    buf_add_text(out, text);
}

static void write_sample(struct buf *out, const struct metric *metric, const char *suffix,
                         const char *labels, double value)
{
    buf_printf(out, "%s%s", metric->name, suffix);
    if (*labels)
        buf_printf(out, "{%s}", labels);
    buf_add_char(out, ' ');
    add_number(out, value);
    buf_add_char(out, '\n');
}

static void write_bucket(struct buf *out, const struct metric *metric, const char *labels,
                         double bound, double count)
{
    SCOPED_BUF(all);

    buf_add_text(&all, labels);
    buf_separate(&all, ",");
    buf_add_text(&all, "le=\"");
    add_number(&all, bound);
    buf_add_char(&all, '"');
    write_sample(out, metric, "_bucket", buf_text(&all), count);
}

static void write_series(struct buf *out, const struct metric *metric, const char *labels,
                         const struct series *series)
{
    uint64_t below = 0;

    if (!metric->bounds) {
        write_sample(out, metric, "", labels, series->value);
        return;
    }
    for (size_t i = 0; i < metric->bound_count; i++) {
        below += series->buckets[i];
        write_bucket(out, metric, labels, metric->bounds[i], (double)below);
    }
    write_bucket(out, metric, labels, INFINITY, series->value);
    write_sample(out, metric, "_sum", labels, series->sum);
    write_sample(out, metric, "_count", labels, series->value);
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
    buf_printf(out, "# HELP %s ", metric->name);
    add_escaped(out, metric->help, false);
    buf_printf(out, "\n# TYPE %s %s\n", metric->name, metric->type);
    for (const struct map_entry **entry = sorted_entries(&arena, &metric->series); *entry; entry++)
        write_series(out, metric, (*entry)->key, (*entry)->value);
}

void metrics_write(struct metrics *metrics, struct buf *out)
{
    SCOPED_ARENA(arena);

    if (!metrics)
        return;
    VEC_EACH(collector, &metrics->collectors)
        collector->collect(collector->context);
    for (const struct map_entry **entry = sorted_entries(&arena, &metrics->families); *entry;
         entry++)
        write_family(out, (*entry)->value);
}
