/* The settings stay text here: the provider reads them, as it does a class's annotations. */
#include "cli/sim_flags.h"

#include "cloud/sim/sim.h"

#define SETTING(setting) FLAG_STRING, offsetof(struct sim_options, settings[setting])

static const struct flag flags[] = {
    {"sim-boot-time", SETTING(SIM_BOOT_TIME),
     "How long a machine takes from launch to Ready, give or take a quarter.", SIM_DEFAULT_BOOT,
     .value_name = "DURATION"},
    {"sim-startup-taint-time", SETTING(SIM_STARTUP_TAINT_TIME),
     "How long a Ready node keeps its startup taints. Never leaves them in place.",
     SIM_DEFAULT_STARTUP_TAINT, .value_name = "DURATION"},
    {"sim-zones", SETTING(SIM_ZONES),
     "Zones that an EC2NodeClass offers besides us-east-1a, b and c.", .value_name = "ZONE,..."},
    {"sim-spot-discount", SETTING(SIM_SPOT_DISCOUNT),
     "The share by which EC2 spot prices undercut on-demand ones; 0.6 if unset.",
     .value_name = "SHARE"},
    {"sim-no-capacity", SETTING(SIM_NO_CAPACITY),
     "Offerings that have no capacity, as TYPE/ZONE/CAPACITY-TYPE with shell wildcards, such as "
     "c5.* or */us-east-1a/spot.",
     .value_name = "PATTERN,..."},
    {"sim-no-capacity-rate", SETTING(SIM_NO_CAPACITY_RATE),
     "The chance, from 0 to 1, that an offering has no capacity when it is tried.",
     .value_name = "SHARE"},
    {"sim-never-join", SETTING(SIM_NEVER_JOIN),
     "Offerings whose machines launch but never register a Node.", .value_name = "PATTERN,..."},
    {"sim-never-join-rate", SETTING(SIM_NEVER_JOIN_RATE),
     "The chance, from 0 to 1, that a machine never registers a Node.", .value_name = "SHARE"},
    {"sim-namespace", FLAG_STRING, offsetof(struct sim_options, namespace),
     "The namespace of the ConfigMaps that stand for machines.", SIM_DEFAULT_NAMESPACE,
     .value_name = "NAME"},
    {"catalog", FLAG_STRING, offsetof(struct sim_options, catalog_path),
     "Instance types for every node class, as \"tenon catalog\" writes them.",
     .value_name = "FILE"},
    {"instance-types-file-path", FLAG_STRING, offsetof(struct sim_options, instance_types_path),
     "A JSON file of the instance types that a KWOKNodeClass offers.",
     .variable = "INSTANCE_TYPES_FILE_PATH", .value_name = "FILE"},
};

const struct flag_group sim_flags = {"Simulated cloud", flags, LENGTH(flags)};
