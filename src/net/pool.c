/* Joins curl's sockets and timeouts to the loop. */
#include "net/pool.h"

#include <event2/event.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/encoding.h"

struct pool {
    struct pools *pools;
    struct buf key; /* in pools->open; empty once it is retired */
    CURLM *multi;
    struct map sockets; /* from descriptors to events */
    struct timer timeout;
    struct timer idle;
    size_t transfers;
};

static void free_event(void *event)
{
    if (event)
        event_free(event);
}

static void pool_free(void *value)
{
    struct pool *pool = value;

    curl_multi_cleanup(pool->multi);
    map_done_with(&pool->sockets, free_event);
    timer_stop(&pool->timeout);
    timer_stop(&pool->idle);
    buf_done(&pool->key);
    free(pool);
}

static void retire(struct pool *pool)
{
    if (pool->key.length)
        map_remove_bytes(&pool->pools->open, pool->key.data, pool->key.length);
    buf_truncate(&pool->key, 0);
}

static void on_idle(void *context)
{
    retire(context);
    pool_free(context);
}

static void leave(struct pool *pool, struct transfer *transfer)
{
    curl_multi_remove_handle(pool->multi, transfer->easy);
    transfer->pool = NULL;
    pool->transfers--;
}

static void close_if_unused(struct pool *pool)
{
    if (pool->transfers > 0)
        return;
    if (pool->key.length == 0)
        pool_free(pool);
    else if (!timer_is_set(&pool->idle))
        timer_after(&pool->idle, POOL_IDLE_MS);
}

static void advance(struct pool *pool, curl_socket_t socket, int flags)
{
    int count = 0;

    curl_multi_socket_action(pool->multi, socket, flags, &count);
    for (CURLMsg *message = curl_multi_info_read(pool->multi, &count); message;
         message = curl_multi_info_read(pool->multi, &count)) {
        CURLcode result = message->data.result;
        char *private = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private);

        struct transfer *transfer = (struct transfer *)private;

        if (!transfer->stays || result != CURLE_OK)
            leave(pool, transfer);
        transfer->finished(transfer, result);
    }
    close_if_unused(pool);
}

static void on_ready(evutil_socket_t socket, short what, void *context)
{
    advance(context, socket,
            (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(void *context)
{
    advance(context, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *assigned)
{
    struct pool *pool = context;
    int events =
        EV_PERSIST | (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);

    (void)easy;
    (void)assigned;
    free_event(map_remove_bytes(&pool->sockets, &socket, sizeof(socket)));
    if (what == CURL_POLL_REMOVE)
        return 0;

    struct event *event = event_new(pool->pools->base, socket, (short)events, on_ready, pool);

    map_entry_for(&pool->sockets, &socket, sizeof(socket))->value = event;
    return event_add(event, NULL);
}

static int set_timeout(CURLM *multi, long timeout_ms, void *context)
{
    struct pool *pool = context;

    (void)multi;
    /* The extra millisecond covers our clock's rounding: curl ignores a call that comes early. */
    timer_after(&pool->timeout, timeout_ms < 0 ? NEVER_MS : timeout_ms + (timeout_ms > 0));
    return 0;
}

static struct pool *pool_new(struct pools *pools, const struct buf *key)
{
    struct pool *pool = NEW(struct pool);

    *pool = (struct pool){.pools = pools, .multi = curl_multi_init()};
    if (!pool->multi)
        abort();
    buf_add(&pool->key, buf_text(key), key->length);
    timer_init(&pool->timeout, pools->platform, on_timeout, pool);
    timer_init(&pool->idle, pools->platform, on_idle, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timeout);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, 64L);
    return pool;
}

void pool_key(struct buf *key, const struct http_request *request)
{
    const struct http_connection *connection = &request->connection;
    const char *parts[] = {connection->pool, connection->server_name, connection->proxy_url,
                           connection->ca_pem, connection->certificate_pem};

    buf_add_char(key, connection->insecure ? 'i' : 'v');
    url_authority(key, request->url);
    for (size_t i = 0; i < LENGTH(parts); i++) {
        buf_add_char(key, '\0');
        buf_add_text(key, parts[i] ? parts[i] : "");
    }
}

bool pool_is_private(const struct http_request *request)
{
    for (const char *const *header = request->headers; header && *header; header++)
        if (text_equal(*header, "Connection: close"))
            return true;
    return false;
}

static struct pool *pool_for(struct pools *pools, const struct http_request *request)
{
    SCOPED_BUF(key);

    if (pool_is_private(request))
        return pool_new(pools, &key);
    pool_key(&key, request);

    struct map_entry *entry = map_entry_for(&pools->open, key.data, key.length);

    if (!entry->value)
        entry->value = pool_new(pools, &key);
    return entry->value;
}

void pools_done(struct pools *pools)
{
    map_done_with(&pools->open, pool_free);
    tickets_done(&pools->tickets);
}

void transfer_start(struct pools *pools, struct transfer *transfer,
                    const struct http_request *request)
{
    struct pool *pool = pool_for(pools, request);

    transfer->pool = pool;
    pool->transfers++;
    timer_stop(&pool->idle);
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    if (curl_multi_add_handle(pool->multi, transfer->easy) != CURLM_OK) {
        transfer_cancel(transfer, true);
        transfer->finished(transfer, CURLE_FAILED_INIT);
    }
}

void transfer_cancel(struct transfer *transfer, bool stalled)
{
    struct pool *pool = transfer->pool;

    if (!pool)
        return;
    leave(pool, transfer);
    if (stalled)
        retire(pool);
    close_if_unused(pool);
}
