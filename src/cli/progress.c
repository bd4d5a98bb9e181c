#include "cli/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/screen.h"
#include "report/terminal.h"

#define DELAY_MS 500
#define REDRAW_MS 100
#define ERASE_LINE "\r\x1b[K"

static struct {
    bool asked; /* whether standard error is a terminal */
    bool wanted;
    bool running;
    pthread_t painter;

    /* The painter's own while it runs. */
    int64_t due_ms;
    bool drawn;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t wake;
    bool stopping;
    bool changed;
    char activity[1024];
    size_t objects;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static int64_t monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A job in the background would draw over the shell's prompt. */
static bool in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    return foreground > 0 && foreground != getpgrp();
}

/* The terminal is told not to wrap, as only one row can be erased and some letters are wide. */
static void draw(void)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(text);
    struct grid row = {&arena, "s"};

    if (line.objects)
        grid_add(&row, "%s: %zu object%s", line.activity, line.objects,
                 line.objects == 1 ? "" : "s");
    else
        grid_add(&row, "%s", line.activity);
    grid_write(&text, &row, (struct screen){screen_of(STDERR_FILENO).width - 1});
    fprintf(stderr, ERASE_LINE "\x1b[?7l%.*s\x1b[?7h", (int)text.length - 1, buf_text(&text));
    line.drawn = true;
    line.changed = false;
}

static void *paint(void *unused)
{
    pthread_mutex_lock(&line.lock);
    while (!line.stopping) {
        struct timespec due = {line.due_ms / 1000, line.due_ms % 1000 * 1000000};

        if (pthread_cond_clockwait(&line.wake, &line.lock, CLOCK_MONOTONIC, &due) == 0)
            continue;
        if (line.changed && !in_background())
            draw();
        line.due_ms = monotonic_ms() + REDRAW_MS;
    }
    pthread_mutex_unlock(&line.lock);
    return unused;
}

/* Signals are left to the main thread. */
static bool start_painter(void)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    bool started = pthread_create(&line.painter, NULL, paint, NULL) == 0;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void progress_show(const char *activity, size_t objects)
{
    if (!line.asked) {
        line.asked = true;
        line.wanted = screen_takes_escapes(STDERR_FILENO);
        line.due_ms = monotonic_ms() + DELAY_MS;
    }
    if (!line.wanted)
        return;
    pthread_mutex_lock(&line.lock);
    line.changed |= !line.drawn || objects != line.objects || !text_equal(activity, line.activity);
    snprintf(line.activity, sizeof(line.activity), "%s", activity);
    line.objects = objects;
    pthread_mutex_unlock(&line.lock);
    if (!line.running)
        line.wanted = line.running = start_painter();
}

void progress_clear(void)
{
    if (!line.running)
        return;
    pthread_mutex_lock(&line.lock);
    line.stopping = true;
    pthread_cond_signal(&line.wake);
    pthread_mutex_unlock(&line.lock);
    pthread_join(line.painter, NULL);
    if (line.drawn)
        fputs(ERASE_LINE, stderr);
    line.running = line.stopping = line.drawn = false;
}
