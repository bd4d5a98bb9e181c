/* User data for Bottlerocket: the node's settings, laid over the user's TOML. */
#include <string.h>

#include "base/text.h"
#include "cloud/aws/boot/node.h"
#include "cloud/aws/boot/toml.h"

/* From this release on, `bind` knows which directories belong on the instance store. */
#define SELF_BINDING_RELEASE "1.46"

static struct json *setting_value(const struct kubelet_setting *setting, const struct json *value)
{
    SCOPED_BUF(text);

    if (setting->type == JSON_ARRAY && json_count(value) == 1)
        return json_copy(json_first(value));
    if (!setting->bottlerocket_quotes)
        return json_copy(value);
    json_write(&text, value);
    return json_new_string(buf_text(&text));
}

static void add_taints(struct json *table, struct taints taints)
{
    VEC_EACH(taint, &taints) {
        struct json *list = json_get(table, taint->key->text);
        SCOPED_BUF(text);

        if (!list)
            list = json_add(table, taint->key->text, json_new_array());
        buf_printf(&text, "%s:%s", taint->value->text, taint_effect_name(taint->effect));
        json_append(list, json_new_string(buf_text(&text)));
    }
}

static void add_kubernetes(struct json *table, const struct boot_node *node)
{
    json_set_string(table, "cluster-name", node->facts->name);
    json_set_string(table, "api-server", node->facts->endpoint);
    if (!text_empty(node->facts->ca_bundle))
        json_set_string(table, "cluster-certificate", node->facts->ca_bundle);
    json_set(table, "node-labels", json_copy(node->labels));
    add_taints(json_ensure_object(table, "node-taints"), node->taints);
    for (const struct kubelet_setting *setting = KUBELET_SETTINGS; setting->field; setting++) {
        const struct json *value = json_get(node->kubelet, setting->field);

        if (value && setting->bottlerocket)
            json_set(table, setting->bottlerocket, setting_value(setting, value));
    }
}

/* By the alias, or by the image's name: bottlerocket-aws-k8s-1.34-x86_64-v1.50.0-ab. */
static bool binds_by_itself(const struct boot_node *node)
{
    const char *release = NULL;

    JSON_EACH(term, json_get(node->spec, "amiSelectorTerms")) {
        const char *at = strchr(json_string_or(json_get(term, "alias"), ""), '@');

        if (at)
            release = at + 1 + (at[1] == 'v');
    }
    VEC_EACH(image, &node->input->resolved->images) {
        if (release || !image->name || !text_equal(image->id, node->input->variant.image_id))
            continue;

        const char *product = strstr(image->name, "bottlerocket");
        const char *mark = product ? strstr(product, "-v1.") : NULL;

        release = mark ? mark + 2 : NULL;
    }
    return release && (text_equal(release, "latest") ||
                       text_compare_natural(release, SELF_BINDING_RELEASE) >= 0);
}

static struct json *add_storage_command(struct json *commands, const char *verb)
{
    struct json *command = json_append(commands, json_new_array());

    json_append(command, json_new_string("apiclient"));
    json_append(command, json_new_string("ephemeral-storage"));
    json_append(command, json_new_string(verb));
    return command;
}

static void add_instance_store(struct json *root, const struct boot_node *node)
{
    static const char *const directories[] = {"--dirs", "/var/lib/containerd", "/var/lib/kubelet",
                                              "/var/log/pods"};
    struct json *step =
        json_ensure_object(root, "settings.bootstrap-commands.000-mount-instance-storage");
    struct json *commands = json_ensure_array(step, "commands");

    json_set_string(step, "mode", "always");
    json_set_bool(step, "essential", true);
    add_storage_command(commands, "init");

    struct json *bind = add_storage_command(commands, "bind");

    if (!binds_by_itself(node))
        for (size_t i = 0; i < LENGTH(directories); i++)
            json_append(bind, json_new_string(directories[i]));
}

bool boot_write_bottlerocket(const struct boot_node *node, struct buf *out, struct error *err)
{
    /* Taints are not among these: one that the plan does not know of would keep its pods off. */
    static const char *const shared_tables[] = {"settings", "kubernetes", "node-labels",
                                                "bootstrap-commands", NULL};
    AUTO_JSON struct json *root = json_new_object();

    add_kubernetes(json_ensure_object(root, "settings.kubernetes"), node);
    if (node->raid0)
        add_instance_store(root, node);
    return toml_overlay(node->user_data, root, shared_tables, out, err) ||
           error_wrap(err, "spec.userData");
}
