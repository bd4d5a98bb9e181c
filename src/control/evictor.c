/* A sorted queue, from which a few evictions are under way at a time. */
#include "control/evictor.h"

#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "model/names.h"

#define MAX_IN_FLIGHT 16
#define HEAD_START_MS 150 /* for one size's successors to be made before the next size goes */
#define ANSWER_PATIENCE_MS SECOND_MS
#define GATHER_QUIET_MS 500
#define GATHER_LIMIT_MS (2 * SECOND_MS)

/* The evictions under one disruption budget. They go one at a time: each updates the budget, and
 * the API server sleeps for half a second whenever two collide. */
struct lane {
    char *budget_uid;
    uint32_t tickets;
    bool busy;
    bool refusing;  /* its latest attempt failed */
    bool promising; /* the budget has shown room since the last attempt was sent */
};

struct ticket {
    struct operation operation;
    struct evictor *evictor;
    const struct pod *pod; /* retained */
    struct lane *lane;     /* NULL without a budget */
    int64_t cpu;
    int64_t memory;
    int64_t retry_ms; /* monotonic; 0 for a first attempt */
    bool queued;
    bool leading; /* smaller pods wait for its answer */
    struct operation *write;
    kube_reply_fn *done;
    void *context;
};

struct evictor {
    const struct control *control;
    struct timer timer;
    VEC(struct ticket *) queue; /* largest first */
    struct map lanes;           /* by budget UID */
    uint32_t in_flight;
    int64_t paused_until_ms;
    int64_t gather_ends_ms;

    /* Pods of a lower tier wait until then. */
    int tier;
    int64_t tier_until_ms;
    uint32_t leaders;
};

static int magnitude(int64_t amount)
{
    return amount > 0 ? 64 - __builtin_clzll((uint64_t)amount) : 0;
}

/* Sizes within a factor of two go together, so that many distinct ones do not go in single file. */
static int tier_of(const struct ticket *ticket)
{
    return magnitude(ticket->cpu) * 64 + magnitude(ticket->memory);
}

static bool goes_before(const struct ticket *a, const struct ticket *b)
{
    if (tier_of(a) != tier_of(b))
        return tier_of(a) > tier_of(b);
    return a->cpu != b->cpu ? a->cpu > b->cpu : a->memory > b->memory;
}

static int64_t monotonic_ms(const struct evictor *evictor)
{
    return platform_monotonic_ms(evictor->control->platform);
}

static void enqueue(struct evictor *evictor, struct ticket *ticket)
{
    vec_push(&evictor->queue, ticket);

    struct ticket **slot = &vec_last(&evictor->queue);

    for (; slot > evictor->queue.items && goes_before(ticket, slot[-1]); slot--)
        *slot = slot[-1];
    *slot = ticket;
    ticket->queued = true;
}

static void dequeue(struct evictor *evictor, struct ticket *ticket)
{
    struct ticket **slot = evictor->queue.items;

    while (*slot != ticket)
        slot++;
    memmove((void *)slot, (void *)(slot + 1),
            (size_t)(&vec_last(&evictor->queue) - slot) * sizeof(struct ticket *));
    evictor->queue.count--;
    ticket->queued = false;
}

static struct lane *join_lane(struct evictor *evictor, const struct pod *pod)
{
    STATE_EACH(struct disruption_budget, budget, evictor->control->state, KIND_DISRUPTION_BUDGET) {
        if (!disruption_budget_covers(budget, pod))
            continue;

        struct lane *lane = map_get(&evictor->lanes, budget->meta.uid);

        if (!lane) {
            lane = NEW(struct lane);
            lane->budget_uid = xstrdup(budget->meta.uid);
            map_put(&evictor->lanes, lane->budget_uid, lane);
        }
        lane->tickets++;
        return lane;
    }
    return NULL;
}

static void leave_lane(struct evictor *evictor, struct lane *lane)
{
    if (!lane || --lane->tickets > 0)
        return;
    map_remove(&evictor->lanes, lane->budget_uid);
    free(lane->budget_uid);
    free(lane);
}

static void end_write(struct ticket *ticket)
{
    struct evictor *evictor = ticket->evictor;

    operation_clear(&ticket->write);
    evictor->in_flight--;
    if (ticket->leading && --evictor->leaders == 0)
        evictor->tier_until_ms = monotonic_ms(evictor) + HEAD_START_MS;
    if (ticket->lane)
        ticket->lane->busy = false;
    timer_after(&evictor->timer, 0);
}

static void answered(void *context, const struct kube_reply *reply)
{
    struct ticket *ticket = context;

    if (ticket->lane) {
        ticket->lane->refusing = !kube_reply_ok(reply);
        ticket->lane->promising |= kube_reply_ok(reply);
    }
    ticket->done(ticket->context, reply);
}

static void send_ticket(struct evictor *evictor, struct ticket *ticket)
{
    dequeue(evictor, ticket);
    evictor->in_flight++;
    ticket->leading = !ticket->retry_ms && !(ticket->lane && ticket->lane->refusing);
    if (ticket->leading) {
        evictor->leaders++;
        evictor->tier = tier_of(ticket);
        evictor->tier_until_ms = monotonic_ms(evictor) + ANSWER_PATIENCE_MS;
    }
    if (ticket->lane) {
        ticket->lane->busy = true;
        ticket->lane->promising = false;
    }
    ticket->write = writer_evict(evictor->control->writer, ticket->pod, answered, ticket);
}

/* A retry that is merely due will probably be refused again, so it yields to all others. */
static struct ticket *choose(const struct evictor *evictor, int64_t now_ms, int64_t *next_ms)
{
    struct ticket *due = NULL;

    VEC_EACH(item, &evictor->queue) {
        struct ticket *ticket = *item;

        if (now_ms < evictor->tier_until_ms && tier_of(ticket) < evictor->tier) {
            *next_ms = MIN(*next_ms, evictor->tier_until_ms);
            break;
        }
        if (ticket->lane && ticket->lane->busy)
            continue;
        if (!ticket->retry_ms || (ticket->lane && ticket->lane->promising))
            return ticket;
        if (ticket->retry_ms > now_ms)
            *next_ms = MIN(*next_ms, ticket->retry_ms);
        else if (!due)
            due = ticket;
    }
    return due;
}

static void send_some(void *context)
{
    struct evictor *evictor = context;
    int64_t now_ms = monotonic_ms(evictor);
    int64_t next_ms = NEVER_MS;

    if (now_ms < evictor->paused_until_ms) {
        timer_at(&evictor->timer, evictor->paused_until_ms);
        return;
    }
    while (evictor->in_flight < MAX_IN_FLIGHT) {
        struct ticket *ticket = choose(evictor, now_ms, &next_ms);

        if (!ticket)
            break;
        send_ticket(evictor, ticket);
    }
    timer_at(&evictor->timer, next_ms);
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct evictor *evictor = context;

    (void)before;
    if (kind != KIND_DISRUPTION_BUDGET || !after)
        return;

    const struct disruption_budget *budget = after;
    struct lane *lane = map_get(&evictor->lanes, budget->meta.uid);

    if (lane) {
        lane->promising = budget->disruptions_allowed > 0;
        timer_after(&evictor->timer, 0);
    }
}

struct evictor *evictor_new(const struct control *control)
{
    struct evictor *evictor = NEW(struct evictor);

    evictor->control = control;
    timer_init(&evictor->timer, control->platform, send_some, evictor);
    state_observe(control->state, observe, evictor);
    return evictor;
}

void evictor_free(struct evictor *evictor)
{
    state_forget(evictor->control->state, evictor);
    timer_stop(&evictor->timer);
    map_done(&evictor->lanes);
    vec_done(&evictor->queue);
    free(evictor);
}

void evictor_gather(struct evictor *evictor)
{
    int64_t now_ms = monotonic_ms(evictor);

    /* However many drains start, the queue runs for at least half of the time. */
    if (!evictor->gather_ends_ms || now_ms >= evictor->gather_ends_ms + GATHER_LIMIT_MS)
        evictor->gather_ends_ms = now_ms + GATHER_LIMIT_MS;
    evictor->paused_until_ms = MIN(now_ms + GATHER_QUIET_MS, evictor->gather_ends_ms);
}

static void ticket_free(struct operation *operation)
{
    struct ticket *ticket = (struct ticket *)operation;

    if (ticket->queued)
        dequeue(ticket->evictor, ticket);
    else
        end_write(ticket);
    leave_lane(ticket->evictor, ticket->lane);
    object_release(ticket->pod);
    free(ticket);
}

struct operation *evictor_evict(struct evictor *evictor, const struct pod *pod, int64_t delay_ms,
                                kube_reply_fn *done, void *context)
{
    struct ticket *ticket = NEW(struct ticket);

    *ticket = (struct ticket){
        .operation = {ticket_free},
        .evictor = evictor,
        .pod = pod,
        .lane = join_lane(evictor, pod),
        .cpu = resources_get(pod->class->requests, KNOWN(RESOURCE_CPU)),
        .memory = resources_get(pod->class->requests, KNOWN(RESOURCE_MEMORY)),
        .retry_ms = delay_ms ? monotonic_ms(evictor) + delay_ms : 0,
        .done = done,
        .context = context,
    };
    object_retain(pod);
    enqueue(evictor, ticket);
    timer_after(&evictor->timer, 0);
    return &ticket->operation;
}
