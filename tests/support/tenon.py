"""Runs tenon as a server under test."""

import json
import os
import re
import signal
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from tools.localcluster import Process, eventually
from tools.localcluster.processes import LOOPBACK

ROOT = Path(__file__).resolve().parents[2]
SANITIZER_REPORT = re.compile(
    r"^==\d+==.*Sanitizer|^WARNING: ThreadSanitizer|^\S+:\d+:\d+: runtime error: ", re.MULTILINE
)


def clean_environment(extra=None):
    """An environment that cannot lead tenon to the developer's own cluster or cloud account."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": "/proc/nonexistent",  # not even root can create it
        "AWS_EC2_METADATA_DISABLED": "true",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "detect_leaks=1"),
        "UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1",
    }
    return env | {name: str(value) for name, value in (extra or {}).items()}


def require_no_sanitizer_report(output):
    report = SANITIZER_REPORT.search(output)
    assert not report, "sanitizer report:\n" + output[report.start() :][:8000]


class Tenon(Process):
    """A running tenon with its own metrics and health ports.

    It may end only through `stop`, `kill` or `wait`; any other exit fails the test.
    """

    def __init__(self, command, log_path, ports, env=None):
        self.metrics_port = ports.take()
        self.health_port = ports.take()
        self._exit_expected = False
        servers = [
            *("--bind-address", LOOPBACK),
            *("--metrics-port", self.metrics_port),
            *("--health-probe-port", self.health_port),
        ]
        super().__init__([*map(str, command + servers)], log_path, clean_environment(env))

    def wait(self, timeout=90):
        """Wait for an exit that the test expects, and return its status."""
        status = super().wait(timeout)
        self._exit_expected = True
        return status

    def kill(self):
        self._exit_expected = True
        return super().kill()

    def eventually(self, check, what="", timeout=90):
        """As `eventually`, but gives up at once if tenon exits."""

        def guarded():
            self.require_running()
            return check()

        return eventually(guarded, what or check.__name__, timeout)

    def wait_ready(self):
        self.eventually(lambda: self.probe("/readyz") == 200, "tenon to be ready")

    def wait_for_log(self, pattern, timeout=90):
        """Return the first match of a regular expression in the log."""
        return eventually(lambda: re.search(pattern, self.log()), f"{pattern!r} in log", timeout)

    def logged(self, message):
        """The complete log lines with this message."""
        lines = (json.loads(line) for line in self.log().split("\n")[:-1])
        return [line for line in lines if line["message"] == message]

    def probe(self, path):
        """The HTTP status of /healthz or /readyz, or None if nothing answers."""
        try:
            return _get(self.health_port, path)[0]
        except (OSError, HTTPException):
            return None

    def metrics_text(self):
        status, text = _get(self.metrics_port, "/metrics")
        assert status == 200
        return text

    def metrics(self):
        """Each sample's value by its name and labels as printed, such as 'name{label="x"}'."""
        lines = self.metrics_text().splitlines()
        samples = (line.rpartition(" ") for line in lines if line[:1] not in "#")
        return {series: float(value) for series, _, value in samples}

    def finish(self):
        """Shut down if still running, and fail on anything but a clean life and end."""
        expected, running = self._exit_expected, self.exit_status() is None
        status = self.stop()
        require_no_sanitizer_report(self.log())
        if not expected:
            assert running, f"tenon exited by itself with status {status}"
            assert status != -signal.SIGKILL, "tenon did not exit on SIGTERM"
            assert status == 0, f"tenon answered SIGTERM with status {status}"


def _get(port, path):
    with closing(HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
