"""Installs programs that Debian lacks into a cache that all of a user's checkouts share."""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath


class InstallError(Exception):
    """Every source failed; the message says how."""


@dataclass(frozen=True)
class Release:
    """A program as its makers publish it: bare, or inside a .tar.gz."""

    program: str
    url: str
    checksum_url: str


@dataclass(frozen=True)
class Bundle:
    """Programs that are installed together, from conda-forge or else from their releases."""

    name: str
    conda_packages: Sequence[str]
    releases: Sequence[Release]


def go_architecture() -> str:
    machine = platform.machine()
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


def cache_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon"
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def ensure(bundle: Bundle) -> Path:
    """Return the folder that holds the bundle's programs, installing them first if need be."""
    cache = cache_folder()
    prefix = cache / bundle.name
    # Written last, so that an interrupted installation is begun again.
    marker = prefix / ".complete"
    with (cache / f"{bundle.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        programs = [prefix / "bin" / release.program for release in bundle.releases]
        if not all(path.exists() for path in [marker, *programs]):
            if not _install_from_conda(bundle, prefix):
                _install_releases(bundle, prefix)
            marker.touch()
    return prefix / "bin"


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _install_from_conda(bundle: Bundle, prefix: Path) -> bool:
    tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if tool is None:
        return False
    _say(f"Installing {', '.join(bundle.conda_packages)} from conda-forge into {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    command = [tool, "create", "--quiet", "--yes", "--prefix", str(prefix), "--override-channels"]
    command += ["--channel", "conda-forge", *bundle.conda_packages]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        _say(f"{tool} failed, so the official releases come next:\n{result.stderr.strip()}")
    return result.returncode == 0


def _install_releases(bundle: Bundle, prefix: Path) -> None:
    if not bundle.releases:
        raise InstallError(
            f"cannot install {bundle.name}: it comes only from conda-forge, which needs a working "
            "micromamba, mamba or conda on PATH"
        )
    shutil.rmtree(prefix, ignore_errors=True)
    (prefix / "bin").mkdir(parents=True)
    for release in bundle.releases:
        _say(f"Installing {release.program} from {release.url} into {prefix}")
        try:
            _install_release(release, prefix / "bin" / release.program)
        except (OSError, HTTPException, tarfile.TarError) as error:
            raise InstallError(
                f"cannot install {release.program} from {release.url}: {error}\n"
                "With micromamba, mamba or conda on PATH, it can come from conda-forge instead."
            ) from error


def _install_release(release: Release, target: Path) -> None:
    expected = _published_checksum(release)
    with tempfile.TemporaryFile(dir=target.parent) as download:
        digest = hashlib.sha256()
        with urllib.request.urlopen(release.url, timeout=60) as response:
            while chunk := response.read(1 << 20):
                digest.update(chunk)
                download.write(chunk)
        if digest.hexdigest() != expected:
            raise InstallError(f"{release.url} has SHA-256 {digest.hexdigest()}, not {expected}")
        download.seek(0)
        if release.url.endswith(".tar.gz"):
            with tarfile.open(fileobj=download) as archive:
                target.write_bytes(_read_member(archive, release))
        else:
            target.write_bytes(download.read())
    target.chmod(0o755)


def _published_checksum(release: Release) -> str:
    """Read a checksum file that holds either one bare digest or sha256sum's lines."""
    with urllib.request.urlopen(release.checksum_url, timeout=60) as response:
        text: str = response.read().decode(errors="replace")
    file_name = PurePosixPath(release.url).name
    for words in map(str.split, text.splitlines()):
        if len(words) == 1 or (len(words) == 2 and words[1].lstrip("*") == file_name):
            return words[0]
    raise InstallError(f"{release.checksum_url} gives no checksum for {file_name}")


def _read_member(archive: tarfile.TarFile, release: Release) -> bytes:
    for member in archive:
        named = member.isfile() and PurePosixPath(member.name).name == release.program
        if named and (content := archive.extractfile(member)):
            return content.read()
    raise InstallError(f"{release.url} does not contain {release.program}")
