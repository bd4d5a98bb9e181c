"""`make package` and `make install`, and what they hold, used away from the checkout."""

import json
import os
import re
import shlex
import stat
import subprocess
import warnings

import pytest

from support import chart, manifests
from support.fleet import QUICK
from support.tenon import ROOT, clean_environment

ZSH_ON_DEBIAN = "share/zsh/vendor-completions/_tenon"
ZSH_ELSEWHERE = "share/zsh/site-functions/_tenon"


def run(*command, status=0, **options):
    result = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def make(*arguments):
    """Uses the build as it is, and nothing that an outer make was told."""
    return run(
        "make", "-C", ROOT, "--old-file=all", *arguments, env=clean_environment(), umask=0o077
    )


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(folder)) for path in found}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    make("package", f"PACKAGE_DIR={folder}")
    return folder


@pytest.fixture(scope="module")
def deb(packages):
    [path] = packages.glob("tenon_*.deb")
    return path


@pytest.fixture(scope="module")
def prefix(deb, tmp_path_factory):
    """The /usr of the unpacked .deb."""
    folder = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


@pytest.fixture
def away(prefix, tmp_path):
    """away(program) is a script that runs it where the checkout is an empty folder."""
    cover = 'mount -t tmpfs tmpfs "$0" && test ! -e "$0/Makefile" && exec "$@"'
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-c", cover, str(ROOT)]
    if subprocess.run([*hide, "true"], capture_output=True, check=False).returncode:
        warnings.warn("there are no user namespaces, so the checkout stays in reach", stacklevel=1)
        hide = []

    def wrap(program):
        script = tmp_path / f"away-{program.name}"
        call = shlex.join([*hide, str(program)])
        script.write_text(f'#!/bin/sh\ncd "{prefix}/share/tenon" && exec {call} "$@"\n')
        script.chmod(0o755)
        return script

    return wrap


def test_the_deb_declares_what_it_needs(deb, prefix, run_tenon):
    def field(name):
        return run("dpkg-deb", "--field", deb, name).stdout.strip()

    depends = set(re.findall(r"(?:^|, )([^ ,]+)", field("Depends")))
    assert {"ca-certificates", "tzdata", "libc6"} <= depends
    for library in ("libcurl", "libssl", "libevent", "libcjson", "libyaml", "libexpat"):
        assert any(name.startswith(library) for name in depends), library
    assert run_tenon("version").stdout.split() == [field("Package"), field("Version")]
    assert not re.search(r"@|://", run("dpkg-deb", "--field", deb).stdout)
    assert ", stripped" in run("file", prefix / "bin/tenon").stdout
    for line in run("dpkg-deb", "--contents", deb).stdout.splitlines():
        assert re.match(r"(.rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root ", line), line


def test_the_packaged_program_is_hardened(prefix):
    def read(option):
        return run(
            "readelf", "--wide", option, prefix / "bin/tenon", env=clean_environment()
        ).stdout

    segments, dynamic, symbols = read("--segments"), read("--dynamic"), read("--dyn-syms")
    assert re.search(r"FLAGS_1.* PIE", dynamic)
    assert "GNU_RELRO" in segments
    assert "BIND_NOW" in dynamic
    assert re.search(r"GNU_STACK.* RW ", segments)
    assert " RWE " not in segments
    assert "TEXTREL" not in dynamic
    assert "__stack_chk_fail" in symbols
    assert "__vsnprintf_chk" in symbols


def test_the_deb_holds_the_manifests_pages_and_scripts(prefix):
    for folder in ("deploy", "docs", "examples"):
        assert files(prefix / "share/tenon" / folder) == files(ROOT / folder)
    for name in files(prefix):
        assert (prefix / name).resolve(strict=True).is_relative_to(prefix.resolve())

    tenon = prefix / "bin/tenon"
    page = run("gzip", "-dc", prefix / "share/man/man1/tenon.1.gz").stdout
    assert page == run(tenon, "manual").stdout
    for shell, script in {
        "bash": "share/bash-completion/completions/tenon",
        "fish": "share/fish/vendor_completions.d/tenon.fish",
        "zsh": ZSH_ON_DEBIAN,
    }.items():
        assert (prefix / script).read_text() == run(tenon, "completion", shell).stdout


def test_the_packaged_chart_renders_as_the_sources_does(prefix):
    values = {"provider": "sim"}
    rendered = chart.render(values, chart=prefix / "share/tenon/deploy/helm/tenon")
    assert chart.of_kind(rendered, "ClusterRole")
    assert rendered == chart.render(values)


def test_the_tarball_and_make_install_hold_the_same_and_uninstall_removes_it(
    packages, prefix, tmp_path
):
    expected = files(prefix) - {ZSH_ON_DEBIAN} | {ZSH_ELSEWHERE}
    [tarball] = packages.glob("tenon-*.tar.gz")
    run("tar", "-xf", tarball, "-C", tmp_path)
    unpacked = tmp_path / tarball.name.removesuffix(".tar.gz")
    assert files(unpacked) == expected
    assert "Usage: kubectl tenon" in run(unpacked / "bin/kubectl-tenon", "--help").stdout

    stage = tmp_path / "a stage"
    place = (f"DESTDIR={stage}", "PREFIX=/opt/tools")
    make("install", *place)
    assert files(stage) == {f"opt/tools/{name}" for name in expected}
    assert all(path.stat().st_mode & stat.S_IROTH for path in stage.rglob("*"))
    added = {"opt/tools/bin/other", "opt/tools/share/tenon/deploy/my-values.yaml"}
    for name in added:
        (stage / name).touch()
    make("uninstall", *place)
    assert files(stage) == added
    assert not (stage / "opt/tools/share/tenon/docs").exists()


def test_the_package_plans_runs_and_is_a_kubectl_plugin(prefix, away, private_cluster, start_tenon):
    tenon = away(prefix / "bin/tenon")
    [first_try] = re.findall(r"^build/tenon (plan .*)", (ROOT / "README.md").read_text(), re.M)
    plan = run(tenon, *first_try.split(), "-o", "json", env=clean_environment())
    claims = json.loads(plan.stdout)["nodeClaims"]
    assert sum(len(claim["pods"]) for claim in claims) == 50
    assert {claim["nodePool"] for claim in claims} == {"default"}

    cluster = private_cluster(crds=[])
    assert cluster.api.list("CustomResourceDefinition") == []
    program = away(cluster.programs["kubectl"])
    env = clean_environment({"PATH": f"{prefix}/bin:{os.environ['PATH']}"})

    def kubectl(*arguments, status=0):
        return run(program, *arguments, env=env, status=status)

    config = ("--kubeconfig", cluster.kubeconfig)
    kubectl("apply", *config, "--server-side", "-f", "deploy/crds")
    kubectl("wait", *config, "--for=condition=Established", "--timeout=90s", "-f", "deploy/crds")
    cluster.api.apply_all(prefix / "share/tenon/examples/nodepool.yaml")
    cluster.api.apply_all(manifests.deployment("web", 3))

    assert f"{prefix}/bin/kubectl-tenon" in kubectl("plugin", "list").stdout
    context = kubectl("config", *config, "current-context").stdout.strip()
    live = kubectl("tenon", *config, "plan", "--context", context, "-o", "json")
    assert sum(len(claim["pods"]) for claim in json.loads(live.stdout)["nodeClaims"]) == 3
    assert "absent" in kubectl("tenon", "--context=absent", "plan", *config, status=1).stderr

    usage = kubectl("tenon", "plan", "--help").stdout
    assert usage.startswith("Usage: kubectl tenon plan")
    assert "| kubectl tenon plan --live" in usage
    assert 'Run "kubectl tenon plan --help"' in kubectl("tenon", "plan", "-x", status=2).stderr
    assert kubectl("__complete", "tenon", "plan", "-o", "j").stdout == "json\n:4\n"

    running = start_tenon(*QUICK, binary=tenon, cluster=cluster)
    running.eventually(lambda: len(manifests.running_pods(cluster.api, "web")) == 3)
