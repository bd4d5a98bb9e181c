/* A template has at most one call under way. Whoever needs it meanwhile waits for that call and
 * then looks again, so a creation never races with another, or with a deletion. */
#include "cloud/aws/launch/templates.h"

#include <inttypes.h>
#include <openssl/sha.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/text.h"
#include "cloud/aws/boot/boot.h"
#include "cloud/aws/launch/tags.h"

#define UNUSED_MS (5 * MINUTE_MS)
#define SWEEP_MS MINUTE_MS

struct aws_templates {
    struct aws *aws;
    struct map by_name; /* of struct template */
    struct timer sweep_timer;
    struct operation *sweep;
};

/* Without a call, it exists and is this cluster's. */
struct template
{
    struct aws_templates *templates;
    char *name;
    char *class_name;
    int64_t used_ms;
    struct operation *call;
    bool deleting;
    struct list waiters; /* of struct wish */
};

/* That one template should exist, or that some should not. */
struct wish {
    struct operation operation;
    struct aws_templates *templates;
    struct json *creation; /* CreateLaunchTemplate's parameters; NULL to delete */
    char *class_name;      /* NULL deletes the unused ones of any class */
    struct operation *listing;
    struct list_link link;
    struct timer step;

    struct error error;
    char *code;
    const char *action;
    aws_template_fn *done;
    void *context;
};

static int64_t monotonic_ms(const struct aws_templates *templates)
{
    return platform_monotonic_ms(templates->aws->platform);
}

static struct template *template_add(struct aws_templates *templates, const char *name,
                                     const char *class_name)
{
    struct template *template = NEW(struct template);

    *template =
        (struct template){templates, xstrdup(name), xstrdup(class_name), monotonic_ms(templates)};
    map_put(&templates->by_name, name, template);
    return template;
}

static void template_free(void *value)
{
    struct template *template = value;

    operation_free(template->call);
    free(template->name);
    free(template->class_name);
    free(template);
}

static void wish_fail(struct wish *wish, const char *action, const struct aws_reply *reply)
{
    wish->error = reply->error;
    wish->code = xstrdup(reply->code);
    wish->action = action;
}

/* A failure fails those who wished for what the call was to do. */
static void end_call(struct template *template, const char *action, const struct aws_reply *failure)
{
    while (template->waiters.first) {
        struct wish *wish = LIST_FIRST_ITEM(&template->waiters, struct wish, link);

        if (failure && template->deleting == !wish->creation)
            wish_fail(wish, action, failure);
        list_remove(&wish->link);
        timer_after(&wish->step, 0);
    }
    operation_clear(&template->call);
    if (failure || template->deleting)
        template_free(map_remove(&template->templates->by_name, template->name));
}

static void call(struct template *template, const char *action, const struct json *parameters,
                 aws_reply_fn *done)
{
    struct aws_request request = {AWS_EC2, action, parameters,
                                  .writes = !text_starts_with(action, "Describe")};

    operation_free(template->call);
    template->call = aws_call(template->templates->aws->client, &request, done, template);
}

static void on_namesake(void *context, const struct aws_reply *reply)
{
    struct template *template = context;
    const struct json *found = json_first(json_get(reply->body, "launchTemplates"));
    struct aws_reply failure = *reply;

    if (found && !tags_are_ours(template->templates->aws, json_get(found, "tagSet")))
        error_set(&failure.error, ERROR_CONFLICT,
                  "launch template %s exists, but is not tagged as this cluster's", template->name);
    else if (!found && (reply->error.kind == ERROR_NONE || reply->error.kind == ERROR_NOT_FOUND))
        error_set(&failure.error, ERROR_UNKNOWN, "launch template %s does not show yet",
                  template->name);
    end_call(template, "DescribeLaunchTemplates", failure.error.kind ? &failure : NULL);
}

static void on_created(void *context, const struct aws_reply *reply)
{
    struct template *template = context;

    if (text_equal(reply->code, "InvalidLaunchTemplateName.AlreadyExistsException")) {
        AUTO_JSON struct json *parameters = json_new_object();

        json_append(json_ensure_array(parameters, "LaunchTemplateName"),
                    json_new_string(template->name));
        call(template, "DescribeLaunchTemplates", parameters, on_namesake);
        return;
    }
    if (reply->error.kind == ERROR_NONE)
        log_debug(&template->templates->aws->log, "created a launch template", "name",
                  template->name, "EC2NodeClass", template->class_name);
    end_call(template, "CreateLaunchTemplate", reply->error.kind ? reply : NULL);
}

static void on_deleted(void *context, const struct aws_reply *reply)
{
    bool gone = reply->error.kind == ERROR_NONE || reply->error.kind == ERROR_NOT_FOUND;

    end_call(context, "DeleteLaunchTemplate", gone ? NULL : reply);
}

static void wish_reply(struct wish *wish, const char *name)
{
    SCOPED_ARENA(arena);
    struct aws_template_reply reply = {
        wish->error,
        arena_strdup(&arena, wish->code ? wish->code : ""),
        wish->action ? wish->action : "",
        name ? arena_strdup(&arena, name) : NULL,
    };

    wish->done(wish->context, &reply);
}

static void step_creation(struct wish *wish)
{
    const char *name = json_string(json_get(wish->creation, "LaunchTemplateName"));
    struct template *template = map_get(&wish->templates->by_name, name);

    if (!template) {
        template = template_add(wish->templates, name, wish->class_name);
        call(template, "CreateLaunchTemplate", wish->creation, on_created);
    }
    template->used_ms = monotonic_ms(wish->templates);
    if (template->call)
        list_append(&template->waiters, &wish->link);
    else
        wish_reply(wish, name);
}

static struct template *next_to_delete(const struct wish *wish)
{
    MAP_EACH(entry, &wish->templates->by_name) {
        struct template *template = entry->value;

        if (wish->class_name ? text_equal(template->class_name, wish->class_name)
                             : template->used_ms + UNUSED_MS <= monotonic_ms(wish->templates))
            return template;
    }
    return NULL;
}

static void step_deletion(struct wish *wish)
{
    struct template *template = next_to_delete(wish);

    if (!template) {
        wish_reply(wish, NULL);
        return;
    }
    if (!template->call) {
        AUTO_JSON struct json *parameters = json_new_object();

        json_set_string(parameters, "LaunchTemplateName", template->name);
        template->deleting = true;
        call(template, "DeleteLaunchTemplate", parameters, on_deleted);
    }
    list_append(&template->waiters, &wish->link);
}

static void step(void *context)
{
    struct wish *wish = context;

    if (wish->error.kind != ERROR_NONE)
        wish_reply(wish, NULL);
    else if (wish->creation)
        step_creation(wish);
    else
        step_deletion(wish);
}

static void wish_free(struct operation *operation)
{
    struct wish *wish = CONTAINER_OF(operation, struct wish, operation);

    list_remove(&wish->link);
    timer_stop(&wish->step);
    operation_free(wish->listing);
    json_free(wish->creation);
    free(wish->class_name);
    free(wish->code);
    free(wish);
}

static struct wish *wish_new(struct aws_templates *templates, const char *class_name,
                             aws_template_fn *done, void *context)
{
    struct wish *wish = NEW(struct wish);

    *wish = (struct wish){{wish_free}, templates, .done = done, .context = context};
    wish->class_name = class_name ? xstrdup(class_name) : NULL;
    timer_init(&wish->step, templates->aws->platform, step, wish);
    return wish;
}

static uint64_t content_hash(const struct json *content)
{
    SCOPED_BUF(text);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    uint64_t hash = 0;

    json_write(&text, content);
    SHA256((const unsigned char *)buf_text(&text), text.length, digest);
    for (size_t i = 0; i < sizeof(hash); i++)
        hash = hash << 8 | digest[i];
    return hash;
}

struct operation *aws_templates_ensure(struct aws_templates *templates, const struct json *data,
                                       const struct json *tags, aws_template_fn *done,
                                       void *context)
{
    const char *class_name = aws_tag(tags, TAG_NODE_CLASS);
    struct wish *wish = wish_new(templates, class_name ? class_name : "", done, context);

    wish->creation = json_new_object();
    json_set(wish->creation, "LaunchTemplateData", json_copy(data));
    boot_add_tag_specification(wish->creation, "launch-template", tags);

    AUTO_FREE char *name = xprintf(TEMPLATE_NAME_PREFIX "%" PRIu64, content_hash(wish->creation));

    json_set_string(wish->creation, "LaunchTemplateName", name);
    timer_after(&wish->step, 0);
    return &wish->operation;
}

void aws_templates_forget(struct aws_templates *templates, const char *name)
{
    const struct template *template = map_get(&templates->by_name, name);

    if (template && !template->call)
        template_free(map_remove(&templates->by_name, name));
}

/* One that was not known counts as used now: its maker may be about to launch from it. */
static void on_listed(void *context, const struct aws_reply *page)
{
    struct wish *wish = context;
    struct aws_templates *templates = wish->templates;

    JSON_EACH(item, json_get(page->body, "launchTemplates")) {
        const char *name = json_string_or(json_get(item, "launchTemplateName"), "");
        const struct json *tags = json_get(item, "tagSet");

        if (text_starts_with(name, TEMPLATE_NAME_PREFIX) && tags_are_ours(templates->aws, tags) &&
            !map_get(&templates->by_name, name))
            template_add(templates, name, aws_tag(tags, TAG_NODE_CLASS));
    }
    if (page->error.kind != ERROR_NONE)
        wish_fail(wish, "DescribeLaunchTemplates", page);
    if (page->error.kind != ERROR_NONE || page->last)
        step(wish);
}

struct operation *aws_templates_delete_class(struct aws_templates *templates,
                                             const char *class_name, aws_template_fn *done,
                                             void *context)
{
    struct wish *wish = wish_new(templates, class_name, done, context);
    AUTO_JSON struct json *parameters = json_new_object();
    struct aws_request request = {AWS_EC2, "DescribeLaunchTemplates", parameters, .paged = true};

    tags_filter_cluster(templates->aws, parameters);
    json_set_int(parameters, "MaxResults", 200);
    wish->listing = aws_call(templates->aws->client, &request, on_listed, wish);
    return &wish->operation;
}

static void on_swept(void *context, const struct aws_template_reply *reply)
{
    struct aws_templates *templates = context;

    if (reply->error.kind != ERROR_NONE)
        log_warn(&templates->aws->log, "cannot delete unused launch templates", "error",
                 reply->error.text);
    operation_clear(&templates->sweep);
    timer_after(&templates->sweep_timer, SWEEP_MS);
}

static void sweep(void *context)
{
    struct aws_templates *templates = context;

    templates->sweep = aws_templates_delete_class(templates, NULL, on_swept, templates);
}

struct aws_templates *aws_templates_new(struct aws *aws)
{
    struct aws_templates *templates = NEW(struct aws_templates);

    templates->aws = aws;
    timer_init(&templates->sweep_timer, aws->platform, sweep, templates);
    return templates;
}

void aws_templates_free(struct aws_templates *templates)
{
    if (!templates)
        return;
    aws_templates_stop(templates);
    map_done_with(&templates->by_name, template_free);
    free(templates);
}

void aws_templates_start(struct aws_templates *templates)
{
    if (!templates->sweep)
        timer_after(&templates->sweep_timer, 0);
}

void aws_templates_stop(struct aws_templates *templates)
{
    timer_stop(&templates->sweep_timer);
    operation_clear(&templates->sweep);
}
