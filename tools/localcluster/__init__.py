"""A real Kubernetes control plane on loopback, for the demo, tests and benchmarks."""

from .api import Api, ApiError, Object, load_manifests
from .cluster import Cluster, Options
from .errors import ClusterError
from .follower import Follower
from .processes import Ports, Process, run_main
from .waiting import eventually

__all__ = [
    "Api",
    "ApiError",
    "Cluster",
    "ClusterError",
    "Follower",
    "Object",
    "Options",
    "Ports",
    "Process",
    "eventually",
    "load_manifests",
    "run_main",
]
