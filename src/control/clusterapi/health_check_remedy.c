/* Once OwnerRemediated is False it is the owner's to change. */
#include "control/clusterapi/health_check_remedy.h"

#include "control/clusterapi/conditions.h"
#include "control/clusterapi/template.h"

#define BY_OWNER "OwnerRemediated"
#define BY_OTHERS "ExternallyRemediated"
#define TEMPLATE_AVAILABLE "ExternalRemediationTemplateAvailable"
#define WAITING "WaitingForRemediation"

CAPI_FIELD(TEMPLATE_REFERENCE, "spec.remediationTemplate", "spec.remediation.templateRef");

static const struct json *template_reference(const struct capi_pass *pass)
{
    return capi_field(pass->original, TEMPLATE_REFERENCE);
}

static struct capi_found find_request(const struct capi_pass *pass, const struct json *machine)
{
    AUTO_JSON struct json *reference = json_copy(template_reference(pass));
    const char *kind = json_string_or(json_get(reference, "kind"), "");

    json_set_string(reference, "kind", template_product_kind(pass->arena, kind));
    json_set_string(reference, "name", capi_name(machine));
    json_remove(reference, "namespace");
    return capi_resolve_unlabelled(&pass->view, capi_namespace(machine), reference);
}

static bool is_open(struct capi_condition condition)
{
    return condition.present && condition.status != CONDITION_TRUE;
}

bool remedy_is_asked(const struct capi_pass *pass, const struct json *machine)
{
    if (template_reference(pass))
        return find_request(pass, machine).object != NULL;
    return is_open(capi_condition(machine, BY_OWNER)) &&
           is_open(capi_legacy_condition(machine, BY_OWNER));
}

static void ask_owner(struct capi_pass *pass, const struct json *machine)
{
    struct json *edited = capi_edit(pass, machine);

    if (!is_open(capi_condition(machine, BY_OWNER)))
        capi_set_condition(pass, edited, BY_OWNER, CONDITION_FALSE, WAITING,
                           "Its owner is asked to replace it");
    if (!is_open(capi_legacy_condition(machine, BY_OWNER)))
        capi_set_legacy(pass, edited, BY_OWNER, CONDITION_FALSE, "Warning", WAITING, NULL);
}

static void note_progress(struct capi_pass *pass, const struct json *machine, const char *reason,
                          const char *message)
{
    capi_set_condition(pass, capi_edit(pass, machine), BY_OTHERS, CONDITION_FALSE, reason, message);
}

static void create_request(struct capi_pass *pass, const struct json *machine,
                           const struct json *template)
{
    AUTO_JSON struct json *owned = json_new_object();

    capi_set_owner(owned, machine, false);

    struct template_use use = {.name = capi_name(machine),
                               .cluster_name = capi_cluster_name(machine),
                               .owner = json_first(json_at(owned, "metadata.ownerReferences"))};
    struct json *request = template_clone(template, &use);

    json_set_string(json_get(request, "metadata"), "namespace", capi_namespace(machine));
    if (pass->failure)
        note_progress(pass, machine, "RemediationRequestCreationFailed", pass->failure->text);
    capi_create_take(pass, request);
}

static bool find_template(struct capi_pass *pass, const struct json *machine,
                          const struct json **out)
{
    struct capi_found found =
        capi_resolve_unlabelled(&pass->view, capi_namespace(machine), template_reference(pass));

    *out = found.object;
    if (found.outcome == CAPI_SYNCING)
        return false;
    capi_set_legacy(pass, pass->object, TEMPLATE_AVAILABLE,
                    found.object ? CONDITION_TRUE : CONDITION_FALSE, "Error",
                    "ExternalRemediationTemplateNotFound", found.message);
    if (!found.object)
        note_progress(pass, machine, "RemediationTemplateNotFound", found.message);
    return found.object != NULL;
}

static void ask_others(struct capi_pass *pass, const struct json *machine)
{
    struct capi_found request = find_request(pass, machine);
    const struct json *template = NULL;

    if (request.object) {
        note_progress(pass, machine, WAITING, NULL);
        return;
    }
    if (!find_template(pass, machine, &template) || request.outcome == CAPI_SYNCING)
        return;
    if (request.outcome == CAPI_MISSING)
        create_request(pass, machine, template);
    else
        note_progress(pass, machine, "RemediationRequestCreationFailed", request.message);
}

void remedy_ask(struct capi_pass *pass, const struct json *machine)
{
    if (template_reference(pass))
        ask_others(pass, machine);
    else
        ask_owner(pass, machine);
}

bool remedy_withdraw(struct capi_pass *pass, const struct json *machine)
{
    if (!template_reference(pass))
        return true;

    struct capi_found request = find_request(pass, machine);

    if (request.outcome == CAPI_SYNCING || request.outcome == CAPI_FAILED)
        return false;
    if (request.object)
        capi_delete(pass, request.object);
    capi_remove_condition(capi_edit(pass, machine), BY_OTHERS);
    return true;
}
