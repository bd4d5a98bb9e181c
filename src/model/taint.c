#include "model/taint.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/vec.h"
#include "model/names.h"
#include "model/orders.h"

#define SHORT_LIST 256 /* up to here, comparing addresses beats searching by text */

const char *taint_effect_name(enum taint_effect effect)
{
    static const char *const names[] = {
        [EFFECT_ANY] = "",
        [EFFECT_NO_SCHEDULE] = "NoSchedule",
        [EFFECT_PREFER_NO_SCHEDULE] = "PreferNoSchedule",
        [EFFECT_NO_EXECUTE] = "NoExecute",
    };

    return names[effect];
}

const struct taint *taints_find(struct taints taints, const struct atom *key,
                                enum taint_effect effect)
{
    VEC_EACH(taint, &taints)
        if (taint->key == key && (effect == EFFECT_ANY || taint->effect == effect))
            return taint;
    return NULL;
}

struct taints taints_without(struct arena *arena, struct taints taints, const struct taint *taint)
{
    struct taint *kept = ARENA_ARRAY(arena, struct taint, taints.count + 1);
    uint32_t count = 0;

    VEC_EACH(other, &taints)
        if (other->key != taint->key ||
            (taint->effect != EFFECT_ANY && other->effect != taint->effect))
            kept[count++] = *other;
    return (struct taints){kept, count};
}

struct taints taints_with(struct arena *arena, struct taints taints, const struct taint *taint)
{
    struct taints result = taints_without(arena, taints, taint); /* with room for one more */

    ((struct taint *)result.items)[result.count++] = *taint;
    return result;
}

struct taints taints_join(struct arena *arena, struct taints taints, const struct taint *taint)
{
    struct taint *items = ARENA_ARRAY(arena, struct taint, taints.count + 1);

    for (uint32_t i = 0; i < taints.count; i++)
        items[i] = taints.items[i];
    items[taints.count] = *taint;
    return (struct taints){items, taints.count + 1};
}

bool taint_is_ephemeral(const struct taint *taint)
{
    const char *key = taint->key->text;

    return taint->key == KNOWN(TAINT_UNREGISTERED) || taint->key == KNOWN(TAINT_STEERING) ||
           text_equal(key, "node.kubernetes.io/not-ready") ||
           text_equal(key, "node.kubernetes.io/unreachable") ||
           text_equal(key, "node.cloudprovider.kubernetes.io/uninitialized") ||
           text_equal(key, "node.cluster.x-k8s.io/uninitialized") ||
           text_starts_with(key, "readiness.k8s.io/");
}

int toleration_compare(const void *a, const void *b)
{
    const struct toleration *left = a;
    const struct toleration *right = b;
    int order = atom_compare(left->key, right->key);

    if (!order)
        order = atom_compare(left->value, right->value);
    return order ? order : COMPARE(left->effect, right->effect);
}

/* A toleration names the taint's key, value and effect, or leaves any of them open. */
static bool search_tolerations(struct tolerations tolerations, const struct taint *taint)
{
    for (unsigned open = 0; open < 8; open++) {
        struct toleration wanted = {open & 1 ? NULL : taint->key, open & 2 ? NULL : taint->value,
                                    open & 4 ? EFFECT_ANY : taint->effect};

        if (bsearch(&wanted, tolerations.items, tolerations.count, sizeof(wanted),
                    toleration_compare))
            return true;
    }
    return false;
}

bool tolerations_allow(struct tolerations tolerations, const struct taint *taint)
{
    if (tolerations.count > SHORT_LIST)
        return search_tolerations(tolerations, taint);
    VEC_EACH(toleration, &tolerations)
        if ((!toleration->key || toleration->key == taint->key) &&
            (!toleration->value || toleration->value == taint->value) &&
            (toleration->effect == EFFECT_ANY || toleration->effect == taint->effect))
            return true;
    return false;
}
