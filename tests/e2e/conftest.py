"""Fixtures for tests against a real control plane."""

import os
from contextlib import ExitStack, closing

import pytest

from support import chart
from support.aws.cloud import CLUSTER, Aws
from support.aws.kubelet import Kubelets
from support.capi.management import Capi, Management
from support.fleet import QUICK
from support.reset import Baseline
from support.tenon import Tenon
from tools import install, moto
from tools.localcluster import Cluster, Options, Ports


@pytest.fixture(scope="session")
def _shared_cluster():
    with Cluster() as shared:
        yield shared, Baseline(shared.api)


@pytest.fixture
def cluster(_shared_cluster):
    """The session's control plane, with tenon's CRDs and nothing left from earlier tests."""
    shared, baseline = _shared_cluster
    if "kube-apiserver" not in shared.processes:
        shared.start_api_server()
    shared.require_running()
    baseline.restore()
    return shared


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def private_cluster():
    """private_cluster(crds=[...], scheduler=False, audit=True) starts one for this test alone."""
    with ExitStack() as cleanup:
        yield lambda **options: cleanup.enter_context(Cluster(Options(**options)))


@pytest.fixture(scope="session")
def upstream_crds(testdata):
    return testdata / "upstream" / "karpenter-crds"


@pytest.fixture
def start_tenon(request, tenon_bin, tmp_path, private_cluster):
    """start_tenon(*flags) starts `tenon run --provider sim` and returns a Tenon once it is ready.

    It runs in `cluster` or else the shared one, as the account that the chart makes for such a
    command line, unless given a `kubeconfig`. Asking for `private_cluster` here makes those
    clusters outlive tenon.
    """
    started = []

    def start(
        *flags, cluster=None, kubeconfig=None, env=None, ready=True, binary=tenon_bin, command=None
    ):
        command = command or ["run", "--provider", "sim"]
        kubeconfig = kubeconfig or chart.account_kubeconfig(
            cluster or request.getfixturevalue("cluster"), chart.values_for([*command, *flags])
        )
        log_path = tmp_path / f"tenon-{len(started)}.log"
        tenon = Tenon([binary, *command, "--kubeconfig", kubeconfig, *flags], log_path, ports, env)
        started.append(tenon)
        cleanup.callback(tenon.finish)
        if ready:
            tenon.wait_ready()
        return tenon

    request.node.tenons = started
    with ExitStack() as cleanup:
        ports = cleanup.enter_context(closing(Ports()))
        yield start


@pytest.fixture
def start_confined(cluster, start_tenon):
    """As `start_tenon`, with short delays and the Lease beside its account."""

    def start(*flags):
        return start_tenon(*QUICK, "--leader-election-namespace", chart.NAMESPACE, *flags)

    return start


@pytest.fixture(scope="session")
def _shared_aws(tmp_path_factory):
    try:
        python = moto.find_python()
    except install.InstallError as error:
        pytest.skip(str(error))
    with closing(Ports()) as ports:
        shared = Aws(python, ports, tmp_path_factory.mktemp("aws") / "endpoint.log")
        yield shared
        shared.kill()


@pytest.fixture
def aws(_shared_aws):
    """A fresh simulated account.

    A request that is malformed, badly signed or outside deploy/iam-policy.json fails the test.
    """
    _shared_aws.reset()
    yield _shared_aws
    assert _shared_aws.violations() == []


@pytest.fixture
def kubelets(api, aws):
    with closing(Kubelets(api, aws)) as running:
        yield running


@pytest.fixture
def start_on_aws(aws, cluster, start_tenon):
    """As `start_tenon`, with `--provider aws`."""

    def start(*flags, env=None):
        return start_tenon(
            *("--cluster-name", CLUSTER, "--interruption-queue", CLUSTER),
            *("--batch-idle-duration", "300ms", "--disable-leader-election", *flags),
            command=["run", "--provider", "aws"],
            env=env or aws.env,
        )

    return start


@pytest.fixture(scope="session")
def _running_managements():
    """By generation."""
    running = {}
    yield running
    _stop_all(running)


def _stop_all(running):
    with ExitStack() as cleanup:
        while running:
            cleanup.callback(running.popitem()[1].close)


@pytest.fixture(scope="module", autouse=True)
def _stop_idle_managements(request, _running_managements):
    """Even idle control planes slow the other tests down."""
    own = (item for item in request.session.items if item.path == request.path)
    if not any("_shared_management" in item.fixturenames for item in own):
        _stop_all(_running_managements)


@pytest.fixture
def _shared_management(request, tmp_path_factory, _running_managements):
    """Gives a generation's management cluster, which starts when it is first asked for."""
    testdata = request.getfixturevalue("testdata") if os.environ.get("TENON_TESTDATA") else None

    def start(generation):
        if generation not in _running_managements:
            folder = tmp_path_factory.mktemp("management")
            _running_managements[generation] = Management(generation, testdata, folder)
        return _running_managements[generation]

    return start


@pytest.fixture(params=[pytest.param("v1beta1", marks=pytest.mark.long), "v1beta2"])
def generation(request):
    """The version in which Cluster API's objects are stored. Parametrize it to test only one."""
    return request.param


@pytest.fixture
def contract(generation):
    """The contract of the providers that `capi` builds for. Parametrize it for other pairings."""
    return generation


@pytest.fixture
def capi(request, _shared_management, generation, contract):
    """A management cluster with test providers. Its workload cluster is the shared `cluster`."""
    management = _shared_management(generation)
    with closing(Capi(management, contract, lambda: request.getfixturevalue("cluster"))) as handle:
        yield handle


@pytest.fixture
def start_capi(capi, start_tenon):
    """As `start_tenon`, for `tenon clusterapi` in the management cluster."""

    def start(*flags, elect=False, **options):
        flags = flags if elect else ["--disable-leader-election", *flags]
        return start_tenon(*flags, command=["clusterapi"], cluster=capi.management, **options)

    return start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Show tenon's log with a failure."""
    report = (yield).get_result()
    if report.failed:
        for tenon in getattr(item, "tenons", []):
            report.sections.append((f"End of {tenon.log_path}", tenon.log_tail(100)))
