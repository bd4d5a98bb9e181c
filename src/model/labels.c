#include "model/labels.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/vec.h"

enum {
    LONGEST_NAME = 63,
    LONGEST_PREFIX = 253,
    SHORT_SET = 32, /* up to here, comparing addresses beats a search by text */
};

struct label_list {
    const struct label *items;
    size_t count;
};

const struct labels *labels_none(void)
{
    static const struct labels none = {{SHARED_FOREVER}, 0};

    return &none;
}

void labels_destroy(void *labels)
{
    struct labels *set = labels;

    VEC_EACH(label, set) {
        shared_release(label->key);
        shared_release(label->value);
    }
    free(set);
}

static bool has_items(const void *item, const void *key)
{
    const struct labels *set = item;
    const struct label_list *list = key;

    return set->count == list->count &&
           memcmp(set->items, list->items, list->count * sizeof(struct label)) == 0;
}

static const struct labels *intern_sorted(struct interner *interner, struct label_list list)
{
    size_t size = checked_size(list.count, sizeof(struct label));
    uint64_t hash = hash_bytes(list.items, size);
    struct labels *set = shared_pool_find(&interner->label_sets, hash, has_items, &list);

    if (set)
        return set;
    set = xmalloc(sizeof(*set) + size);
    set->shared.refs = 1;
    set->count = (uint32_t)list.count;
    memcpy(set->items, list.items, size);
    VEC_EACH(label, set) {
        shared_retain(label->key);
        shared_retain(label->value);
    }
    shared_pool_add(&interner->label_sets, hash, set);
    return set;
}

static bool is_sorted(const struct label *items, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (atom_compare(items[i - 1].key, items[i].key) >= 0)
            return false;
    return true;
}

/* For pointers into one array. */
static int by_key_then_position(const void *a, const void *b)
{
    const struct label *left = *(const struct label *const *)a;
    const struct label *right = *(const struct label *const *)b;
    int order = atom_compare(left->key, right->key);

    return order ? order : COMPARE(left, right);
}

const struct labels *labels_intern(struct interner *interner, const struct label *items,
                                   size_t count)
{
    if (!count)
        return labels_none();
    if (is_sorted(items, count))
        return intern_sorted(interner, (struct label_list){items, count});

    SCOPED_ARENA(scratch);
    const struct label **order = ARENA_ARRAY(&scratch, const struct label *, count);
    struct label *sorted = ARENA_ARRAY(&scratch, struct label, count);
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        order[i] = &items[i];
    sort_array((void *)order, count, sizeof(const struct label *), by_key_then_position);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || order[i]->key != order[i + 1]->key)
            sorted[kept++] = *order[i];
    return intern_sorted(interner, (struct label_list){sorted, kept});
}

const struct labels *labels_merge(struct interner *interner, const struct labels *base,
                                  const struct labels *over)
{
    const struct labels *layers[] = {base ? base : labels_none(), over ? over : labels_none()};
    SCOPED_ARENA(scratch);
    VEC(struct label) all = {0};

    for (size_t i = 0; i < LENGTH(layers); i++)
        VEC_EACH(label, layers[i])
            vec_push_in(&scratch, &all, *label);
    return labels_intern(interner, all.items, all.count);
}

static int compare_text_to_key(const void *text, const void *label)
{
    return strcmp(text, ((const struct label *)label)->key->text);
}

static const struct atom *search(const struct labels *labels, const char *key)
{
    const struct label *found =
        bsearch(key, labels->items, labels->count, sizeof(*found), compare_text_to_key);

    return found ? found->value : NULL;
}

const struct atom *labels_get(const struct labels *labels, const struct atom *key)
{
    if (!labels || !key)
        return NULL;
    if (labels->count > SHORT_SET)
        return search(labels, key->text);
    for (uint32_t i = 0; i < labels->count; i++)
        if (labels->items[i].key == key)
            return labels->items[i].value;
    return NULL;
}

const char *labels_get_text(const struct labels *labels, const char *key)
{
    const struct atom *value = labels ? search(labels, key) : NULL;

    return value ? value->text : NULL;
}

bool label_value_is_valid(const char *value)
{
    size_t length = strlen(value);

    for (size_t i = 0; i < length; i++) {
        bool inner = i > 0 && i + 1 < length;

        if (!isalnum((unsigned char)value[i]) && !(inner && strchr("-_.", value[i])))
            return false;
    }
    return length <= LONGEST_NAME;
}

static bool is_subdomain(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool inner = i > 0 && i + 1 < length && text[i - 1] != '.' && text[i + 1] != '.';
        unsigned char c = (unsigned char)text[i];

        if (!islower(c) && !isdigit(c) && !(inner && (c == '-' || c == '.')))
            return false;
    }
    return length > 0 && length <= LONGEST_PREFIX;
}

bool label_key_is_valid(const char *key)
{
    const char *slash = strchr(key, '/');
    const char *name = slash ? slash + 1 : key;

    return *name && label_value_is_valid(name) &&
           (!slash || is_subdomain(key, (size_t)(slash - key)));
}

bool label_key_in_domain(const char *key, const char *domain)
{
    const char *slash = strchr(key, '/');
    size_t length = strlen(domain);

    if (!slash || (size_t)(slash - key) < length)
        return false;

    const char *start = slash - length;

    return strncmp(start, domain, length) == 0 && (start == key || start[-1] == '.');
}
