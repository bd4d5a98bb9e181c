/* Keeps `aws->facts`: from the flags, the API server and EKS. */
#pragma once

#include "cloud/aws/class/inquiry.h"

struct fact_finder {
    struct aws *aws;
    struct inquiry eks;
    struct inquiry version;
    struct inquiry dns;
    struct buf ca_bundle;
    struct arena arena; /* of the facts that may change */
    void (*changed)(void *context);
    void *context;
};

/* The name and the CA bundle are known at once. */
void fact_finder_init(struct fact_finder *finder, struct aws *aws, void (*changed)(void *context),
                      void *context);
void fact_finder_done(struct fact_finder *finder);

/* Whether each source has answered or failed at least once. */
bool fact_finder_settled(const struct fact_finder *finder);

/* Why the version is not known. */
const struct error *fact_finder_version_error(const struct fact_finder *finder);
