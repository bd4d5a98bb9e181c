/* libevent 2.1 neither counts connections nor announces them. It asks for each one's stream, and
 * then makes the connection the argument of that stream's callbacks. So a newcomer is looked at
 * once the accepting callback has returned, and no other is accepted meanwhile. */
#include "net/visitors.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/time.h"

/* libevent goes on reading while it answers. This holds the largest request twice over. */
#define MOST_UNREAD ((size_t)128 << 10)

struct visitor {
    struct list_link link;
    struct evhttp_connection *connection;
    struct event *deadline;
    void (*closed)(void *context);
    void *context;
};

struct visitors {
    struct event_base *base;
    struct evconnlistener *listener;
    struct timeval patience;
    struct list all; /* the longest silent first */
    struct bufferevent *newcomer;
    struct event *admission;
};

static void on_closed(struct evhttp_connection *connection, void *context)
{
    struct visitor *visitor = context;

    (void)connection;
    if (visitor->closed)
        visitor->closed(visitor->context);
    list_remove(&visitor->link);
    event_free(visitor->deadline);
    free(visitor);
}

/* As a timeout does, which leaves an unanswered request to its holder. */
static void dismiss(const struct visitor *visitor)
{
    bufferevent_trigger_event(evhttp_connection_get_bufferevent(visitor->connection),
                              BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
}

static void on_deadline(evutil_socket_t socket, short events, void *visitor)
{
    (void)socket;
    (void)events;
    dismiss(visitor);
}

static void make_room(const struct visitors *visitors)
{
    for (struct list_link *link = visitors->all.first; link; link = link->next) {
        const struct visitor *visitor = CONTAINER_OF(link, struct visitor, link);

        if (!visitor->closed) {
            dismiss(visitor);
            return;
        }
    }
}

static void renew(struct visitors *visitors, struct visitor *visitor)
{
    list_append(&visitors->all, &visitor->link);
    evtimer_add(visitor->deadline, &visitors->patience);
}

static void admit(struct visitors *visitors, struct evhttp_connection *connection)
{
    struct visitor *visitor = NEW(struct visitor);

    if (visitors->all.count >= MOST_VISITORS)
        make_room(visitors);
    visitor->connection = connection;
    visitor->deadline = evtimer_new(visitors->base, on_deadline, visitor);
    if (!visitor->deadline)
        abort();
    evhttp_connection_set_closecb(connection, on_closed, visitor);
    renew(visitors, visitor);
}

static void admit_newcomer(struct visitors *visitors)
{
    void *connection = NULL;

    if (!visitors->newcomer)
        return;
    bufferevent_getcb(visitors->newcomer, NULL, NULL, NULL, &connection);
    if (connection) /* or else libevent has given it up */
        admit(visitors, connection);
    bufferevent_decref(visitors->newcomer);
    visitors->newcomer = NULL;
}

static void on_admission(evutil_socket_t socket, short events, void *context)
{
    struct visitors *visitors = context;

    (void)socket;
    (void)events;
    admit_newcomer(visitors);
    evconnlistener_enable(visitors->listener);
}

struct visitors *visitors_new(struct event_base *base, struct evconnlistener *listener,
                              int64_t patience_ms)
{
    struct visitors *visitors = NEW(struct visitors);

    *visitors = (struct visitors){
        .base = base,
        .listener = listener,
        .patience = {patience_ms / SECOND_MS, patience_ms % SECOND_MS * 1000},
        .admission = event_new(base, -1, 0, on_admission, visitors),
    };
    if (!visitors->admission)
        abort();
    return visitors;
}

void visitors_free(struct visitors *visitors)
{
    if (!visitors)
        return;
    if (visitors->newcomer)
        bufferevent_decref(visitors->newcomer);
    event_free(visitors->admission);
    free(visitors);
}

void visitors_greet(struct visitors *visitors, struct bufferevent *stream)
{
    admit_newcomer(visitors);
    bufferevent_setwatermark(stream, EV_READ, 0, MOST_UNREAD);
    bufferevent_incref(stream);
    visitors->newcomer = stream;
    evconnlistener_disable(visitors->listener);
    event_active(visitors->admission, 0, 0);
}

/* A newcomer is admitted before the loop polls again, so before it can have been heard. */
static struct visitor *find(const struct visitors *visitors,
                            const struct evhttp_connection *connection)
{
    for (struct list_link *link = visitors->all.last; link; link = link->previous)
        if (CONTAINER_OF(link, struct visitor, link)->connection == connection)
            return CONTAINER_OF(link, struct visitor, link);
    abort();
}

void visitors_hear(struct visitors *visitors, struct evhttp_connection *connection)
{
    renew(visitors, find(visitors, connection));
}

void visitors_watch(struct visitors *visitors, struct evhttp_connection *connection,
                    void (*closed)(void *context), void *context)
{
    struct visitor *visitor = find(visitors, connection);

    visitor->closed = closed;
    visitor->context = context;
}
