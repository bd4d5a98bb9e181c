"""Finds the control plane's programs, and installs them if any is missing."""

import os
import shutil
from pathlib import Path

from tools import install

from .errors import ClusterError

KUBERNETES_MINOR = "1.34"
KUBERNETES_RELEASE = f"v{KUBERNETES_MINOR}.3"
ETCD_RELEASE = "v3.6.5"
KUBERNETES_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
PROGRAMS = ("etcd", *KUBERNETES_PROGRAMS)


def find_programs() -> dict[str, Path]:
    """Map each of PROGRAMS to its path. KUBEBUILDER_ASSETS always comes first."""
    assets = os.environ.get("KUBEBUILDER_ASSETS", "")
    found = _search(assets, os.environ.get("PATH", ""))
    if len(found) == len(PROGRAMS):
        return found
    # PATH is left out now: a stray kubectl or etcd there may not suit the installed version.
    try:
        return _search(assets, str(install.ensure(_bundle())))
    except install.InstallError as error:
        raise ClusterError(str(error)) from error


def _search(*folders: str) -> dict[str, Path]:
    path = os.pathsep.join(filter(None, folders))
    return {name: Path(found) for name in PROGRAMS if (found := shutil.which(name, path=path))}


def _bundle() -> install.Bundle:
    architecture = install.go_architecture()
    etcd = f"https://github.com/etcd-io/etcd/releases/download/{ETCD_RELEASE}"
    kubernetes = f"https://dl.k8s.io/release/{KUBERNETES_RELEASE}/bin/linux/{architecture}"
    archive = f"{etcd}/etcd-{ETCD_RELEASE}-linux-{architecture}.tar.gz"
    releases = [install.Release("etcd", archive, f"{etcd}/SHA256SUMS")]
    releases += [
        install.Release(name, f"{kubernetes}/{name}", f"{kubernetes}/{name}.sha256")
        for name in KUBERNETES_PROGRAMS
    ]
    packages = [f"kubernetes-{part}={KUBERNETES_MINOR}" for part in ("server", "client")]
    return install.Bundle(f"kubernetes-{KUBERNETES_MINOR}", [*packages, "etcd"], releases)
