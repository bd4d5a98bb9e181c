/* A Machine's bootstrap and infrastructure objects: adoption, and what is copied from them. */
#include <string.h>

#include "base/text.h"
#include "control/clusterapi/machine_steps.h"

#define CERTIFICATES_EXPIRY "machine.cluster.x-k8s.io/certificates-expiry"

/* The limits of the Machine's CRD. A value beyond one would make the server refuse all the rest. */
#define NAME_LIMIT 253
#define TEXT_LIMIT 256
#define PROVIDER_ID_LIMIT 512
#define FAILURE_LIMIT 9000

struct provider_role {
    const char *condition;
    const char *legacy;
    const char *awaited; /* the legacy reason while the provider reports none */
    const struct capi_field *latch;
};

static const struct provider_role BOOTSTRAP = {"BootstrapConfigReady", "BootstrapReady",
                                               "WaitingForDataSecret", &CAPI_BOOTSTRAP_CREATED};
static const struct provider_role INFRASTRUCTURE = {"InfrastructureReady", "InfrastructureReady",
                                                    "WaitingForInfrastructure",
                                                    &CAPI_INFRASTRUCTURE_PROVISIONED};

bool machine_resolve_providers(struct machine_pass *m)
{
    const struct capi_view *view = &m->pass->view;
    const char *namespace = capi_namespace(m->machine);
    const struct json *config = json_at(m->machine, "spec.bootstrap.configRef");

    m->has_bootstrap = json_count(config) > 0;
    if (m->has_bootstrap)
        m->bootstrap = capi_resolve(view, namespace, config);
    m->infrastructure =
        capi_resolve(view, namespace, json_at(m->machine, "spec.infrastructureRef"));
    return m->bootstrap.outcome != CAPI_SYNCING && m->infrastructure.outcome != CAPI_SYNCING;
}

static const char *about(const struct machine_pass *m, const struct json *object, const char *text)
{
    return arena_printf(m->pass->arena, "%s %s: %s", capi_kind_name(object), capi_name(object),
                        text);
}

/* Whether the owner is one that makes provider objects for Machines, and holds them until then. */
static bool is_maker(const struct machine_pass *m, const struct json *owner)
{
    const char *kind = json_string(json_get(owner, "kind"));
    const struct json *control_plane = json_at(m->pass->cluster, "spec.controlPlaneRef");

    if (text_equal(kind, "MachineSet"))
        return text_starts_with(json_string_or(json_get(owner, "apiVersion"), ""), CAPI_GROUP "/");
    return capi_label(m->machine, CAPI_CONTROL_PLANE_LABEL) &&
           text_equal(kind, json_string(json_get(control_plane, "kind")));
}

static void adopt(struct machine_pass *m, struct capi_found *found)
{
    AUTO_JSON struct json *adopted = json_copy(found->object);
    struct json *owners = json_at(adopted, "metadata.ownerReferences");

    for (struct json *owner = json_first(owners), *next = NULL; owner; owner = next) {
        next = json_next(owner);
        if (is_maker(m, owner))
            json_free(json_detach(owners, owner));
    }
    if (capi_set_owner(adopted, m->machine, true)) {
        capi_set_label(adopted, CAPI_CLUSTER_NAME_LABEL, capi_name(m->pass->cluster));
        json_set(capi_edit(m->pass, found->object), "metadata",
                 json_copy(json_get(adopted, "metadata")));
        return;
    }

    const struct json *other = capi_controller_of(adopted);
    const char *text = arena_printf(m->pass->arena, "it is controlled by %s %s",
                                    json_string_or(json_get(other, "kind"), ""),
                                    json_string_or(json_get(other, "name"), ""));

    *found = (struct capi_found){.outcome = CAPI_FAILED, .message = about(m, found->object, text)};
}

static void set_failure(struct machine_pass *m, struct capi_field field, const char *text)
{
    size_t length = strnlen(text, FAILURE_LIMIT);

    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    capi_set_field_take(m->machine, field,
                        json_new_string(arena_strndup(m->pass->arena, text, length)));
}

static void copy_failure(struct machine_pass *m, const struct json *provider)
{
    const char *reason = json_string(json_at(provider, "status.failureReason"));
    const char *message = json_string(json_at(provider, "status.failureMessage"));

    if (!text_empty(reason))
        set_failure(m, CAPI_FAILURE_REASON, reason);
    if (!text_empty(message))
        set_failure(m, CAPI_FAILURE_MESSAGE, about(m, provider, message));
}

static bool is_latched(const struct machine_pass *m, const struct provider_role *role)
{
    return json_is_true(capi_field(m->machine, *role->latch));
}

static void latch(struct machine_pass *m, const struct provider_role *role)
{
    capi_set_field_take(m->machine, *role->latch, json_new_bool(true));
}

/* A missing field gives "". */
static bool read_text(const struct json *object, const char *path, size_t limit, const char **out,
                      struct error *err)
{
    const struct json *value = json_at(object, path);

    *out = json_string_or(value, "");
    if (json_type(value) != JSON_NULL && (!json_string(value) || strlen(*out) > limit))
        return error_set(err, ERROR_INVALID, "%s must be a string of at most %zu bytes", path,
                         limit);
    return true;
}

static bool read_flag(const struct capi_found *found, struct capi_field field, bool *out,
                      struct error *err)
{
    const struct json *value = capi_contract_field(found->object, found->contract, field);

    *out = json_is_true(value);
    if (json_type(value) != JSON_NULL && json_type(value) != JSON_BOOL)
        return error_set(err, ERROR_INVALID, "%s must be true or false",
                         found->contract == CAPI_V1BETA1 ? field.v1beta1 : field.v1beta2);
    return true;
}

static bool has_data_secret(const struct machine_pass *m)
{
    return json_string(json_at(m->machine, "spec.bootstrap.dataSecretName")) != NULL;
}

static bool copy_bootstrap(struct machine_pass *m, struct error *err)
{
    const char *name = NULL;
    bool created = false;

    if (has_data_secret(m)) {
        latch(m, &BOOTSTRAP);
        return true;
    }
    if (!read_flag(&m->bootstrap, CONTRACT_DATA_SECRET_CREATED, &created, err))
        return false;
    if (!created || capi_is_deleting(m->bootstrap.object))
        return true;
    if (!read_text(m->bootstrap.object, "status.dataSecretName", NAME_LIMIT, &name, err))
        return false;
    if (!*name)
        return error_set(err, ERROR_INVALID, "it is ready, but status.dataSecretName is empty");
    capi_set_take(m->machine, "spec.bootstrap.dataSecretName", json_new_string(name));
    latch(m, &BOOTSTRAP);
    return true;
}

static bool copy_addresses(struct machine_pass *m, struct error *err)
{
    static const char *const types[] = {"Hostname", "ExternalIP", "InternalIP", "ExternalDNS",
                                        "InternalDNS"};
    const struct json *given = json_at(m->infrastructure.object, "status.addresses");
    AUTO_JSON struct json *addresses = json_new_array();

    if (json_type(given) == JSON_NULL)
        return true;
    if (json_type(given) != JSON_ARRAY || json_count(given) > TEXT_LIMIT / 2)
        return error_set(err, ERROR_INVALID, "status.addresses must be a list of at most %d",
                         TEXT_LIMIT / 2);
    JSON_EACH(item, given) {
        const char *type = json_string_or(json_get(item, "type"), "");
        const char *address = json_string_or(json_get(item, "address"), "");

        if (!texts_contain((struct texts){types, LENGTH(types)}, type) || !*address ||
            strlen(address) > TEXT_LIMIT)
            return error_set(err, ERROR_INVALID,
                             "status.addresses[%zu] needs a known type and an address",
                             json_count(addresses));

        struct json *copy = json_append(addresses, json_new_object());

        json_set_string(copy, "address", address);
        json_set_string(copy, "type", type);
    }
    capi_set_take(m->machine, "status.addresses",
                  json_first(addresses) ? json_copy(addresses) : NULL);
    return true;
}

static bool copy_infrastructure(struct machine_pass *m, struct error *err)
{
    const struct json *object = m->infrastructure.object;
    const char *provider_id = NULL;
    const char *stated_domain = NULL;
    const char *actual_domain = NULL;
    bool provisioned = false;

    if (!read_flag(&m->infrastructure, CONTRACT_PROVISIONED, &provisioned, err))
        return false;
    if (!(provisioned || is_latched(m, &INFRASTRUCTURE)) || capi_is_deleting(object))
        return true;
    if (!read_text(object, "spec.providerID", PROVIDER_ID_LIMIT, &provider_id, err) ||
        !read_text(object, "spec.failureDomain", TEXT_LIMIT, &stated_domain, err) ||
        !read_text(object, "status.failureDomain", TEXT_LIMIT, &actual_domain, err))
        return false;
    if (!*provider_id)
        return true;
    capi_set_take(m->machine, "spec.providerID", json_new_string(provider_id));
    latch(m, &INFRASTRUCTURE);
    if (*stated_domain)
        capi_set_take(m->machine, "spec.failureDomain", json_new_string(stated_domain));
    if (*actual_domain)
        capi_set_field_take(m->machine, CAPI_FAILURE_DOMAIN, json_new_string(actual_domain));
    return copy_addresses(m, err);
}

static void report_problem(struct machine_pass *m, const struct provider_role *role,
                           enum condition_status status, const char *reason, const char *message)
{
    capi_set_condition(m->pass, m->machine, role->condition, status, reason, message);
    capi_set_legacy(m->pass, m->machine, role->legacy, CONDITION_FALSE,
                    m->deleting ? "Info" : "Warning", reason, message);
}

static void follow(struct machine_pass *m, const struct provider_role *role,
                   struct capi_found *found, bool (*copy)(struct machine_pass *, struct error *))
{
    struct error err = {0};

    if (found->object)
        adopt(m, found);
    if (found->outcome == CAPI_MISSING) {
        report_problem(m, role, CONDITION_FALSE,
                       is_latched(m, role) ? "ObjectDeleted" : "ObjectDoesNotExist",
                       found->message);
        return;
    }
    if (!found->object) {
        report_problem(m, role, CONDITION_UNKNOWN, "InternalError", found->message);
        return;
    }
    copy_failure(m, found->object);
    if (!copy(m, &err)) {
        report_problem(m, role, CONDITION_UNKNOWN, "InternalError",
                       about(m, found->object, err.text));
        return;
    }
    capi_mirror(m->pass, role->condition, found->object, "Ready", is_latched(m, role),
                (struct capi_reasons){"Ready", "NotReady", "ReadyUnknown"});
    capi_mirror_legacy(m->pass, role->legacy, found->object, "Ready", is_latched(m, role),
                       m->deleting ? "Deleting" : role->awaited);
}

static void follow_bootstrap(struct machine_pass *m)
{
    if (m->has_bootstrap) {
        follow(m, &BOOTSTRAP, &m->bootstrap, copy_bootstrap);
    } else if (has_data_secret(m)) {
        latch(m, &BOOTSTRAP);
        capi_set_condition(m->pass, m->machine, BOOTSTRAP.condition, CONDITION_TRUE,
                           "DataSecretProvided", NULL);
        capi_set_legacy(m->pass, m->machine, BOOTSTRAP.legacy, CONDITION_TRUE, NULL, NULL, NULL);
    } else {
        report_problem(m, &BOOTSTRAP, CONDITION_FALSE, "NotReady",
                       "spec.bootstrap needs a configRef or a dataSecretName");
    }
}

/* Control-plane providers replace a Machine before this date. */
static void copy_certificates_expiry(struct machine_pass *m)
{
    const struct json *source =
        capi_annotation(m->machine, CERTIFICATES_EXPIRY) ? m->machine : m->bootstrap.object;
    const char *text = capi_annotation(source, CERTIFICATES_EXPIRY);
    int64_t expiry_ms = 0;
    struct error err;

    if (text && !time_parse(text, &expiry_ms, &err))
        capi_warning(m->pass, "InvalidAnnotation", "%s",
                     about(m, source, CERTIFICATES_EXPIRY " must be an RFC 3339 time"));
    else if (source || !m->has_bootstrap)
        capi_set_take(m->machine, "status.certificatesExpiryDate",
                      text ? json_new_string(time_format(expiry_ms).text) : NULL);
}

void machine_follow_providers(struct machine_pass *m)
{
    follow_bootstrap(m);
    follow(m, &INFRASTRUCTURE, &m->infrastructure, copy_infrastructure);
    if (m->infrastructure.outcome == CAPI_MISSING && is_latched(m, &INFRASTRUCTURE) &&
        !m->deleting) {
        set_failure(m, CAPI_FAILURE_REASON, "InvalidConfiguration");
        set_failure(m, CAPI_FAILURE_MESSAGE, m->infrastructure.message);
    }
    if (capi_label(m->machine, CAPI_CONTROL_PLANE_LABEL))
        copy_certificates_expiry(m);
}
