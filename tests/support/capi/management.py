"""A management cluster that tests share, and one test's handle on it."""

from contextlib import ExitStack, closing
from functools import cached_property

import yaml

from support.manifests import manifest
from support.reset import Baseline
from tools.localcluster import Cluster, Options, Ports, eventually
from tools.status import is_deleting

from . import crds
from .manifests import DEPLOYMENT_LABEL, NAMESPACE, Builder, dig
from .providers import Providers, node_conditions
from .recorder import Recorder

# Deletion relies on the garbage collector, and Cluster waits for the default ServiceAccount.
CONTROLLERS = {"kube-controller-manager": ["--controllers=garbagecollector,serviceaccount"]}


class Management:
    """A control plane with one generation's CRDs and the test providers'. It has no webhooks.

    The core CRDs are upstream's if there is `testdata`, and schemaless otherwise.
    """

    def __init__(self, generation, testdata, folder):
        self.generation = generation
        own = crds.provider_crds() + ([] if testdata else crds.core_crds(generation))
        own += [crds.resource_set_crd(generation), crds.drain_rule_crd(generation)]
        sources = [folder / "crds.yaml"]
        sources[0].write_text(yaml.safe_dump_all(own))
        if testdata:
            sources.append(testdata / "upstream" / crds.UPSTREAM_FOLDERS[generation])
        with ExitStack() as cleanup:
            options = Options(crds=sources, scheduler=False, flags=CONTROLLERS)
            self.cluster = cleanup.enter_context(Cluster(options))
            self.dead_port = cleanup.enter_context(closing(Ports())).take()
            api = self.cluster.api
            api.create(manifest("v1", "Namespace", NAMESPACE))
            self._baseline = Baseline(api)
            kinds = [*crds.CORE_KINDS, *(provider.kind for provider in crds.PROVIDER_KINDS)]
            self.recorder = cleanup.enter_context(closing(Recorder(api, kinds)))
            self._cleanup = cleanup.pop_all()

    def close(self):
        self._cleanup.close()

    def reset(self):
        if "kube-apiserver" not in self.cluster.processes:
            self.cluster.start_api_server()
        self.cluster.require_running()
        self._baseline.restore()
        self.recorder.forget()


class Capi:
    """A clean management cluster with running providers. Methods work in the namespace "fleet"."""

    def __init__(self, management, contract, start_workload):
        management.reset()
        self.generation = management.generation
        self.management = management.cluster
        self.api = management.cluster.api
        self.history = management.recorder
        self.dead_port = management.dead_port
        self.build = Builder(self.generation, contract)
        self.providers = Providers(self.management, self.history, management.dead_port)
        self._start_workload = start_workload

    def close(self):
        self.providers.close()

    @cached_property
    def workload(self):
        """The control plane behind every reachable Cluster."""
        self.providers.workload = self._start_workload()
        return self.providers.workload

    def create(self, *manifests):
        """Returns the last as it was stored."""
        return [self.api.create(item) for item in manifests][-1]

    def get(self, kind, name):
        return self.api.get(kind, name, NAMESPACE)

    def list(self, kind, **query):
        return self.api.list(kind, NAMESPACE, **query)

    def patch(self, kind, name, patch, subresource=""):
        return self.api.patch(kind, name, patch, NAMESPACE, subresource)

    def delete(self, kind, name, **query):
        return self.api.delete(kind, name, NAMESPACE, **query)

    def add_cluster(self, name="main", reachable=True, build=None, **spec):
        """Create a Cluster and the provider objects that it refers to."""
        build = build or self.build
        if reachable:
            self.workload.require_running()
        cluster = build.cluster(name, **spec)
        if "infrastructureRef" in cluster["spec"]:
            self.create(build.provider("infrastructure", name, reachable=reachable))
        if "controlPlaneRef" in cluster["spec"]:
            self.create(build.provider("control plane", name, replicas=1))
        return self.create(cluster)

    def add_machine(self, name, **options):
        """Create a Machine and its provider objects. Keywords go to `Builder.machine`."""
        parts = [self.build.provider(role, name) for role in ("bootstrap", "machine")]
        return self.create(*parts, self.build.machine(name, **options))

    def add_deployment(
        self, name="workers", replicas=1, capacity=None, node_labels=None, taints=None, **options
    ):
        """Create a MachineDeployment and its templates. See `Builder.machine_deployment`."""
        templates = self.build.templates(name, capacity, node_labels, taints)
        return self.create(*templates, self.build.machine_deployment(name, replicas, **options))

    def machines(self, deployment=None):
        query = {"labelSelector": f"{DEPLOYMENT_LABEL}={deployment}"} if deployment else {}
        return self.list("Machine", **query)

    def set_node_ready(self, name, status):
        patch = {"status": {"conditions": node_conditions(status)}}
        self.workload.api.patch("Node", name, patch, subresource="status")

    def wait(self, kind, name, check, what=""):
        """Wait until the object exists and passes `check`, and return it."""

        def passing():
            found = self.get(kind, name)
            assert found and check(found), yaml.safe_dump(dig(found, "status"))
            return found

        return eventually(passing, what or f"{kind} {name} to pass a check")

    def wait_phase(self, kind, name, phase):
        what = f"{kind} {name} to be {phase}"
        return self.wait(kind, name, lambda found: dig(found, "status", "phase") == phase, what)

    def wait_gone(self, kind, name):
        eventually(lambda: not self.get(kind, name), f"{kind} {name} to go")

    def wait_machines(self, count, deployment=None):
        """Wait until there are exactly `count` Machines, all Running, and return them."""

        def settled():
            found = self.machines(deployment)
            phases = ["Deleting" if is_deleting(m) else dig(m, "status", "phase") for m in found]
            assert phases == ["Running"] * count, phases
            return [found]

        return eventually(settled, f"{count} running Machines")[0]
