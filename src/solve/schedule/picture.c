/* What lasts of the picture: nodes, their slots, their pods and their nominees. */
#include "solve/schedule/picture.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/names.h"
#include "solve/schedule/census.h"
#include "solve/schedule/derived.h"

struct picture *picture_new(struct state *state)
{
    struct picture *picture = NEW(struct picture);

    picture->state = state;
    return picture;
}

static void info_free(void *value)
{
    struct node_info *info = value;

    VEC_EACH(resident, &info->pods)
        object_release(resident->pod);
    VEC_EACH(nominee, &info->nominees)
        object_release(*nominee);
    object_release(info->node);
    vec_done(&info->pods);
    vec_done(&info->nominees);
    vec_done(&info->holds);
    vec_done(&info->site.ports);
    free(info);
}

void picture_free(struct picture *picture)
{
    if (!picture)
        return;
    arena_done(&picture->derived);
    map_done_with(&picture->nodes, info_free);
    map_done_with(&picture->offers, free);
    object_set_done(&picture->namespaces);
    vec_done(&picture->free_slots);
    vec_done(&picture->by_zone);
    vec_done(&picture->order);
    vec_done(&picture->listeners);
    free((void *)picture->slots);
    free(picture);
}

static struct node_info *info_for(struct picture *picture, const char *name)
{
    struct map_entry *entry = map_entry_for(&picture->nodes, name, strlen(name));

    if (!entry->value) {
        struct node_info *info = NEW(struct node_info);

        info->name = entry->key;
        info->site.host = &info->host;
        info->least_priority = INT32_MAX;
        entry->value = info;
    }
    return entry->value;
}

static void forget_if_empty(struct picture *picture, struct node_info *info)
{
    if (!info->node && !info->pods.count && !info->nominees.count)
        info_free(map_remove(&picture->nodes, info->name));
}

struct node_info *picture_find(const struct picture *picture, const char *node_name)
{
    struct node_info *info = map_get(&picture->nodes, node_name);

    return info && info->node ? info : NULL;
}

static void tell_of_pod(const struct picture *picture, const struct node_info *info,
                        const struct pod *pod, int32_t change)
{
    VEC_EACH(listener, &picture->listeners)
        if (listener->pod_moved)
            listener->pod_moved(listener->context, info, pod, change);
}

void picture_listen(struct picture *picture, struct picture_listener listener)
{
    vec_push(&picture->listeners, listener);
    VEC_EACH(info, &picture->by_zone) {
        if (listener.node_changed)
            listener.node_changed(listener.context, *info, NULL);
        if (listener.pod_moved)
            VEC_EACH(resident, &(*info)->pods)
                listener.pod_moved(listener.context, *info, resident->pod, 1);
    }
}

static void list_pod(struct node_info *info, struct resident resident)
{
    vec_push(&info->pods, resident);
    VEC_EACH(port, &resident.pod->class->host_ports)
        vec_push(&info->site.ports, port);
    info->least_priority = MIN(info->least_priority, resident.pod->class->priority);
}

/* A pod's ports are side by side. */
static void unlist_ports(struct site *site, const struct pod_class *class)
{
    uint32_t kept = 0;

    while (site->ports.items[kept] != class->host_ports.items)
        kept++;
    for (uint32_t i = kept + class->host_ports.count; i < site->ports.count; i++)
        site->ports.items[kept++] = site->ports.items[i];
    site->ports.count = kept;
}

static void unlist_pod(struct node_info *info, const struct pod *pod)
{
    uint32_t index = info->pods.count - 1;

    while (info->pods.items[index].pod != pod)
        index--;
    vec_swap_remove(&info->pods, index);
    if (pod->class->host_ports.count)
        unlist_ports(&info->site, pod->class);
}

static void move_pod(struct picture *picture, struct node_info *info, struct resident resident,
                     int32_t change)
{
    if (change > 0)
        list_pod(info, resident);
    else
        unlist_pod(info, resident.pod);
    info->pods_stamp = ++picture->clock;
    if (info->node) {
        derived_move_pod(picture, info, resident.pod, change);
        tell_of_pod(picture, info, resident.pod, change);
    }
}

void picture_try(struct picture *picture, struct node_info *info, struct resident resident,
                 int32_t change)
{
    move_pod(picture, info, resident, change);
    counts_try_pod(picture, info, resident.pod, change);
}

void picture_add_pod(struct picture *picture, const char *node_name, const struct pod *pod)
{
    struct node_info *info = info_for(picture, node_name);

    /* Pods' terms are derived too, and pods may come and go without any decision. */
    derived_note_arrival(picture);
    if (derived_is_excessive(picture))
        derived_drop(picture);
    object_retain(pod);
    picture->pod_count++;
    move_pod(picture, info, (struct resident){pod, census_signature(pod)}, 1);
    if (info->node)
        counts_move_pod(picture, info, pod, 1);
}

void picture_remove_pod(struct picture *picture, const char *node_name, const struct pod *pod)
{
    struct node_info *info = info_for(picture, node_name);

    picture->pod_count--;
    move_pod(picture, info, (struct resident){pod}, -1);
    if (info->node)
        counts_move_pod(picture, info, pod, -1);
    forget_if_empty(picture, info);
    object_release(pod);
}

bool pod_is_same(const struct pod *a, const struct pod *b)
{
    return a == b || (text_equal(a->meta.uid, b->meta.uid) &&
                      object_name_equal(object_name_of(&a->meta), object_name_of(&b->meta)));
}

static uint32_t find_nominee(const struct node_info *info, const struct pod *pod)
{
    uint32_t index = 0;

    while (index < info->nominees.count && !pod_is_same(info->nominees.items[index], pod))
        index++;
    return index;
}

void picture_hold(struct picture *picture, const char *node_name, const struct pod *pod)
{
    struct node_info *info = info_for(picture, node_name);
    uint32_t index = find_nominee(info, pod);

    if (index == info->nominees.count) {
        vec_push(&info->nominees, NULL);
        vec_push(&info->holds, 0);
        picture->nominee_count++;
    } else {
        counts_move_nominee(picture, info->nominees.items[index], -1);
    }
    info->holds.items[index]++;
    OBJECT_ASSIGN(&info->nominees.items[index], pod);
    counts_move_nominee(picture, pod, 1);
}

void picture_unhold(struct picture *picture, const char *node_name, const struct pod *pod)
{
    struct node_info *info = info_for(picture, node_name);
    uint32_t index = find_nominee(info, pod);

    if (index < info->nominees.count && !--info->holds.items[index]) {
        counts_move_nominee(picture, info->nominees.items[index], -1);
        object_release(info->nominees.items[index]);
        vec_swap_remove(&info->nominees, index);
        vec_swap_remove(&info->holds, index);
        picture->nominee_count--;
    }
    forget_if_empty(picture, info);
}

static void count_offers(struct picture *picture, const struct node *node, int32_t change)
{
    VEC_EACH(resource, &node->allocatable) {
        if (!resource->amount)
            continue;

        struct map_entry *entry = map_entry_for(&picture->offers, &resource->name, sizeof(void *));

        if (!entry->value)
            entry->value = NEW(int32_t);
        *(int32_t *)entry->value += change;
        if (!*(int32_t *)entry->value)
            free(map_remove_bytes(&picture->offers, &resource->name, sizeof(void *)));
    }
}

bool picture_offers(const struct picture *picture, const struct atom *resource)
{
    return map_get_bytes(&picture->offers, &resource, sizeof(void *)) != NULL;
}

/* Where the node is, or belongs, in `by_zone`. */
static uint32_t find_rank(const struct picture *picture, const struct node_info *info)
{
    uint32_t low = 0;
    uint32_t high = picture->by_zone.count;

    while (low < high) {
        uint32_t middle = (low + high) / 2;
        const struct node_info *other = picture->by_zone.items[middle];
        int order = atom_compare(other->zone, info->zone);

        if ((order ? order : strcmp(other->name, info->name)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void move_rank(struct picture *picture, struct node_info *info, int32_t change)
{
    uint32_t rank = find_rank(picture, info);

    if (change > 0)
        vec_push(&picture->by_zone, info);
    else
        picture->by_zone.count--;

    struct node_info **at = picture->by_zone.items + rank;
    size_t size = (picture->by_zone.count - rank - (change > 0)) * sizeof(void *);

    if (change > 0) {
        memmove((void *)(at + 1), (void *)at, size);
        *at = info;
    } else {
        memmove((void *)at, (void *)(at + 1), size);
    }
    picture->node_count = picture->by_zone.count;
    picture->order.count = 0;
}

const uint32_t *picture_order(struct picture *picture)
{
    struct run {
        uint32_t next;
        uint32_t end;
    };
    struct node_info *const *nodes = picture->by_zone.items;
    VEC(struct run) zones = {0};

    if (picture->order.count)
        return picture->order.items;
    for (uint32_t i = 0; i < picture->node_count; i++) {
        if (!zones.count || nodes[i]->zone != nodes[i - 1]->zone)
            vec_push(&zones, (struct run){i, i});
        vec_last(&zones).end++;
    }
    while (zones.count) {
        uint32_t kept = 0;

        VEC_EACH(zone, &zones) {
            vec_push(&picture->order, nodes[zone->next]->site.index);
            if (++zone->next < zone->end)
                zones.items[kept++] = *zone;
        }
        zones.count = kept;
    }
    vec_done(&zones);
    return picture->order.items;
}

static void take_slot(struct picture *picture, struct node_info *info)
{
    if (!picture->free_slots.count) {
        uint32_t count = picture->slot_count + picture->slot_count / 4 + 16;

        derived_drop(picture);
        picture->slots = xreallocarray((void *)picture->slots, count, sizeof(void *));
        for (uint32_t slot = count; slot-- > picture->slot_count;) {
            picture->slots[slot] = NULL;
            vec_push(&picture->free_slots, slot);
        }
        picture->slot_count = count;
    }
    info->site.index = picture->free_slots.items[--picture->free_slots.count];
    picture->slots[info->site.index] = info;
}

/* Most updates of a Node change only its status. */
static bool look_alike(const struct node *a, const struct node *b)
{
    if (!a || !b || a->meta.labels != b->meta.labels || a->cordoned != b->cordoned ||
        a->taints.count != b->taints.count)
        return false;
    for (uint32_t i = 0; i < a->taints.count; i++) {
        const struct taint *ours = &a->taints.items[i];
        const struct taint *theirs = &b->taints.items[i];

        if (ours->key != theirs->key || ours->value != theirs->value ||
            ours->effect != theirs->effect)
            return false;
    }
    return true;
}

static void unfile_node(struct picture *picture, struct node_info *info)
{
    VEC_EACH(resident, &info->pods)
        counts_move_pod(picture, info, resident->pod, -1);
    counts_move_node(picture, info, -1);
    move_rank(picture, info, -1);
}

static void file_node(struct picture *picture, struct node_info *info)
{
    move_rank(picture, info, 1);
    derived_relabel(picture, info);
    counts_move_node(picture, info, 1);
    VEC_EACH(resident, &info->pods)
        counts_move_pod(picture, info, resident->pod, 1);
}

static void show_node(struct picture *picture, struct node_info *info, const struct node *node)
{
    info->node = info->host.node = node;
    info->site.labels = node ? node->meta.labels : NULL;
    info->site.taints = node ? node->taints : (struct taints){0};
    info->zone = site_label(&info->site, KNOWN(LABEL_ZONE));
    info->pods_stamp = ++picture->clock;
}

static void tell_of_node(const struct picture *picture, const struct node_info *info,
                         const struct node *before)
{
    VEC_EACH(listener, &picture->listeners)
        if (listener->node_changed)
            listener->node_changed(listener->context, info, before);
}

static void tell_of_pods(const struct picture *picture, const struct node_info *info,
                         int32_t change)
{
    VEC_EACH(resident, &info->pods)
        tell_of_pod(picture, info, resident->pod, change);
}

static void put_node(struct picture *picture, struct node_info *info, const struct node *node)
{
    const struct node *before = info->node;
    bool alike = look_alike(before, node);

    if (!before)
        take_slot(picture, info);
    else if (!alike)
        unfile_node(picture, info);
    object_retain(node);
    show_node(picture, info, node);
    if (!alike)
        file_node(picture, info);
    if (!before || !resources_equal(before->allocatable, node->allocatable)) {
        count_offers(picture, node, 1);
        if (before)
            count_offers(picture, before, -1);
        derived_measure(picture, info);
    }
    tell_of_node(picture, info, before);
    if (!before)
        tell_of_pods(picture, info, 1);
    object_release(before);
}

static void remove_node(struct picture *picture, struct node_info *info)
{
    const struct node *before = info->node;

    tell_of_pods(picture, info, -1);
    unfile_node(picture, info);
    count_offers(picture, before, -1);
    show_node(picture, info, NULL);
    tell_of_node(picture, info, before);
    picture->slots[info->site.index] = NULL;
    vec_push(&picture->free_slots, info->site.index);
    object_release(before);
}

void picture_set_node(struct picture *picture, const char *name, const struct node *node)
{
    struct node_info *info = info_for(picture, name);

    if (node)
        put_node(picture, info, node);
    else if (info->node)
        remove_node(picture, info);
    forget_if_empty(picture, info);
}

/* The state's own may be ahead of the changes that the picture has heard of. */
void picture_set_namespace(struct picture *picture, const char *name, const struct object *object)
{
    struct object_name key = {NULL, name};
    const struct object *before = object_set_get(&picture->namespaces, key);

    if ((!before || !object || before->labels != object->labels) &&
        counts_select_namespaces(picture))
        derived_drop(picture);
    object_set_assign(&picture->namespaces, key, object);
}

void picture_begin(struct picture *picture)
{
    if (derived_is_excessive(picture))
        derived_drop(picture);
    counts_begin(picture);
}
