/* Whether a provider's object keeps to its contract, in the fields that a Cluster takes from it. */
#pragma once

#include "kube/capi/fields.h"

/* The error names the field. */
typedef bool contract_check_fn(const struct json *object, enum capi_version contract,
                               struct error *err);

MUST_CHECK contract_check_fn contract_check_infrastructure;
MUST_CHECK contract_check_fn contract_check_control_plane;

/* The name of a member of status.failureDomains, under either contract; "" if it has none. */
const char *contract_domain_name(const struct json *domain);
