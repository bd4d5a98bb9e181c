/* A node's settings as the kubelet's command-line flags. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "cloud/aws/boot/node.h"

/* Every valid label, taint, quantity, duration and address passes. */
static bool add_word(struct buf *out, const char *text, struct error *err)
{
    SCOPED_BUF(shown);

    for (const char *c = text; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("-_./:%+", *c)) {
            buf_add_json_string(&shown, text);
            return error_set(err, ERROR_INVALID, "%.200s cannot be passed in a kubelet flag",
                             buf_text(&shown));
        }
    }
    buf_add_text(out, text);
    return true;
}

static void add_flag(struct buf *out, const char *flag, const struct buf *list)
{
    buf_separate(out, " ");
    buf_printf(out, "%s=\"%s\"", flag, buf_text(list));
}

/* Of a mapping, or without a `joiner` of a list. */
static bool add_members(struct buf *out, const char *flag, const struct json *members, char joiner,
                        struct error *err)
{
    SCOPED_BUF(list);

    JSON_EACH(member, members) {
        buf_separate(&list, ",");
        if (joiner) {
            if (!add_word(&list, json_key(member), err))
                return false;
            buf_add_char(&list, joiner);
        }
        if (!add_word(&list, json_string(member), err))
            return false;
    }
    add_flag(out, flag, &list);
    return true;
}

bool boot_label_flag(const struct boot_node *node, struct buf *out, struct error *err)
{
    return add_members(out, "--node-labels", node->labels, '=', err) ||
           error_wrap(err, "the claim's metadata.labels");
}

static bool add_taints(struct buf *out, struct taints taints, struct error *err)
{
    SCOPED_BUF(list);

    VEC_EACH(taint, &taints) {
        buf_separate(&list, ",");
        if (!add_word(&list, taint->key->text, err))
            return false;
        if (!text_empty(taint->value->text))
            buf_add_char(&list, '=');
        if (!add_word(&list, taint->value->text, err))
            return false;
        buf_printf(&list, ":%s", taint_effect_name(taint->effect));
    }
    add_flag(out, "--register-with-taints", &list);
    return true;
}

bool boot_kubelet_flags(const struct boot_node *node, struct buf *out, struct error *err)
{
    if (!boot_label_flag(node, out, err))
        return false;
    if (!add_taints(out, node->taints, err))
        return error_wrap(err, "the claim's spec.taints or spec.startupTaints");
    for (const struct kubelet_setting *setting = KUBELET_SETTINGS; setting->field; setting++) {
        const struct json *value = json_get(node->kubelet, setting->field);

        if (json_first(value)) {
            if (!add_members(out, setting->flag, value, setting->joiner, err))
                return error_wrap(err, "spec.kubelet.%s", setting->field);
        } else if (value) {
            buf_printf(out, " %s=", setting->flag);
            json_write(out, value);
        }
    }
    return true;
}
