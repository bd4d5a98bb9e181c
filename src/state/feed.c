/* Lists and watches into the state: their position, and the sweep at the end of a list. */
#include "state/feed.h"

#include "base/alloc.h"
#include "base/text.h"
#include "state/internal.h"

struct feed {
    struct state *state;
    enum kind kind;
    char *prefix;
    uint64_t position;
    bool listing;
    struct object_set unlisted; /* what it held when the list began, and has not met again */
};

struct feed *feed_new(struct state *state, enum kind kind, const char *prefix)
{
    struct feed *feed = NEW(struct feed);

    *feed = (struct feed){.state = state, .kind = kind, .prefix = xstrdup(prefix)};
    vec_push(&state->feeds, feed);
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    for (uint32_t i = feed->state->feeds.count; i-- > 0;)
        if (feed->state->feeds.items[i] == feed)
            vec_swap_remove(&feed->state->feeds, i);
    object_set_done(&feed->unlisted);
    free(feed->prefix);
    free(feed);
}

uint64_t feed_position(const struct state *state, enum kind kind, const char *name)
{
    VEC_EACH(feed, &state->feeds)
        if ((*feed)->kind == kind && text_starts_with(name, (*feed)->prefix))
            return (*feed)->position;
    return 0;
}

void feed_list_begin(struct feed *feed)
{
    object_set_done(&feed->unlisted);
    overlay_collect_reported(feed->state, feed->kind, feed->prefix, &feed->unlisted);
    feed->listing = true;
}

void feed_list_end(struct feed *feed, uint64_t version)
{
    /* Versions go back only when etcd is restored from a backup, which undoes our writes too. */
    bool rewound = version < feed->position;
    uint32_t cursor = 0;

    for (const struct object *object; (object = table_next(&feed->unlisted.table, &cursor));)
        overlay_report(feed->state, feed->kind, object_name_of(object), NULL);
    object_set_done(&feed->unlisted);
    feed->listing = false;
    feed->position = version;
    overlay_after_list(feed->state, feed->kind, feed->prefix, rewound);
    state_announce(feed->state);
}

/* A list is in order of names, so only its end says how far the feed has come. */
static void note(struct feed *feed, struct object_name name, uint64_t version)
{
    if (feed->listing)
        object_set_assign(&feed->unlisted, name, NULL);
    else
        feed->position = MAX(feed->position, version);
}

bool feed_keep(struct feed *feed, const struct atom *namespace, const char *name, const char *uid,
               uint64_t version)
{
    struct object_name key = {namespace, name};
    const struct object *held = overlay_reported(feed->state, feed->kind, key);

    if (!held || !version || held->version != version || !text_equal(held->uid, uid))
        return false;
    note(feed, key, version);
    return true;
}

void feed_put(struct feed *feed, const void *object)
{
    const struct object *meta = object;

    if (feed_keep(feed, meta->namespace, meta->name, meta->uid, meta->version))
        return;
    note(feed, object_name_of(meta), meta->version);
    state_put(feed->state, object);
}

void feed_remove(struct feed *feed, const struct atom *namespace, const char *name,
                 uint64_t version)
{
    note(feed, (struct object_name){namespace, name}, version);
    state_remove(feed->state, feed->kind, namespace, name);
}

void feed_pass(struct feed *feed, const struct atom *namespace, const char *name, const char *uid,
               uint64_t version)
{
    struct object_name key = {namespace, name};
    const struct object *held = overlay_reported(feed->state, feed->kind, key);

    note(feed, key, version);
    if (held && !text_equal(held->uid, uid))
        state_remove(feed->state, feed->kind, namespace, name);
}
