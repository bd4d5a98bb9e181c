"""Runs the checkers of the page's scripts and styles: python3 -m tools.web biome|tsc ARGUMENT..."""

import os
import sys

from tools import install

BUNDLE = install.Bundle("web-2.4.10-5.9.3", ["biome=2.4.10", "typescript=5.9.3"], [])

if __name__ == "__main__":
    try:
        folder = install.ensure(BUNDLE)
    except install.InstallError as error:
        sys.exit(str(error))
    # tsc finds itself and node through these.
    env = {"CONDA_PREFIX": str(folder.parent), "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    os.execve(folder / sys.argv[1], sys.argv[1:], os.environ | env)
