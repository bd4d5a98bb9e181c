"""Installs moto, the AWS simulator of the end-to-end tests: python3 -m tools.moto"""

import sys
from pathlib import Path

from tools import install

VERSION = "5.1.22"


def find_python() -> Path:
    """The interpreter that has moto and botocore, installed first if need be."""
    packages = [f"moto={VERSION}", "flask", "flask-cors"]
    return install.ensure(install.Bundle(f"moto-{VERSION}", packages, [])) / "python"


if __name__ == "__main__":
    try:
        find_python()
    except install.InstallError as error:
        sys.exit(str(error))
