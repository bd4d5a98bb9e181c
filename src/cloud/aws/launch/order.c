#include "cloud/aws/launch/order.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/boot/boot.h"
#include "cloud/aws/launch/shortlist.h"
#include "cloud/aws/launch/tags.h"
#include "model/names.h"
#include "model/node_overlay.h"

#define MOST_TEMPLATES 50 /* EC2's limit on a fleet */

/* IAM policies ask every launch for a pool's tag. */
#define DRY_RUN_POOL "dry-run"

struct draft {
    struct order *order;
    const struct aws_resolved *resolved;
    struct arena *scratch;
    struct map *variants; /* indexes of templates, by a text of their boot_variant */
};

static const struct aws_reservation *reservation_of(const struct aws_resolved *resolved,
                                                    const struct choice *choice)
{
    VEC_EACH(reservation, &resolved->reservations)
        if (text_equal(reservation->id, choice_text(choice, LABEL_EC2_RESERVATION_ID)))
            return reservation;
    return NULL;
}

static bool is_launchable(const struct draft *draft, const struct choice *choice)
{
    const struct order *order = draft->order;
    const char *capacity_type = choice_text(choice, LABEL_CAPACITY_TYPE);
    bool reserved = text_equal(capacity_type, CAPACITY_RESERVED);

    if (!order->claim && !text_equal(capacity_type, CAPACITY_ON_DEMAND))
        return false;
    if (reserved && !reservation_of(draft->resolved, choice))
        return false;

    /* Only a generated template can ask for these. */
    if (order->own_template_id && (reserved || *choice_text(choice, LABEL_EC2_PARTITION) ||
                                   text_equal(choice_text(choice, LABEL_EC2_TENANCY), "dedicated")))
        return false;
    return aws_image_for(draft->resolved, choice->type->labels) &&
           subnet_ledger_emptiest(order->ledger, order->aws, draft->resolved,
                                  choice_text(choice, LABEL_ZONE));
}

static bool choose(const struct draft *draft, const struct catalog *catalog, struct leaning leaning,
                   struct choices *out, struct error *err)
{
    const struct node_claim *claim = draft->order->claim;
    struct node_claim anything = {0};
    struct choices all = choices_for_claim(draft->scratch, catalog, claim ? claim : &anything);
    struct choices usable = {0};

    VEC_EACH(choice, &all)
        if ((claim || !usable.count) && is_launchable(draft, choice))
            vec_push_in(draft->scratch, &usable, *choice);
    if (!usable.count)
        return error_set(err, ERROR_NO_CAPACITY,
                         "no available offering meets the claim's requirements and requests");
    return shortlist(draft->scratch, usable, (claim ? claim : &anything)->spec.requirements,
                     leaning, out, err);
}

static int64_t efa_count(const struct node_claim *claim, const struct instance_type *type)
{
    if (claim)
        VEC_EACH(request, &claim->requests)
            if (request->amount && text_equal(request->name->text, ec2_resource_name(EC2_EFA)))
                return resources_get(type->capacity, request->name);
    return 0;
}

static struct boot_variant variant_of(const struct order *order, const struct offer *offer)
{
    const struct choice *choice = &offer->choice;
    struct boot_variant variant = {
        .image_id = offer->image_id,
        .capacity_type = order->capacity_type,
        .max_pods = resources_get(choice->type->capacity, KNOWN(RESOURCE_PODS)),
        .efa_count = efa_count(order->claim, choice->type),
        .reservation = order->reservation.id ? &order->reservation : NULL,
        .tenancy = labels_get_text(choice->offering->labels, LABEL_EC2_TENANCY),
    };

    if (!text_to_int(choice_text(choice, LABEL_EC2_PARTITION), &variant.partition))
        variant.partition = 0;
    return variant;
}

/* Sets the offer's template, to MOST_TEMPLATES if the fleet has no room for another. */
static bool find_template(struct draft *draft, struct offer *offer, struct error *err)
{
    struct order *order = draft->order;
    struct boot_input input = {
        &order->aws->facts,       order->class,
        draft->resolved,          order->claim,
        variant_of(order, offer), .ignore_reservations = !order->aws->options.reserved_capacity};
    const char *key =
        arena_printf(draft->scratch, "%s %lld %lld", offer->image_id,
                     (long long)input.variant.max_pods, (long long)input.variant.efa_count);
    const uint32_t *known = map_get(draft->variants, key);

    offer->template = known ? *known : order->templates.count;
    if (known || offer->template == MOST_TEMPLATES)
        return true;

    struct json *data = boot_template_data(&input, err);

    if (!data)
        return false;
    json_give(&order->arena, data);
    vec_push_in(&order->arena, &order->templates, (struct order_template){data});
    map_put(draft->variants, key,
            arena_copy(draft->scratch, &offer->template, 1, sizeof(offer->template)));
    return true;
}

static const char *subnet_in(struct draft *draft, const char *zone)
{
    struct order *order = draft->order;
    const char *id = subnet_ledger_emptiest(order->ledger, order->aws, draft->resolved, zone)->id;

    VEC_EACH(listed, &order->subnet_ids)
        if (text_equal(*listed, id))
            return *listed;
    vec_push_in(&order->arena, &order->subnet_ids, arena_strdup(&order->arena, id));
    return vec_last(&order->subnet_ids);
}

static bool add_offer(struct draft *draft, const struct choice *choice, struct error *err)
{
    struct order *order = draft->order;
    struct offer offer = {*choice, choice_text(choice, LABEL_ZONE)};

    offer.subnet_id = subnet_in(draft, offer.zone);
    offer.image_id =
        arena_strdup(&order->arena, aws_image_for(draft->resolved, choice->type->labels)->id);
    if (!order->own_template_id && !find_template(draft, &offer, err))
        return false;
    if (offer.template <MOST_TEMPLATES)
        vec_push_in(&order->arena, &order->offers, offer);
    return true;
}

static void copy_reservation(struct order *order, const struct aws_reservation *from)
{
    order->reservation = *from;
    order->reservation.id = arena_strdup(&order->arena, from->id);
    order->reservation.instance_type = arena_strdup_or_null(&order->arena, from->instance_type);
    order->reservation.zone = arena_strdup_or_null(&order->arena, from->zone);
    order->reservation.type = arena_strdup_or_null(&order->arena, from->type);
}

static bool describe_class(struct order *order, const struct aws_resolved *resolved,
                           struct error *err)
{
    struct arena *arena = &order->arena;
    const char *pool =
        order->claim ? labels_get_text(order->claim->meta.labels, LABEL_NODE_POOL) : DRY_RUN_POOL;

    /* Without the pool's tag, even an empty one, an instance would not count as the cluster's. */
    struct json *tags =
        boot_tags(order->aws->options.cluster_name, order->class, pool ? pool : "", err);
    struct spec_hash hash;

    if (!tags)
        return false;
    json_give(arena, tags);
    order->tags = tags;
    if (order->claim && provider_class_hash(&order->aws->provider, order->class, arena, &hash)) {
        struct stamp stamp = spec_hash_wanted(&hash);

        if (stamp.hash && stamp.version)
            order->class_hash = arena_printf(arena, "%s/%s", stamp.version, stamp.hash);
    }
    if (resolved->launch_template_id) {
        order->own_template_id = arena_strdup(arena, resolved->launch_template_id);
        order->own_template_version =
            arena_strdup_or_null(arena, resolved->launch_template_version);
        vec_push_in(arena, &order->templates, (struct order_template){0});
    } else {
        order->instance_profile = arena_strdup_or_null(arena, resolved->instance_profile);
    }
    return true;
}

static bool fill(struct order *order, const struct aws_class *class, struct leaning leaning,
                 struct error *err)
{
    SCOPED_ARENA(scratch);
    struct draft draft = {order, class->resolved, &scratch, map_new_in(&scratch)};
    const struct catalog *catalog =
        provider_catalog_for(&order->aws->provider, class->catalog, order->claim, &order->arena);
    struct choices choices = {0};

    if (!describe_class(order, class->resolved, err) ||
        !choose(&draft, catalog, leaning, &choices, err))
        return false;
    order->capacity_type = choice_text(choices.items, LABEL_CAPACITY_TYPE);
    if (text_equal(order->capacity_type, CAPACITY_RESERVED))
        copy_reservation(order, reservation_of(class->resolved, choices.items));
    VEC_EACH(choice, &choices)
        if (!add_offer(&draft, choice, err))
            return false;

    /* With the VPC's own network plugin, each pod takes an address. */
    order->addresses =
        order_size(order) * resources_get(choices.items->type->capacity, KNOWN(RESOURCE_PODS));
    VEC_EACH(id, &order->subnet_ids)
        subnet_ledger_hold(order->ledger, *id, order->addresses);
    return true;
}

struct order *order_new(struct aws *aws, struct subnet_ledger *ledger,
                        const struct aws_class *class, const struct node_claim *claim,
                        const struct launch_batch *batch, struct leaning leaning, struct error *err)
{
    struct order *order = NEW(struct order);
    const void *held[] = {class->object, class->catalog, claim};

    *order = (struct order){.aws = aws, .ledger = ledger, .class = class->object, .claim = claim};
    if (batch)
        order->batch = *batch;
    for (size_t i = 0; i < LENGTH(held) && held[i]; i++) {
        object_retain(held[i]);
        object_give(&order->arena, held[i]);
    }
    if (fill(order, class, leaning, err))
        return order;
    order_free(order);
    return NULL;
}

void order_free(struct order *order)
{
    if (!order)
        return;
    VEC_EACH(id, &order->subnet_ids)
        subnet_ledger_hold(order->ledger, *id, -order->addresses);
    arena_done(&order->arena);
    free(order);
}

uint32_t order_size(const struct order *order)
{
    return order->batch.size ? order->batch.size : 1;
}

struct template_wait {
    struct preparation *preparation;
    struct order_template *template;
    struct operation *wish;
};

struct preparation {
    struct operation operation;
    struct order *order;
    VEC(struct template_wait) waits;
    uint32_t missing;
    struct timer at_once;
    aws_template_fn *done;
    void *context;
};

static void stop_waiting(struct preparation *preparation)
{
    VEC_EACH(wait, &preparation->waits)
        operation_clear(&wait->wish);
}

static void preparation_free(struct operation *operation)
{
    struct preparation *preparation = CONTAINER_OF(operation, struct preparation, operation);

    stop_waiting(preparation);
    timer_stop(&preparation->at_once);
    vec_done(&preparation->waits);
    free(preparation);
}

static void on_template(void *context, const struct aws_template_reply *reply)
{
    struct template_wait *wait = context;
    struct preparation *preparation = wait->preparation;

    if (reply->error.kind == ERROR_NONE) {
        wait->template->name = arena_strdup(&preparation->order->arena, reply->name);
        if (--preparation->missing)
            return;
    }
    stop_waiting(preparation);
    preparation->done(preparation->context, reply);
}

static void reply_prepared(void *context)
{
    struct preparation *preparation = context;

    preparation->done(preparation->context, &(struct aws_template_reply){.code = "", .action = ""});
}

struct operation *order_prepare(struct order *order, aws_template_fn *done, void *context)
{
    struct preparation *preparation = NEW(struct preparation);

    *preparation =
        (struct preparation){{preparation_free}, order, .done = done, .context = context};
    VEC_EACH(template, &order->templates)
        if (template->data)
            vec_push(&preparation->waits, (struct template_wait){preparation, template});
    preparation->missing = preparation->waits.count;
    VEC_EACH(wait, &preparation->waits)
        wait->wish = aws_templates_ensure(order->aws->templates, wait->template->data, order->tags,
                                          on_template, wait);
    timer_init(&preparation->at_once, order->aws->platform, reply_prepared, preparation);
    if (!preparation->missing)
        timer_after(&preparation->at_once, 0);
    return &preparation->operation;
}

bool order_lost_templates(const struct order *order, const char *code)
{
    if (order->own_template_id ||
        (!text_equal(code, "InvalidLaunchTemplateName.NotFoundException") &&
         !text_equal(code, "InvalidLaunchTemplateId.NotFound")))
        return false;
    VEC_EACH(template, &order->templates)
        aws_templates_forget(order->aws->templates, template->name);
    return true;
}

struct json *order_template_reference(const struct order *order, uint32_t template)
{
    struct json *reference = json_new_object();

    if (order->own_template_id) {
        json_set_string(reference, "LaunchTemplateId", order->own_template_id);
        json_set_string(reference, "Version",
                        order->own_template_version ? order->own_template_version : "$Default");
    } else {
        json_set_string(reference, "LaunchTemplateName", order->templates.items[template].name);
        json_set_string(reference, "Version", "$Latest");
    }
    return reference;
}

static void add_configs(struct json *request, const struct order *order)
{
    struct json *configs = json_ensure_array(request, "LaunchTemplateConfigs");

    for (uint32_t i = 0; i < order->templates.count; i++) {
        struct json *config = json_append(configs, json_new_object());

        json_set(config, "LaunchTemplateSpecification", order_template_reference(order, i));
        VEC_EACH(offer, &order->offers) {
            if (offer->template != i)
                continue;

            struct json *override =
                json_append(json_ensure_array(config, "Overrides"), json_new_object());

            json_set_string(override, "InstanceType", offer->choice.type->name->text);
            json_set_string(override, "SubnetId", offer->subnet_id);
            json_set_string(override, "AvailabilityZone", offer->zone);
            json_set_string(override, "ImageId", offer->image_id);
            json_set_int(override, "Priority", offer - order->offers.items);
        }
    }
}

static const char *annotation(const struct order *order, const char *key)
{
    return order->claim ? labels_get_text(order->claim->annotations, key) : NULL;
}

/* Under a price overlay EC2's own prices mislead, and the priorities stand in for them. */
static void add_purchase(struct json *request, const struct order *order)
{
    struct json *target = json_ensure_object(request, "TargetCapacitySpecification");
    bool overlaid = annotation(order, ANNOTATION_PRICE_OVERLAY);
    const char *kind = CAPACITY_ON_DEMAND;

    if (text_equal(order->capacity_type, CAPACITY_SPOT)) {
        kind = CAPACITY_SPOT;
        json_set_string(json_ensure_object(request, "SpotOptions"), "AllocationStrategy",
                        overlaid ? "capacity-optimized-prioritized" : "price-capacity-optimized");
    } else if (text_equal(order->reservation.type, "capacity-block")) {
        kind = "capacity-block";
    } else if (order->reservation.interruptible) {
        kind = "reserved-capacity";
        json_append(json_ensure_array(request, "ReservedCapacityOptions.ReservationType"),
                    json_new_string("interruptible-capacity-reservation"));
    } else {
        json_set_string(json_ensure_object(request, "OnDemandOptions"), "AllocationStrategy",
                        overlaid ? "prioritized" : "lowest-price");
    }
    json_set_string(target, "DefaultTargetCapacityType", kind);
    json_set_int(target, "TotalTargetCapacity", order_size(order));
}

struct json *order_fleet_request(const struct order *order)
{
    struct json *request = json_new_object();
    AUTO_JSON struct json *tags = json_copy(order->tags);
    const char *context = json_string(json_at(order->class->json, "spec.context"));

    json_set_string(request, "Type", "instant");
    if (context && !text_equal(annotation(order, ANNOTATION_MIN_VALUES_RELAXED), VALUE_TRUE))
        json_set_string(request, "Context", context);
    add_purchase(request, order);
    add_configs(request, order);
    if (order->batch.size) {
        boot_add_tag(tags, TAG_BATCH, order->batch.id);
    } else if (order->claim) {
        boot_add_tag(tags, TAG_NODE_CLAIM, order->claim->meta.name);
        boot_add_tag(tags, TAG_CLAIM_UID, order->claim->meta.uid);
    }
    if (order->class_hash)
        boot_add_tag(tags, TAG_CLASS_HASH, order->class_hash);
    boot_add_tag_specification(request, "instance", tags);
    boot_add_tag_specification(request, "volume", tags);
    boot_add_tag_specification(request, "fleet", tags);
    return request;
}
