"""Fixtures for every Python test: the binary, a browser and the optional test data."""

import os
import subprocess
from pathlib import Path

import pytest

from support.tenon import ROOT, clean_environment, require_no_sanitizer_report
from tools.browser import chromium


def _binary(variable, default):
    path = Path(os.environ.get(variable) or ROOT / default).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing: run `make test`, or set {variable}", pytrace=False)
    return path


@pytest.fixture(scope="session")
def tenon_bin():
    """The binary under test, which normally has sanitizers."""
    return _binary("TENON_BIN", "build/asan/tenon")


@pytest.fixture(scope="session")
def release_bin():
    """The binary without sanitizers, for checks of memory use."""
    return _binary("TENON_RELEASE_BIN", "build/tenon")


@pytest.fixture(scope="session")
def testdata():
    """The folder of other projects' files. A test that asks for it skips without it."""
    folder = os.environ.get("TENON_TESTDATA")
    if not folder:
        pytest.skip("TENON_TESTDATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def run_tenon(tenon_bin):
    """run_tenon("plan", "-f", "-", stdin=text) runs to the end and returns a CompletedProcess.

    The exit status must equal `status`, unless that is None.
    """

    def run(*args, stdin="", env=None, status=0, cwd=None):
        result = subprocess.run(
            [tenon_bin, *map(str, args)],
            input=stdin,
            env=clean_environment(env),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        require_no_sanitizer_report(result.stderr)
        assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr}"
        return result

    return run


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver
