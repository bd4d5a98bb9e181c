/* The scripted API server. */
#include "kube/script.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static void on_request(void *context, struct fake_exchange *exchange)
{
    struct script *script = context;

    vec_push(&script->arrived, exchange);
}

void script_connect(struct script *script, struct kube_config *config,
                    struct kube_cluster_options options)
{
    kube_cluster_free(script->cluster);
    script->cluster = kube_cluster_new_take(
        &script->fake->platform, config ? config : kube_config_new("https://api.test"), &options);
}

int script_setup(void **state)
{
    struct script *script = *state = NEW(struct script);

    script->fake = fake_platform_new(1);
    script->fake->serve = on_request;
    script->fake->serve_context = script;
    script_connect(script, NULL, (struct kube_cluster_options){0});
    return 0;
}

int script_teardown(void **state)
{
    struct script *script = *state;

    kube_cluster_free(script->cluster);
    fake_platform_free(script->fake);
    vec_done(&script->arrived);
    buf_done(&script->trace);
    free(script);
    return 0;
}

struct fake_exchange *script_expect(struct script *script, const char *start)
{
    int64_t until_ms = script->fake->monotonic_ms + HOUR_MS;

    while (script->taken == script->arrived.count)
        if (!fake_platform_step(script->fake, until_ms))
            fail_msg("no request came in place of %s", start);

    struct fake_exchange *exchange = script->arrived.items[script->taken++];
    AUTO_FREE char *line =
        xprintf("%s %s?%s", exchange->request.method, exchange->path, exchange->query);

    if (!text_starts_with(line, start))
        fail_msg("%s came in place of %s", line, start);
    return exchange;
}

void script_expect_silence(struct script *script, int64_t duration_ms)
{
    fake_platform_run(script->fake, duration_ms);
    if (script->taken < script->arrived.count)
        fail_msg("unexpected: %s", script->arrived.items[script->taken]->request.url);
}

static char *requote(const char *text)
{
    char *copy = xstrdup(text);

    for (char *quote = strchr(copy, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    return copy;
}

void script_send(struct script *script, struct fake_exchange *exchange, const char *text)
{
    AUTO_FREE char *json = requote(text);

    fake_send(exchange, json, strlen(json));
    fake_platform_run(script->fake, 0);
}

void script_answer(struct script *script, struct fake_exchange *exchange, int status,
                   const char *body)
{
    AUTO_FREE char *json = requote(body);

    fake_reply(exchange, status, json);
    fake_platform_run(script->fake, 0);
}

void assert_body_has(const struct fake_exchange *exchange, const char *part)
{
    AUTO_FREE char *json = requote(part);

    assert_contains(exchange->request.body, json);
}

void script_note_reply(void *script, const struct kube_reply *reply)
{
    struct script *own = script;

    own->reply = *reply;
    own->reply.object = NULL;
    own->replies++;
}
