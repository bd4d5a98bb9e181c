/* SSM parameters are read first, and their images are then described along with the other terms'.
 * Only a parameter that does not exist is skipped: any other failure fails the whole errand. */
#include "cloud/aws/class/images.h"

#include <string.h>

#include "base/text.h"
#include "catalog/ec2_class.h"
#include "cloud/aws/class/aliases.h"
#include "cloud/aws/class/search.h"
#include "model/names.h"

#define FIELD "spec.amiSelectorTerms"
#define LABEL_GPU_COUNT EC2_INSTANCE_LABEL_PREFIX "gpu-count"
#define LABEL_ACCELERATOR_COUNT EC2_INSTANCE_LABEL_PREFIX "accelerator-count"

struct image_search {
    struct search search;
    struct image_parameters parameters;
    uint32_t parameters_read;
    struct json *ids; /* the values of the one query by ID, or NULL */
    struct json *variants;
    const char *windows_build;
};

struct candidate {
    const struct json *image;
    const char *arch;
    bool deprecated;
    int64_t created_ms;
};

static int64_t time_at(const struct json *image, const char *key, int64_t fallback)
{
    struct error err;
    int64_t at_ms = 0;

    return time_parse(text_at(image, key), &at_ms, &err) ? at_ms : fallback;
}

static int by_preference(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;
    int by_name = strcmp(text_at(second->image, "name"), text_at(first->image, "name"));

    if (first->deprecated != second->deprecated)
        return COMPARE(first->deprecated, second->deprecated);
    if (first->created_ms != second->created_ms)
        return COMPARE(second->created_ms, first->created_ms);
    return by_name ? by_name : strcmp(text_at(first->image, "id"), text_at(second->image, "id"));
}

static void require(struct json *list, const char *key, const char *relation, const char *value)
{
    struct json *requirement = json_append(list, json_new_object());

    json_set_string(requirement, "key", key);
    json_set_string(requirement, "operator", relation);
    if (value)
        json_append(json_ensure_array(requirement, "values"), json_new_string(value));
}

static struct json *requirements_of(const char *arch, unsigned variant, const char *windows_build)
{
    struct json *list = json_new_array();

    require(list, LABEL_ARCH, "In", arch);
    if (variant == VARIANT_STANDARD) {
        require(list, LABEL_GPU_COUNT, "DoesNotExist", NULL);
        require(list, LABEL_ACCELERATOR_COUNT, "DoesNotExist", NULL);
    } else if (variant == VARIANT_NVIDIA) {
        require(list, LABEL_GPU_COUNT, "Exists", NULL);
    } else if (variant == VARIANT_NEURON) {
        require(list, LABEL_ACCELERATOR_COUNT, "Exists", NULL);
    } else if (variant == VARIANT_WINDOWS) {
        require(list, LABEL_OS, "In", "windows");
        require(list, "node.kubernetes.io/windows-build", "In", windows_build);
    }
    return list;
}

static void choose_unless_covered(struct json *chosen, const struct candidate *candidate,
                                  const struct json *requirements)
{
    JSON_EACH(earlier, chosen)
        if (json_equal(json_get(earlier, "requirements"), requirements))
            return;

    struct json *entry = json_append(chosen, json_new_object());

    json_set_string(entry, "id", text_at(candidate->image, "id"));
    json_set_string(entry, "name", text_at(candidate->image, "name"));
    if (candidate->deprecated)
        json_set_bool(entry, "deprecated", true);
    json_set(entry, "requirements", json_copy(requirements));
}

/* The best image for each kind of instance type, the preferred first. `variants` has the bits of
 * enum image_variant by ID; an image that it lacks suits its whole architecture. */
static struct json *choose_images(const struct json *found, const struct json *variants,
                                  const char *windows_build, int64_t now_ms)
{
    SCOPED_ARENA(arena);
    VEC(struct candidate) candidates = {0};
    struct json *chosen = json_new_array();

    JSON_EACH(image, found) {
        bool arm = text_equal(text_at(image, "architecture"), "arm64");

        if (arm || text_equal(text_at(image, "architecture"), "x86_64"))
            vec_push_in(&arena, &candidates,
                        (struct candidate){image, arm ? "arm64" : "amd64",
                                           time_at(image, "deprecates", NEVER_MS) <= now_ms,
                                           time_at(image, "created", 0)});
    }
    vec_sort(&candidates, by_preference);
    VEC_EACH(candidate, &candidates) {
        int64_t bits =
            json_int_or(json_get(variants, text_at(candidate->image, "id")), VARIANT_ANY);

        for (unsigned variant = VARIANT_ANY; variant <= VARIANT_WINDOWS; variant *= 2) {
            if (!(bits & variant))
                continue;

            AUTO_JSON struct json *needs = requirements_of(candidate->arch, variant, windows_build);

            choose_unless_covered(chosen, candidate, needs);
        }
    }
    return chosen;
}

static void finish(struct search *search, struct json *found)
{
    struct image_search *images = CONTAINER_OF(search, struct image_search, search);
    AUTO_JSON struct json *chosen = choose_images(found, images->variants, images->windows_build,
                                                  platform_now_ms(search->errand.aws->platform));

    if (json_count(chosen))
        errand_answer(&search->errand, chosen);
    else if (images->parameters.count && !images->ids)
        errand_refuse(&search->errand, "AMINotFound", FIELD ": SSM has no image ID at %s",
                      images->parameters.items[0].path);
    else
        errand_refuse(&search->errand, "AMINotFound", FIELD " matches no available image");
}

static void want_id(struct image_search *images, const char *id)
{
    if (images->ids)
        json_append(images->ids, json_new_string(id));
    else
        images->ids = aws_add_filter(search_tagged(&images->search, NULL), "image-id", id);
}

static void read_next(struct image_search *images);

static void on_parameter(void *context, const struct aws_reply *reply)
{
    struct image_search *images = context;
    unsigned variants = images->parameters.items[images->parameters_read++].variants;
    const char *id = text_at(reply->body, "Parameter.Value");
    struct error err = reply->error;

    if (!err.kind && !json_get(reply->body, "Parameter"))
        error_set(&err, ERROR_FAILED, "ssm:GetParameter gave no parameter");
    if (err.kind && !text_equal(reply->code, "ParameterNotFound")) {
        errand_fail(&images->search.errand, &err);
        return;
    }
    if (text_starts_with(id, "ami-")) {
        want_id(images, id);
        json_set_int(images->variants, id,
                     json_int_or(json_get(images->variants, id), 0) | variants);
    }
    read_next(images);
}

static void read_next(struct image_search *images)
{
    struct errand *errand = &images->search.errand;

    if (images->parameters_read < images->parameters.count) {
        struct json *parameters = errand_object(errand);

        json_set_string(parameters, "Name", images->parameters.items[images->parameters_read].path);
        json_set_bool(parameters, "WithDecryption", true);
        errand_call(errand, &(struct aws_request){AWS_SSM, "GetParameter", parameters},
                    on_parameter);
        return;
    }
    JSON_EACH(query, images->search.queries) {
        aws_add_filter(query, "state", "available");
        json_set_bool(query, "IncludeDeprecated", true);
    }
    search_run(&images->search, FIELD);
}

/* Anyone may publish an image of any name, so a name alone trusts only the account and Amazon. */
static void add_query(struct image_search *images, const struct json *term)
{
    struct json *query = search_tagged(&images->search, json_get(term, "tags"));
    const char *name = text_at(term, "name");
    const char *owner = text_at(term, "owner");

    if (*name)
        aws_add_filter(query, "name", name);
    if (*owner || *name)
        json_append(json_ensure_array(query, "Owner"), json_new_string(*owner ? owner : "self"));
    if (!*owner && *name)
        json_append(json_ensure_array(query, "Owner"), json_new_string("amazon"));
}

/* False if it has ended the errand. */
static bool add_alias(struct image_search *images, const char *alias)
{
    struct errand *errand = &images->search.errand;
    const char *kubernetes = text_at(errand->question, "kubernetes");
    struct error err = {0};

    if (!*kubernetes) {
        error_set(&err, ERROR_NOT_READY, "an alias needs the Kubernetes version: %s",
                  text_at(errand->question, "error"));
        errand_fail(errand, &err);
        return false;
    }
    if (!alias_parameters(alias, kubernetes, &errand->arena, &images->parameters, &err)) {
        errand_refuse(errand, "UnsupportedAlias", FIELD ": %s", err.text);
        return false;
    }

    const struct ami_family *family = ec2_family_find(alias);

    images->windows_build = family ? family->windows_build : NULL;
    return true;
}

void ask_images(struct inquiry *inquiry)
{
    static const struct search_kind kind = {"DescribeImages",
                                            "imagesSet",
                                            1000,
                                            {{"id", "imageId"},
                                             {"name", "name"},
                                             {"architecture", "architecture"},
                                             {"created", "creationDate"},
                                             {"deprecates", "deprecationTime"}}};
    struct image_search *images = search_new(inquiry, sizeof(*images), &kind, finish);
    struct errand *errand = &images->search.errand;

    images->variants = errand_object(errand);
    JSON_EACH(term, json_get(errand->question, "terms")) {
        if (*text_at(term, "alias")) {
            if (!add_alias(images, text_at(term, "alias")))
                return;
        } else if (*text_at(term, "id")) {
            want_id(images, text_at(term, "id"));
        } else if (*text_at(term, "ssmParameter")) {
            vec_push_in(&errand->arena, &images->parameters,
                        (struct image_parameter){text_at(term, "ssmParameter"), VARIANT_ANY});
        } else {
            add_query(images, term);
        }
    }
    read_next(images);
}
