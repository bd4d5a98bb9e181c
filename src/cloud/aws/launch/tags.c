#include "cloud/aws/launch/tags.h"

#include "base/alloc.h"
#include "base/text.h"

bool tags_are_ours(const struct aws *aws, const struct json *tag_set)
{
    const char *cluster = aws_tag(tag_set, TAG_CLUSTER_NAME);

    if (!aws_tag(tag_set, TAG_NODE_POOL) || !aws_tag(tag_set, TAG_NODE_CLASS))
        return false;
    if (cluster)
        return text_equal(cluster, aws->options.cluster_name);

    /* Karpenter before 1.0 set only this one. */
    AUTO_FREE char *key = xprintf(TAG_CLUSTER_PREFIX "%s", aws->options.cluster_name);

    return text_equal(aws_tag(tag_set, key), "owned");
}

void tags_filter_cluster(const struct aws *aws, struct json *parameters)
{
    aws_add_filter(parameters, "tag:" TAG_CLUSTER_NAME, aws->options.cluster_name);
}
