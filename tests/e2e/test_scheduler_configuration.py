"""Flags and configurations, given to tenon and to kube-scheduler with --write-config-to."""

import json
import re
import subprocess
import textwrap
from dataclasses import dataclass

import pytest
import yaml

from support import scheduler_configs as configs
from support.tenon import ROOT, clean_environment
from tools.localcluster.programs import find_programs

HEAD = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
EXAMPLES = ROOT / "examples" / "scheduler"
POLICY = EXAMPLES / "policy.json"
# Neither program connects before it writes.
OFFLINE = ("--master=http://127.0.0.1:1", "--secure-port=0")


@dataclass
class Outcome:
    error: str | None
    document: dict | None = None
    profiles: list | None = None  # each one's filters in order, weights, and whether it preempts


def pruned(value):
    """Without the zeroes that Go writes for some fields and leaves out for others."""
    if isinstance(value, list):
        return [pruned(item) for item in value]
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := pruned(item))}
    return value


def comparable(document):
    """kube-scheduler sorts the arguments, and writes only those of the plugins that it loads."""
    document = pruned(document)
    for profile in document["profiles"]:
        points = profile["plugins"].values()
        loaded = {entry["name"] for point in points for entry in point.get("enabled", [])}
        for entry in profile["plugins"].values():
            for disabled in entry.get("disabled", []):
                disabled.pop("weight", None)
        profile["pluginConfig"] = {
            entry["name"]: entry["args"]
            for entry in profile.get("pluginConfig", [])
            if entry["name"] in loaded and "args" in entry
        }
    return document


def real_profile(plugins):
    def enabled(point):
        return {entry["Name"]: entry["Weight"] for entry in plugins[point]["Enabled"] or []}

    weights = enabled("Score")
    weights.pop("VolumeBinding", None)  # it scores 0 everywhere
    return list(enabled("Filter")), weights, "DefaultPreemption" in enabled("PostFilter")


def own_profile(line):
    weights = dict(pair.split(":") for pair in line["scores"].split(",") if pair)
    filters = [name for name in line["filters"].split(",") if name]
    return filters, {name: int(text) for name, text in weights.items()}, line["preempts"] == "true"


class Writers:
    def __init__(self, run_tenon, folder):
        self.run_tenon = run_tenon
        self.folder = folder
        self.own_file = folder / "own.yaml"
        self.program = find_programs()["kube-scheduler"]

    def config(self, body):
        """The flag for a file with this body: a mapping, or YAML."""
        if isinstance(body, str) and body.startswith("{"):
            body = yaml.safe_load(body)
        path = self.folder / "given.yaml"
        if isinstance(body, str):
            path.write_text(yaml.safe_dump(HEAD) + textwrap.dedent(body))
        else:
            path.write_text(json.dumps(HEAD | body))
        return f"--config={path}"

    def run_real(self, *flags):
        return subprocess.run(
            [self.program, *map(str, flags)],
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def real(self, *flags):
        path = self.folder / "real.yaml"
        result = self.run_real(*OFFLINE, "-v=2", "--write-config-to", path, *flags)
        if result.returncode:
            return Outcome(result.stderr[-500:])
        logged = re.findall(r'work with those plugins" Plugins=(.*)', result.stderr)
        profiles = [real_profile(json.loads(text)) for text in logged]
        return Outcome(None, comparable(yaml.safe_load(path.read_text())), profiles)

    def own(self, *flags, connection=OFFLINE):
        logging = ("--v", "4", "--logging-format=json")
        command = ("scheduler", *connection, *logging, "--write-config-to", self.own_file, *flags)
        result = self.run_tenon(*command, status=None)
        if result.returncode:
            return Outcome(result.stderr)
        lines = [json.loads(line) for line in result.stderr.splitlines()]
        profiles = [own_profile(line) for line in lines if "filters" in line]
        return Outcome(None, comparable(yaml.safe_load(self.own_file.read_text())), profiles)

    def assert_reads_back(self, outcome):
        assert outcome.error is None
        written = self.own_file.rename(self.folder / "written.yaml")
        assert self.real("--config", written) == outcome
        assert self.own("--config", written) == outcome


@pytest.fixture
def write(run_tenon, tmp_path):
    return Writers(run_tenon, tmp_path)


def strategy_of(outcome):
    assert outcome.error is None
    arguments = outcome.document["profiles"][0]["pluginConfig"]
    return arguments["NodeResourcesFit"]["scoringStrategy"]["type"]


@pytest.mark.parametrize(
    "body",
    [*configs.ACCEPTED, {"profiles": configs.random_profiles(seed=1, count=30)}],
    ids=range(len(configs.ACCEPTED) + 1),
)
def test_defaults_and_plugins_are_the_same(write, body):
    own = write.own(write.config(body))
    assert own == write.real(write.config(body))
    write.assert_reads_back(own)


def test_the_same_documents_are_refused(write):
    for body, named in configs.REFUSED + configs.REFUSED_BY_TENON_ALONE:
        flag = write.config(body)
        error = write.own(flag).error or ""
        assert "given.yaml: " in error, body
        assert named in error, body
        assert bool(write.real(flag).error) == ((body, named) in configs.REFUSED), body


def test_flags_take_the_same_precedence(write):
    flags = (
        *("--kube_api_qps", "7.5", "--kube-api-burst=9", "--profiling=false"),
        *("--contention-profiling=0", "--kube-api-content-type=application/json"),
        *("--leader-elect", "--leader-elect-resource-name", "flag"),
        *("--leader-elect-lease-duration=40s", "--version=false"),
        "--feature-gates=kube:WatchListClient=true, kube:PodLevelResources=true",
    )
    config = write.config("leaderElection: {leaderElect: false, renewDeadline: 20s}")
    for given in (flags, (*flags, config)):
        own = write.own(*given)
        assert own.error is None
        assert own == write.real(*given)
    assert "leaderElection: must be" in write.own(*flags, write.config("leaderElection: 5")).error


def test_every_flag_and_gate_is_known(write, run_tenon):
    real = write.run_real("--help").stdout
    own = run_tenon("scheduler", "--help").stdout
    flag = re.compile(r"^ {2,6}(?:-\w, )?--([\w-]+)", re.MULTILINE)
    assert len(flag.findall(real)) > 50
    assert set(flag.findall(real)) - set(flag.findall(own)) == {"help"}

    gates = dict(re.findall(r"kube:(\w+)=true\|false \(\w+ - default=(\w+)\)", real))
    del gates["AllBeta"]
    assert write.own("--feature-gates", ",".join(map("=".join, gates.items()))).error is None


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--feature-gates=StorageCapacityScoring=true", "StorageCapacityScoring=true"),
        ("--feature-gates=WatchList=true,PodLevelResources=false", "PodLevelResources=false"),
        ("--feature-gates=PodLevelResource=true", "did you mean PodLevelResources?"),
        ("--feature-gates=WatchList", "WatchList=true or"),
        ("--emulated-version=1.32", "--emulated-version"),
        ("--tls-sni-cert-key=a,b", "--tls-sni-cert-key"),
        ("--leader-elect=perhaps", "--leader-elect: expected true or false"),
        ("--leader-elect-renew-deadline=soon", "--leader-elect-renew-deadline: leaderElection."),
        ("--kube-api-qps=many", "--kube-api-qps"),
        ("--algorithm-provider=Mine", "--algorithm-provider"),
        ("--use-legacy-policy-config", "needs --policy-config-file"),
        ("--config=/nonexistent/a.yaml", "/nonexistent/a.yaml"),
        ("--config=/dev/null", "an empty document"),
        (f"--config={POLICY}", "--policy-config-file"),
        ("--write-config-to=/dev/full", "No space left"),
    ],
)
def test_a_flag_is_refused_by_name(write, flag, named):
    assert named in write.own(flag).error


def test_a_translation_suits_both_schedulers(write):
    provided = write.own("--algorithm-provider=ClusterAutoscalerProvider", "--scheduler-name=old")
    assert strategy_of(provided) == "MostAllocated"
    assert provided.document["profiles"][0]["schedulerName"] == "old"
    write.assert_reads_back(provided)

    translated = write.own("--policy-config-file", POLICY, "--algorithm-provider=DefaultProvider")
    weights = {"NodeAffinity": 1, "NodeResourcesFit": 2, "PodTopologySpread": 1}
    assert translated.profiles[0][1] == weights
    write.assert_reads_back(translated)

    bare = write.folder / "bare.yaml"
    bare.write_text("{kind: Policy, predicates: [], priorities: []}")
    write.assert_reads_back(write.own("--policy-config-file", bare))

    both = write.own("--config", EXAMPLES / "two-profiles.yaml", "--policy-config-file", POLICY)
    assert "cannot be combined" in both.error


def test_a_policy_is_fetched_from_a_config_map(write, cluster):
    def config_map(name, key):
        metadata = {"name": name, "namespace": "default"}
        data = {key: POLICY.read_text()}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}

    def fetch(name):
        flags = ("--policy-configmap", name, "--policy-configmap-namespace=default")
        return write.own(*flags, connection=("--kubeconfig", cluster.kubeconfig))

    cluster.api.apply_all(config_map("rules", "policy.cfg"), config_map("misnamed", "policy.json"))
    assert strategy_of(fetch("rules")) == "MostAllocated"
    assert "ConfigMap default/misnamed: its data has no key policy.cfg" in fetch("misnamed").error
    assert "not found" in fetch("absent").error

    source = {"policy": {"configMap": {"namespace": "default", "name": "rules"}}}
    old = {"apiVersion": "componentconfig/v1alpha1", "algorithmSource": source}
    connected = old | {"clientConnection": {"kubeconfig": str(cluster.kubeconfig)}}
    assert strategy_of(write.own(write.config(connected), connection=())) == "MostAllocated"
    ignored = write.own(write.config(old), connection=("--kubeconfig", cluster.kubeconfig))
    assert "--kubeconfig is ignored under --config" in ignored.error
