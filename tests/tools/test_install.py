"""Installing from official releases, played by a local server, on a machine without conda."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tools.install import Bundle, InstallError, Release, ensure
from tools.localcluster.programs import PROGRAMS, find_programs


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_program(path, body=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}")
    path.chmod(0o755)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("no_proxy", "*")
    folder = tmp_path / "site"
    write_program(folder / "bare", "echo bare")
    write_program(folder / "v1" / "packed", "echo packed")
    shutil.make_archive(folder / "v1", "gztar", folder, "v1")
    (folder / "bare.sha256").write_text(sha256(folder / "bare"))
    (folder / "SUMS").write_text(f"00  v0.tar.gz\n{sha256(folder / 'v1.tar.gz')}  v1.tar.gz\n")
    return folder


@pytest.fixture
def bundle(site):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        bare = Release("bare", f"{url}/bare", f"{url}/bare.sha256")
        packed = Release("packed", f"{url}/v1.tar.gz", f"{url}/SUMS")
        yield Bundle("sample", ["sample"], [bare, packed])
        server.shutdown()


def test_installs_once_and_says_what(site, bundle, capsys):
    folder = ensure(bundle)
    assert "Installing packed from" in capsys.readouterr().err
    assert shutil.which("packed", path=folder)
    assert (folder / "packed").read_text().endswith("echo packed")
    shutil.rmtree(site)
    assert (ensure(bundle) / "bare").read_text().endswith("echo bare")


def test_falls_back_when_conda_fails(tmp_path, bundle, capsys):
    write_program(tmp_path / "bin" / "conda", "echo no such package >&2; exit 1")
    assert (ensure(bundle) / "bare").exists()
    assert "no such package" in capsys.readouterr().err


def test_refuses_a_wrong_checksum(tmp_path, site, bundle):
    write_program(site / "bare", "echo damaged")
    for _attempt in range(2):
        with pytest.raises(InstallError, match="has SHA-256"):
            ensure(bundle)
    assert not list((tmp_path / "cache").rglob("bare"))


def test_names_a_missing_download(site, bundle):
    (site / "v1.tar.gz").unlink()
    with pytest.raises(InstallError, match=r"cannot install packed .*404"):
        ensure(bundle)


def test_kubebuilder_assets_come_before_path(tmp_path, site, monkeypatch):
    for name in PROGRAMS:
        write_program(tmp_path / "bin" / name)
    write_program(tmp_path / "assets" / "etcd")
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path / "assets"))
    found = find_programs()
    assert found["etcd"] == tmp_path / "assets" / "etcd"
    assert found["kubectl"] == tmp_path / "bin" / "kubectl"
