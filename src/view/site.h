/* Serves the page on loopback, and keeps its picture fresh for as long as someone looks. */
#pragma once

#include "base/buf.h"
#include "net/loop.h"

#define SITE_ADDRESS "127.0.0.1"

struct painting {
    struct buf picture;
    int64_t at_ms;
    struct error error; /* on one, the last picture stays */
};

/* Where pictures come from. All but `paint` run on the loop. */
struct easel {
    bool (*begin)(void *context); /* false if the last picture still holds */
    void (*paint)(void *context, struct painting *painting);
    void (*end)(void *context);
    const char *(*problem)(void *context); /* why it may be out of date, or NULL */
    void *context;
    int64_t rest_ms; /* the least time between two pictures; NEVER_MS for just one */
};

struct site;

/* A `port` of 0 picks a free one. Returns NULL on an error. */
MUST_CHECK struct site *site_new(struct loop *loop, int port, const struct easel *easel,
                                 struct error *err);
void site_free(struct site *site);
int site_port(const struct site *site);

/* Makes the first picture, on this thread. Until then every request is refused. */
MUST_CHECK bool site_open(struct site *site, struct error *err);

/* Whether a Host header names this machine by a name that no one else's DNS can give out. */
bool site_host_is_local(const char *host);
