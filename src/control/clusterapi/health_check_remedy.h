/* Asks for an unhealthy Machine's repair: of its owner, by a condition, or of whoever serves the
 * check's remediation template, by a request that is named after the Machine. */
#pragma once

#include "control/clusterapi/pass.h"

/* Whether the repair has been asked for already. */
bool remedy_is_asked(const struct capi_pass *pass, const struct json *machine);
void remedy_ask(struct capi_pass *pass, const struct json *machine);

/* For a Machine that has recovered: deletes its request. False while there may still be one. */
bool remedy_withdraw(struct capi_pass *pass, const struct json *machine);
