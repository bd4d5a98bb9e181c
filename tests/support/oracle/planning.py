"""Runs `tenon plan` on manifests, and picks the seeds to try."""

import json
import os


def seeds(default_count):
    """TENON_ORACLE_SEEDS is a count, or FIRST:END."""
    bounds = os.environ.get("TENON_ORACLE_SEEDS", str(default_count))
    return range(*map(int, bounds.split(":")))


def plan_of(run_tenon, objects, *flags):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return json.loads(run_tenon("plan", "-f", "-", "-o", "json", *flags, stdin=text).stdout)
