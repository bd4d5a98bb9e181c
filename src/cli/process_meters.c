#include "cli/process_meters.h"

#include <malloc.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STATM_LIMIT 256

/* The resident set hides a slow leak for as long as it fits into memory that was freed before. */
static void collect_heap(struct metrics *metrics)
{
#ifdef __GLIBC__
    struct mallinfo2 heap = mallinfo2();

    metric_set(metrics_gauge(metrics, "tenon_heap_bytes", "Memory allocated and not freed.", NULL),
               NULL, (double)(heap.uordblks + heap.hblkhd));
#else
    (void)metrics;
#endif
}

static void collect(void *metrics)
{
    SCOPED_BUF(pages);
    struct timespec used;
    struct error err;

    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
        metric_set(metrics_counter(metrics, "process_cpu_seconds_total", "CPU time used.", NULL),
                   NULL, (double)used.tv_sec + (double)used.tv_nsec / 1e9);

    /* The second number is the resident set. */
    if (buf_add_file(&pages, "/proc/self/statm", STATM_LIMIT, &err))
        metric_set(metrics_gauge(metrics, "process_resident_memory_bytes", "Memory in use.", NULL),
                   NULL,
                   strtod(strchrnul(buf_text(&pages), ' '), NULL) * (double)sysconf(_SC_PAGESIZE));
    collect_heap(metrics);
}

void process_meters_start(struct process *process)
{
    metric_set(metrics_gauge(process->metrics, "process_start_time_seconds",
                             "When the process started, since the Unix epoch.", NULL),
               NULL, (double)platform_now_ms(loop_platform(process->loop)) / SECOND_MS);
    metrics_on_scrape(process->metrics, collect, process->metrics);
}
