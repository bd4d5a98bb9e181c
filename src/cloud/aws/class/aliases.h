/* Where SSM publishes the EKS-optimized images that an alias such as bottlerocket@latest means. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* The instance types that an image is for, as bits. */
enum image_variant {
    VARIANT_ANY = 1,
    VARIANT_STANDARD = 2, /* those with no GPU or accelerator */
    VARIANT_NVIDIA = 4,
    VARIANT_NEURON = 8,
    VARIANT_WINDOWS = 16,
};

struct image_parameter {
    const char *path;
    unsigned variants;
};

struct image_parameters {
    struct image_parameter *items;
    uint32_t count;
    uint32_t capacity;
};

/* Adds to `out`, in `arena`. False if the family has no images for this Kubernetes version. */
MUST_CHECK bool alias_parameters(const char *alias, const char *kubernetes, struct arena *arena,
                                 struct image_parameters *out, struct error *err);
