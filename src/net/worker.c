/* A thread for each job, since jobs are few and long. Joining it publishes the job's results. */
#include "net/worker.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"

/* Not left to the C library, whose default may be small. */
#define STACK_SIZE ((size_t)8 << 20)

struct worker {
    struct operation operation;
    work_fn *work;
    work_fn *done;
    void *context;
    pthread_t thread;
    bool joined;
    int descriptor;
    struct event *finished;
};

static void join(struct worker *worker)
{
    if (!worker->joined)
        pthread_join(worker->thread, NULL);
    worker->joined = true;
}

static void worker_free(struct operation *operation)
{
    struct worker *worker = CONTAINER_OF(operation, struct worker, operation);

    join(worker);
    event_free(worker->finished);
    close(worker->descriptor);
    free(worker);
}

static void *run(void *context)
{
    struct worker *worker = context;
    sigset_t signals;

    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    worker->work(worker->context);
    eventfd_write(worker->descriptor, 1);
    return NULL;
}

static void on_finished(evutil_socket_t descriptor, short what, void *context)
{
    struct worker *worker = context;

    (void)descriptor, (void)what;
    join(worker);
    worker->done(worker->context);
}

struct operation *worker_start(struct loop *loop, work_fn *work, work_fn *done, void *context)
{
    struct worker *worker = NEW(struct worker);
    pthread_attr_t attributes;

    *worker = (struct worker){.operation = {worker_free},
                              .work = work,
                              .done = done,
                              .context = context,
                              .descriptor = eventfd(0, EFD_CLOEXEC)};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    /* Running out of threads or descriptors is met like running out of memory. */
    if (worker->descriptor < 0 || pthread_create(&worker->thread, &attributes, run, worker) != 0) {
        fputs("tenon: cannot start a worker thread\n", stderr);
        abort();
    }
    pthread_attr_destroy(&attributes);
    worker->finished =
        event_new(loop_event_base(loop), worker->descriptor, EV_READ, on_finished, worker);
    event_add(worker->finished, NULL);
    return &worker->operation;
}
