"""The files of deploy/monitoring, and a Prometheus to ask their queries of."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
import yaml

from tools import install, prometheus
from tools.localcluster import Process
from tools.localcluster.processes import LOOPBACK

from .tenon import ROOT, Tenon

ALERTS_FILE = ROOT / "deploy/monitoring/alerts.yaml"
(_GROUP,) = yaml.safe_load(ALERTS_FILE.read_text())["groups"]
ALERTS = {rule["alert"]: rule for rule in _GROUP["rules"]}
DASHBOARD = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]


def program_or_skip(find: Callable[[], Path]) -> Path:
    try:
        return find()
    except install.InstallError as error:
        pytest.skip(str(error))


class Prometheus(Process):
    """A server that has loaded the alerts, and scrapes each job's tenons twice a second."""

    def __init__(self, folder: Path, port: int, jobs: dict[str, list[Tenon]]) -> None:
        self.port = port
        scrapes = [
            {
                "job_name": job,
                "static_configs": [{"targets": [f"{LOOPBACK}:{t.metrics_port}" for t in tenons]}],
            }
            for job, tenons in jobs.items()
        ]
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS_FILE)],
            "scrape_configs": scrapes,
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        command = [
            program_or_skip(prometheus.find_prometheus),
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/tsdb",
            f"--web.listen-address={LOOPBACK}:{port}",
        ]
        super().__init__(command, folder / "prometheus.log", {"PATH": os.environ["PATH"]})

    def get(self, path: str, **parameters: str) -> Any:
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=30)) as connection:
            connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
            reply = json.load(connection.getresponse())
        assert reply["status"] == "success", (parameters, reply)
        return reply["data"]

    def query(self, expression: str, **at: str) -> list[tuple[dict[str, str], float]]:
        result = self.get("query", query=expression, **at)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]
