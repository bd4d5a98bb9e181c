/* The limits are those of a Cluster's schema. */
#include "control/clusterapi/cluster_contract.h"

#include <string.h>

#include "base/map.h"
#include "codec/field.h"

enum {
    HOST_LENGTH = 512,
    DOMAIN_NAME_LENGTH = 256,
    DOMAIN_COUNT = 100,
};

const char *contract_domain_name(const struct json *domain)
{
    return *json_key(domain) ? json_key(domain) : json_string_or(json_get(domain, "name"), "");
}

static void check_common(struct decoder *d, enum capi_version contract)
{
    const struct json *spec = field_object(d, d->root, "spec");
    const struct json *status = field_object(d, d->root, "status");
    const struct json *endpoint = field_object(d, spec, "controlPlaneEndpoint");

    if (strlen(field_string(d, endpoint, "host", "")) > HOST_LENGTH)
        field_objection(d, endpoint, "host", "is longer than %d characters", HOST_LENGTH);
    field_int_within(d, endpoint, "port", 0, 0, UINT16_MAX);
    field_objects(d, status, "conditions");
    if (contract == CAPI_V1BETA2)
        field_object(d, status, "initialization");
}

static void check_flag(struct decoder *d, enum capi_version contract, struct capi_field field)
{
    value_is(d, capi_contract_field(d->root, contract, field), JSON_BOOL);
}

static void check_domains(struct decoder *d, enum capi_version contract)
{
    const struct json *domains = json_at(d->root, "status.failureDomains");
    struct map *seen = map_new_in(d->scratch);

    if (!value_is(d, domains, contract == CAPI_V1BETA1 ? JSON_OBJECT : JSON_ARRAY))
        return;
    if (json_count(domains) > DOMAIN_COUNT) {
        field_objection(d, domains, NULL, "has more than %d members", DOMAIN_COUNT);
        return;
    }
    JSON_EACH(domain, domains) {
        const char *name = contract_domain_name(domain);

        value_is(d, domain, JSON_OBJECT);
        if (!*name || strlen(name) > DOMAIN_NAME_LENGTH)
            field_objection(d, domain, NULL, "needs a name of 1 to %d characters",
                            DOMAIN_NAME_LENGTH);
        if (map_put(seen, name, domain))
            field_objection(d, domain, NULL, "repeats the name %s", name);
        field_bool(d, domain, "controlPlane");
        JSON_EACH(attribute, field_object(d, domain, "attributes"))
            value_is(d, attribute, JSON_STRING);
    }
}

bool contract_check_infrastructure(const struct json *object, enum capi_version contract,
                                   struct error *err)
{
    SCOPED_ARENA(scratch);
    struct decoder d = {.root = object, .arena = &scratch, .scratch = &scratch};

    check_common(&d, contract);
    check_flag(&d, contract, CONTRACT_PROVISIONED);
    check_domains(&d, contract);
    return decoder_check(&d, err);
}

bool contract_check_control_plane(const struct json *object, enum capi_version contract,
                                  struct error *err)
{
    SCOPED_ARENA(scratch);
    struct decoder d = {.root = object, .arena = &scratch, .scratch = &scratch};

    check_common(&d, contract);
    check_flag(&d, contract, CONTRACT_INITIALIZED);
    check_flag(&d, contract, CONTRACT_CONTROL_PLANE_READY);
    return decoder_check(&d, err);
}
