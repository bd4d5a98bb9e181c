#include "aws/api_rig.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "codec/yaml.h"

static void remove_path(void *path)
{
    remove(path);
}

int api_rig_setup(void **state)
{
    struct api_rig *rig = NEW(struct api_rig);

    rig->fake = fake_platform_new(1);
    rig->aws = fake_aws_new(rig->fake);
    rig->log.stream = open_memstream(&rig->log_text, &rig->log_length);
    rig->home = mkdtemp(arena_strdup(&rig->arena, "/tmp/tenon-aws-XXXXXX"));
    assert_non_null(rig->home);
    arena_defer(&rig->arena, remove_path, rig->home);

    char *folder = arena_printf(&rig->arena, "%s/.aws", rig->home);

    assert_int_equal(mkdir(folder, 0700), 0);
    arena_defer(&rig->arena, remove_path, folder);
    json_set_string(rig->aws->environment, "HOME", rig->home);
    *state = rig;
    return 0;
}

int api_rig_teardown(void **state)
{
    struct api_rig *rig = *state;

    arena_done(&rig->arena);
    aws_client_free(rig->client);
    fake_platform_free(rig->fake);
    fake_aws_free(rig->aws);
    fclose(rig->log.stream);
    free(rig->log_text);
    free(rig);
    return 0;
}

void api_set(struct api_rig *rig, const char *assignments)
{
    for (char *rest = arena_strdup(&rig->arena, assignments); rest;) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");

        if (value)
            json_set_string(rig->aws->environment, name, value);
    }
    aws_client_free(rig->client);
    rig->client = NULL;
}

const char *api_write(struct api_rig *rig, const char *name, const char *text)
{
    char *path = arena_printf(&rig->arena, "%s/%s", rig->home, name);
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    arena_defer(&rig->arena, remove_path, path);
    return path;
}

static struct aws_client *make_client(struct api_rig *rig, struct error *err)
{
    struct aws_client_options options = fake_aws_options(rig->aws);

    options.log = &rig->log;
    return aws_client_new(&options, err);
}

static void on_reply(void *context, const struct aws_reply *reply)
{
    struct api_outcome *outcome = context;

    /* First, since the reply must outlast the call. */
    if (reply->last)
        operation_clear(&outcome->call);
    assert_false(outcome->ended);
    assert_true(!reply->body == (reply->error.kind != ERROR_NONE));
    if (reply->body)
        json_write(outcome->pages, reply->body);
    outcome->error = reply->error;
    snprintf(outcome->code, sizeof(outcome->code), "%s", reply->code);
    outcome->ended = reply->last;
}

static void outcome_done(void *context)
{
    struct api_outcome *outcome = context;

    operation_free(outcome->call);
    buf_done(outcome->pages);
}

struct api_outcome *api_start(struct api_rig *rig, struct aws_request request,
                              const char *parameters)
{
    struct api_outcome *outcome = ARENA_NEW(&rig->arena, struct api_outcome);
    struct error err;
    AUTO_JSON struct json *value =
        parameters ? yaml_parse(parameters, strlen(parameters), &err) : NULL;

    assert_ok(value || !parameters, &err);
    if (!rig->client)
        assert_ok(rig->client = make_client(rig, &err), &err);
    request.parameters = value;
    outcome->pages = ARENA_NEW(&rig->arena, struct buf);
    outcome->call = aws_call(rig->client, &request, on_reply, outcome);
    arena_defer(&rig->arena, outcome_done, outcome);
    assert_false(outcome->ended);
    return outcome;
}

struct api_outcome *api_call(struct api_rig *rig, struct aws_request request,
                             const char *parameters)
{
    struct api_outcome *outcome = api_start(rig, request, parameters);

    while (!outcome->ended)
        assert_true(fake_platform_step(rig->fake, NEVER_MS));
    return outcome;
}

const char *api_refusal(struct api_rig *rig)
{
    struct error err;

    assert_null(make_client(rig, &err));
    return arena_strdup(&rig->arena, err.text);
}

const char *api_log(struct api_rig *rig)
{
    fflush(rig->log.stream);
    return rig->log_text;
}
