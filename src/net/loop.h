/* The real platform: an event loop on libevent, with libcurl, threads, processes and signals. */
#pragma once

#include "net/platform.h"

struct loop;
struct event_base;

/* Also ignores SIGPIPE. Returns NULL on an error. */
MUST_CHECK struct loop *loop_new(struct error *err);

/* Everything that runs on the loop must have been freed. */
void loop_free(struct loop *loop);

struct platform *loop_platform(struct loop *loop);

/* Runs until loop_stop. It may be run again. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* Calls `handle` on the loop each time the signal arrives, for as long as the loop exists. */
void loop_on_signal(struct loop *loop, int signal, void (*handle)(void *context), void *context);

/* For the rest of net. */
struct event_base *loop_event_base(struct loop *loop);
