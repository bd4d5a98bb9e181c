/* Each nomination is looked at when its pod changes, and all of them once a second. */
#include "control/autoscaler/nominator.h"

#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/fleet.h"
#include "control/autoscaler/gate.h"

#define MAX_IN_FLIGHT 16 /* so that other controllers' writes never queue behind thousands */
#define MAX_WRITES 5     /* for one assignment, however often the scheduler clears it */
#define REVIEW_MS SECOND_MS
#define LINGER_MS (2 * SECOND_MS) /* for attempts that raced with the node's opening */

/* A nomination that stands has not been tried yet, and with thousands of pods pending the
 * scheduler takes minutes to come to one. */
#define LIFETIME_MS (10 * MINUTE_MS)

struct nomination {
    struct nominator *nominator;
    char *key;
    char *uid;
    char *node;
    int64_t let_go_ms; /* NEVER_MS while its node is shut */
    uint32_t writes;
    bool marked; /* the pod may carry the annotation */
    bool withdrawing;
    bool queued;
    struct operation *operation;
};

struct nominator {
    struct controller *controller;
    const struct control *control;
    struct map nominations; /* by pod key */
    VEC(struct nomination *) queue;
    uint32_t in_flight;
    int64_t wrote_ms;
    int64_t review_ms;
    bool complained; /* since the last review */
};

struct nominator *nominator_new(struct controller *controller)
{
    struct nominator *nominator = NEW(struct nominator);

    nominator->controller = controller;
    nominator->control = controller->control;
    return nominator;
}

static void nomination_free(void *value)
{
    struct nomination *nomination = value;

    operation_free(nomination->operation);
    free(nomination->key);
    free(nomination->uid);
    free(nomination->node);
    free(nomination);
}

void nominator_free(struct nominator *nominator)
{
    map_done_with(&nominator->nominations, nomination_free);
    vec_done(&nominator->queue);
    free(nominator);
}

static void enqueue(struct nomination *nomination)
{
    if (nomination->queued || nomination->operation)
        return;
    nomination->queued = true;
    vec_push(&nomination->nominator->queue, nomination);
    controller_wake(nomination->nominator->controller, NOMINATOR_KEY);
}

static struct nomination *find(const struct nominator *nominator, const struct pod *pod)
{
    SCOPED_ARENA(arena);

    return map_get(&nominator->nominations, object_key(&arena, &pod->meta));
}

static struct nomination *track(struct nominator *nominator, const struct pod *pod,
                                const char *node)
{
    SCOPED_ARENA(arena);
    struct nomination *nomination = find(nominator, pod);

    if (!nomination) {
        nomination = NEW(struct nomination);
        nomination->nominator = nominator;
        nomination->key = xstrdup(object_key(&arena, &pod->meta));
        map_put(&nominator->nominations, nomination->key, nomination);
    }
    free(nomination->uid);
    free(nomination->node);
    nomination->uid = xstrdup(pod->meta.uid);
    nomination->node = xstrdup(node);
    nomination->let_go_ms = NEVER_MS;
    nomination->writes = 0;
    nomination->marked |= pod->nomination_ours;
    enqueue(nomination);
    return nomination;
}

void nominator_assign(struct nominator *nominator, const struct pod *pod, const char *node)
{
    track(nominator, pod, node);
}

void nominator_let_go(struct nominator *nominator)
{
    int64_t now_ms = control_now_ms(nominator->control);

    MAP_EACH(entry, &nominator->nominations) {
        struct nomination *nomination = entry->value;

        nomination->let_go_ms = MIN(nomination->let_go_ms, now_ms);
    }
}

void nominator_observe(struct nominator *nominator, const struct pod *before,
                       const struct pod *after)
{
    if (!after || after->node_name)
        return;
    if (!after->nomination_ours && !(before && before->nomination_ours))
        return;

    struct nomination *nomination = find(nominator, after);

    if (nomination) {
        enqueue(nomination);
    } else if (after->nomination_ours) {
        nomination = track(nominator, after, after->extras->nominated_node->text);
        nomination->let_go_ms = control_now_ms(nominator->control);
    }
}

static void written(void *context, const struct kube_reply *reply)
{
    struct nomination *nomination = context;
    struct nominator *nominator = nomination->nominator;
    const struct error *err = &reply->error;
    bool overtaken = err->kind == ERROR_CONFLICT || err->kind == ERROR_NOT_FOUND;

    nominator->in_flight--;
    nominator->wrote_ms = control_now_ms(nominator->control);
    nomination->writes += !overtaken && !nomination->withdrawing;
    if (kube_reply_ok(reply) || err->kind == ERROR_UNKNOWN)
        nomination->marked = !nomination->withdrawing || !kube_reply_ok(reply);

    bool failed = !kube_reply_ok(reply) && !overtaken;

    if (failed && !nominator->complained) {
        nominator->complained = true;
        log_error(&nominator->controller->log, "cannot write a nomination", "Pod", nomination->key,
                  "error", err->text, "hint", control_hint(err));
    }
    operation_clear(&nomination->operation);
    if (!failed) /* else it waits for the next review */
        enqueue(nomination);
    controller_wake(nominator->controller, NOMINATOR_KEY);
}

struct operation *nomination_write(struct writer *writer, const struct pod *pod, const char *node,
                                   kube_reply_fn *done, void *context)
{
    AUTO_JSON struct json *patch = json_new_object();
    AUTO_JSON struct json *value = node ? json_new_string(node) : json_new_null();

    json_set(json_ensure_object(patch, "metadata.annotations"), ANNOTATION_NOMINATED_NODE,
             json_copy(value));
    if (node || pod->nomination_ours)
        json_set(json_ensure_object(patch, "status"), "nominatedNodeName", json_copy(value));
    return writer_patch(writer, pod, patch, WRITE_STATUS | WRITE_IF_UNCHANGED, done, context);
}

static void write_nomination(struct nomination *nomination, const struct pod *pod, const char *node)
{
    struct nominator *nominator = nomination->nominator;

    nominator->in_flight++;
    nomination->withdrawing = !node;
    nomination->queued = true; /* starting the write may run observers */
    nomination->operation =
        nomination_write(nominator->control->writer, pod, node, written, nomination);
    nomination->queued = false;
}

static bool is_stale(const struct nomination *nomination, const struct pod *pod, int64_t now_ms)
{
    const struct control *control = nomination->nominator->control;
    const struct host *host = state_host_of_node(control->state, nomination->node);

    return !pod_needs_steering(&fleet_of(control)->settings, pod) || !pod_awaits_node(pod) ||
           !host || host_is_leaving(host) || host->node->cordoned ||
           now_ms >= add_saturating(nomination->let_go_ms, LIFETIME_MS);
}

static void tend(struct nomination *nomination, int64_t now_ms)
{
    struct nominator *nominator = nomination->nominator;
    const struct pod *pod = state_get_key(nominator->control->state, KIND_POD, nomination->key);
    bool waits = pod && !pod->node_name && text_equal(pod->meta.uid, nomination->uid);

    if (waits && !is_stale(nomination, pod, now_ms)) {
        if (pod->nomination_ours && text_equal(pod->extras->nominated_node->text, nomination->node))
            return;
        if (nomination->writes < MAX_WRITES &&
            now_ms < add_saturating(nomination->let_go_ms, LINGER_MS)) {
            write_nomination(nomination, pod, nomination->node);
            return;
        }
    }

    /* A mark left behind could pass off a later nomination of the scheduler's as tenon's. */
    if (waits && (nomination->marked || pod->nomination_ours))
        write_nomination(nomination, pod, NULL);
    else
        nomination_free(map_remove(&nominator->nominations, nomination->key));
}

int64_t nominator_run(struct nominator *nominator)
{
    int64_t now_ms = control_now_ms(nominator->control);

    if (now_ms >= nominator->review_ms && !nominator->queue.count) {
        nominator->review_ms = now_ms + REVIEW_MS;
        nominator->complained = false;
        MAP_EACH(entry, &nominator->nominations)
            enqueue(entry->value);
    }
    while (nominator->queue.count && nominator->in_flight < MAX_IN_FLIGHT) {
        struct nomination *nomination = nominator->queue.items[--nominator->queue.count];

        nomination->queued = false;
        tend(nomination, now_ms);
    }
    return map_count(&nominator->nominations) ? now_ms + REVIEW_MS : NEVER_MS;
}

int64_t nominator_idle_since(const struct nominator *nominator)
{
    return nominator->queue.count || nominator->in_flight ? NEVER_MS : nominator->wrote_ms;
}
