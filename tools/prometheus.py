"""Installs Prometheus and promtool, which test deploy/monitoring: python3 -m tools.prometheus"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import install

VERSION = "2.34.0"


def find_prometheus() -> Path:
    """The server, installed first if need be."""
    bundle = install.Bundle(f"prometheus-{VERSION}", [f"prometheus={VERSION}"], [])
    return install.ensure(bundle) / "prometheus"


def find_promtool() -> Path:
    """The one on PATH, or else Debian's, since conda-forge's package lacks it."""
    if found := shutil.which("promtool"):
        return Path(found)
    target = install.cache_folder() / "promtool"
    if not target.exists():
        print(f"Unpacking Debian's promtool into {target.parent}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            _unpack_promtool(Path(folder)).replace(target)
    return target


def _unpack_promtool(folder: Path) -> Path:
    """Installing Debian 12's package would start a server that listens on every address."""

    def run(*command: str | Path) -> str:
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        except OSError as error:
            raise install.InstallError(f"put promtool on PATH: {error}") from error
        return done.stderr.strip()

    # Lists of its own need no root.
    (folder / "partial").mkdir()
    apt = ("apt-get", "-qq", "-o", f"Dir::State::Lists={folder}", "-o", f"Dir::Cache={folder}")
    complaints = [run(*apt, "update")]
    program = folder / "root/usr/bin/promtool"
    # Later releases give it a package of its own.
    for package in ("promtool", "prometheus"):
        complaints.append(run(*apt, "download", package))
        for archive in folder.glob(f"{package}_*.deb"):
            complaints.append(run("dpkg-deb", "--extract", archive, "root"))
        if program.exists():
            return program
    raise install.InstallError("\n".join(["cannot get promtool from Debian:", *complaints]))


if __name__ == "__main__":
    try:
        find_promtool()
        find_prometheus()
    except install.InstallError as error:
        sys.exit(str(error))
