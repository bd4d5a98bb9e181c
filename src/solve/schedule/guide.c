/* Every wait that the guide imposes ends by itself: seats and open domains lapse, and room is held
 * only for pods that exist or that a DaemonSet is bound to make. A pod that the provisioner finds
 * room for gets a seat there, and then neither other seats nor open domains stand in its way. */
#include "solve/schedule/guide.h"

#include "base/alloc.h"
#include "base/time.h"
#include "fit/demand.h"
#include "model/names.h"
#include "solve/schedule/absentees.h"
#include "solve/schedule/openings.h"
#include "solve/schedule/seating.h"

#define RETRY_MS (3 * SECOND_MS)
#define OPENING_PATIENCE_MS (5 * MINUTE_MS)

/* Nodes that are launched together start within about this long of each other. */
#define FRESH_MS (20 * SECOND_MS)

/* A node is about to expire in the last tenth of its life, but for no longer than this. */
#define LAST_STRETCH_MS (10 * MINUTE_MS)

/* Room for pods that have yet to arrive. */
struct hold {
    const struct pod_class *class;
    struct resources requests; /* of each */
    uint32_t count;
};

struct guide {
    struct picture *picture;
    struct seating *seating;
    struct absentees *absentees;
    struct openings *openings;
    VEC(struct hold) holds; /* scratch */

    /* Of the latest attempt. */
    const struct pod *pod;
    const struct profile *profile;
    int64_t now_ms;
    const struct party *party; /* NULL if there are no seats for the pod */
    bool has_seat;             /* on a Node */
    bool awaits;
    bool hindered;
};

struct guide *guide_new(struct picture *picture)
{
    struct guide *guide = NEW(struct guide);

    guide->picture = picture;
    guide->seating = seating_new(picture->state);
    guide->absentees = absentees_new(picture->state);
    guide->openings = openings_new(picture->state);
    return guide;
}

void guide_free(struct guide *guide)
{
    if (!guide)
        return;
    openings_free(guide->openings);
    absentees_free(guide->absentees);
    seating_free(guide->seating);
    vec_done(&guide->holds);
    free(guide);
}

/* A pod whose room is reserved there, as while its volumes are made, has taken its seat. */
static uint32_t seats_left(const struct vacancy *vacancy, const struct node_info *info)
{
    uint32_t count = vacancy->count;

    for (uint32_t i = 0; count && i < info->pods.count; i++) {
        const struct pod *pod = info->pods.items[i].pod;

        count -= !pod->node_name && pod_seat_key(pod) == vacancy->party->key;
    }
    return count;
}

static bool is_seated_on(const struct guide *guide, const struct node_info *info)
{
    const struct venue *venue = guide->has_seat ? seating_venue(guide->seating, info->name) : NULL;

    for (uint32_t i = 0; venue && i < venue->vacancies.count; i++)
        if (venue->vacancies.items[i]->party == guide->party)
            return seats_left(venue->vacancies.items[i], info) > 0;
    return false;
}

static bool port_is_held(const struct guide *guide)
{
    VEC_EACH(hold, &guide->holds)
        if (port_clash(guide->pod->class, hold->class))
            return true;
    return false;
}

static bool room_is_held(const struct guide *guide, const struct node_info *info)
{
    VEC_EACH(request, &guide->pod->class->requests) {
        int64_t held = 0;

        VEC_EACH(hold, &guide->holds)
            held = add_saturating(
                held,
                multiply_saturating(resources_get(hold->requests, request->name), hold->count));
        if (!held)
            continue;

        const struct load *load = picture_load(guide->picture, request->name, NULL);
        int64_t spare = load->allocatable[info->site.index] - load->requested[info->site.index];

        /* What is short anyway is the filters' business, and they may ignore it. */
        if (request->amount <= spare && held > spare - request->amount)
            return true;
    }
    return false;
}

static bool needs_what_is_held(const struct guide *guide, const struct node_info *info)
{
    uint32_t enabled = guide->holds.count ? guide->profile->enabled : 0;

    return (enabled & PLUGIN_BIT(PLUGIN_NODE_PORTS) && port_is_held(guide)) ||
           (enabled & PLUGIN_BIT(PLUGIN_NODE_RESOURCES_FIT) && room_is_held(guide, info));
}

/* Why the pod may not have the room, if it is held for pods of at least this priority. */
static const char *trespass(struct guide *guide, const struct node_info *info, int32_t priority)
{
    const struct venue *venue = seating_venue(guide->seating, info->name);

    guide->holds.count = 0;
    VEC_EACH(daemon, absentees_of(guide->absentees, info))
        if ((*daemon)->priority >= priority || (*daemon)->pod->class->critical)
            vec_push(&guide->holds, (struct hold){(*daemon)->pod->class, (*daemon)->requests, 1});
    if (needs_what_is_held(guide, info))
        return "node(s) had room held for DaemonSet pods";
    if (!venue || is_seated_on(guide, info))
        return NULL;
    VEC_EACH(vacancy, &venue->vacancies) {
        const struct party *party = (*vacancy)->party;
        uint32_t count = MIN(seats_left(*vacancy, info), party->pending + party->displaced);

        if (count && party->class->priority >= priority)
            vec_push(&guide->holds, (struct hold){party->class, party->class->requests, count});
    }
    return needs_what_is_held(guide, info) ? "node(s) had room held for other pods" : NULL;
}

static struct rejection objection(struct guide *guide, const struct node_info *info)
{
    const struct host *host = state_host_of_node(guide->picture->state, info->name);

    if (host_is_leaving(host) && pod_leaves_in_drain(guide->pod))
        return (struct rejection){"node(s) were about to be removed", .unresolvable = true};
    if (!guide->awaits)
        return (struct rejection){trespass(guide, info, guide->pod->class->priority)};

    /* Its own node is about as far along, and was chosen with its fellow replicas in mind. */
    if (guide->now_ms < add_saturating(host_initialized_ms(host), FRESH_MS) &&
        !is_seated_on(guide, info))
        return (struct rejection){"node(s) had just started for other pods", .unresolvable = true};
    return (struct rejection){trespass(guide, info, INT32_MIN)};
}

static struct rejection bars(void *context, const struct node_info *info)
{
    struct guide *guide = context;
    struct rejection rejection = objection(guide, info);

    guide->hindered |= rejection.reason != NULL;
    return rejection;
}

static bool is_doomed(const struct host *host, int64_t now_ms)
{
    const struct node_claim *claim = host->claim;

    if (!claim || host_is_leaving(host))
        return host_is_leaving(host);

    int64_t life_ms = claim->spec.expire_after_ms;

    return conditions_true(claim->conditions, CONDITION_DRIFTED) ||
           (claim->meta.created_ms &&
            now_ms - claim->meta.created_ms >= life_ms - MIN(life_ms / 10, LAST_STRETCH_MS));
}

static bool shuns(void *context, const struct node_info *info)
{
    struct guide *guide = context;

    if (guide->has_seat)
        return !is_seated_on(guide, info);
    return is_doomed(state_host_of_node(guide->picture->state, info->name), guide->now_ms) ||
           trespass(guide, info, INT32_MIN);
}

static struct atoms openable(void *context, const struct spread_constraint *spread)
{
    struct guide *guide = context;
    struct atoms values = {0};

    if (spread->topology_key != KNOWN(LABEL_HOSTNAME))
        values = openings_for(guide->openings, guide->pod, guide->profile, spread->topology_key);
    guide->hindered |= values.count > 0;
    return values;
}

/* Returns the best of the pod's seats on Nodes, or NULL. */
static const struct venue *find_seats(struct guide *guide)
{
    const struct venue *best = NULL;
    uint32_t total = 0;

    VEC_EACH(entry, &guide->party->vacancies) {
        const struct vacancy *vacancy = *entry;
        const struct venue *venue = vacancy->venue;

        total += vacancy->count;
        guide->awaits |= vacancy->count && venue->awaited;
        if (venue->node_name && (!best || venue->initialized > best->initialized) &&
            seats_left(vacancy, picture_find(guide->picture, venue->node_name)))
            best = venue;
    }

    /* With more pods than seats, this may be one that has none. */
    guide->awaits &= guide->party->pending <= total;
    return best;
}

bool guide_advise(struct guide *guide, struct attempt *attempt)
{
    const struct pod *pod = attempt->pod;

    guide->has_seat = guide->awaits = guide->hindered = false;
    if (pod_is_daemon(pod))
        return true;
    seating_refresh(guide->seating, attempt->now_ms);
    absentees_refresh(guide->absentees);
    guide->pod = pod;
    guide->profile = attempt->profile;
    guide->now_ms = attempt->now_ms;
    guide->party = pod_awaits_node(pod) ? seating_party(guide->seating, pod) : NULL;

    const struct venue *seat = guide->party ? find_seats(guide) : NULL;
    bool patient = attempt->now_ms - pod->meta.created_ms < OPENING_PATIENCE_MS;

    guide->has_seat = seat != NULL;
    attempt->guidance = (struct guidance){
        .first = seat ? picture_find(guide->picture, seat->node_name) : NULL,
        .bars = bars,
        .shuns = shuns,
        .openable = patient && !(seat && seat->initialized) ? openable : NULL,
        .context = guide,
    };
    return !guide->awaits;
}

int64_t guide_retry_after_ms(const struct guide *guide)
{
    return guide->awaits || guide->hindered ? RETRY_MS : 0;
}
