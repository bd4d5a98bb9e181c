/* The sources are Karpenter's, so that nodes boot alike under either program. */
#include "cloud/aws/class/facts.h"

#include <string.h>

#include "base/text.h"
#include "kube/call.h"
#include "net/encoding.h"

#define FACTS_PERIOD_MS (5 * MINUTE_MS)

static void on_cluster(void *errand, const struct aws_reply *reply)
{
    const struct json *cluster = json_get(reply->body, "cluster");
    struct error err = reply->error;

    if (!err.kind && !*text_at(cluster, "endpoint"))
        error_set(&err, ERROR_FAILED, "eks:DescribeCluster gave no endpoint");
    if (err.kind)
        errand_fail(errand, &err);
    else
        errand_answer(errand, cluster);
}

static void ask_eks(struct inquiry *inquiry)
{
    SCOPED_BUF(path);

    buf_add_text(&path, "/clusters/");
    url_escape(&path, inquiry->aws->options.cluster_name);
    errand_call(errand_new(inquiry, sizeof(struct errand)),
                &(struct aws_request){AWS_EKS, "DescribeCluster", .path = buf_text(&path)},
                on_cluster);
}

/* EKS's servers give their minor version as "34+". */
static void on_version(void *context, const struct kube_reply *reply)
{
    struct errand *errand = context;
    const char *minor = text_at(reply->object, "minor");
    int digits = (int)strspn(minor, "0123456789");
    struct error err = reply->error;

    if (!err.kind && !digits)
        error_set(&err, ERROR_FAILED, "the API server's /version has no minor version");
    if (err.kind) {
        errand_fail(errand, &err);
        return;
    }

    AUTO_JSON struct json *version = json_new_string(
        arena_printf(&errand->arena, "%s.%.*s", text_at(reply->object, "major"), digits, minor));

    errand_answer(errand, version);
}

static void ask_version(struct inquiry *inquiry)
{
    static const struct kube_resource version = {"", "", "version", "Version"};
    struct errand *errand = errand_new(inquiry, sizeof(*errand));

    errand->call = kube_call(errand->aws->cluster, &(struct kube_request){KUBE_LIST, &version},
                             on_version, errand);
}

/* Without the Service, each image works out the address by itself. */
static void on_dns(void *errand, const struct kube_reply *reply)
{
    if (kube_reply_ok(reply))
        errand_answer(errand, reply->object);
    else if (reply->error.kind == ERROR_NOT_FOUND)
        errand_succeed(errand);
    else
        errand_fail(errand, &reply->error);
}

static void ask_dns(struct inquiry *inquiry)
{
    static const struct kube_resource services = {"", "v1", "services", "Service"};
    struct kube_request request = {KUBE_GET, &services, "kube-system", "kube-dns"};
    struct errand *errand = errand_new(inquiry, sizeof(*errand));

    errand->call = kube_call(errand->aws->cluster, &request, on_dns, errand);
}

static const char *first_of(struct arena *arena, const char *preferred, const char *other)
{
    return arena_strdup_or_null(arena, text_empty(preferred) ? other : preferred);
}

static void learn(struct inquiry *inquiry)
{
    struct fact_finder *finder = inquiry->context;
    struct aws *aws = finder->aws;
    struct aws_cluster_facts *facts = &aws->facts;
    struct arena *arena = &finder->arena;
    const struct json *cluster = finder->eks.answer;
    const struct json *network = json_get(cluster, "kubernetesNetworkConfig");
    const char *dns_ip = text_at(finder->dns.answer, "spec.clusterIP");

    if (inquiry->error.kind && inquiry->backoff.failures == 1)
        log_warn(&aws->log, "cannot learn about the cluster", "error", inquiry->error.text);
    arena_done(arena);
    facts->endpoint = first_of(arena, aws->options.cluster_endpoint, text_at(cluster, "endpoint"));
    facts->version = arena_strdup_or_null(arena, aws->options.eks_control_plane
                                                     ? text_at(cluster, "version")
                                                     : json_string(finder->version.answer));
    facts->service_cidr =
        first_of(arena, text_at(network, "serviceIpv4Cidr"), text_at(network, "serviceIpv6Cidr"));
    facts->dns_ip = text_equal(dns_ip, "None") ? NULL : arena_strdup_or_null(arena, dns_ip);
    facts->ipv6 = facts->dns_ip ? strchr(dns_ip, ':') != NULL
                                : text_equal(text_at(network, "ipFamily"), "ipv6");
    finder->changed(finder->context);
}

void fact_finder_init(struct fact_finder *finder, struct aws *aws, void (*changed)(void *context),
                      void *context)
{
    const char *ca_pem = kube_cluster_config(aws->cluster)->connection.ca_pem;

    *finder = (struct fact_finder){aws, .changed = changed, .context = context};
    if (!text_empty(aws->options.cluster_ca_bundle))
        buf_add_text(&finder->ca_bundle, aws->options.cluster_ca_bundle);
    else if (ca_pem)
        base64_encode(&finder->ca_bundle, ca_pem, strlen(ca_pem));
    aws->facts.name = aws->options.cluster_name;
    aws->facts.ca_bundle = buf_text(&finder->ca_bundle);

    inquiry_init(&finder->eks, aws, ask_eks, FACTS_PERIOD_MS, learn, finder);
    inquiry_init(&finder->version, aws, ask_version, FACTS_PERIOD_MS, learn, finder);
    inquiry_init(&finder->dns, aws, ask_dns, FACTS_PERIOD_MS, learn, finder);
    inquiry_pose_take(&finder->eks, json_new_object());
    inquiry_pose_take(&finder->dns, json_new_object());
    if (!aws->options.eks_control_plane)
        inquiry_pose_take(&finder->version, json_new_object());
}

void fact_finder_done(struct fact_finder *finder)
{
    inquiry_done(&finder->eks);
    inquiry_done(&finder->version);
    inquiry_done(&finder->dns);
    buf_done(&finder->ca_bundle);
    arena_done(&finder->arena);
}

bool fact_finder_settled(const struct fact_finder *finder)
{
    return !inquiry_is_open(&finder->eks) && !inquiry_is_open(&finder->version) &&
           !inquiry_is_open(&finder->dns);
}

const struct error *fact_finder_version_error(const struct fact_finder *finder)
{
    return finder->aws->options.eks_control_plane ? &finder->eks.error : &finder->version.error;
}
