#include "cloud/aws/api/services.h"

#include "base/text.h"

const struct aws_service_facts AWS_SERVICES[AWS_SERVICE_COUNT] = {
    [AWS_EC2] = {"ec2", "AWS_ENDPOINT_URL_EC2", AWS_PROTOCOL_EC2, "2016-11-15", NULL, "nextToken",
                 "NextToken"},
    [AWS_IAM] = {"iam", "AWS_ENDPOINT_URL_IAM", AWS_PROTOCOL_QUERY, "2010-05-08", NULL, "Marker",
                 "Marker"},
    [AWS_STS] = {"sts", "AWS_ENDPOINT_URL_STS", AWS_PROTOCOL_QUERY, "2011-06-15"},
    [AWS_SSM] = {"ssm", "AWS_ENDPOINT_URL_SSM", AWS_PROTOCOL_JSON, "1.1", "AmazonSSM", "NextToken",
                 "NextToken"},
    [AWS_SQS] = {"sqs", "AWS_ENDPOINT_URL_SQS", AWS_PROTOCOL_JSON, "1.0", "AmazonSQS", "NextToken",
                 "NextToken"},
    [AWS_PRICING] = {"pricing", "AWS_ENDPOINT_URL_PRICING", AWS_PROTOCOL_JSON, "1.1",
                     "AWSPriceListService", "NextToken", "NextToken"},
    [AWS_EKS] = {"eks", "AWS_ENDPOINT_URL_EKS", AWS_PROTOCOL_REST},
};

struct partition {
    const char *region_prefix;
    const char *name;
    const char *domain;
    const char *dual_stack_domain;
    const char *iam_region;
};

static const struct partition PARTITIONS[] = {
    {"cn-", "aws-cn", "amazonaws.com.cn", "api.amazonwebservices.com.cn", "cn-north-1"},
    {"us-gov-", "aws-us-gov", "amazonaws.com", "api.aws", "us-gov-west-1"},
    {"us-iso-", "aws-iso", "c2s.ic.gov", "api.aws.ic.gov", "us-iso-east-1"},
    {"us-isob-", "aws-iso-b", "sc2s.sgov.gov", "api.aws.scloud", "us-isob-east-1"},
    {"eu-isoe-", "aws-iso-e", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk", "eu-isoe-west-1"},
    {"us-isof-", "aws-iso-f", "csp.hci.ic.gov", "api.aws.hci.ic.gov", "us-isof-south-1"},
    {"eusc-", "aws-eusc", "amazonaws.eu", "api.amazonwebservices.eu", "eusc-de-east-1"},
    {"", "aws", "amazonaws.com", "api.aws", "us-east-1"},
};

static const struct partition *partition_of(const char *region)
{
    const struct partition *partition = PARTITIONS;

    while (!text_starts_with(region ? region : "", partition->region_prefix))
        partition++;
    return partition;
}

const char *aws_partition_of(const char *region)
{
    return partition_of(region)->name;
}

static bool is_in(const char *region, const char *partition)
{
    return text_equal(aws_partition_of(region), partition);
}

/* Prices are served from a few regions, and credentials hold only within their partition. */
static const char *pricing_region(const char *region)
{
    if (is_in(region, "aws-cn"))
        return "cn-northwest-1";
    if (!is_in(region, "aws"))
        return region;
    if (text_starts_with(region, "ap-"))
        return "ap-south-1";
    return text_starts_with(region, "eu-") ? "eu-central-1" : "us-east-1";
}

const char *aws_service_region(enum aws_service service, const char *region)
{
    if (service == AWS_IAM)
        return partition_of(region)->iam_region;
    return service == AWS_PRICING ? pricing_region(region) : region;
}

/* What follows the service's name in a host. */
static const char *host_region(enum aws_service service, const char *region, bool dual_stack)
{
    if (service == AWS_IAM && is_in(region, "aws-us-gov"))
        return "us-gov";
    if (service == AWS_IAM && dual_stack)
        return text_starts_with(aws_partition_of(region), "aws-iso") ? "" : "global";
    if (service == AWS_IAM && is_in(region, "aws"))
        return "";
    return aws_service_region(service, region);
}

const char *aws_service_url(struct arena *arena, enum aws_service service, const char *region,
                            struct aws_variant variant)
{
    const struct partition *partition = partition_of(region);
    const char *name = service == AWS_PRICING ? "api.pricing" : AWS_SERVICES[service].name;
    const char *place = host_region(service, region, variant.dual_stack);

    /* GovCloud's ordinary endpoints are its FIPS ones. */
    if (is_in(region, "aws-us-gov") && (service == AWS_IAM || !variant.dual_stack))
        variant.fips = false;
    if (variant.fips && service == AWS_EKS && !variant.dual_stack && is_in(region, "aws"))
        name = "fips.eks";
    else if (variant.fips)
        name = arena_printf(arena, "%s-fips", name);
    return arena_printf(arena, "https://%s.%s%s%s", name, place, *place ? "." : "",
                        variant.dual_stack ? partition->dual_stack_domain : partition->domain);
}
