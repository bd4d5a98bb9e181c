"""Runs one fixed version of ruff, which Debian 12 lacks and whose formatting varies by version."""

import os
import platform
import sys

from tools import install

VERSION = "0.16.9"


def main() -> None:
    archive = f"ruff-{platform.machine()}-unknown-linux-gnu.tar.gz"
    url = f"https://github.com/astral-sh/ruff/releases/download/{VERSION}/{archive}"
    release = install.Release("ruff", url, f"{url}.sha256")
    try:
        folder = install.ensure(install.Bundle(f"ruff-{VERSION}", [f"ruff={VERSION}"], [release]))
    except install.InstallError as error:
        sys.exit(str(error))
    os.execv(folder / "ruff", ["ruff", *sys.argv[1:]])


if __name__ == "__main__":
    main()
