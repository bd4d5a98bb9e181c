/* Prices each of Karpenter's provisioning rounds as tenon would have bought it.
 *
 * The first claim of a burst shows that Karpenter has just planned, so the cluster at that instant,
 * less the claim, is the problem that it solved. Each side counts everything once: Karpenter its
 * claims, and tenon what the pods that no earlier round has priced add to its plan. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/shadow/view.h"

#define ROUNDS_KEY "rounds"
#define MOST_ROUNDS 8 /* each pins a snapshot */
#define LAUNCH_PATIENCE_MS (5 * MINUTE_MS)

struct bill {
    uint32_t nodes;
    double price;
};

struct purchase {
    char *claim;
    bool launched;
    double price;
};

/* While the worker runs, it alone touches the view's arena and the plans. */
struct round {
    struct view view;
    struct snapshot before; /* the view without `subjects` */
    VEC(uint64_t) subjects; /* the pending pods and leaving hosts that this round prices */
    VEC(struct purchase) purchases;
    int64_t last_claim_ms;
    const char *spoiled; /* NULL, or why the two sides cannot be compared */
    struct plan *plan;
    struct plan *plan_before;
};

struct comparison {
    struct controller *controller;
    bool watching;              /* the claims that were there at the start have been announced */
    bool news;                  /* something has come to need a node since the latest round began */
    struct map priced;          /* the identities of all rounds' subjects that may still wait */
    VEC(struct round *) rounds; /* oldest first */
    struct round *solving;      /* no longer among them */
    struct metric *nodes;
    struct metric *price;
};

static void round_free(struct round *round)
{
    view_done(&round->view);
    vec_done(&round->subjects);
    VEC_EACH(purchase, &round->purchases)
        free(purchase->claim);
    vec_done(&round->purchases);
    free(round);
}

static void mark_priced(struct comparison *self, uint64_t identity)
{
    map_entry_for(&self->priced, &identity, sizeof(identity))->value = self;
}

/* Whether an earlier round has priced the object. If not, this one does. */
static bool was_priced(struct comparison *self, struct round *round, const struct map *earlier,
                       const struct object *object)
{
    uint64_t identity = object_identity(object);

    mark_priced(self, identity);
    if (map_get_bytes(earlier, &identity, sizeof(identity)))
        return true;
    vec_push(&round->subjects, identity);
    return false;
}

/* Karpenter plans only for pods that the scheduler has refused, so the rest are left out. */
static void pose_pods(struct comparison *self, struct round *round, const struct map *earlier)
{
    struct view *view = &round->view;
    VEC(const struct object *) all = {0}, old = {0};

    VEC_EACH(pod, &view->seen.objects[KIND_POD]) {
        if (!pod_is_provisionable((const struct pod *)*pod))
            continue;
        vec_push_in(&view->arena, &all, *pod);
        if (was_priced(self, round, earlier, *pod))
            vec_push_in(&view->arena, &old, *pod);
    }
    view->seen.objects[KIND_POD] = (struct object_list){all.items, all.count};
    round->before.objects[KIND_POD] = (struct object_list){old.items, old.count};
}

static void pose_hosts(struct comparison *self, struct round *round, const struct map *earlier,
                       const struct node_claim *first)
{
    struct view *view = &round->view;
    VEC(const struct host *) all = {0}, old = {0};

    VEC_EACH(item, &view->seen.hosts) {
        const struct host *host = *item;

        if (host->claim == first)
            continue;
        vec_push_in(&view->arena, &all, host);
        if (!host->node || !host_is_leaving(host) ||
            was_priced(self, round, earlier, &host->node->meta))
            vec_push_in(&view->arena, &old, host);
    }
    view->seen.hosts.items = all.items;
    view->seen.hosts.count = all.count;
    round->before.hosts.items = old.items;
    round->before.hosts.count = old.count;
}

static struct round *round_new(struct comparison *self, const struct node_claim *first)
{
    struct round *round = NEW(struct round);
    struct map earlier = self->priced;

    self->priced = (struct map){0};
    self->news = false;
    view_take(&round->view, self->controller->control);
    round->before = round->view.seen;
    pose_pods(self, round, &earlier);
    pose_hosts(self, round, &earlier, first);
    map_done(&earlier);
    return round;
}

/* Its pods are left to the round that tries again. */
static void spoil(struct comparison *self, struct round *round, const char *why)
{
    if (round->spoiled)
        return;
    round->spoiled = why;
    VEC_EACH(identity, &round->subjects)
        map_remove_bytes(&self->priced, identity, sizeof(*identity));
}

/* Karpenter's rounds are at least its idle time apart. */
static int64_t idle_ms(const struct comparison *self)
{
    return fleet_of(self->controller->control)->settings.batch_idle_ms;
}

static void claim_came(struct comparison *self, const struct node_claim *claim)
{
    const struct control *control = self->controller->control;
    const struct node_pool *pool = claim_pool(control->state, claim);
    struct round *round = self->rounds.count ? vec_last(&self->rounds) : NULL;
    int64_t now_ms = control_now_ms(control);

    /* One that is first seen launched comes from a list after an outage: its moment has passed. */
    if (!pool || pool->is_static || !fleet_serves(control, &claim->spec.class_ref) ||
        !text_empty(claim->provider_id))
        return;
    if (!round || round->spoiled ||
        (self->news && now_ms - round->last_claim_ms > idle_ms(self) / 2)) {
        if (self->rounds.count == MOST_ROUNDS) {
            spoil(self, vec_last(&self->rounds), "too many rounds were under way");
            return;
        }
        round = round_new(self, claim);
        vec_push(&self->rounds, round);
    }
    vec_push(&round->purchases, (struct purchase){xstrdup(claim->meta.name)});
    round->last_claim_ms = now_ms;
    controller_wake(self->controller, ROUNDS_KEY);
}

static void note_launch(struct comparison *self, struct round *round, struct purchase *purchase,
                        const struct node_claim *claim)
{
    const struct control *control = self->controller->control;
    const struct labels *labels = claim->meta.labels;
    const struct catalog *catalog =
        snapshot_catalog(&round->view.seen, pool_name_of(claim), claim->spec.class_ref.key);
    const struct instance_type *type =
        catalog_find(catalog, labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE)));
    const struct offering *offering = type ? instance_type_offering(type, labels) : NULL;

    purchase->launched = true;
    if (offering)
        purchase->price = offering->price + fleet_of(control)->settings.solve.node_cost;
    else
        spoil(self, round, "tenon has no price for a node that Karpenter launched");
}

static void claim_changed(struct comparison *self, const char *name, const struct node_claim *after)
{
    bool launched = after && conditions_true(after->conditions, CONDITION_LAUNCHED) &&
                    labels_get(after->meta.labels, KNOWN(LABEL_INSTANCE_TYPE));

    if (after && !after->meta.deleted_ms && !launched)
        return;
    VEC_EACH(round, &self->rounds) {
        VEC_EACH(purchase, &(*round)->purchases) {
            if (purchase->launched || !text_equal(purchase->claim, name))
                continue;
            if (launched)
                note_launch(self, *round, purchase, after);
            else
                spoil(self, *round, "a launch failed");
            controller_wake(self->controller, ROUNDS_KEY);
        }
    }
}

static bool is_leaving(const struct node_claim *claim)
{
    return claim && (claim->meta.deleted_ms ||
                     conditions_true(claim->conditions, CONDITION_DISRUPTION_REASON));
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    struct comparison *self = controller->data;

    if (!self->watching)
        return;
    if (kind == KIND_POD) {
        self->news |=
            after && pod_is_provisionable(after) && !(before && pod_is_provisionable(before));
    } else if (kind == KIND_NODE_CLAIM && !before) {
        claim_came(self, after);
    } else if (kind == KIND_NODE_CLAIM) {
        self->news |= is_leaving(after) && !is_leaving(before);
        claim_changed(self, ((const struct object *)before)->name, after);
    }
}

static void count(struct comparison *self, const char *launcher, struct bill bill)
{
    metric_add(self->nodes, METRIC_LABELS(launcher), bill.nodes);
    metric_add(self->price, METRIC_LABELS(launcher), bill.price);
}

static void report(struct comparison *self, const struct round *round)
{
    const struct plan *plan = round->plan, *before = round->plan_before;
    struct bill ours = {plan->claims.count - MIN(plan->claims.count, before->claims.count),
                        MAX(plan->launch_cost - before->launch_cost, 0)};
    struct bill theirs = {round->purchases.count};

    VEC_EACH(purchase, &round->purchases)
        theirs.price += purchase->price;
    count(self, "tenon", ours);
    count(self, "karpenter", theirs);
    log_info(&self->controller->log, "compared a launch", "karpenter-nodes",
             LOG_VALUE("%u", theirs.nodes), "karpenter-price", DOLLARS(theirs.price), "tenon-nodes",
             LOG_VALUE("%u", ours.nodes), "tenon-price", DOLLARS(ours.price), "savings",
             DOLLARS(theirs.price - ours.price));
}

static void solve(void *context)
{
    const struct task *task = context;
    const struct solve_options *options = &fleet_of(task->control)->settings.solve;
    struct round *round = ((struct comparison *)task->controller->data)->solving;

    round->plan = solver_plan(&round->view.seen, options, &round->view.arena);
    round->plan_before = solver_plan(&round->before, options, &round->view.arena);
}

static void skip(const struct comparison *self, const struct round *round)
{
    log_info(&self->controller->log, "cannot compare a launch", "NodeClaim",
             round->purchases.items[0].claim, "reason", round->spoiled);
}

static void solved(void *context)
{
    struct task *task = context;
    struct comparison *self = task->controller->data;
    struct round *round = self->solving;
    const struct plan *plan = round->plan;

    VEC_EACH(claim, &plan->claims)
        shadow_tell_launch(task->control, claim);

    /* Such pods would make tenon's price look better. They do not spoil the next round too. */
    if (plan->unschedulable.count > round->plan_before->unschedulable.count) {
        spoil(self, round, "tenon would find no node for some of the pods");
        VEC_EACH(entry, &plan->unschedulable)
            mark_priced(self, object_identity(&entry->pod->meta));
    }

    /* A buffer's pods are in both plans, so they would be on Karpenter's bill alone. */
    VEC_EACH(claim, &round->plan_before->claims)
        if (claim->buffered)
            spoil(self, round, "a CapacityBuffer needed room");
    if (!plan->claims.count && !plan->placements.count)
        spoil(self, round, "no pod needed a node");
    if (round->spoiled)
        skip(self, round);
    else
        report(self, round);
    round_free(round);
    self->solving = NULL;
    task->streak = 0;
    task_finish(task, NULL);
}

/* A round ends once its claims have launched, and no more are to be expected. */
static int64_t end_ms(const struct comparison *self, const struct round *round)
{
    VEC_EACH(purchase, &round->purchases)
        if (!purchase->launched)
            return round->last_claim_ms + LAUNCH_PATIENCE_MS;
    return round->last_claim_ms + 2 * idle_ms(self);
}

static struct round *take_oldest(struct comparison *self)
{
    struct round *oldest = self->rounds.items[0];

    for (uint32_t i = 1; i < self->rounds.count; i++)
        self->rounds.items[i - 1] = self->rounds.items[i];
    self->rounds.count--;
    return oldest;
}

static int64_t reconcile(struct task *task)
{
    struct comparison *self = task->controller->data;

    self->watching = true;
    while (self->rounds.count) {
        struct round *round = self->rounds.items[0];

        if (!round->spoiled && control_now_ms(task->control) < end_ms(self, round))
            return end_ms(self, round);
        VEC_EACH(purchase, &round->purchases)
            if (!purchase->launched)
                spoil(self, round, "a launch did not end");
        take_oldest(self);
        if (!round->spoiled) {
            self->solving = round;
            task->operation = platform_work(task->control->platform, solve, solved, task);
            break;
        }
        skip(self, round);
        round_free(round);
    }
    return NEVER_MS;
}

static void start(struct controller *controller)
{
    controller_wake(controller, ROUNDS_KEY);
}

static void init(struct controller *controller)
{
    struct metrics *metrics = controller->control->metrics;
    struct comparison *self = NEW(struct comparison);

    self->controller = controller;
    self->nodes = metrics_counter(metrics, "tenon_shadow_compared_nodes_total",
                                  "Nodes that Karpenter launched, and that tenon would have.",
                                  METRIC_LABELS("launcher"));
    self->price = metrics_counter(metrics, "tenon_shadow_compared_dollars_per_hour_total",
                                  "The price of the compared nodes.", METRIC_LABELS("launcher"));
    count(self, "tenon", (struct bill){0});
    count(self, "karpenter", (struct bill){0});
    controller->data = self;
}

static void done(struct controller *controller)
{
    struct comparison *self = controller->data;

    if (self->solving)
        round_free(self->solving);
    VEC_EACH(round, &self->rounds)
        round_free(*round);
    vec_done(&self->rounds);
    map_done(&self->priced);
    free(self);
}

const struct controller_ops SHADOW_COMPARISON = {
    .init = init,
    .done = done,
    .start = start,
    .observe = observe,
    .reconcile = reconcile,
};
