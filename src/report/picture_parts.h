/* What the picture's writers share. */
#pragma once

#include "base/map.h"
#include "report/picture.h"

/* Most of a large cluster repeats itself. Such values are written once, in the list `shared`, and
 * stand elsewhere as their place in it. */
struct painter {
    const struct picture *picture;
    struct arena *arena;
    struct buf shared;
    struct map *places;    /* by JSON text */
    struct map *shapes;    /* the places of pods' shapes, by what they are made of */
    struct map *fates;     /* by host: the reason for which the plan removes it */
    struct map *arrivals;  /* by host: a struct pod_vector */
    double unlisted_price; /* of the pools' nodes that only their annotation prices */
    double outside_price;  /* of the nodes outside the pools */
};

uint32_t painter_share(struct painter *painter, const struct json *value);
uint32_t painter_share_take(struct painter *painter, struct json *value);

/* A list of the places of "key=value" texts. */
struct json *painter_labels(struct painter *painter, const struct labels *labels);

/* Appends the place of the pod's shape, a comma and its name. */
void painter_write_pod(struct painter *painter, struct buf *out, const struct pod *pod);

/* Appends the array of real and planned nodes, and adds up the two prices. */
void painter_write_nodes(struct painter *painter, struct buf *out);
