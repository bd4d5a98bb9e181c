/* One-line manifests for the solver's tests. Each `extra` is further fields, each ending with a
 * comma. */
#pragma once

#define CLASS_REF "nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}"

#define REQUIRE(types)                                                                      \
    "requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}, " \
    "{key: node.kubernetes.io/instance-type, operator: In, values: [" types "]}]"

#define POOL(name, types, extra, template_extra)                                      \
    "---\n{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: " name "}, " \
    "spec: {" extra " template: {spec: {" template_extra CLASS_REF ", " REQUIRE(types) "}}}}\n"

#define CONTAINER(cpu) \
    "containers: [{name: app, image: app, resources: {requests: {cpu: " cpu "}}}]"

#define WORKLOAD(kind, name, replicas, cpu, extra)                                            \
    "---\n{apiVersion: apps/v1, kind: " kind ", metadata: {name: " name "}, spec: {" replicas \
    " selector: {matchLabels: {app: " name "}}, template: {metadata: {labels: {app: " name    \
    "}}, spec: {" extra                                                                       \
    CONTAINER(cpu) "}}}}\n"

#define DEPLOYMENT(name, replicas, cpu, extra) \
    WORKLOAD("Deployment", name, "replicas: " #replicas ",", cpu, extra)

#define DAEMON_SET(name, cpu, extra) WORKLOAD("DaemonSet", name, "", cpu, extra)

#define NODE(name, cpu, metadata_extra)                                                 \
    "---\n{apiVersion: v1, kind: Node, metadata: {" metadata_extra " name: " name "}, " \
    "status: {allocatable: {cpu: " cpu ", memory: 64Gi, pods: 110}}}\n"

#define BOUND_POD(name, node, cpu, metadata_extra)                                     \
    "---\n{apiVersion: v1, kind: Pod, metadata: {" metadata_extra " name: " name "}, " \
    "spec: {nodeName: " node ", " CONTAINER(cpu) "}, status: {phase: Running}}\n"
