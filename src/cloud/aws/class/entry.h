/* What the resolver keeps for each class, shared by the files of this folder. */
#pragma once

#include "cloud/aws/class/facts.h"

#define FINALIZER_EC2_CLASS "karpenter.k8s.aws/termination"

/* Each has a condition. Those before PART_PROFILE only read, so a standby keeps them too. */
enum part {
    PART_SUBNETS,
    PART_SECURITY_GROUPS,
    PART_IMAGES,
    PART_RESERVATIONS,
    PART_PLACEMENT_GROUP,
    PART_LAUNCH_TEMPLATE,
    PART_PROFILE,
    PART_VALIDATION,
    PART_COUNT,
};

struct class_entry {
    struct aws_class class;
    struct aws *aws;
    struct inquiry parts[PART_COUNT];
    struct inquiry write;   /* of the finalizer or the status */
    struct inquiry removal; /* once it is being deleted */
    struct inquiry blocks;  /* while a capacity block is expiring */
    struct json *validated; /* the selection that the last dry run began with */

    bool answered[PART_COUNT]; /* ever, in this process */
    bool current;              /* `class.resolved` is what the latest spec selects */
    int64_t reserved_doubt_ms; /* monotonic; until then, instances may show an ended reservation */
};

struct aws_resolver {
    struct aws *aws;
    struct fact_finder facts;
    struct inquiry sweep;
    struct inquiry stray_blocks;
};

static inline struct class_entry *class_entry_of(struct aws_class *class)
{
    return class ? CONTAINER_OF(class, struct class_entry, class) : NULL;
}

/* selection.c */

/* From the answers of all parts before PART_PROFILE, and of that one if it has any. */
struct aws_resolved *resolved_new(const struct class_entry *entry);

/* Accepts NULL. */
void resolved_free(const struct aws_resolved *resolved);

/* The status's members other than conditions. One that is not known is left out, and one that is
 * known to be empty is null. */
struct json *selection_encode(const struct class_entry *entry);

/* Without an answer before it, a leader's first is held against what the status records, or one
 * short list after a restart would be drift. Call it whenever a part's errand has ended. */
void selection_check_first(struct class_entry *entry);

/* status.c */

const char *part_condition(enum part part);

/* The merge patch that brings the stored status up to date, or NULL if it is. */
struct json *class_status_patch(const struct class_entry *entry);

/* validation.c */

/* The inquiry's context is the entry, which must be current. */
void ask_validation(struct inquiry *inquiry);

/* finalizer.c */

bool class_has_finalizer(const struct json *class);

/* The merge patch that adds or removes the finalizer. */
struct json *class_finalizer_patch(const struct json *class, bool wanted);

/* Answers once the class has no claims, templates or profiles. The context is the entry. */
void ask_removal(struct inquiry *inquiry);
