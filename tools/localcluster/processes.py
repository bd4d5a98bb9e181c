"""Child processes, ports and scratch folders that never outlive their owner."""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .errors import ClusterError

LOOPBACK = "127.0.0.1"


def run_main(main: Callable[[], None]) -> None:
    """Run a tool. Signals unwind it so that clean-up runs, and failures print no traceback."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        main()
    except (ClusterError, OSError) as error:
        sys.exit(f"error: {error}")


class Process:
    """A child that appends its output to `log_path`.

    The kernel kills it when the thread that started it ends, however that happens. It has a
    session of its own, so that Ctrl-C reaches only the owner, which stops things in order.
    """

    def __init__(
        self, command: Sequence[str | Path], log_path: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = Path(command[0]).name
        self.log_path = log_path
        with log_path.open("ab") as log:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "--", *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env,
                start_new_session=True,
            )
        self.pid = self._child.pid

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def log_tail(self, lines: int = 20) -> str:
        return "\n".join(self.log().splitlines()[-lines:])

    def exit_status(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self._child.poll()

    def require_running(self) -> None:
        if (status := self.exit_status()) is not None:
            raise ClusterError(f"{self.name} exited with status {status}:\n{self.log_tail()}")

    def peak_rss_mib(self) -> float:
        self.require_running()
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        self.require_running()
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = map(int, fields[11:13])
        return (user + system) / os.sysconf("SC_CLK_TCK")

    def send_signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float = 60) -> int:
        return self._child.wait(timeout)

    def stop(self, grace: float = 30) -> int:
        """Send SIGTERM, then SIGKILL after `grace` seconds. Returns the exit status."""
        self.send_signal(signal.SIGTERM)
        self.send_signal(signal.SIGCONT)
        try:
            return self.wait(grace)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        self._child.kill()
        return self._child.wait()


class Ports:
    """Hands out free loopback ports, which stay reserved until `close`.

    They lie below the kernel's range for outgoing connections, so none is lost while its server
    restarts. An abstract socket named after each keeps other users of this class away.
    """

    def __init__(self) -> None:
        self._claims: list[socket.socket] = []

    def take(self) -> int:
        for port in random.SystemRandom().sample(range(20000, 32000), 200):
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0tenon-port-{port}")
                with socket.socket() as probe:
                    probe.bind((LOOPBACK, port))
            except OSError:
                claim.close()
                continue
            self._claims.append(claim)
            return port
        raise ClusterError("found no free loopback port between 20000 and 32000")

    def close(self) -> None:
        while self._claims:
            self._claims.pop().close()


class Scratch:
    """A private folder, removed by `close` or when this process dies."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tenon-cluster-"))
        # The pipe closes even on SIGKILL. A dying child may still write, hence the second try.
        script = 'read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'
        self._janitor = subprocess.Popen(
            ["sh", "-c", script, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def close(self) -> None:
        if self._janitor.returncode is None:
            self._janitor.communicate(b"\n")
