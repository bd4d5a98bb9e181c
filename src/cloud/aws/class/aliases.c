#include "cloud/aws/class/aliases.h"

#include <string.h>

#include "base/text.h"

#define LAST_AL2_MINOR 32
#define FIRST_WINDOWS_2025_MINOR 35

struct lister {
    struct arena *arena;
    struct image_parameters *out;
    const char *kubernetes;
    const char *release; /* NULL for the latest */
};

static void add(struct lister *lister, unsigned variants, const char *format, ...) PRINTF(3, 4);

static void add(struct lister *lister, unsigned variants, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *middle = arena_vprintf(lister->arena, format, arguments);

    va_end(arguments);
    vec_push_in(lister->arena, lister->out,
                (struct image_parameter){
                    arena_printf(lister->arena, "/aws/service/%s/image_id", middle), variants});
}

static void add_amazon_linux(struct lister *lister, unsigned variants, const char *folder,
                             const char *stem)
{
    const char *kubernetes = lister->kubernetes;

    if (lister->release)
        add(lister, variants, "eks/optimized-ami/%s/%s/amazon-eks-%s-%s-%s", kubernetes, folder,
            stem, kubernetes, lister->release);
    else
        add(lister, variants, "eks/optimized-ami/%s/%s/recommended", kubernetes, folder);
}

static void list_al2(struct lister *lister)
{
    add_amazon_linux(lister, VARIANT_STANDARD, "amazon-linux-2", "node");
    add_amazon_linux(lister, VARIANT_STANDARD, "amazon-linux-2-arm64", "arm64-node");
    add_amazon_linux(lister, VARIANT_NVIDIA | VARIANT_NEURON, "amazon-linux-2-gpu", "gpu-node");
}

static void list_al2023(struct lister *lister)
{
    static const struct {
        const char *arch;
        const char *name;
        enum image_variant variant;
    } builds[] = {
        {"x86_64", "standard", VARIANT_STANDARD}, {"x86_64", "nvidia", VARIANT_NVIDIA},
        {"x86_64", "neuron", VARIANT_NEURON},     {"arm64", "standard", VARIANT_STANDARD},
        {"arm64", "nvidia", VARIANT_NVIDIA},
    };

    for (size_t i = 0; i < LENGTH(builds); i++)
        add_amazon_linux(
            lister, builds[i].variant,
            arena_printf(lister->arena, "amazon-linux-2023/%s/%s", builds[i].arch, builds[i].name),
            arena_printf(lister->arena, "node-al2023-%s-%s", builds[i].arch, builds[i].name));
}

static void list_bottlerocket(struct lister *lister)
{
    const char *kubernetes = lister->kubernetes;
    const char *release = lister->release ? lister->release : "latest";

    release += *release == 'v';
    add(lister, VARIANT_STANDARD | VARIANT_NEURON, "bottlerocket/aws-k8s-%s/x86_64/%s", kubernetes,
        release);
    add(lister, VARIANT_STANDARD, "bottlerocket/aws-k8s-%s/arm64/%s", kubernetes, release);
    add(lister, VARIANT_NVIDIA, "bottlerocket/aws-k8s-%s-nvidia/x86_64/%s", kubernetes, release);
    add(lister, VARIANT_NVIDIA, "bottlerocket/aws-k8s-%s-nvidia/arm64/%s", kubernetes, release);
}

bool alias_parameters(const char *alias, const char *kubernetes, struct arena *arena,
                      struct image_parameters *out, struct error *err)
{
    const char *family = arena_strndup(arena, alias, strcspn(alias, "@"));
    const char *release = strchr(alias, '@');
    const char *dot = strchr(kubernetes, '.');
    struct lister lister = {arena, out, kubernetes};
    int64_t minor = 0;

    if (!release || !dot || !text_to_int(dot + 1, &minor))
        return error_set(err, ERROR_INVALID, "there is no %s for Kubernetes %s", alias, kubernetes);
    if (text_equal(family, "al2") && minor > LAST_AL2_MINOR)
        return error_set(err, ERROR_INVALID,
                         "AL2's images end with Kubernetes 1.%d, and this is %s; "
                         "use al2023 or bottlerocket",
                         LAST_AL2_MINOR, kubernetes);
    if (text_equal(family, "windows2025") && minor < FIRST_WINDOWS_2025_MINOR)
        return error_set(err, ERROR_INVALID,
                         "Windows Server 2025's images start with Kubernetes 1.%d, and this is %s",
                         FIRST_WINDOWS_2025_MINOR, kubernetes);

    lister.release = text_equal(release, "@latest") ? NULL : release + 1;
    if (text_equal(family, "al2"))
        list_al2(&lister);
    else if (text_equal(family, "al2023"))
        list_al2023(&lister);
    else if (text_equal(family, "bottlerocket"))
        list_bottlerocket(&lister);
    else if (text_starts_with(family, "windows"))
        add(&lister, VARIANT_WINDOWS,
            "ami-windows-latest/Windows_Server-%s-English-Core-EKS_Optimized-%s",
            family + strlen("windows"), kubernetes);
    else
        return error_set(err, ERROR_INVALID, "there is no family %s", family);
    return true;
}
