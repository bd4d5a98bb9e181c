/* The settings of an EC2NodeClass that decide how much room its nodes have. */
#pragma once

#include "catalog/ec2_spec.h"
#include "codec/json.h"
#include "model/resources.h"

struct ami_family {
    const char *name;          /* as in spec.amiFamily; an alias has it in lower case */
    const char *data_device;   /* the disk that holds pods' data; NULL: the last one */
    const char *windows_build; /* NULL for Linux */
    int64_t data_gib;
    int64_t disks;
    bool reserves_by_pods; /* reserved memory follows the pod limit, not the interfaces */
    bool ignores_pods_per_core;
};

/* A hard eviction threshold: an amount, or a share of the capacity. */
struct eviction_threshold {
    int64_t bytes;
    double percent;
};

struct ec2_class {
    const struct ami_family *family;
    int64_t max_pods;      /* -1 if unset */
    int64_t pods_per_core; /* 0 if unset */
    struct resources kube_reserved;
    struct resources system_reserved;
    struct eviction_threshold memory_eviction;
    struct eviction_threshold storage_eviction;
    int64_t disks;
    int64_t data_bytes;
    bool raid0;
    int64_t efa_interfaces; /* -1 if the class lists no interfaces */
    int64_t efa_on_default_card;

    /* The operator's settings, not the class's. ec2_class_read gives them their defaults. */
    double memory_overhead; /* the share of memory that the machine keeps */
    int64_t reserved_enis;
};

/* Reads a whole EC2NodeClass; NULL gives AL2023's defaults. Errors name the field. */
MUST_CHECK bool ec2_class_read(const struct json *object, struct arena *arena,
                               struct ec2_class *out, struct error *err);

/* By name, or by an alias such as al2023@latest; NULL if there is none. */
const struct ami_family *ec2_family_find(const char *name);

/* The AMI family that a class's spec names or implies by an alias; else "Custom". */
const char *ec2_family_name(const struct json *spec);

/* Amounts of the four resources that every node has. */
struct ec2_room {
    int64_t cpu_milli;
    int64_t memory;
    int64_t storage;
    int64_t pods;
};

struct ec2_room ec2_capacity(const struct ec2_class *class, const struct ec2_spec *spec);
struct ec2_room ec2_allocatable(const struct ec2_class *class, const struct ec2_spec *spec);
