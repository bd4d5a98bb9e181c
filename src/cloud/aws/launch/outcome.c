#include "cloud/aws/launch/outcome.h"

#include <string.h>

#include "base/text.h"
#include "cloud/aws/launch/shortlist.h"
#include "cloud/aws/market/market.h"
#include "model/names.h"

#define NO_ADDRESSES "InsufficientFreeAddressesInSubnet"
#define NO_SPOT_ROLE "AuthFailure.ServiceLinkedRoleCreationNotPermitted"

static bool is_shortage(const char *code)
{
    static const char *const codes[] = {
        "InsufficientInstanceCapacity",
        "MaxSpotInstanceCountExceeded",
        "VcpuLimitExceeded",
        "UnfulfillableCapacity",
        "Unsupported",
        "MaxFleetCountExceeded",
        "ReservationCapacityExceeded",
        "SpotMaxPriceTooLow",
        NO_ADDRESSES,
        NO_SPOT_ROLE,
    };

    for (size_t i = 0; i < LENGTH(codes); i++)
        if (text_equal(code, codes[i]))
            return true;
    return false;
}

static const char *text_at(const struct json *item, const char *path)
{
    return json_string_or(json_at(item, path), "");
}

static bool agrees(const struct json *override, const char *key, const char *value)
{
    const char *given = text_at(override, key);

    return !*given || text_equal(given, value);
}

/* Whether an item of `errorSet` or `fleetInstanceSet` may be about the offer. */
static bool concerns(const struct json *item, const struct offer *offer)
{
    const struct json *override = json_at(item, "launchTemplateAndOverrides.overrides");

    return agrees(override, "instanceType", offer->choice.type->name->text) &&
           agrees(override, "availabilityZone", offer->zone) &&
           agrees(override, "subnetId", offer->subnet_id);
}

static void set_aside(const struct order *order, const struct offer *offer, const char *code)
{
    struct aws_market *market = order->aws->market;

    /* The zone's other subnets may still do. */
    if (text_equal(code, NO_ADDRESSES))
        aws_market_lacks_addresses(market, offer->subnet_id);
    else if (text_equal(code, NO_SPOT_ROLE) && text_equal(order->capacity_type, CAPACITY_SPOT))
        aws_market_lacks_spot(market);
    else if (order->reservation.id)
        aws_market_lacks_reservation(market, order->reservation.id);
    else
        aws_market_lacks_offering(market, offer->choice.type->name->text, offer->zone,
                                  order->capacity_type);
}

/* A reservation that has ended is as good as full. */
static bool lacks(const struct order *order, const char *code)
{
    return is_shortage(code) ||
           (order->reservation.id && text_starts_with(code, "InvalidCapacityReservation"));
}

static void set_aside_named(const struct order *order, const struct json *errors,
                            const struct offer *launched)
{
    JSON_EACH(item, errors) {
        const char *code = text_at(item, "errorCode");

        VEC_EACH(offer, &order->offers)
            if (offer != launched && lacks(order, code) && concerns(item, offer))
                set_aside(order, offer, code);
    }
}

/* A fleet that launched nothing has tried every offer, though it may not name them all. */
static void set_aside_all(const struct order *order, const char *code)
{
    VEC_EACH(offer, &order->offers)
        if (aws_market_subnet_usable(order->aws->market, offer->subnet_id))
            set_aside(order, offer, code);
}

static const struct offer *offer_launched(const struct order *order, const struct json *item)
{
    const struct offer *found = NULL;

    VEC_EACH(offer, &order->offers) {
        if (!concerns(item, offer) ||
            !agrees(item, "instanceType", offer->choice.type->name->text) ||
            !agrees(item, "availabilityZone", offer->zone))
            continue;
        if (found)
            return NULL;
        found = offer;
    }
    return found;
}

/* Counts what the instance has taken. */
static struct aws_instance take_instance(const struct order *order, const struct offer *offer,
                                         const char *id)
{
    subnet_ledger_take(order->ledger, offer->subnet_id,
                       resources_get(offer->choice.type->capacity, KNOWN(RESOURCE_PODS)));
    if (order->reservation.id)
        aws_market_took_reservation(order->aws->market, order->reservation.id);
    return (struct aws_instance){
        .id = id,
        .state = "pending",
        .type = offer->choice.type->name->text,
        .zone = offer->zone,
        .image_id = offer->image_id,
        .subnet_id = offer->subnet_id,
        .reservation_id = order->reservation.id,
        .instance_profile = order->instance_profile,
        .tenancy = choice_text(&offer->choice, LABEL_EC2_TENANCY),
        .partition = choice_text(&offer->choice, LABEL_EC2_PARTITION),
        .spot = text_equal(order->capacity_type, CAPACITY_SPOT),
        .launched_ms = platform_now_ms(order->aws->platform),
        .claim_name = order->batch.size ? "" : order->claim->meta.name,
        .claim_uid = order->batch.size ? "" : order->claim->meta.uid,
        .batch_id = order->batch.id,
        .class_hash = order->class_hash,
    };
}

static struct outcome read_empty_fleet(const struct order *order, const struct json *errors)
{
    struct outcome outcome = {VERDICT_SHORTAGE, .token_empty = true};
    const struct json *telling = json_first(errors);
    bool throttled = false;

    JSON_EACH(item, errors) {
        const char *code = text_at(item, "errorCode");

        if (lacks(order, code))
            continue;
        telling = item;
        throttled |= text_equal(code, "RequestLimitExceeded");
        outcome.verdict = order_lost_templates(order, code) ? VERDICT_NO_TEMPLATE : VERDICT_FAILED;
        if (outcome.verdict == VERDICT_NO_TEMPLATE)
            break;
    }

    /* A throttled fleet reports the offers that it never tried as unfulfillable. */
    if (!throttled)
        set_aside_named(order, errors, NULL);
    if (outcome.verdict == VERDICT_SHORTAGE)
        set_aside_all(order, "");
    error_set(&outcome.error, throttled ? ERROR_THROTTLED : ERROR_FAILED,
              "CreateFleet launched no %s instance: %s: %s", order->capacity_type,
              telling ? text_at(telling, "errorCode") : "no error",
              text_at(telling, "errorMessage"));
    return outcome;
}

static struct outcome read_fleet(struct arena *arena, const struct order *order,
                                 const struct json *body)
{
    struct outcome outcome = {VERDICT_UNKNOWN};
    const struct offer *offer = NULL;

    JSON_EACH(item, json_get(body, "fleetInstanceSet")) {
        JSON_EACH(member, json_get(item, "instanceIds")) {
            const char *id = json_string(member);

            if (text_empty(id))
                continue;
            offer = offer_launched(order, item);

            /* The next look-up will tell. */
            if (!offer) {
                error_set(&outcome.error, ERROR_UNKNOWN, "CreateFleet does not say what %s is", id);
                return outcome;
            }
            vec_push_in(arena, &outcome.instances, take_instance(order, offer, id));
        }
    }
    if (outcome.instances.count) {
        /* If the fleet fell short, even an offer that launched some has run out. */
        set_aside_named(order, json_get(body, "errorSet"),
                        outcome.instances.count < order_size(order) ? NULL : offer);
        outcome.verdict = VERDICT_LAUNCHED;
        return outcome;
    }
    if (*text_at(body, "fleetId") || json_first(json_get(body, "errorSet")))
        return read_empty_fleet(order, json_get(body, "errorSet"));
    error_set(&outcome.error, ERROR_UNKNOWN, "CreateFleet's reply is empty");
    return outcome;
}

/* A refusal says nothing of what the token did before, since EC2 may check it last. */
static struct outcome read_refusal(const struct order *order, const struct aws_reply *reply)
{
    struct outcome outcome = {VERDICT_FAILED, .error = reply->error};

    if (text_equal(reply->code, "IdempotentParameterMismatch")) {
        outcome.verdict = VERDICT_TOKEN_TAKEN;
    } else if (order_lost_templates(order, reply->code)) {
        outcome.verdict = VERDICT_NO_TEMPLATE;
    } else if (reply->error.kind == ERROR_UNKNOWN || strstr(reply->code, "Idempotent")) {
        outcome.verdict = VERDICT_UNKNOWN;
    } else if (lacks(order, reply->code)) {
        outcome.verdict = VERDICT_SHORTAGE;
        set_aside_all(order, reply->code);
    }
    return outcome;
}

struct outcome outcome_read(struct arena *arena, const struct order *order,
                            const struct aws_reply *reply)
{
    struct outcome outcome =
        reply->error.kind ? read_refusal(order, reply) : read_fleet(arena, order, reply->body);

    aws_market_publish(order->aws->market);
    return outcome;
}
