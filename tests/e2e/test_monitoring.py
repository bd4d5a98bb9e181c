"""deploy/monitoring, in a real Prometheus that scrapes a leader, a standby and Cluster API."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from support import manifests as m
from support.fleet import QUICK, name_of, wait_running
from support.monitoring import ALERTS, PANELS, Prometheus
from support.tenon import ROOT, Tenon
from tools.localcluster import Ports

TYPE = "node.kubernetes.io/instance-type"
SELECTOR = re.compile(r"(\w+)\{([^}]*)\}")
GROUPING = re.compile(r"\b(?:by|on) \(([^)]*)\)")
# These need a wrong clock and a lost fleet, so their declarations stand in for their series.
DECLARED_IN = {
    "tenon_clock_ahead": "src/kube/clock.c",
    "tenon_removals_held_total": "src/control/autoscaler/brake.c",
}
# The series that the manual says may be dropped.
(DROPPED,) = re.findall(r"regex: (.*)", (ROOT / "docs/monitoring.md").read_text())


@pytest.fixture
def start_prometheus(tmp_path: Path) -> Iterator[Callable[..., Prometheus]]:
    def start(jobs: dict[str, list[Tenon]]) -> Prometheus:
        server = Prometheus(tmp_path, cleanup.enter_context(closing(Ports())).take(), jobs)
        cleanup.callback(server.stop)
        return server

    with ExitStack() as cleanup:
        yield start


def expand(expression: str, window: str) -> str:
    """As Grafana would, with every job selected."""
    return re.sub(r"\$__(rate_)?interval", window, expression).replace("$job", "(tenon|tenon-capi)")


def legend(template: str, labels: dict[str, str]) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda name: labels.get(name[1], ""), template)


def served_labels(prometheus: Prometheus, metric: str) -> set[str]:
    if metric in DECLARED_IN:
        source = (ROOT / DECLARED_IN[metric]).read_text()
        found = re.search(rf'"{metric}",\s*"[^"]*",\s*(?:NULL|METRIC_LABELS\((.*?)\))', source)
        assert found, metric
        return {"job", "instance", *re.findall(r"\w+", found[1] or "")}
    return {label for labels, _ in prometheus.query(metric) for label in labels}


def check_names(prometheus: Prometheus, expression: str, caption: str) -> None:
    """The caption is a legend or a summary, which may name only labels that the result has."""
    known: set[str] = set()
    for metric, matchers in SELECTOR.findall(expression):
        labels = served_labels(prometheus, metric)
        assert labels, f"{metric} is not served"
        assert {"job"} <= set(re.findall(r'(\w+)[=!~]+"', matchers)) <= labels, expression
        assert not re.fullmatch(DROPPED, metric)
        known |= labels
    groupings = [set(names.split(", ")) for names in GROUPING.findall(expression)]
    assert all(names <= known for names in groupings), expression
    for label in re.findall(r"(?:\{\{|\$labels\.)(\w+)", caption):
        assert label in groupings[0], caption


@pytest.mark.parametrize("generation", ["v1beta2"])
def test_queries_find_what_happened(
    api: Any, capi: Any, start_tenon: Any, start_capi: Any, start_prometheus: Any
) -> None:
    flags = (
        *(*QUICK, "--scheduler-config", ROOT / "examples/scheduler/second.yaml"),
        *("--sim-no-capacity", "m5.large"),
    )
    tenon = start_tenon(*flags)
    jobs = {"tenon": [tenon, start_tenon(*flags)], "tenon-capi": [start_capi()]}
    prometheus = start_prometheus(jobs)

    def all_scraped() -> bool:
        prometheus.require_running()
        with suppress(OSError, ValueError):
            return [value for _, value in prometheus.query("up")] == [1, 1, 1]
        return False

    tenon.eventually(all_scraped)
    began = time.time()

    def shown(title: str) -> dict[str, float]:
        """A panel's values by their legends, in an interval that covers the whole story."""
        (panel,) = (panel for panel in PANELS if panel["title"] == title)
        now = time.time()
        window = f"{int((now - began) * 1000)}ms"
        return {
            legend(target["legendFormat"], labels): value
            for target in panel["targets"]
            for labels, value in prometheus.query(expand(target["expr"], window), time=str(now))
        }

    def expect(title: str, values: dict[str, float]) -> None:
        tenon.eventually(lambda: shown(title) == pytest.approx(values), f"{title}: {values}")

    # One pool has no capacity. The other fills up to its limit, and loses a node.
    def pool(name: str, kind: str, **spec: Any) -> Any:
        budgets = {"consolidateAfter": "Never", "budgets": [{"nodes": "3"}]}
        return m.node_pool(name, [m.requirement(TYPE, "In", kind)], disruption=budgets, **spec)

    capi.add_cluster()
    api.apply_all(
        m.ec2_node_class(),
        pool("scarce", "m5.large", weight=10),
        pool("full", "c5.large", limits={"cpu": "4"}),
    )
    tenon.eventually(lambda: all(map(m.is_true, api.list("NodePool"))), "pools to be Ready")
    api.apply(m.deployment("web", 2, cpu="1500m", schedulerName="tenon"))
    api.apply(m.pod("huge", cpu="64", schedulerName="tenon"))
    wait_running(tenon, api, "web", 2)
    lost = name_of(api.list("Node")[0])
    api.delete("Node", lost)
    tenon.eventually(lambda: not api.get("Node", lost), "the drain")
    wait_running(tenon, api, "web", 2)

    nodes = api.list("Node")
    cost = sum(float(node["metadata"]["annotations"]["tenon.sh/price"]) for node in nodes)
    cores = sum(int(node["status"]["allocatable"]["cpu"].removesuffix("m")) for node in nodes)
    for title, value in {
        "Cost per hour": cost,
        "Cost per month": cost * 730,
        "Nodes": 2,
        "CPU requested": 100 * 3000 / cores,
        "Pods waiting": 1,
        "Replicas down": 0,
        "Leases not held": 0,
    }.items():
        expect(title, {title: value})
    expect("Hourly cost by pool", {"full": cost, "scarce": 0})
    expect("Use of pool limits", {"full cpu": 1})
    expect("Pods without a node", {"waiting": 1, "fit no pool": 1})
    expect("Pods evicted", {"Forceful Termination": 1})
    tenon.eventually(lambda: shown("Claims created")["full provisioned"] == 3, "three launches")
    refused = shown("Claims created")["scarce provisioned"]
    expect("Claims removed", {"scarce insufficient_capacity": refused})
    assert shown("Cloud errors")["Create InsufficientCapacityError"] == refused
    tenon.eventually(lambda: set(shown("Budget left").values()) == {3}, "whole budgets")
    tenon.eventually(lambda: shown("Refusals").get("NodeResourcesFit") == 1, "one refusal")
    assert shown("Cluster API runs")["cluster"] > 0
    assert len(shown("Memory")) == 3

    for panel in PANELS:
        # Whether a write met a conflict is chance.
        if panel["title"] != "Controller errors":
            tenon.eventually(partial(shown, panel["title"]), panel["title"])
        for target in panel["targets"]:
            prometheus.query(expand(target["expr"], "1m"))
            check_names(prometheus, target["expr"], target["legendFormat"])
    for rule in ALERTS.values():
        check_names(prometheus, rule["expr"], rule["annotations"]["summary"])

    def active() -> set[str]:
        return {name for name, rule in ALERTS.items() if prometheus.query(rule["expr"])}

    assert active() == {"TenonPoolNearLimit"}
    (group,) = prometheus.get("rules")["groups"]
    assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(ALERTS, "ok")

    # With less patience, and with a reason and a condition that the story has, these hold too.
    for alert, old, new, labels in [
        ("TenonPodsPending", "> 600", "> 0", {}),
        (
            "TenonLaunchesFailing",
            "nodeclass_not_ready",
            "insufficient_capacity",
            {"nodepool": "scarce", "reason": "insufficient_capacity"},
        ),
        ("TenonDriftHalted", 'type="DriftHalted"', 'type="Ready", name="full"', {"name": "full"}),
    ]:
        found = prometheus.query(ALERTS[alert]["expr"].replace(old, new))
        assert found == [({"job": "tenon"} | labels, 1)], alert

    assert jobs["tenon-capi"][0].stop() == 0
    tenon.eventually(lambda: active() == {"TenonPoolNearLimit", "TenonDown"}, "the job to be down")
    expect("Replicas down", {"Replicas down": 1})
