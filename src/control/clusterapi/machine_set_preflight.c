/* A set adds no Machine that could not join its control plane. */
#include <string.h>

#include "base/text.h"
#include "control/clusterapi/machine_set_steps.h"

#define SKIP_ANNOTATION "machineset.cluster.x-k8s.io/skip-preflight-checks"
#define KUBELET_SKEW 3 /* minor versions */

struct release {
    long major;
    long minor;
    long patch;
    const char *rest;
};

static bool release_parse(const char *text, struct release *out)
{
    long *parts[] = {&out->major, &out->minor, &out->patch};
    char *at = (char *)text + (*text == 'v');
    size_t count = 0;

    *out = (struct release){0};
    while (count < LENGTH(parts) && *at >= '0' && *at <= '9') {
        *parts[count++] = strtol(at, &at, 10);
        at += *at == '.';
    }
    out->rest = at;
    return count > 0;
}

static bool is_newer(const struct release *a, const struct release *b)
{
    if (a->major != b->major)
        return a->major > b->major;
    if (a->minor != b->minor)
        return a->minor > b->minor;
    if (a->patch != b->patch)
        return a->patch > b->patch;
    if ((*a->rest == '-') != (*b->rest == '-')) /* a pre-release precedes its release */
        return *b->rest == '-';
    return *a->rest && *b->rest && text_compare_natural(a->rest, b->rest) > 0;
}

static bool is_skipped(const struct json *set, const char *check)
{
    for (const char *at = capi_annotation(set, SKIP_ANNOTATION); at && *at;
         at += strspn(at, ", ")) {
        size_t length = strcspn(at, ", ");

        if ((length == strlen(check) && text_starts_with(at, check)) ||
            (length == strlen("All") && text_starts_with(at, "All")))
            return true;
        at += length;
    }
    return false;
}

const char *set_preflight_check(struct arena *arena, const struct json *set,
                                const struct json *control_plane)
{
    const char *wanted_text = json_string(json_at(control_plane, "spec.version"));
    const char *running_text = json_string_or(json_at(control_plane, "status.version"), "");
    const char *own_text = json_string(json_at(set, "spec.template.spec.version"));
    const char *bootstrap =
        json_string(json_at(set, "spec.template.spec.bootstrap.configRef.kind"));
    struct release wanted;
    struct release running;
    struct release own;

    if (!wanted_text)
        return NULL;
    if (!release_parse(wanted_text, &wanted))
        return "the control plane's spec.version is not a version";
    if (!is_skipped(set, "ControlPlaneIsStable") &&
        (!release_parse(running_text, &running) || is_newer(&wanted, &running)))
        return arena_printf(arena, "the control plane does not run %s yet (ControlPlaneIsStable)",
                            wanted_text);
    if (text_empty(own_text))
        return NULL;
    if (!release_parse(own_text, &own))
        return "spec.template.spec.version is not a version";

    const char *failed = NULL;

    if (!is_skipped(set, "KubernetesVersionSkew") &&
        (own.minor > wanted.minor || own.minor < wanted.minor - KUBELET_SKEW))
        failed = "KubernetesVersionSkew";
    else if (!is_skipped(set, "KubeadmVersionSkew") &&
             text_equal(bootstrap, "KubeadmConfigTemplate") && own.minor != wanted.minor)
        failed = "KubeadmVersionSkew";
    return failed ? arena_printf(arena, "version %s cannot join a control plane of %s (%s)",
                                 own_text, wanted_text, failed)
                  : NULL;
}

bool set_preflight(const struct set_pass *s, const char **why)
{
    const struct json *reference = json_at(s->pass->cluster, "spec.controlPlaneRef");

    if (!reference || is_skipped(s->set, "All"))
        return true;

    struct capi_found found = capi_resolve(&s->pass->view, capi_namespace(s->set), reference);

    if (found.outcome == CAPI_SYNCING)
        return false;
    *why = found.object ? set_preflight_check(s->pass->arena, s->set, found.object) : found.message;
    return !*why;
}
