/* A deleted class waits for its NodeClaims, and then takes its templates and profiles with it. */
#include "base/text.h"
#include "cloud/aws/census.h"
#include "cloud/aws/class/entry.h"
#include "cloud/aws/class/sweep.h"
#include "cloud/aws/launch/templates.h"
#include "kube/call.h"

#define CLAIM_POLL_MS (2 * SECOND_MS)

struct removal {
    struct sweep sweep;
    const struct class_entry *entry;
    const char *claim; /* one that holds it up; watching one is cheaper than listing all */
};

bool class_has_finalizer(const struct json *class)
{
    JSON_EACH(name, json_at(class, "metadata.finalizers"))
        if (text_equal(json_string(name), FINALIZER_EC2_CLASS))
            return true;
    return false;
}

struct json *class_finalizer_patch(const struct json *class, bool wanted)
{
    struct json *patch = json_new_object();
    struct json *list = json_ensure_array(patch, "metadata.finalizers");

    JSON_EACH(name, json_at(class, "metadata.finalizers"))
        if (!text_equal(json_string(name), FINALIZER_EC2_CLASS))
            json_append(list, json_copy(name));
    if (wanted)
        json_append(list, json_new_string(FINALIZER_EC2_CLASS));
    return patch;
}

static void on_templates_deleted(void *context, const struct aws_template_reply *reply)
{
    struct removal *removal = context;

    if (reply->error.kind)
        errand_fail(&removal->sweep.errand, &reply->error);
    else
        sweep_run(&removal->sweep, removal->entry->class.object);
}

static void on_census(void *context, const struct claim_census *census);
static void poll_claim(void *context);

static void on_claim(void *context, const struct kube_reply *reply)
{
    struct removal *removal = context;
    struct errand *errand = &removal->sweep.errand;

    if (reply->error.kind != ERROR_NOT_FOUND) {
        errand_wait(errand, CLAIM_POLL_MS, poll_claim);
        return;
    }
    operation_clear(&errand->call);
    errand->call = claim_census_start(errand->aws, on_census, removal);
}

static void poll_claim(void *context)
{
    struct removal *removal = context;
    struct errand *errand = &removal->sweep.errand;
    struct kube_request request = {KUBE_GET, &KUBE_NODE_CLAIMS, .name = removal->claim};

    errand->call = kube_call(errand->aws->cluster, &request, on_claim, removal);
}

static void on_census(void *context, const struct claim_census *census)
{
    struct removal *removal = context;
    struct errand *errand = &removal->sweep.errand;
    const char *name = removal->entry->class.object->name;
    const char *claim = map_get(&census->by_class, name);

    if (claim) {
        removal->claim = arena_strdup(&errand->arena, claim);
        errand_wait(errand, CLAIM_POLL_MS, poll_claim);
        return;
    }
    operation_clear(&errand->call);
    errand->call =
        aws_templates_delete_class(errand->aws->templates, name, on_templates_deleted, removal);
}

void ask_removal(struct inquiry *inquiry)
{
    struct removal *removal = errand_new(inquiry, sizeof(*removal));

    removal->entry = inquiry->context;
    removal->sweep.errand.call = claim_census_start(inquiry->aws, on_census, removal);
}
