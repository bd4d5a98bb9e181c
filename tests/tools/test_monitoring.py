"""deploy/monitoring: each alert on made-up series under promtool, and the dashboard's form."""

import json
import subprocess
from itertools import product
from pathlib import Path

import pytest

from support.monitoring import ALERTS, ALERTS_FILE, DASHBOARD, PANELS, program_or_skip
from support.tenon import ROOT
from tools import prometheus


def promtool(*arguments: str | Path) -> str:
    command = [program_or_skip(prometheus.find_promtool), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def series(metric: str, instance: str = "a", job: str = "tenon", **labels: str) -> str:
    pairs = {"job": job, "instance": instance, **labels}
    return metric + "{" + ",".join(f'{key}="{value}"' for key, value in pairs.items()) + "}"


UP, STANDBY_UP = series("up"), series("up", "b")
STARTED = series("process_start_time_seconds")
LEADS, STANDBY_LEADS = (series("leader_election_master_status", i, name="lease") for i in "ab")
AGE = series("karpenter_pods_unbound_time_seconds", name="web")
QUEUE = series("karpenter_scheduler_queue_depth")
USAGE = series("karpenter_nodepools_usage", nodepool="p", resource_type="cpu")
LIMIT = series("karpenter_nodepools_limit", nodepool="p", resource_type="cpu")
CLOCK = series("tenon_clock_ahead")
# One sample a minute. Each case is judged at minute 80.
OLD = {UP: "1x80", STARTED: "-9999x80"}


def requests(code: str, values: str) -> dict[str, str]:
    name = "rest_client_requests_total"
    return {series(name, code="200"): "0+60x80", series(name, code=code): values}


def given_up(reason: str) -> str:
    return series("karpenter_nodeclaims_disrupted_total", nodepool="p", reason=reason)


def condition(kind: str) -> str:
    return series("operator_nodepool_status_condition_count", name="p", type=kind, status="True")


# An alert, what happened, its series, and the labels and summary if it fires.
Firing = tuple[dict[str, str], str]
Case = tuple[str, str, dict[str, str], Firing | None]


def counter_cases(alert: str, counter: str, firing: Firing) -> list[Case]:
    young = {UP: "_x75 1x5", STARTED: "_x75 4490x5"}
    newly_scraped = {UP: "_x75 1x5", STARTED: "_x75 -9999x5"}
    return [
        (alert, "first count", OLD | {counter: "_x80 1"}, firing),
        (alert, "later count", OLD | {counter: "1x78 2 2"}, firing),
        (alert, "count before the first scrape", young | {counter: "_x75 1x5"}, firing),
        (alert, "count after a restart", OLD | {counter: "5x70 stale _x5 1x3"}, firing),
        (alert, "old count", OLD | {counter: "_x40 1x40"}, None),
        (alert, "old count and new Prometheus", newly_scraped | {counter: "_x75 1x5"}, None),
    ]


JOB = {"job": "tenon"}
DOWN = JOB, "No replica of tenon answers scrapes."
CASES: list[Case] = [
    ("TenonDown", "all fail", {UP: "1x70 0x9", STANDBY_UP: "0x80"}, DOWN),
    ("TenonDown", "pods gone", {UP: "1x70 stale", series("up", job="tenon-capi"): "1x80"}, DOWN),
    ("TenonDown", "never scraped", {series("up", job="other"): "1x80"}, ({}, DOWN[1])),
    ("TenonDown", "one answers", {UP: "0x80", STANDBY_UP: "1x80"}, None),
    ("TenonDown", "restart", {UP: "1x77 0x2"}, None),
    (
        "TenonNoLeader",
        "only standbys",
        {LEADS: "1x70 0x9", STANDBY_LEADS: "0x80"},
        (JOB | {"name": "lease"}, "No replica of tenon holds the Lease lease."),
    ),
    ("TenonNoLeader", "failover", {LEADS: "1x70 0x9", STANDBY_LEADS: "0x72 1x7"}, None),
    (
        "TenonNoLeader",
        "another program",
        {series("leader_election_master_status", job="other", name="lease"): "0x80"},
        None,
    ),
    *(
        (
            "TenonApiRequestsFailing",
            code,
            requests(code, "_x60 1+60x20"),
            (JOB, "50% of the API requests of tenon fail."),
        )
        for code in ("503", "403", "<error>")
    ),
    ("TenonApiRequestsFailing", "refused evictions", requests("429", "0+60x80"), None),
    ("TenonApiRequestsFailing", "a few", requests("500", "0+1x80"), None),
    (
        "TenonPodsPending",
        "stuck",
        {AGE: "_x60 0+60x20", QUEUE: "0x59 1x20"},
        (JOB, "1 pod(s) have had no node for over 10 minutes."),
    ),
    ("TenonPodsPending", "busy", {AGE: "90x80", QUEUE: "50x80"}, None),
    ("TenonPodsPending", "gated", {AGE: "0+60x80", QUEUE: "0x80"}, None),
    *(
        case
        for reason in ("launch_timeout", "registration_timeout", "nodeclass_not_ready")
        for case in counter_cases(
            "TenonLaunchesFailing",
            given_up(reason),
            (JOB | {"nodepool": "p", "reason": reason}, f"NodePool p gave up a launch ({reason})."),
        )
    ),
    ("TenonLaunchesFailing", "no spot", OLD | {given_up("insufficient_capacity"): "1+1x80"}, None),
    (
        "TenonPoolNearLimit",
        "near",
        {USAGE: "95x80", LIMIT: "100x80"},
        (JOB | {"nodepool": "p", "resource_type": "cpu"}, "NodePool p uses 95% of its cpu limit."),
    ),
    ("TenonPoolNearLimit", "room", {USAGE: "80x80", LIMIT: "100x80"}, None),
    ("TenonPoolNearLimit", "closed on purpose", {USAGE: "8x80", LIMIT: "0x80"}, None),
    *counter_cases(
        "TenonRemovalsHeld",
        series("tenon_removals_held_total", reason="node_missing"),
        (JOB | {"reason": "node_missing"}, "tenon is holding back a mass removal (node_missing)."),
    ),
    (
        "TenonClockAhead",
        "ahead",
        {CLOCK: "_x70 1x10"},
        (JOB | {"instance": "a"}, "The clock of a is over 2 minutes ahead of the API server's."),
    ),
    ("TenonClockAhead", "set right", {CLOCK: "1x70 0x9"}, None),
    (
        "TenonDriftHalted",
        "halted",
        {condition("DriftHalted"): "_x70 1x10"},
        (JOB | {"name": "p"}, "NodePool p has stopped replacing drifted nodes."),
    ),
    (
        "TenonDriftHalted",
        "resumed",
        {condition("DriftHalted"): "1x70 stale", condition("Ready"): "1x80"},
        None,
    ),
]


def promtool_test(case: Case) -> dict[str, object]:
    alert, story, inputs, firing = case
    rule = ALERTS[alert]
    expected = []
    if firing:
        labels, summary = firing
        annotations = rule["annotations"] | {"summary": summary}
        expected.append({"exp_labels": labels | rule["labels"], "exp_annotations": annotations})
    return {
        "name": story,
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in inputs.items()],
        "alert_rule_test": [{"alertname": alert, "eval_time": "80m", "exp_alerts": expected}],
    }


def test_the_rules_are_well_formed() -> None:
    assert f"{len(ALERTS)} rules found" in promtool("check", "rules", ALERTS_FILE)


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_fires_and_stays_quiet(alert: str, tmp_path: Path) -> None:
    cases = [case for case in CASES if case[0] == alert]
    assert {firing is None for *_, firing in cases} == {True, False}
    rules, tests = tmp_path / "rules.yaml", tmp_path / "tests.yaml"
    rules.write_text(json.dumps({"groups": [{"name": "one", "rules": [ALERTS[alert]]}]}))
    suite = {"rule_files": [str(rules)], "tests": list(map(promtool_test, cases))}
    tests.write_text(json.dumps(suite))
    promtool("test", "rules", tests)


def test_the_manual_lists_each_alert_with_its_severity() -> None:
    manual = (ROOT / "docs/monitoring.md").read_text()
    for name, rule in ALERTS.items():
        assert f"| `{name}` | {rule['labels']['severity']} |" in manual


def test_panels_fill_the_grid_and_explain_themselves() -> None:
    cells = [
        cell
        for at in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for cell in product(range(at["y"], at["y"] + at["h"]), range(at["x"], at["x"] + at["w"]))
    ]
    assert sorted(cells) == list(product(range(len(cells) // 24), range(24)))
    for key in ("id", "title"):
        assert len({panel[key] for panel in PANELS}) == len(PANELS)
    for panel in PANELS:
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert panel["datasource"]["uid"] == "${datasource}"
