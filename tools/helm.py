"""Runs one fixed version of helm, which Debian lacks: python3 -m tools.helm ARGUMENT..."""

import os
import sys
from pathlib import Path

from tools import install

VERSION = "4.2.0"


def find_helm() -> Path:
    """The program, installed first if need be."""
    url = f"https://get.helm.sh/helm-v{VERSION}-linux-{install.go_architecture()}.tar.gz"
    release = install.Release("helm", url, f"{url}.sha256sum")
    bundle = install.Bundle(f"helm-{VERSION}", [f"kubernetes-helm={VERSION}"], [release])
    return install.ensure(bundle) / "helm"


if __name__ == "__main__":
    try:
        os.execv(find_helm(), ["helm", *sys.argv[1:]])
    except install.InstallError as error:
        sys.exit(str(error))
