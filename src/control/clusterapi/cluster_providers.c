/* What a Cluster takes from its infrastructure and control-plane objects.
 *
 * An object is checked whole before anything is copied, so that one bad value cannot make the API
 * server refuse the status that reports it. */
#include <string.h>

#include "base/text.h"
#include "control/clusterapi/cluster_contract.h"
#include "control/clusterapi/cluster_steps.h"

#define MESSAGE_BYTES 8192

/* How a provider shows among the Cluster's conditions. */
struct reflection {
    const char *type;
    const char *source;
    struct capi_reasons reasons;
    const char *legacy_type;
    const char *legacy_waiting;
    const struct capi_field *flag;
};

static const struct reflection INFRASTRUCTURE = {
    .type = "InfrastructureReady",
    .source = "Ready",
    .reasons = {"Ready", "NotReady", "ReadyUnknown"},
    .legacy_type = "InfrastructureReady",
    .legacy_waiting = "WaitingForInfrastructure",
    .flag = &CAPI_INFRASTRUCTURE_PROVISIONED,
};

static const struct reflection CONTROL_PLANE = {
    .type = "ControlPlaneAvailable",
    .source = "Available",
    .reasons = {"Available", "NotAvailable", "AvailableUnknown"},
    .legacy_type = "ControlPlaneReady",
    .legacy_waiting = "WaitingForControlPlane",
    .flag = &CAPI_CONTROL_PLANE_INITIALIZED,
};

bool cluster_has_endpoint(const struct json *object)
{
    const struct json *endpoint = json_at(object, "spec.controlPlaneEndpoint");

    return !text_empty(json_string(json_get(endpoint, "host"))) &&
           json_int_or(json_get(endpoint, "port"), 0) > 0;
}

static bool flag_is_set(const struct capi_pass *pass, const struct reflection *reflection)
{
    return json_is_true(capi_field(pass->object, *reflection->flag));
}

static void adopt(struct capi_pass *pass, struct cluster_provider *provider,
                  contract_check_fn *check)
{
    const struct json *object = provider->found.object;
    const char *name = capi_name(pass->original);
    struct error err;

    if (!object) {
        if (provider->referenced && !provider_missing(provider))
            provider->fault = provider->found.message;
        return;
    }

    const char *owner = json_string(json_get(capi_owner_of_kind(object, "Cluster"), "name"));

    if (owner && !text_equal(owner, name)) {
        provider->foreign = true;
        provider->fault = arena_printf(pass->arena, "%s %s belongs to Cluster %s",
                                       capi_kind_name(object), capi_name(object), owner);
        return;
    }

    struct json *edited = capi_edit(pass, object);

    capi_set_owner(edited, pass->original, false);
    capi_set_label(edited, CAPI_CLUSTER_NAME_LABEL, name);

    const char *subject =
        arena_printf(pass->arena, "%s %s: ", capi_kind_name(object), capi_name(object));

    if (!check(object, provider->found.contract, &err))
        provider->fault = arena_printf(pass->arena, "%s%s", subject, err.text);
    else if (pass->failure && text_starts_with(pass->failure->text, subject))
        provider->fault = pass->failure->text; /* it refuses its owner, or its deletion */
}

/* The object, if fields may be copied from it. */
static const struct json *source_of(const struct cluster_provider *provider)
{
    const struct json *object = provider_usable(provider);

    return capi_is_deleting(object) ? NULL : object;
}

static bool reports(const struct cluster_provider *provider, struct capi_field field)
{
    return json_is_true(
        capi_contract_field(provider_usable(provider), provider->found.contract, field));
}

static void copy_endpoint(struct capi_pass *pass, const struct json *source)
{
    if (cluster_has_endpoint(pass->object) || !cluster_has_endpoint(source))
        return;

    const struct json *from = json_at(source, "spec.controlPlaneEndpoint");
    struct json *to = json_ensure_object(pass->object, "spec.controlPlaneEndpoint");

    json_set(to, "host", json_copy(json_get(from, "host")));
    json_set(to, "port", json_copy(json_get(from, "port")));
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(json_key(*(const struct json *const *)a),
                  json_key(*(const struct json *const *)b));
}

/* Failure domains by name, with only the fields that a Cluster keeps. */
static struct json *read_domains(const struct json *source)
{
    struct json *domains = json_new_object();

    JSON_EACH(from, json_at(source, "status.failureDomains")) {
        struct json *to = json_set(domains, contract_domain_name(from), json_new_object());

        if (json_type(json_get(from, "controlPlane")) == JSON_BOOL)
            json_set(to, "controlPlane", json_copy(json_get(from, "controlPlane")));
        JSON_EACH(attribute, json_get(from, "attributes"))
            if (json_string(attribute))
                json_set_string(json_ensure_object(to, "attributes"), json_key(attribute),
                                json_string(attribute));
    }
    return domains;
}

static struct json *list_domains(struct arena *arena, const struct json *domains)
{
    struct json *list = json_new_array();
    struct capi_objects sorted = {0};

    JSON_EACH(domain, domains)
        vec_push_in(arena, &sorted, domain);
    vec_sort(&sorted, compare_keys);
    VEC_EACH(domain, &sorted) {
        struct json *item = json_append(list, json_new_object());

        json_set_string(item, "name", json_key(*domain));
        json_merge(item, *domain);
    }
    return list;
}

static void copy_domains(struct capi_pass *pass, const struct json *source)
{
    AUTO_JSON struct json *domains = read_domains(source);
    struct json *value = NULL;

    if (json_count(domains) > 0)
        value =
            pass->version == CAPI_V1BETA1 ? json_copy(domains) : list_domains(pass->arena, domains);
    capi_set_take(pass->object, "status.failureDomains", value);
}

static void report_absence(struct capi_pass *pass, const struct cluster_provider *provider,
                           const struct reflection *reflection)
{
    bool was_up = flag_is_set(pass, reflection);
    bool deleting = capi_is_deleting(pass->object);
    const char *reason = was_up ? "ObjectDeleted" : "ObjectDoesNotExist";

    capi_set_condition(pass, pass->object, reflection->type, CONDITION_FALSE, reason,
                       provider->found.message);
    capi_set_legacy(pass, pass->object, reflection->legacy_type, CONDITION_FALSE,
                    was_up && !deleting ? "Error" : "Info",
                    was_up || deleting ? "Deleted" : reflection->legacy_waiting,
                    provider->found.message);
}

/* `up` is what the provider's own flag says now. */
static void reflect(struct capi_pass *pass, const struct cluster_provider *provider,
                    const struct reflection *reflection, bool up)
{
    const struct json *object = provider_usable(provider);
    bool deleting = capi_is_deleting(pass->object);

    if (object) {
        capi_mirror(pass, reflection->type, object, reflection->source,
                    flag_is_set(pass, reflection), reflection->reasons);
        capi_mirror_legacy(pass, reflection->legacy_type, object, "Ready", up && !deleting,
                           deleting ? "Deleting" : reflection->legacy_waiting);
    } else if (provider->fault) {
        capi_set_condition(pass, pass->object, reflection->type, CONDITION_UNKNOWN, "InternalError",
                           provider->fault);
        capi_set_legacy(pass, pass->object, reflection->legacy_type, CONDITION_FALSE, "Warning",
                        "InternalError", provider->fault);
    } else if (provider->referenced) {
        report_absence(pass, provider, reflection);
    } else {
        capi_set_condition(pass, pass->object, reflection->type, CONDITION_UNKNOWN, "InternalError",
                           arena_printf(pass->arena, "%s is not set", provider->field));
    }
}

static void follow_infrastructure(struct capi_pass *pass, struct cluster_provider *provider)
{
    adopt(pass, provider, contract_check_infrastructure);

    const struct json *source = source_of(provider);
    bool provisioned = reports(provider, CONTRACT_PROVISIONED);

    if (!provider->referenced && !capi_is_deleting(pass->object)) {
        capi_set_field_take(pass->object, CAPI_INFRASTRUCTURE_PROVISIONED, json_new_bool(true));
        capi_set_legacy(pass, pass->object, INFRASTRUCTURE.legacy_type, CONDITION_TRUE, NULL, NULL,
                        NULL);
    }
    if (source && provisioned && !flag_is_set(pass, &INFRASTRUCTURE)) {
        capi_set_field_take(pass->object, CAPI_INFRASTRUCTURE_PROVISIONED, json_new_bool(true));
        capi_event(pass, "InfrastructureReady", "%s %s is provisioned", capi_kind_name(source),
                   capi_name(source));
    }
    if (source && flag_is_set(pass, &INFRASTRUCTURE)) {
        copy_endpoint(pass, source);
        copy_domains(pass, source);
    }
    reflect(pass, provider, &INFRASTRUCTURE, provisioned);
}

static void follow_control_plane(struct capi_pass *pass, struct cluster_provider *provider)
{
    adopt(pass, provider, contract_check_control_plane);

    const struct json *source = source_of(provider);
    bool initialized = reports(provider, CONTRACT_INITIALIZED);
    bool old = pass->version == CAPI_V1BETA1;
    bool up = old ? reports(provider, CONTRACT_CONTROL_PLANE_READY) : initialized;

    if (source && up && !flag_is_set(pass, &CONTROL_PLANE)) {
        capi_set_field_take(pass->object, CAPI_CONTROL_PLANE_INITIALIZED, json_new_bool(true));
        if (old)
            capi_event(pass, "ControlPlaneReady", "%s %s is ready", capi_kind_name(source),
                       capi_name(source));
    }
    if (source && (initialized || flag_is_set(pass, &CONTROL_PLANE)))
        copy_endpoint(pass, source);
    reflect(pass, provider, &CONTROL_PLANE, up);
}

static bool is_initialized(const struct cluster_family *family)
{
    const struct cluster_provider *provider = &family->control_plane;

    if (provider->referenced)
        return source_of(provider) && reports(provider, CONTRACT_INITIALIZED);
    VEC_EACH(machine, &family->control_plane_machines)
        if (json_at(*machine, "status.nodeRef.name"))
            return true;
    return false;
}

static void report_initialization(struct capi_pass *pass, const struct cluster_family *family)
{
    static const char type[] = "ControlPlaneInitialized";
    const struct cluster_provider *provider = &family->control_plane;
    struct json *cluster = pass->object;
    bool before = capi_is_true(cluster, type) ||
                  capi_legacy_condition(cluster, type).status == CONDITION_TRUE;

    if (before || is_initialized(family)) {
        capi_set_condition(pass, cluster, type, CONDITION_TRUE, "Initialized", NULL);
        capi_set_legacy(pass, cluster, type, CONDITION_TRUE, NULL, NULL, NULL);
        if (!before)
            capi_event(pass, type, "The control plane of Cluster %s is initialized",
                       capi_name(cluster));
        return;
    }

    const char *waiting = provider->referenced
                              ? "The provider has not initialized the control plane"
                              : "No control-plane Machine has a Node";

    if (provider->fault)
        capi_set_condition(pass, cluster, type, CONDITION_UNKNOWN, "InternalError",
                           provider->fault);
    else if (provider_missing(provider))
        capi_set_condition(pass, cluster, type, CONDITION_UNKNOWN, "ObjectDoesNotExist",
                           provider->found.message);
    else
        capi_set_condition(pass, cluster, type, CONDITION_FALSE, "NotInitialized", waiting);
    capi_set_legacy(pass, cluster, type, CONDITION_FALSE, "Info",
                    provider->referenced ? "WaitingForControlPlaneProviderInitialized"
                                         : "MissingNodeRef",
                    waiting);
}

/* How much of a message fits a Cluster's status, in whole characters. */
static int quotable(const char *text)
{
    size_t length = strnlen(text, MESSAGE_BYTES);

    while (length > 0 && text[length] && utf8_length(text + length) == 0)
        length--;
    return (int)length;
}

/* A failure is not terminal: it goes once both providers are known to be free of it. */
static void copy_failure(struct capi_pass *pass, const struct cluster_family *family)
{
    const struct cluster_provider *providers[] = {&family->infrastructure, &family->control_plane};
    struct json *reason = NULL;
    struct json *message = NULL;
    bool all_read = true;

    for (size_t i = 0; i < LENGTH(providers) && !reason && !message; i++) {
        const struct json *object = provider_usable(providers[i]);
        const char *why = json_string(json_at(object, "status.failureReason"));
        const char *text = json_string(json_at(object, "status.failureMessage"));

        all_read = all_read && (object || !providers[i]->referenced);
        if (!text_empty(why))
            reason = json_new_string(why);
        if (!text_empty(text))
            message =
                json_new_string(arena_printf(pass->arena, "%s %s: %.*s", capi_kind_name(object),
                                             capi_name(object), quotable(text), text));
    }
    if (reason || message || all_read) {
        capi_set_field_take(pass->object, CAPI_FAILURE_REASON, reason);
        capi_set_field_take(pass->object, CAPI_FAILURE_MESSAGE, message);
    }
}

void cluster_follow_providers(struct capi_pass *pass, struct cluster_family *family)
{
    follow_infrastructure(pass, &family->infrastructure);
    follow_control_plane(pass, &family->control_plane);
    report_initialization(pass, family);
    copy_failure(pass, family);
}
