/* User data for Windows: the user's PowerShell, then the call that joins the cluster. */
#include <string.h>

#include "base/text.h"
#include "cloud/aws/boot/node.h"

#define CLOSING_TAG "</powershell>"

/* PowerShell takes U+2018 to U+201B for single quotes too. Returns the quote's length, or 0. */
static size_t quote_length(const char *text)
{
    const unsigned char *c = (const unsigned char *)text;

    if (c[0] == 0xe2 && c[1] == 0x80 && c[2] >= 0x98 && c[2] <= 0x9b)
        return 3;
    return c[0] == '\'';
}

/* Adds nothing without a value. */
static void add_parameter(struct buf *out, const char *name, const char *value)
{
    if (text_empty(value))
        return;
    buf_printf(out, " -%s '", name);
    for (const char *c = value; *c; c++) {
        buf_add(out, c, quote_length(c)); /* doubles a quote */
        buf_add_char(out, *c);
    }
    buf_add_char(out, '\'');
}

bool boot_write_windows(const struct boot_node *node, struct buf *out, struct error *err)
{
    SCOPED_BUF(flags);
    SCOPED_BUF(call);

    if (node->raid0)
        return error_set(err, ERROR_INVALID,
                         "spec.instanceStorePolicy: Windows images cannot set up RAID0");
    if (strcasestr(node->user_data, CLOSING_TAG))
        return error_set(err, ERROR_INVALID,
                         "spec.userData: write plain PowerShell, without " CLOSING_TAG);
    if (!boot_kubelet_flags(node, &flags, err))
        return false;
    buf_add_text(&call, "& \"$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1\"");
    add_parameter(&call, "EKSClusterName", node->facts->name);
    add_parameter(&call, "APIServerEndpoint", node->facts->endpoint);
    add_parameter(&call, "Base64ClusterCA", node->facts->ca_bundle);
    add_parameter(&call, "DNSClusterIP",
                  json_string(json_first(json_get(node->kubelet, "clusterDNS"))));
    add_parameter(&call, "KubeletExtraArgs", buf_text(&flags));
    if (strcasestr(call.data, CLOSING_TAG))
        return error_set(err, ERROR_INVALID, "the cluster's name or endpoint has " CLOSING_TAG);
    buf_printf(out, "<powershell>\n%s\n%s\n" CLOSING_TAG, node->user_data, call.data);
    return true;
}
