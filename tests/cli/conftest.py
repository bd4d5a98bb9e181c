"""Fixtures for the tests that need no cluster."""

import json

import pytest
import yaml

from support.scheduling import Plan
from support.settled import NOW


@pytest.fixture
def read(run_tenon, tmp_path):
    """read(objects or text or bytes) plans them from in.yaml. The result's JSON is `.plan`."""

    def run(content, status=0):
        if isinstance(content, list):
            content = yaml.safe_dump_all(content, sort_keys=False)
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "in.yaml").write_bytes(data)
        result = run_tenon("plan", "-f", "in.yaml", "-o", "json", status=status, cwd=tmp_path)
        result.plan = json.loads(result.stdout or "null")
        return result

    return run


@pytest.fixture
def solve(run_tenon):
    """solve(*objects, flags=[...]) plans for price alone, unless `spread_replicas` is set."""

    def run(*objects, flags=(), spread_replicas=False):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        flags = [*flags, f"--spread-replicas={str(spread_replicas).lower()}"]
        result = run_tenon("plan", "-f", "-", "-o", "json", *flags, stdin=text)
        return Plan(json.loads(result.stdout))

    return run


@pytest.fixture
def ask(run_tenon):
    """ask("plan", objects, *flags) gives the command's JSON, as of NOW."""

    def run(command, objects, *flags):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        arguments = [*command.split(), "-f", "-", "--now", NOW, "-o", "json", *flags]
        return json.loads(run_tenon(*arguments, stdin=text).stdout)

    return run
