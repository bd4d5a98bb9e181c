/* Creating NodeClaims, for the provisioner and for disruption's replacements. */
#include "control/autoscaler/claim_creator.h"

#include "base/alloc.h"
#include "control/autoscaler/claim_batches.h"
#include "control/autoscaler/claim_manifest.h"
#include "control/autoscaler/fleet.h"
#include "control/autoscaler/revalidate.h"

#define MIN_NOMINATION_MS (10 * SECOND_MS)

struct creation {
    struct claim_creator *creator;
    struct operation *operation;
    const struct node_pool *pool; /* retained */
    char *name;
    const char *reason;
    bool min_values_relaxed;
};

static void creation_free(void *value)
{
    struct creation *creation = value;

    operation_free(creation->operation);
    object_release(creation->pool);
    free(creation->name);
    free(creation);
}

void claim_creator_done(struct claim_creator *creator)
{
    map_done_with(&creator->creations, creation_free);
}

static void count_creation(const struct creation *creation)
{
    struct metric *created = metrics_counter(
        creation->creator->controller->control->metrics, "karpenter_nodeclaims_created_total",
        "NodeClaims created.", METRIC_LABELS("reason", "nodepool", "min_values_relaxed"));

    metric_add(created,
               METRIC_LABELS(creation->reason, creation->pool->meta.name,
                             creation->min_values_relaxed ? "true" : "false"),
               1);
}

static void report_refusal(const struct creation *creation, const struct error *err)
{
    const struct controller *controller = creation->creator->controller;
    AUTO_FREE char *message = xprintf("Cannot create a NodeClaim: %s", err->text);

    log_error(&controller->log, "cannot create NodeClaim", "NodeClaim", creation->name, "error",
              err->text, "hint", control_hint(err));
    control_warning(controller->control, creation->pool, "FailedCreate", message);
}

static void claim_created(void *context, const struct kube_reply *reply)
{
    struct creation *creation = context;
    struct claim_creator *creator = creation->creator;

    if (kube_reply_ok(reply))
        count_creation(creation);
    else
        report_refusal(creation, &reply->error);
    if (creator->ended)
        creator->ended(creator->context, kube_reply_ok(reply));
    creation_free(map_remove(&creator->creations, creation->name));
}

/* A line for each key, which one of its pods stands for. */
static void log_booking(const struct log *log, const struct host *host, struct seats seats,
                        struct pod_list pods)
{
    SCOPED_ARENA(arena);

    VEC_EACH(seat, &seats) {
        VEC_EACH(pod, &pods) {
            if (pod_seat_key(*pod) != seat->key)
                continue;
            log_debug(log, "booking seats", "host", host_name(host), "Pod",
                      object_key(&arena, &(*pod)->meta), "seats", LOG_VALUE("%u", seat->count));
            break;
        }
    }
}

/* Books seats for `pods`, besides the vacant ones in `kept`. A booking counts the pods of its key
 * that the host has already, so that it fills up as more arrive. */
static void book(const struct control *control, const struct host *host, struct seats kept,
                 struct pod_list pods)
{
    int64_t window_ms = MAX(2 * fleet_of(control)->settings.batch_max_ms, MIN_NOMINATION_MS);
    const struct log *log = kube_cluster_log(control->cluster);
    struct seat_vector seats = {0};

    VEC_EACH(seat, &kept)
        vec_push(&seats, *seat);
    VEC_EACH(pod, &pods)
        seats_entry(&seats, pod_seat_key(*pod), NULL)->count++;
    VEC_EACH(pod, &host->pods) {
        uint64_t key = pod_seat_key(*pod);

        VEC_EACH(seat, &seats)
            seat->count += seat->key == key;
    }
    if (log->level == LOG_LEVEL_DEBUG)
        log_booking(log, host, (struct seats){seats.items, seats.count}, pods);
    state_nominate(control->state, host, (struct seats){seats.items, seats.count},
                   control_now_ms(control) + window_ms);
    vec_done(&seats);
}

void host_book_moves(const struct control *control, const struct placement *moves)
{
    SCOPED_ARENA(arena);
    const struct host *planned = moves->host;
    const struct host *host = planned->claim
                                  ? state_host_of_claim(control->state, planned->claim->meta.name)
                                  : state_host_of_node(control->state, host_name(planned));

    if (host)
        book(control, host, host_vacant_seats(host, false, control_now_ms(control), &arena),
             moves->pods);
}

void host_nominate(const struct control *control, const struct host *host, struct pod_list pods)
{
    AUTO_FREE char *message = xprintf("There is room for it on %s/%s",
                                      host->node ? "node" : "nodeclaim", host_name(host));

    VEC_EACH(pod, &pods)
        if (!(*pod)->node_name && pod_still_waits(control->state, *pod))
            control_event(control, *pod, "Nominated", message);
    book(control, host, (struct seats){0}, pods);
}

static const char *create(struct claim_creator *creator, const struct planned_claim *planned,
                          const struct launch_batch *batch, const char *reason, struct arena *arena)
{
    const struct control *control = creator->controller->control;
    const char *name =
        claim_name_pick(control->state, planned->pool, &control->platform->rng, arena);
    AUTO_JSON struct json *manifest = claim_manifest(planned, name);
    struct creation *creation = NEW(struct creation);

    if (batch->size)
        json_set_string(json_ensure_object(manifest, "metadata.annotations"),
                        ANNOTATION_LAUNCH_BATCH, launch_batch_encode(arena, batch, name));
    log_info(&creator->controller->log, "creating NodeClaim", "NodeClaim", name, "NodePool",
             planned->pool->meta.name, "instance-type", planned->type->name->text, "price",
             LOG_VALUE("%.4f", planned->price), "pods", LOG_VALUE("%u", planned->pods.count));
    *creation = (struct creation){
        .creator = creator,
        .pool = planned->pool,
        .name = xstrdup(name),
        .reason = reason,
        .min_values_relaxed = planned->min_values_relaxed,
    };
    object_retain(planned->pool);
    map_put(&creator->creations, name, creation);
    creation->operation =
        writer_create(control->writer, KIND_NODE_CLAIM, manifest, claim_created, creation);

    const struct host *host = state_host_of_claim(control->state, name);

    if (host)
        host_nominate(control, host, planned->pods);
    return name;
}

const char *claim_create(struct claim_creator *creator, const struct planned_claim *planned,
                         const char *reason, struct arena *arena)
{
    return create(creator, planned, &(struct launch_batch){0}, reason, arena);
}

void claims_create(struct claim_creator *creator, const struct planned_claim *const *planned,
                   uint32_t count, const char *reason, struct arena *arena)
{
    const struct control *control = creator->controller->control;
    const struct launch_batch *batches =
        claim_batches(fleet_of(control)->provider, control->platform, planned, count, arena);

    for (uint32_t i = 0; i < count; i++)
        create(creator, planned[i], &batches[i], reason, arena);
}
