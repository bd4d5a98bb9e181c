"""Runs tenon with its output on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import termios
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from support.tenon import clean_environment, require_no_sanitizer_report

COLOUR = re.compile(r"\x1b\[\d+m")
ERASE_LINE = "\r\x1b[K"
PATIENCE_SECONDS = 90


class Terminal:
    """What a process has written to its terminal."""

    def __init__(self, descriptor: int, process: subprocess.Popen[str]) -> None:
        self._descriptor = descriptor
        self._process = process
        self._received = b""
        self.piped = ""  # from the stream that is not on the terminal, after `finish`

    def _read(self) -> bool:
        assert select.select([self._descriptor], [], [], PATIENCE_SECONDS)[0], self._received
        more = b""
        with suppress(OSError):  # the process has closed its end
            more = os.read(self._descriptor, 1 << 16)
        self._received += more
        return bool(more)

    def wait_for(self, text: str) -> None:
        while text.encode() not in self._received:
            assert self._read(), f"{text!r} is not in {self._received!r}"

    def finish(self, status: int = 0) -> str:
        while self._read():
            pass
        self.piped = "".join(filter(None, self._process.communicate()))
        text = self._received.decode().replace("\r\n", "\n")
        require_no_sanitizer_report(text + self.piped)
        assert self._process.returncode == status, text + self.piped
        return text


@contextmanager
def on_terminal(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    piped: str | None = None,
) -> Iterator[Terminal]:
    """Starts `command` on 80 columns. `piped` names a stream to keep off the terminal."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if piped == "stdout" else theirs,
        stderr=subprocess.PIPE if piped == "stderr" else theirs,
        env=clean_environment({"TERM": "xterm", **(env or {})}),
        text=True,
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


def left_on_screen(text: str) -> str:
    """`text` without its colours, and without what was erased."""
    return "\n".join(COLOUR.sub("", line.rpartition(ERASE_LINE)[2]) for line in text.split("\n"))
