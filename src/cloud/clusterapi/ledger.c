/* Reading the ledger. An entry has these members:
 *
 *   at        when it was ordered
 *   after     the birth of the newest Machine that was free then, by the API server's clock
 *   except    the free Machines of that very second
 *   machine   once it is bound
 *   released  when it was
 *   succeeds  of an heir: the claim before it */
#include "cloud/clusterapi/ledger.h"

#include <string.h>

#include "base/text.h"
#include "catalog/cluster_api.h"

const char *entry_machine(const struct json *entry)
{
    return json_string(json_get(entry, "machine"));
}

bool entry_is_released(const struct json *entry)
{
    return json_get(entry, "released");
}

bool entry_is_heir(const struct json *entry)
{
    return json_get(entry, "succeeds");
}

int64_t entry_ordered_ms(const struct json *entry)
{
    return capi_time_ms(json_get(entry, "at"));
}

const char *machine_provider_id(const struct json *machine)
{
    return json_string_or(json_at(machine, "spec.providerID"), "");
}

struct json *ledger_read(const struct json *deployment, struct arena *arena, struct error *err)
{
    const char *text = capi_annotation(deployment, ANNOTATION_CLAIMS);
    struct json *entries = text ? json_parse(text, strlen(text), err) : json_new_object();
    bool valid = json_type(entries) == JSON_OBJECT;

    if (entries)
        json_give(arena, entries);
    JSON_EACH(entry, entries)
        valid = valid && json_type(entry) == JSON_OBJECT;
    if (valid)
        return entries;
    error_set(err, ERROR_INVALID,
              "MachineDeployment %s: annotation " ANNOTATION_CLAIMS
              ": is not as tenon wrote it; restore or remove it",
              capi_name(deployment));
    return NULL;
}

struct json *ledger_find(const struct json *entries, const char *claim)
{
    JSON_EACH(entry, entries)
        if (text_equal(json_key(entry), claim) ||
            text_equal(json_string(json_get(entry, "succeeds")), claim))
            return entry;
    return NULL;
}

bool deployment_is_rolling(const struct json *deployment, struct capi_objects machines)
{
    const struct json *first = NULL;

    VEC_EACH(machine, &machines) {
        const struct json *set = json_get(capi_owner_of_kind(*machine, "MachineSet"), "name");

        if (!set || capi_is_deleting(*machine) ||
            !text_equal(capi_label(*machine, CAPI_DEPLOYMENT_NAME_LABEL), capi_name(deployment)))
            continue;
        if (first && !json_equal(first, set))
            return true;
        first = set;
    }
    return false;
}
