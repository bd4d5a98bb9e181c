/* What a node is told when it boots, in no family's format yet, and the writers of each format. */
#pragma once

#include "catalog/ec2_class.h"
#include "cloud/aws/boot/boot.h"

/* A member of spec.kubelet, and what the images call it. */
struct kubelet_setting {
    const char *field;
    enum json_type type;
    const char *flag;
    const char *bottlerocket; /* NULL if it has no such setting */
    char joiner;              /* in a flag, between a mapping's key and its value */
    bool bottlerocket_quotes; /* older releases take this number only as a string */
};

/* Ends with an entry that has no field. */
extern const struct kubelet_setting KUBELET_SETTINGS[];

/* Its mappings are in a fixed order. */
struct boot_node {
    const struct boot_input *input;
    const struct aws_cluster_facts *facts;
    const struct json *spec;
    const struct ami_family *family;
    bool raid0;
    const char *user_data; /* the user's own; "" if there is none */
    struct json *labels;
    struct json *kubelet; /* spec.kubelet, with the cluster's DNS and the type's pod limit */
    struct taints taints;
};

MUST_CHECK bool boot_node_read(const struct boot_input *input, struct arena *arena,
                               struct boot_node *out, struct error *err);

/* A copy of a mapping, in order of key. */
struct json *boot_sorted(const struct json *mapping);

typedef bool boot_writer_fn(const struct boot_node *node, struct buf *out, struct error *err);

MUST_CHECK boot_writer_fn boot_write_node, boot_write_bottlerocket, boot_write_al2023,
    boot_write_al2, boot_write_windows;

/* Append the kubelet's flag for labels, or all its flags. Images paste these into unit files and
 * command lines without escaping them, so text that would not stay one word there is refused. */
MUST_CHECK boot_writer_fn boot_label_flag, boot_kubelet_flags;
