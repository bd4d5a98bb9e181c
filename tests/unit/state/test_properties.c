/* Seeded runs of the cache against naive models. */
#include "base/rng.h"
#include "base/text.h"
#include "model/node.h"
#include "state/feed.h"
#include "state/overlay.h"
#include "state/snapshot.h"
#include "support/test.h"

#define SEEDS 200
#define STEPS 200
#define NAMES 5

static const char *const names[NAMES] = {"a", "b", "c", "d", "e"};
static const char *const ids[] = {"", "id1", "id2", "id3"};

struct run {
    uint64_t seed;
    struct rng rng;
    struct interner interner;
    struct arena arena; /* holds every object that was made */
    struct state *state;
};

#define EXPECT(run, condition)                                              \
    do {                                                                    \
        if (!(condition))                                                   \
            fail_msg("seed %d: expected %s", (int)(run)->seed, #condition); \
    } while (0)

static void run_seeds(void (*play)(struct run *run))
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct run run = {.seed = seed, .rng = {seed}};

        interner_init(&run.interner);
        run.state = state_new(&run.interner);
        play(&run);
        state_free(run.state);
        arena_done(&run.arena);
        interner_done(&run.interner);
    }
}

static uint32_t draw(struct run *run, uint64_t limit)
{
    return (uint32_t)rng_below(&run->rng, limit);
}

static void *make(struct run *run, enum kind kind, const char *name)
{
    struct object *object = object_new(kind);

    object->name = name;
    object_give(&run->arena, object);
    return object;
}

/* Hosts. The model is three arrays of objects, joined afresh for each check. */

struct cluster {
    const struct node *nodes[NAMES];
    const struct node_claim *claims[NAMES];
    const struct pod *pods[NAMES];
};

static const struct node *random_node(struct run *run, const char *name)
{
    struct node *node = make(run, KIND_NODE, name);

    node->meta.uid = names[draw(run, 2)];
    node->meta.created_ms = draw(run, 3);
    node->provider_id = ids[draw(run, LENGTH(ids))];
    return node;
}

static const struct node_claim *random_claim(struct run *run, const char *name)
{
    struct node_claim *claim = make(run, KIND_NODE_CLAIM, name);

    claim->meta.uid = names[draw(run, 2)];
    claim->provider_id = ids[draw(run, LENGTH(ids))];
    claim->node_name = draw(run, 2) ? "" : names[draw(run, NAMES)];
    return claim;
}

static const struct pod *random_pod(struct run *run, const char *name)
{
    struct pod *pod = make(run, KIND_POD, name);

    pod->phase = draw(run, 4) ? POD_RUNNING : POD_SUCCEEDED;
    if (draw(run, 4))
        pod->node_name = atom_intern_in(&run->interner.atoms, &run->arena, names[draw(run, NAMES)]);
    return pod;
}

static void change_at_random(struct run *run, struct cluster *model)
{
    uint32_t at = draw(run, NAMES);
    enum kind kind = (enum kind[]){KIND_POD, KIND_NODE, KIND_NODE_CLAIM}[draw(run, 3)];
    bool removes = !draw(run, 3);
    const void *object = NULL;

    if (kind == KIND_POD)
        object = model->pods[at] = removes ? NULL : random_pod(run, names[at]);
    else if (kind == KIND_NODE)
        object = model->nodes[at] = removes ? NULL : random_node(run, names[at]);
    else
        object = model->claims[at] = removes ? NULL : random_claim(run, names[at]);
    if (object)
        state_put(run->state, object);
    else
        state_remove(run->state, kind, NULL, names[at]);
}

static const struct node *expected_node(const struct cluster *model, int at)
{
    const struct node_claim *claim = model->claims[at];
    const struct node *oldest = NULL;

    for (int i = 0; i < at; i++)
        if (model->claims[i] && text_equal(model->claims[i]->provider_id, claim->provider_id))
            return NULL;
    for (int i = 0; i < NAMES && *claim->provider_id; i++) {
        const struct node *node = model->nodes[i];

        if (!node || !text_equal(node->provider_id, claim->provider_id))
            continue;
        if (text_equal(node->meta.name, claim->node_name))
            return node;
        if (!oldest || node->meta.created_ms < oldest->meta.created_ms)
            oldest = node;
    }
    return oldest;
}

static uint32_t count_pods_on(const struct cluster *model, const char *node)
{
    uint32_t count = 0;

    for (int i = 0; i < NAMES; i++)
        count += model->pods[i] && model->pods[i]->phase == POD_RUNNING &&
                 text_equal(atom_text(model->pods[i]->node_name), node);
    return count;
}

static void check_host(struct run *run, const struct cluster *model, const struct host *host)
{
    if (host->claim) {
        int at = host->claim->meta.name[0] - 'a';

        EXPECT(run, host->claim == model->claims[at] && host->node == expected_node(model, at));
    }
    if (host->node) {
        EXPECT(run, host->node == model->nodes[host_name(host)[0] - 'a']);
        EXPECT(run, host->pods.count == count_pods_on(model, host_name(host)));
    }
    VEC_EACH(pod, &host->pods)
        EXPECT(run, *pod == model->pods[(*pod)->meta.name[0] - 'a']);
}

static void check_snapshot(struct run *run, const struct cluster *model,
                           const struct snapshot *snapshot)
{
    int unseen = 0;

    for (int i = 0; i < NAMES; i++)
        unseen += !!model->nodes[i] + !!model->claims[i];
    VEC_EACH(host, &snapshot->hosts) {
        check_host(run, model, *host);
        unseen -= !!(*host)->node + !!(*host)->claim;
    }
    EXPECT(run, unseen == 0);
    EXPECT(run, snapshot->objects[KIND_POD].count == count_pods_on(model, ""));
}

static void play_hosts(struct run *run)
{
    struct cluster model = {0};

    for (int step = 0; step < STEPS; step++) {
        struct snapshot *snapshot = snapshot_take(run->state, 0);
        struct cluster then = model;

        VEC_EACH(host, &snapshot->hosts) {
            if ((*host)->node)
                EXPECT(run, state_host_of_node(run->state, host_name(*host)) == *host);
            if ((*host)->claim)
                EXPECT(run, state_host_of_claim(run->state, (*host)->claim->meta.name) == *host);
        }
        change_at_random(run, &model);
        check_snapshot(run, &then, snapshot);
        snapshot_free(snapshot);
    }
}

static void hosts_join_in_any_order_and_snapshots_stand_still(void **unused)
{
    run_seeds(play_hosts);
}

/* Replies and the watch. The model is the server's history: for each name, the state must show
 * the latest step that either has brought. */

struct history {
    struct step {
        int name;
        const struct object *object; /* of a deletion, its last state */
        bool deleted;
        bool replied;
    } steps[STEPS];
    uint32_t count;
    uint32_t watched;
};

/* The latest step for the name among the first `count`, and among those in replies if asked. */
static const struct object *latest(const struct history *history, int name, uint32_t count,
                                   bool with_replies)
{
    for (uint32_t i = history->count; i-- > 0;) {
        const struct step *step = &history->steps[i];

        if (step->name == name && (i < count || (with_replies && step->replied)))
            return step->deleted ? NULL : step->object;
    }
    return NULL;
}

static void write_on_server(struct run *run, struct history *history)
{
    int name = (int)draw(run, 2);
    const struct object *current = latest(history, name, history->count, false);
    struct step step = {name, current, current && !draw(run, 3)};

    if (!step.deleted) {
        struct object *next = make(run, KIND_NAMESPACE, names[name]);

        next->version = history->count + 1;
        next->uid = current ? current->uid : arena_printf(&run->arena, "u%u", history->count);
        step.object = next;
    }
    history->steps[history->count++] = step;
}

static void deliver_reply(struct run *run, struct history *history)
{
    struct step *step = &history->steps[history->count - 1 - draw(run, MIN(history->count, 8))];

    /* Only an object that the state has shown can be asked about. */
    if (step->deleted &&
        state_get(run->state, KIND_NAMESPACE, NULL, names[step->name]) != step->object)
        return;
    step->replied = true;
    if (step->deleted)
        state_learn_gone(run->state, step->object);
    else
        state_learn(run->state, step->object);
}

static void deliver_event(struct feed *feed, struct history *history)
{
    const struct step *step = &history->steps[history->watched++];

    if (step->deleted)
        feed_remove(feed, NULL, names[step->name], history->watched);
    else
        feed_put(feed, step->object);
}

static void relist(struct run *run, struct feed *feed, struct history *history)
{
    history->watched += draw(run, history->count - history->watched + 1);
    feed_list_begin(feed);
    for (int name = 0; name < NAMES; name++) {
        const struct object *object = latest(history, name, history->watched, false);

        if (object)
            feed_put(feed, object);
        deliver_reply(run, history);
    }
    feed_list_end(feed, history->watched);
}

static void play_replies(struct run *run)
{
    struct feed *feed = feed_new(run->state, KIND_NAMESPACE, "");
    struct history history = {0};

    while (history.count < STEPS) {
        uint32_t choice = history.count ? draw(run, 20) : 0;

        if (choice < 7)
            write_on_server(run, &history);
        else if (choice < 14)
            deliver_reply(run, &history);
        else if (choice == 14)
            relist(run, feed, &history);
        else if (history.watched < history.count)
            deliver_event(feed, &history);
        for (int name = 0; name < NAMES; name++)
            EXPECT(run, state_get(run->state, KIND_NAMESPACE, NULL, names[name]) ==
                            latest(&history, name, history.watched, true));
    }
    feed_free(feed);
}

static void the_newest_word_wins_whether_reply_or_watch(void **unused)
{
    run_seeds(play_replies);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_join_in_any_order_and_snapshots_stand_still),
        cmocka_unit_test(the_newest_word_wins_whether_reply_or_watch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
