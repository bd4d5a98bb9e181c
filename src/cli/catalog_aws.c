#include "cli/catalog_aws.h"

#include "cloud/aws/market/offers.h"
#include "net/loop.h"

struct enquiry {
    struct loop *loop;
    struct listings *listings;
    struct error error;
};

static const char *read_variable(void *context, const char *name)
{
    (void)context;
    return getenv(name);
}

static void on_attempt(void *context, enum listing_kind kind, const struct error *err)
{
    struct enquiry *enquiry = context;
    bool settled = true;

    /* Pricing's failure waits for EC2's replies: if they fail too, its advice would mislead. */
    if (err && kind != LISTING_ON_DEMAND) {
        enquiry->error = *err;
        loop_stop(enquiry->loop);
    } else if (err && !enquiry->error.kind) {
        error_set(&enquiry->error, err->kind, "%s; --isolated-vpc uses built-in on-demand prices",
                  err->text);
    }
    for (enum listing_kind other = 0; other < LISTING_KIND_COUNT; other++)
        settled = settled && listings_settled(enquiry->listings, other);
    if (settled)
        loop_stop(enquiry->loop);
}

static struct catalog *make_catalog(struct interner *interner, const struct listings *listings,
                                    const struct node_class *class,
                                    const struct aws_options *options, struct error *err)
{
    SCOPED_ARENA(arena);
    struct offers_request request = {listings, options, class ? class->meta.name : "",
                                     class ? class->json : NULL};
    VEC(struct ec2_zone) zones = {0};

    JSON_EACH(subnet, json_at(request.class_object, "status.subnets")) {
        struct ec2_zone zone = {json_string(json_get(subnet, "zone")),
                                json_string(json_get(subnet, "zoneID"))};

        if (zone.name)
            vec_push_in(&arena, &zones, zone);
    }
    request.zones.items = zones.items;
    request.zones.count = zones.count;
    if (!zones.count)
        request.zones.items = listings_zones(listings, &arena, &request.zones.count);

    struct catalog *catalog = offers_catalog_new(interner, &request, err);

    if (!catalog)
        error_wrap(err, "%s", request.key);
    return catalog;
}

struct catalog *catalog_from_aws(struct interner *interner, const struct node_class *class,
                                 const struct aws_options *options, struct error *err)
{
    struct enquiry enquiry = {loop_new(err)};

    if (!enquiry.loop)
        return NULL;

    const struct log silent = {0};
    struct platform *platform = loop_platform(enquiry.loop);
    struct aws_client *client =
        aws_client_new(&(struct aws_client_options){platform, &silent, read_variable}, err);
    struct catalog *catalog = NULL;

    if (client) {
        enquiry.listings = listings_new(&(struct listings_options){
            platform, client, &silent, options->isolated_vpc, on_attempt, &enquiry});
        listings_start(enquiry.listings);
        loop_run(enquiry.loop);
        if (enquiry.error.kind)
            *err = enquiry.error;
        else
            catalog = make_catalog(interner, enquiry.listings, class, options, err);
    }
    listings_free(enquiry.listings);
    aws_client_free(client);
    loop_free(enquiry.loop);
    return catalog;
}
