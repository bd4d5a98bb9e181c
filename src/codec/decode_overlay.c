/* NodeOverlays. One whose values are wrong is decoded all the same, and says why it is left out. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"
#include "model/node_overlay.h"

#define MOST_AMOUNT 1e6 /* dollars, or percent */
#define MOST_REQUIREMENTS 100
#define MOST_RESOURCES 100
#define MOST_WEIGHT 10000

/* Digits with at most one point among them, then `suffix`. Negative if the text is otherwise. */
static double read_decimal(const char *text, const char *suffix)
{
    char *end = NULL;
    double number = strtod(text, &end);

    if (end == text || end != text + strspn(text, "0123456789.") || end[-1] == '.' ||
        !text_equal(end, suffix))
        return -1;
    return number;
}

static void price_decode(struct decoder *d, const struct json *spec, struct node_overlay *overlay)
{
    const char *price = field_string(d, spec, "price", NULL);
    const char *change = field_string(d, spec, "priceAdjustment", NULL);
    double amount = 0;

    overlay->reprices = price || change;
    if (price && change) {
        field_objection(d, spec, "priceAdjustment", "cannot be given together with price");
    } else if (price) {
        overlay->addend = amount = read_decimal(price, "");
        if (amount < 0)
            field_objection(d, spec, "price", "\"%.40s\" is not a price, such as \"0.25\"", price);
    } else if (change) {
        bool percent = text_ends_with(change, "%");
        double sign = *change == '-' ? -1 : 1;

        amount =
            *change == '-' || *change == '+' ? read_decimal(change + 1, percent ? "%" : "") : -1;
        overlay->factor = percent ? 1 + sign * amount / 100 : 1;
        overlay->addend = percent ? 0 : sign * amount;
        if (amount < 0 || overlay->factor < 0)
            field_objection(d, spec, "priceAdjustment",
                            "\"%.40s\" is not a signed amount, such as \"+0.05\", or a signed "
                            "percentage from \"-100%%\" up",
                            change);
    }
    if (amount > MOST_AMOUNT)
        field_objection(d, spec, price ? "price" : "priceAdjustment", "may be at most %.0f",
                        MOST_AMOUNT);
}

static void capacity_decode(struct decoder *d, const struct json *spec,
                            struct node_overlay *overlay)
{
    /* clang-format off */
    static const char *const restricted[] = {
        RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_STORAGE, RESOURCE_PODS, RESOURCE_NODES,
        "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "habana.ai/gaudi",
        "vpc.amazonaws.com/efa", "vpc.amazonaws.com/pod-eni",
    };
    /* clang-format on */

    overlay->capacity = field_resources(d, spec, "capacity");
    if (overlay->capacity.count > MOST_RESOURCES)
        field_objection(d, spec, "capacity", "has more than %d entries", MOST_RESOURCES);
    JSON_EACH(member, field_object(d, spec, "capacity"))
        if (texts_contain((struct texts){restricted, LENGTH(restricted)}, json_key(member)))
            field_objection(d, member, NULL, "an overlay cannot set this resource");
}

static void check_requirements(struct decoder *d, const struct json *spec)
{
    const struct json *list = field_objects(d, spec, "requirements");

    if (json_count(list) > MOST_REQUIREMENTS)
        field_objection(d, spec, "requirements", "has more than %d entries", MOST_REQUIREMENTS);
    JSON_EACH(requirement, list) {
        if (text_equal(json_string(json_get(requirement, "operator")), "NotIn") &&
            !json_first(json_get(requirement, "values")))
            field_objection(d, requirement, "values", "NotIn needs a value");
        if (!d->malformed.text &&
            !text_equal(json_string(json_get(requirement, "key")), LABEL_NODE_POOL))
            pool_requirement_check(d, requirement);
    }
}

void node_overlay_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct node_overlay *overlay = object;
    const struct json *spec = source->spec;

    field_require(d, d->root, "spec");
    field_require(d, spec, "requirements");
    overlay->generation = field_int(d, source->metadata, "generation", 0);
    overlay->conditions = field_conditions(d, source->status, true);
    overlay->requirements = field_claim_requirements(d, spec);
    overlay->weight = field_int_within(d, spec, "weight", 0, 1, MOST_WEIGHT);
    check_requirements(d, spec);
    price_decode(d, spec, overlay);
    capacity_decode(d, spec, overlay);
    overlay->invalid = decoder_take_objection(d);
}
