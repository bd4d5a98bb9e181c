/* Who may read our own endpoints: the API server is asked, as by Kubernetes' own components.
 *
 * Whatever cannot be found out is a refusal. Answers are remembered for a short while. */
#pragma once

#include "kube/cluster.h"
#include "net/server.h"

struct kube_access;

/* All is borrowed. A review counts as a write, so these clusters must not need a Lease. */
struct kube_access_options {
    struct kube_cluster *authenticator; /* for TokenReviews; NULL takes bearers as anonymous */
    struct kube_cluster
        *authorizer;               /* for SubjectAccessReviews; NULL admits system:masters alone */
    const char *const *open_paths; /* for anyone; a final * matches any rest; NULL-terminated */
    int64_t token_ttl_ms;
    int64_t allowed_ttl_ms;
    int64_t denied_ttl_ms;
    struct log log;
};

struct kube_access *kube_access_new(struct platform *platform,
                                    const struct kube_access_options *options);

/* Free its operations first. */
void kube_access_free(struct kube_access *access);

/* `refusal` is NULL if the request may go on. Otherwise it holds a Status: 401, 403, 429 while too
 * many wait for the API server, or 500 if that could not be asked for permission. */
typedef void kube_access_fn(void *context, const struct server_response *refusal);

/* `request` must outlive the operation. */
struct operation *kube_access_check(struct kube_access *access,
                                    const struct server_request *request, kube_access_fn *done,
                                    void *context);
