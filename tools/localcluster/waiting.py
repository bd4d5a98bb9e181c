"""Polling for a condition."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(check: Callable[[], T | None], what: str = "", timeout: float = 90) -> T:
    """Call `check` until it returns something true, and return that.

    An AssertionError counts as "not yet", so a check may assert and then return True. The
    timeout is long because it only matters on failure, and the machine may be busy.
    """
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        failure = None
        try:
            if result := check():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            subject = what or getattr(check, "__name__", "a condition")
            raise TimeoutError(f"waited {timeout:g} s for {subject}") from failure
        time.sleep(pause)
        pause = min(pause * 1.5, 0.4)
