/* The plugins VolumeRestrictions, NodeVolumeLimits, VolumeBinding and VolumeZone. */
#pragma once

#include "solve/schedule/attempt.h"

#define VOLUME_FILTER_KINDS                                                                   \
    (KIND_BIT(KIND_VOLUME_CLAIM) | KIND_BIT(KIND_VOLUME) | KIND_BIT(KIND_STORAGE_CLASS) |     \
     KIND_BIT(KIND_CSI_NODE) | KIND_BIT(KIND_VOLUME_ATTACHMENT) | KIND_BIT(KIND_CSI_DRIVER) | \
     KIND_BIT(KIND_STORAGE_CAPACITY))

struct volume_filters;

/* They listen to the picture, so no pod may move in it once they are freed. */
struct volume_filters *volume_filters_new(struct picture *picture);
void volume_filters_free(struct volume_filters *filters);

/* Starts on a pod. `*plugins` gets the PLUGIN_BITs of those that must see each node or, if all
 * nodes are rejected, of the one that rejects them. */
struct rejection volume_filters_begin(struct volume_filters *filters, const struct attempt *attempt,
                                      uint32_t *plugins);

/* For one of those plugins, while that attempt lasts. */
struct rejection volume_filters_check(struct volume_filters *filters, enum plugin plugin,
                                      const struct node_info *info);
