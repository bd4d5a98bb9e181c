"""Karpenter 1.14's stable and beta metrics, and the environment that its chart gives it."""

import re
from collections import defaultdict

CHART_ENVIRONMENT = {
    "KUBERNETES_MIN_VERSION": "1.19.0-0",
    "KARPENTER_SERVICE": "karpenter",
    "LOG_LEVEL": "info",
    "LOG_OUTPUT_PATHS": "stdout",
    "LOG_ERROR_OUTPUT_PATHS": "stderr",
    "METRICS_PORT": "8080",
    "HEALTH_PROBE_PORT": "8081",
    "SYSTEM_NAMESPACE": "kube-system",
    "CPU_REQUESTS": "0",
    "MEMORY_LIMIT": "7516192768",
    "FEATURE_GATES": "ReservedCapacity=true,SpotToSpotConsolidation=false,NodeRepair=false,"
    "NodeOverlay=false,StaticCapacity=false,CapacityBuffer=false",
    "BATCH_MAX_DURATION": "10s",
    "BATCH_IDLE_DURATION": "1s",
    "PREFERENCE_POLICY": "Respect",
    "MIN_VALUES_POLICY": "Strict",
    "CLUSTER_NAME": "prod",
    "VM_MEMORY_OVERHEAD_PERCENT": "0.075",
    "RESERVED_ENIS": "0",
    "IGNORE_DRA_REQUESTS": "true",
    "AMI_REFRESH_INTERVAL": "1m",
    "SUBNET_REFRESH_INTERVAL": "1m",
}

NODE = (
    "node_name managed phase nodepool arch os zone region instance_type capacity_type windows_build"
)
POD = "name namespace owner node nodepool zone arch capacity_type instance_type"
COMMAND = "decision reason consolidation_type"
OFFERING = "instance_type capacity_type zone"
QUEUE = "controller name"
CALL = "service action code"
PER_NODE = ("allocatable", "system_overhead", "total_pod_requests", "total_pod_limits")
PER_DAEMON = ("total_daemon_requests", "total_daemon_limits")


def _operator(kind, extra):
    change = f"type status reason {extra}"
    condition = f"name namespace {change}"
    return {
        f"operator_{kind}_status_condition_count": f"gauge {condition}",
        f"operator_{kind}_status_condition_current_status_seconds": f"gauge {condition}",
        f"operator_{kind}_status_condition_transitions_total": f"counter {change}",
        f"operator_{kind}_status_condition_transition_seconds": f"histogram type status {extra}",
        f"operator_{kind}_termination_current_time_seconds": f"gauge name namespace {extra}",
        f"operator_{kind}_termination_duration_seconds": f"histogram {extra}",
    }


def _prefixed(prefix, table):
    return {prefix + name: shape for name, shape in table.items()}


# Each family's type, then its labels.
FAMILIES = {
    **_prefixed(
        "karpenter_",
        {
            "build_info": "gauge version",
            "cluster_state_node_count": "gauge",
            "cluster_state_synced": "gauge",
            "cluster_state_unsynced_time_seconds": "gauge",
            "nodeclaims_created_total": "counter reason nodepool min_values_relaxed",
            "nodeclaims_terminated_total": "counter nodepool capacity_type zone",
            "nodeclaims_termination_duration_seconds": "histogram nodepool",
            "nodeclaims_instance_termination_duration_seconds": "histogram nodepool",
            "nodes_created_total": "counter nodepool zone",
            "nodes_terminated_total": "counter nodepool zone",
            "nodes_termination_duration_seconds": "summary nodepool",
            **{f"nodes_{name}": f"gauge resource_type {NODE}" for name in PER_NODE + PER_DAEMON},
            "pods_state": f"gauge {POD} managed scheduled phase ready",
            "pods_startup_duration_seconds": "summary",
            "scheduler_queue_depth": "gauge controller scheduling_id",
            "scheduler_scheduling_duration_seconds": "histogram controller",
            "interruption_received_messages_total": "counter message_type",
            "interruption_deleted_messages_total": "counter",
            "interruption_message_queue_duration_seconds": "histogram",
            "interruption_instance_status_unhealthy_total": "counter category",
        },
    ),
    **_prefixed(
        "karpenter_voluntary_disruption_",
        {
            "decisions_total": f"counter {COMMAND}",
            "queue_failures_total": f"counter {COMMAND}",
            "eligible_nodes": "gauge reason",
            "decision_evaluation_duration_seconds": "histogram reason consolidation_type",
            "consolidation_timeouts_total": "counter consolidation_type",
        },
    ),
    **_prefixed(
        "karpenter_cloudprovider_",
        {
            "duration_seconds": "histogram controller method provider",
            "errors_total": "counter controller method provider error",
            "instance_type_cpu_cores": "gauge instance_type",
            "instance_type_memory_bytes": "gauge instance_type",
            "instance_type_offering_available": f"gauge {OFFERING}",
            "instance_type_offering_price_estimate": f"gauge {OFFERING}",
            "batcher_batch_size": "histogram batcher",
            "batcher_batch_time_seconds": "histogram batcher",
        },
    ),
    **_operator("ec2nodeclass", ""),
    **_operator("nodepool", ""),
    **_operator("nodeclaim", "karpenter_k8s_aws_ec2nodeclass karpenter_sh_nodepool"),
    **_operator(
        "node", "karpenter_k8s_aws_ec2nodeclass karpenter_sh_nodepool karpenter_sh_initialized"
    ),
    "controller_runtime_active_workers": "gauge controller",
    "controller_runtime_reconcile_total": "counter controller result",
    "controller_runtime_reconcile_errors_total": "counter controller",
    "controller_runtime_reconcile_time_seconds": "histogram controller",
    "workqueue_adds_total": f"counter {QUEUE}",
    "workqueue_retries_total": f"counter {QUEUE}",
    "workqueue_depth": f"gauge {QUEUE} priority",
    "workqueue_longest_running_processor_seconds": f"gauge {QUEUE}",
    "workqueue_unfinished_work_seconds": f"gauge {QUEUE}",
    "workqueue_queue_duration_seconds": f"histogram {QUEUE}",
    "workqueue_work_duration_seconds": f"histogram {QUEUE}",
    "client_go_request_total": "counter code method",
    "client_go_request_duration_seconds": "histogram verb group version kind subresource",
    "leader_election_master_status": "gauge name",
    "leader_election_slowpath_total": "counter name",
    "aws_sdk_go_request_total": f"counter {CALL}",
    "aws_sdk_go_request_attempt_total": f"counter {CALL}",
    "aws_sdk_go_request_duration_seconds": f"histogram {CALL}",
    "aws_sdk_go_request_attempt_duration_seconds": f"histogram {CALL}",
    "aws_sdk_go_request_retry_count": f"histogram {CALL}",
}

LABEL = re.compile(r'([a-zA-Z_]\w*)="((?:[^"\\]|\\.)*)"')
SAMPLE = re.compile(rf"([a-zA-Z_]\w*)(\{{(?:{LABEL.pattern},?)+\}})? (\S+)")


class Scrape:
    """A scrape, which must be well formed and agree with FAMILIES in what it has of them."""

    def __init__(self, text):
        self.types = {}
        self._samples = defaultdict(dict)
        family = None
        for line in text.splitlines():
            if line.startswith("# TYPE "):
                _, _, family, kind = line.split()
                assert family not in self.types, line
                self.types[family] = kind
            elif not line.startswith("# HELP "):
                self._add(family, line)

    def _add(self, family, line):
        sample = SAMPLE.fullmatch(line)
        assert sample, line
        name, pairs = sample[1], LABEL.findall(sample[2] or "")
        assert name.removeprefix(family) in ("", "_bucket", "_sum", "_count"), line
        assert len(dict(pairs)) == len(pairs), line
        assert frozenset(pairs) not in self._samples[name], line
        self._samples[name][frozenset(pairs)] = float(sample[5])
        if family in FAMILIES:
            kind, *labels = FAMILIES[family].split()
            assert self.types[family] == kind, line
            assert dict(pairs).keys() >= set(labels), line

    def values(self, sample, /, **labels):
        """Those of the samples of that name which have these labels."""
        wanted = set(labels.items())
        return [value for pairs, value in self._samples[sample].items() if pairs >= wanted]
