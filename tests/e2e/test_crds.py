"""tenon's CRDs accept, reject, default and prune what Karpenter's do."""

import copy
from functools import cache

import pytest

from support import crd_cases
from support.crd_cases_ec2 import ec2_node_class_rows
from tools.localcluster import ApiError, Cluster, Options, load_manifests
from tools.localcluster.cluster import TENON_CRDS

ROWS = {
    "NodePool": crd_cases.node_pool_rows,
    "NodeClaim": crd_cases.node_claim_rows,
    "NodeOverlay": crd_cases.node_overlay_rows,
    "CapacityBuffer": crd_cases.capacity_buffer_rows,
    "KWOKNodeClass": crd_cases.kwok_node_class_rows,
    "EC2NodeClass": ec2_node_class_rows,
}
# Rules that the two sets word differently. The table tests them by their effect.
WORDED = {"description", "pattern", "x-kubernetes-validations"}
WORDED |= {"minLength", "maxLength", "minProperties"}


def bare_api_server(crds):
    with Cluster(Options([crds], controller_manager=False, scheduler=False)) as cluster:
        yield cluster.api


@pytest.fixture(scope="module")
def ours():
    yield from bare_api_server(TENON_CRDS)


@pytest.fixture(scope="module")
def theirs(upstream_crds):
    yield from bare_api_server(upstream_crds)


def with_fields(manifest, fields):
    result = copy.deepcopy(manifest)
    for path, value in fields.items():
        *parents, last = path.split(".")
        node = result
        for name in parents:
            node = node[int(name)] if name.isdigit() else node.setdefault(name, {})
        if value is None:
            node.pop(last, None)
        else:
            node[last] = copy.deepcopy(value)
    return result


def outcome(send, *args, **query):
    """The object as the server would store it, less its metadata; None if it is invalid."""
    try:
        return send(*args, **query) | {"metadata": None}
    except ApiError as error:
        if error.code != 422:
            raise
        return None


def try_row(api, kind, row):
    """The outcome of each of the row's values."""
    base = with_fields(crd_cases.BASES[kind], row.given)
    changes = [{row.path: value} for value in row.accept + row.reject]
    subresource = "status" if row.path.startswith("status") else ""
    if not row.update and not subresource:
        return [outcome(api.create, with_fields(base, change), dryRun="All") for change in changes]
    stored = with_fields(api.create(base), row.given)
    path = api.resource(kind).path("default", "base", subresource)
    try:
        return [
            outcome(api.request, "PUT", path, with_fields(stored, change), {"dryRun": "All"})
            for change in changes
        ]
    finally:
        api.delete(kind, "base")


@cache
def try_table(api, kind):
    """(label, whether it should be accepted, outcome) for each value in the kind's table."""
    return [
        (f"{row.path} = {value!r:.200}", index < len(row.accept), result)
        for row in ROWS[kind]()
        for index, (value, result) in enumerate(
            zip(row.accept + row.reject, try_row(api, kind, row), strict=True)
        )
    ]


@pytest.mark.parametrize("kind", ROWS)
def test_verdicts(ours, kind):
    wrong = [label for label, valid, result in try_table(ours, kind) if valid != bool(result)]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("kind", ROWS)
def test_outcomes_match_upstream(ours, theirs, kind):
    pairs = zip(try_table(ours, kind), try_table(theirs, kind), strict=True)
    different = [f"{mine[0]}: {mine[2]} != {other[2]}" for mine, other in pairs if mine != other]
    assert not different, "\n".join(different)


def test_defaults_apply_and_unknown_fields_go(ours):
    spec = ours.create(with_fields(crd_cases.BASES["NodePool"], {"spec.a": 1}), dryRun="All")[
        "spec"
    ]
    assert "a" not in spec
    assert spec["template"]["spec"]["expireAfter"] == "720h"
    assert spec["disruption"] == {
        "budgets": [{"nodes": "10%"}],
        "consolidateAfter": "0s",
        "consolidationPolicy": "WhenEmptyOrUnderutilized",
    }


def test_upstream_examples_come_out_the_same(ours, theirs, testdata):
    examples = load_manifests(testdata / "upstream" / "karpenter-examples" / "pools")
    mine, others = (
        [outcome(api.create, example, dryRun="All") for example in examples]
        for api in (ours, theirs)
    )
    assert mine == others
    assert any(mine)


def skeleton(node, holds_field_names=False):
    """A CRD's spec without its wording, and with unordered lists sorted."""
    if isinstance(node, list):
        return [skeleton(item) for item in node]
    if not isinstance(node, dict):
        return node
    if holds_field_names:
        return {name: skeleton(schema) for name, schema in node.items()}
    return {
        key: sorted(value) if key in ("enum", "required") else skeleton(value, key == "properties")
        for key, value in node.items()
        if key not in WORDED
    }


def test_fields_defaults_columns_and_subresources_match_upstream(upstream_crds):
    mine, others = (
        {crd["metadata"]["name"]: skeleton(crd["spec"]) for crd in load_manifests(folder)}
        for folder in (TENON_CRDS, upstream_crds)
    )
    del mine["clusterapinodeclasses.karpenter.cluster.x-k8s.io"]  # another project's
    assert mine == others
