/* User data for Amazon Linux: the user's parts, then one that joins the cluster. Coming last, its
 * settings win on AL2023, and on AL2 the user's scripts run before the kubelet starts. */
#include <string.h>

#include "base/text.h"
#include "cloud/aws/boot/mime.h"
#include "cloud/aws/boot/node.h"
#include "codec/encode.h"
#include "codec/yaml.h"

#define NODE_CONFIG_GROUP "node.eks.aws"
#define TYPE_NODE_CONFIG "application/" NODE_CONFIG_GROUP
#define TYPE_SCRIPT "text/x-shellscript"

/* The type of text that is not MIME; NULL on an error. A script can be valid YAML too. */
static const char *media_type_of(const char *text, bool has_nodeadm, struct error *err)
{
    if (text_starts_with(text, "#cloud-config"))
        return "text/cloud-config";
    if (text_starts_with(text, "#cloud-boothook"))
        return "text/cloud-boothook";
    if (!has_nodeadm || text_starts_with(text, "#!"))
        return TYPE_SCRIPT;

    struct error fault = {0};
    AUTO_JSON struct json *document = yaml_parse(text, strlen(text), &fault);

    if (!document && strstr(text, NODE_CONFIG_GROUP "/")) {
        /* What reads as an unknown alias may be a password. */
        int shown = (int)strcspn(fault.text, "*");

        error_set(err, ERROR_INVALID, "malformed NodeConfig: %.*s%s", shown, fault.text,
                  fault.text[shown] ? "is not usable" : "");
        return NULL;
    }
    return json_get(document, "apiVersion") || json_get(document, "kind") ? TYPE_NODE_CONFIG
                                                                          : TYPE_SCRIPT;
}

static bool add_users_parts(struct mime_archive *archive, const char *text, bool has_nodeadm,
                            struct error *err)
{
    const char *start = text + strspn(text, " \t\r\n");

    if (!*start)
        return true;
    if (mime_is_message(text))
        return mime_add_message(archive, text, err);
    if (text_starts_with(start, "#!") || text_starts_with(start, "#cloud-"))
        text = start;

    const char *type = media_type_of(text, has_nodeadm, err);

    if (type)
        mime_add_part(archive, type, text);
    return type != NULL;
}

static bool write_archive(const struct boot_node *node, const char *type, const struct buf *ours,
                          struct buf *out, struct error *err)
{
    SCOPED_MIME_ARCHIVE(archive);

    if (!add_users_parts(&archive, node->user_data, text_equal(type, TYPE_NODE_CONFIG), err))
        return error_wrap(err, "spec.userData");
    mime_add_part(&archive, type, buf_text(ours));
    mime_write(&archive, out);
    return true;
}

static struct json *node_config(const struct boot_node *node, const char *label_flag)
{
    struct json *config = json_new_object();

    json_set_string(config, "apiVersion", NODE_CONFIG_GROUP "/v1alpha1");
    json_set_string(config, "kind", "NodeConfig");

    struct json *cluster = json_ensure_object(config, "spec.cluster");
    struct json *kubelet = json_ensure_object(config, "spec.kubelet");
    struct json *settings = json_set(kubelet, "config", json_copy(node->kubelet));
    struct json *taints = json_ensure_array(settings, "registerWithTaints");

    json_set_string(cluster, "name", node->facts->name);
    json_set_string(cluster, "apiServerEndpoint", node->facts->endpoint);
    if (!text_empty(node->facts->ca_bundle))
        json_set_string(cluster, "certificateAuthority", node->facts->ca_bundle);
    json_set_string(cluster, "cidr", node->facts->service_cidr);
    VEC_EACH(taint, &node->taints)
        json_append(taints, taint_encode(taint));
    json_append(json_ensure_array(kubelet, "flags"), json_new_string(label_flag));
    if (node->raid0)
        json_set_string(json_ensure_object(config, "spec.instance.localStorage"), "strategy",
                        "RAID0");
    return config;
}

bool boot_write_al2023(const struct boot_node *node, struct buf *out, struct error *err)
{
    SCOPED_BUF(label_flag);
    SCOPED_BUF(yaml);

    if (text_empty(node->facts->service_cidr))
        return error_set(err, ERROR_NOT_READY,
                         "the cluster's service CIDR, which AL2023 needs, is not known yet");
    if (!boot_label_flag(node, &label_flag, err))
        return false;

    AUTO_JSON struct json *config = node_config(node, buf_text(&label_flag));

    yaml_write(&yaml, config);
    return write_archive(node, TYPE_NODE_CONFIG, &yaml, out, err);
}

static void add_shell_word(struct buf *out, const char *text)
{
    buf_add_text(out, " '");
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            buf_add_text(out, "'\\''");
        else
            buf_add_char(out, *c);
    }
    buf_add_char(out, '\'');
}

/* Adds nothing without a value. */
static void add_option(struct buf *out, const char *name, const char *value)
{
    if (text_empty(value))
        return;
    buf_printf(out, " \\\n  %s", name);
    add_shell_word(out, value);
}

bool boot_write_al2(const struct boot_node *node, struct buf *out, struct error *err)
{
    const char *dns = json_string(json_first(json_get(node->kubelet, "clusterDNS")));
    SCOPED_BUF(flags);
    SCOPED_BUF(script);

    if (!boot_kubelet_flags(node, &flags, err))
        return false;
    buf_add_text(&script, "#!/bin/bash -xe\n/etc/eks/bootstrap.sh");
    add_shell_word(&script, node->facts->name);
    add_option(&script, "--apiserver-endpoint", node->facts->endpoint);
    add_option(&script, "--b64-cluster-ca", node->facts->ca_bundle);
    if (node->facts->ipv6) {
        add_option(&script, "--ip-family", "ipv6");
        add_option(&script, "--service-ipv6-cidr", node->facts->service_cidr);
    }
    add_option(&script, "--dns-cluster-ip", dns);
    add_option(&script, "--use-max-pods", json_get(node->kubelet, "maxPods") ? "false" : NULL);
    add_option(&script, "--local-disks", node->raid0 ? "raid0" : NULL);
    add_option(&script, "--kubelet-extra-args", buf_text(&flags));
    buf_add_char(&script, '\n');
    return write_archive(node, TYPE_SCRIPT, &script, out, err);
}
