/* The hash of an EC2NodeClass, as Karpenter's AWS provider computes it under version v5. */
#pragma once

#include "codec/shape_hash.h"

#define ANNOTATION_EC2_CLASS_HASH "karpenter.k8s.aws/ec2nodeclass-hash"

/* `ca_bundle` is the cluster's certificate authority in base64, or "". */
struct spec_hash ec2_class_hash(const struct json *class, const char *ca_bundle,
                                struct arena *arena);
