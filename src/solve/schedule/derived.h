/* How picture.c keeps derived.c and census.c up to date, and what those two share. */
#pragma once

#include "solve/schedule/picture.h"

/* Counts towards the size at which derived data is dropped. */
void derived_weigh(struct picture *picture, size_t bytes);
size_t derived_weight(const struct picture *picture);

/* Makes room for what has to be derived again after any drop. */
void derived_excuse(struct picture *picture, size_t bytes);
void derived_note_arrival(struct picture *picture);
bool derived_is_excessive(const struct picture *picture);
void derived_drop(struct picture *picture);

/* Holds the atom for as long as derived data lasts. */
void derived_keep_atom(struct picture *picture, const struct atom *atom);

/* The domain's number, or 0 if no node has had that value. */
uint32_t domains_number(const struct domains *domains, const struct atom *value);

/* A slot has a new Node, or a new version of one. The first may drop derived data. */
void derived_relabel(struct picture *picture, const struct node_info *info);
void derived_measure(struct picture *picture, const struct node_info *info);

/* After the pod has joined or left `info->pods`. */
void derived_move_pod(struct picture *picture, const struct node_info *info, const struct pod *pod,
                      int32_t change);

void counts_begin(struct picture *picture);
bool counts_select_namespaces(const struct picture *picture);

/* Counts a Node in, before its pods, or out, after them. */
void counts_move_node(struct picture *picture, const struct node_info *info, int32_t change);
void counts_move_pod(struct picture *picture, const struct node_info *info, const struct pod *pod,
                     int32_t change);
void counts_try_pod(struct picture *picture, const struct node_info *info, const struct pod *pod,
                    int32_t change);
void counts_move_nominee(struct picture *picture, const struct pod *pod, int32_t change);
