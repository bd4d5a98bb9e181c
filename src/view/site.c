/* An open page asks for /picture every second. Only such a request starts a new picture, so a
 * server that nobody looks at does no more than follow the cluster. */
#include "view/site.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "net/server.h"
#include "report/html.h"

#define REST_FACTOR 3 /* times as long as the last picture took */

enum {
    FORBIDDEN = 403,
    UNAVAILABLE = 503,
};

struct site {
    struct platform *platform;
    struct server *server;
    struct easel easel;
    struct painting shown;
    char version[20];
    struct painting next; /* the worker's, while it runs */
    struct operation *worker;
    int64_t began_ms;
    int64_t due_ms;
};

static const char *const HEADERS[] = {
    "Cache-Control", "no-store",        "X-Frame-Options", "DENY", "Cross-Origin-Resource-Policy",
    "same-origin",   "Referrer-Policy", "no-referrer",     NULL,
};

bool site_host_is_local(const char *host)
{
    static const char *const names[] = {"localhost", SITE_ADDRESS, "[::1]"};

    for (size_t i = 0; host && i < LENGTH(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;

        /* Any port will do, since a tunnel may change it. */
        const char *port = host + strlen(names[i]);

        if (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]))
            return true;
    }
    return false;
}

static void paint(void *context)
{
    struct site *site = context;

    site->easel.paint(site->easel.context, &site->next);
}

static void hang(void *context)
{
    struct site *site = context;
    int64_t now_ms = platform_monotonic_ms(site->platform);

    operation_clear(&site->worker);
    site->easel.end(site->easel.context);
    site->due_ms =
        add_saturating(now_ms, MAX(site->easel.rest_ms, REST_FACTOR * (now_ms - site->began_ms)));
    if (site->next.error.kind == ERROR_NONE) {
        buf_done(&site->shown.picture);
        site->shown = site->next;
        snprintf(site->version, sizeof(site->version), "%016" PRIx64,
                 hash_text(buf_text(&site->shown.picture)));
    } else {
        site->shown.error = site->next.error;
        buf_done(&site->next.picture);
    }
    site->next = (struct painting){0};
}

static bool begin(struct site *site)
{
    site->began_ms = platform_monotonic_ms(site->platform);
    return site->easel.begin(site->easel.context);
}

static void refresh(struct site *site)
{
    if (!site->worker && platform_monotonic_ms(site->platform) >= site->due_ms && begin(site))
        site->worker = platform_work(site->platform, paint, hang, site);
}

/* Another site's name may be made to point at loopback, and its script would then read the page. */
static bool admit(struct site *site, const struct server_request *request,
                  struct server_response *response)
{
    response->headers = HEADERS;
    if (!site_host_is_local(request->host)) {
        response->status = FORBIDDEN;
        buf_add_text(&response->body, "open this page as localhost or " SITE_ADDRESS "\n");
        return false;
    }
    if (!*site->version) {
        response->status = UNAVAILABLE;
        buf_add_text(&response->body, "still reading the cluster\n");
        return false;
    }
    refresh(site);
    return true;
}

static struct frame frame_of(const struct site *site)
{
    const struct painting *shown = &site->shown;

    return (struct frame){buf_text(&shown->picture), shown->at_ms,
                          site->easel.rest_ms == NEVER_MS ? NULL : site->version,
                          shown->error.kind == ERROR_NONE ? site->easel.problem(site->easel.context)
                                                          : shown->error.text};
}

static void serve_page(void *context, const struct server_request *request,
                       struct server_response *response)
{
    if (!admit(context, request, response))
        return;

    struct frame frame = frame_of(context);

    response->content_type = "text/html; charset=utf-8";
    frame_write_html(&response->body, &frame);
}

/* The query is the version that the page has. */
static void serve_picture(void *context, const struct server_request *request,
                          struct server_response *response)
{
    struct site *site = context;

    if (!admit(site, request, response))
        return;

    struct frame frame = frame_of(site);

    if (text_equal(request->query, site->version))
        frame.picture = NULL;
    response->content_type = "application/json";
    frame_write_json(&response->body, &frame);
}

struct site *site_new(struct loop *loop, int port, const struct easel *easel, struct error *err)
{
    struct server *server = server_new(loop, &(struct server_options){SITE_ADDRESS, port}, err);

    if (!server)
        return NULL;

    struct site *site = NEW(struct site);

    *site = (struct site){loop_platform(loop), server, *easel};
    server_route(server, "/", serve_page, site);
    server_route(server, "/picture", serve_picture, site);
    return site;
}

bool site_open(struct site *site, struct error *err)
{
    begin(site);
    paint(site);
    hang(site);
    *err = site->shown.error;
    return err->kind == ERROR_NONE;
}

void site_free(struct site *site)
{
    if (!site)
        return;
    operation_free(site->worker);
    server_free(site->server);
    buf_done(&site->next.picture);
    buf_done(&site->shown.picture);
    free(site);
}

int site_port(const struct site *site)
{
    return server_port(site->server);
}
