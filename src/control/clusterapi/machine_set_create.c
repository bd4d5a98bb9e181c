/* A Machine is created last, after its bootstrap and infrastructure objects, which share its name
 * and belong to the set until the Machine takes them over. So whatever an interrupted attempt
 * leaves can be found, and is either completed under the same name or deleted.
 *
 * A request to create one may also land long after it seemed to fail, when its objects have gone.
 * Nothing would ever make them again, so such a Machine is deleted. */
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "control/clusterapi/machine_set_steps.h"
#include "control/clusterapi/template.h"

#define NAME_LIMIT 63
#define LONGEST_PAUSE_MS (30 * SECOND_MS)

/* A restore, or a user, may make a Machine before its objects. */
#define STRANDED_MS (30 * SECOND_MS)

const char *set_machine_name(struct arena *arena, const char *pattern, const struct json *set,
                             const char *random)
{
    SCOPED_BUF(name);
    bool varies = false;

    if (text_empty(pattern))
        pattern = "{{ .machineSet.name }}-{{ .random }}";
    for (const char *open; (open = strstr(pattern, "{{"));) {
        const char *start = open + 2 + strspn(open + 2, " ");
        const char *word = arena_strndup(arena, start, strcspn(start, " }"));
        const char *close = start + strlen(word) + strspn(start + strlen(word), " ");
        const char *value = text_equal(word, ".random")            ? random
                            : text_equal(word, ".machineSet.name") ? capi_name(set)
                            : text_equal(word, ".cluster.name")    ? capi_cluster_name(set)
                                                                   : NULL;

        if (!value || !text_starts_with(close, "}}"))
            return NULL;
        varies |= value == random;
        buf_printf(&name, "%.*s%s", (int)(open - pattern), pattern, value);
        pattern = close + 2;
    }
    buf_add_text(&name, pattern);
    if (name.length > NAME_LIMIT) {
        buf_truncate(&name, NAME_LIMIT - strlen(random));
        buf_add_text(&name, random);
    }
    return varies ? arena_strdup(arena, buf_text(&name)) : NULL;
}

/* Has the cache follow the kind that a template makes. False until it does. */
static bool follow_kind(struct set_pass *s, enum template_role role)
{
    struct capi_pass *pass = s->pass;
    const struct json *template = s->templates.objects[role];
    const char *kind = template_product_kind(pass->arena, capi_kind_name(template));
    uint64_t hash =
        hash_mix(hash_text(kind), hash_text(json_string_or(json_get(template, "apiVersion"), "")));

    if (s->memory->kind_hashes[role] == hash)
        return true;

    AUTO_JSON struct json *probe = capi_reference_new(pass->version, template);

    json_set_string(probe, "kind", kind);

    struct capi_found found = capi_resolve(&pass->view, capi_namespace(s->set), probe);

    if (found.outcome != CAPI_FOUND && found.outcome != CAPI_MISSING) {
        if (found.outcome != CAPI_SYNCING)
            s->obstacle = found.message;
        return false;
    }
    s->memory->kinds[role] = found.kind;
    s->memory->kind_hashes[role] = hash;
    return true;
}

static bool is_in_use(const struct set_pass *s, enum template_role role, const struct json *clone)
{
    if (capi_controller_of(clone) || capi_owner_of_kind(clone, "Machine") ||
        capi_get(&s->pass->view, CAPI_MACHINE, capi_namespace(clone), capi_name(clone)))
        return true;
    VEC_EACH(machine, &s->machines) {
        const struct json *reference =
            json_at(json_get(*machine, "spec"), template_role_path(role));

        if (text_equal(json_string(json_get(reference, "name")), capi_name(clone)))
            return true;
    }
    return false;
}

/* What an attempt made before it was interrupted. */
struct attempt {
    const char *name;
    const struct json *clones[ROLE_COUNT];
    bool spoilt; /* made from another template, or being deleted */
};

struct attempts {
    struct attempt *items;
    uint32_t count;
    uint32_t capacity;
};

static void find_attempts(const struct set_pass *s, enum template_role role, struct attempts *out)
{
    struct capi_objects clones = capi_list_owned(&s->pass->view, s->memory->kinds[role], s->set);

    VEC_EACH(clone, &clones) {
        const char *source = capi_annotation(*clone, CLONED_FROM_NAME_ANNOTATION);
        uint32_t i = 0;

        if (!source || is_in_use(s, role, *clone))
            continue;
        while (i < out->count && !text_equal(out->items[i].name, capi_name(*clone)))
            i++;
        if (i == out->count)
            vec_push_in(s->pass->arena, out, (struct attempt){capi_name(*clone)});
        out->items[i].clones[role] = *clone;
        out->items[i].spoilt |=
            capi_is_deleting(*clone) || !text_equal(source, capi_name(s->templates.objects[role]));
    }
}

static void complete(struct set_pass *s, const struct attempt *attempt)
{
    struct capi_pass *pass = s->pass;
    struct json *machine = capi_new_object(pass, CAPI_MACHINE, attempt->name);
    struct json *spec = json_set(machine, "spec", json_copy(json_at(s->set, "spec.template.spec")));
    const char *version = json_string(json_get(spec, "version"));
    AUTO_JSON struct json *owned = json_new_object();

    json_set_string(spec, "clusterName", capi_cluster_name(s->set));
    if (!text_empty(version) && *version != 'v')
        json_set_string(spec, "version", arena_printf(pass->arena, "v%s", version));
    propagation_apply(&s->propagation, "metadata", machine);
    capi_set_owner(machine, s->set, true);
    capi_set_finalizer(machine, "machine." CAPI_GROUP, true);
    capi_set_owner(owned, s->set, false);

    struct template_use use = {
        .name = attempt->name,
        .cluster_name = capi_cluster_name(s->set),
        .owner = json_first(json_at(owned, "metadata.ownerReferences")),
        .labels = json_at(machine, "metadata.labels"),
        .annotations = json_at(machine, "metadata.annotations"),
    };

    for (enum template_role role = 0; role < ROLE_COUNT; role++) {
        if (!s->templates.objects[role])
            continue;

        struct json *clone = template_clone(s->templates.objects[role], &use);

        capi_set_take(spec, template_role_path(role), capi_reference_new(pass->version, clone));
        if (attempt->clones[role])
            json_free(clone);
        else
            capi_create_take(pass, clone);
    }
    capi_create_take(pass, machine);
    capi_event(pass, "SuccessfulCreate", "Created Machine %s", attempt->name);
}

/* Keeps the server's refusal of the latest attempt on show, and spaces out further ones. */
static bool is_resting(struct set_pass *s)
{
    struct set_memory *memory = s->memory;
    const struct error *failure = s->pass->failure;
    uint64_t state = hash_mix(s->machines.count,
                              (uint64_t)json_int_or(json_at(s->set, "metadata.generation"), 0));

    if (state != memory->attempt_state) {
        free(memory->refusal);
        memory->refusal = NULL;
        memory->attempt_state = state;
        memory->pause_ms = memory->retry_ms = 0;
    } else if (memory->attempted && failure && failure->kind != ERROR_CONFLICT) {
        free(memory->refusal);
        memory->refusal = xstrdup(failure->text);
        memory->pause_ms = MIN(2 * memory->pause_ms + SECOND_MS, LONGEST_PAUSE_MS);
        memory->retry_ms = s->pass->now_ms + memory->pause_ms;
    }
    memory->attempted = false;
    if (memory->refusal)
        s->obstacle = arena_strdup(s->pass->arena, memory->refusal);
    if (s->pass->now_ms >= memory->retry_ms)
        return false;
    s->next_ms = MIN(s->next_ms, memory->retry_ms);
    return true;
}

static bool may_create(struct set_pass *s, const char *pattern)
{
    const char *why = NULL;

    if (!set_machine_name(s->pass->arena, pattern, s->set, "")) {
        s->obstacle = "the template for Machines' names needs {{ .random }}, and may otherwise use "
                      "only {{ .cluster.name }} and {{ .machineSet.name }}";
        return false;
    }
    if (set_preflight(s, &why))
        return true;
    s->obstacle = why;
    s->legacy_reason = "PreflightCheckFailed";
    return false;
}

/* The condition only spares the look-up: the server has the last word. */
static bool lacks_object(const struct set_pass *s, const struct json *machine,
                         enum template_role role)
{
    const char *type = role == ROLE_BOOTSTRAP ? "BootstrapConfigReady" : "InfrastructureReady";
    const char *reason = capi_condition(machine, type).reason;
    const struct json *reference = json_at(json_get(machine, "spec"), template_role_path(role));

    return (text_equal(reason, "ObjectDoesNotExist") || text_equal(reason, "ObjectDeleted")) &&
           text_equal(json_string(json_get(reference, "name")), capi_name(machine)) &&
           capi_resolve(&s->pass->view, capi_namespace(machine), reference).outcome == CAPI_MISSING;
}

static bool is_stranded(const struct set_pass *s, const struct json *machine)
{
    if (capi_is_deleting(machine) || capi_is_paused(NULL, machine) ||
        json_at(machine, "spec.providerID") || json_at(machine, "status.nodeRef"))
        return false;
    return lacks_object(s, machine, ROLE_INFRASTRUCTURE) ||
           (!json_at(machine, "spec.bootstrap.dataSecretName") &&
            lacks_object(s, machine, ROLE_BOOTSTRAP));
}

bool set_delete_stranded(struct set_pass *s)
{
    VEC_EACH(machine, &s->machines) {
        if (!is_stranded(s, *machine))
            continue;

        int64_t due_ms =
            capi_time_ms(json_at(*machine, "metadata.creationTimestamp")) + STRANDED_MS;

        if (s->pass->now_ms < due_ms) {
            s->next_ms = MIN(s->next_ms, due_ms);
            continue;
        }
        capi_delete(s->pass, *machine);
        capi_event(s->pass, "SuccessfulDelete",
                   "Deleted Machine %s, whose bootstrap or infrastructure object does not exist",
                   capi_name(*machine));
        return true;
    }
    return false;
}

void set_create_machines(struct set_pass *s, int64_t wanted)
{
    struct capi_pass *pass = s->pass;
    const char *pattern = json_string(capi_field(s->set, SET_NAMING));
    struct attempts attempts = {0};
    bool litter = false;

    if (is_resting(s) || !s->templates.usable)
        return;
    for (enum template_role role = 0; role < ROLE_COUNT; role++) {
        if (!s->templates.objects[role])
            continue;
        if (!follow_kind(s, role))
            return;
        find_attempts(s, role, &attempts);
    }
    VEC_EACH(attempt, &attempts)
        for (enum template_role role = 0; role < ROLE_COUNT; role++)
            litter |= attempt->clones[role] && !capi_is_deleting(attempt->clones[role]);
    if (!(wanted > 0 ? may_create(s, pattern) : litter) ||
        !children_confirm(pass, &s->memory->children, s->machines, &s->next_ms))
        return;

    s->memory->attempted = wanted > 0;
    wanted = MIN(wanted, SET_BATCH);
    VEC_EACH(attempt, &attempts) {
        if (!attempt->spoilt && wanted-- > 0) {
            complete(s, attempt);
            continue;
        }
        for (enum template_role role = 0; role < ROLE_COUNT; role++)
            if (attempt->clones[role])
                capi_delete(pass, attempt->clones[role]);
    }
    for (; wanted > 0; wanted--) {
        const char *random = capi_random_name(pass->capi->control->platform, pass->arena, "");

        complete(s, &(struct attempt){set_machine_name(pass->arena, pattern, s->set, random)});
    }
}
