"""Builds a cluster and an account as Karpenter 1.14 leaves them.

The hashes are the ones that Karpenter's own code gives for these manifests and CA_BUNDLE.
"""

import base64
import hashlib
from datetime import UTC, datetime, timedelta

from support import manifests as m
from support.fleet import FINALIZER, POOL_LABEL, name_of
from tools.localcluster import eventually

from .cloud import CLUSTER, REGION, provider_id
from .kubelet import node_name
from .steps import CAPACITY_LABEL, TYPE_LABEL, ZONE_LABEL, cluster_tags, pool_selling, tag_list

CA_BUNDLE = "Y2E="
POOL_HASH, CLASS_HASH = "karpenter.sh/nodepool-hash", "karpenter.k8s.aws/ec2nodeclass-hash"
POOL_STAMP = {POOL_HASH: "6821555240594823858", f"{POOL_HASH}-version": "v3"}
CLASS_STAMP = {CLASS_HASH: "7378835309373487375", f"{CLASS_HASH}-version": "v5"}
CLASS_LABEL = "karpenter.k8s.aws/ec2nodeclass"
PROFILE = f"{CLUSTER}_8035746109253181562"
ZONE = "us-west-2a"
IMAGE_PATH = "/aws/service/bottlerocket/aws-k8s-1.34/x86_64/latest/image_id"
IMAGE = "ami-" + hashlib.sha256(IMAGE_PATH.encode()).hexdigest()[:17]
DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
STEPS = ("Launched", "Registered", "Initialized")
USER_DATA = b'[settings.kubernetes.node-taints]\n"karpenter.sh/unregistered" = [":NoExecute"]\n'


def condition(kind, status="True", reason=None):
    reason = reason or (kind if status == "True" else "AwaitingReconciliation")
    since = (datetime.now(UTC) - timedelta(minutes=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    fields = {"reason": reason, "message": "", "lastTransitionTime": since, "observedGeneration": 1}
    return {"type": kind, "status": status, **fields}


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    identity = {"name": name_of(owner), "uid": owner["metadata"]["uid"]}
    return [reference | identity | {"blockOwnerDeletion": True}]


class Legacy:
    """Each method does one of Karpenter's steps. Needs the `kubelets` fixture."""

    def __init__(self, api, aws):
        self._api, self._aws = api, aws
        self.instances = {}
        self.node_class = self._add_class()
        disruption = {"consolidateAfter": "Never", "budgets": [{"nodes": "100%"}]}
        pool = pool_selling(["c5.large", "m5.large"], disruption=disruption)
        pool["metadata"]["annotations"] = POOL_STAMP
        self.pool = api.create(pool)
        ready = map(condition, ("ValidationSucceeded", "NodeClassReady", "Ready"))
        self._set_status("NodePool", "default", conditions=list(ready))

    def create(self, name, instance_type="c5.large", stamp=POOL_STAMP):
        labels = {POOL_LABEL: "default", CLASS_LABEL: "default"}
        wanted = labels | {TYPE_LABEL: instance_type, CAPACITY_LABEL: "on-demand"}
        requirements = [m.requirement(key, "In", value) for key, value in wanted.items()]
        claim = m.node_claim(name, requirements, resources={"requests": {"cpu": "1", "pods": "1"}})
        claim["metadata"] |= {"labels": labels, "annotations": stamp, "finalizers": [FINALIZER]}
        claim["metadata"]["ownerReferences"] = owned_by(self.pool)
        self._api.create(claim)
        self._reach(name, 0)

    def run_instance(self, name):
        (instance,) = self._aws.boto(
            "ec2",
            "run_instances",
            ImageId=IMAGE,
            InstanceType="c5.large",
            SubnetId=self._aws.subnets[ZONE],
            SecurityGroupIds=[self._aws.groups["nodes"]],
            MinCount=1,
            MaxCount=1,
            TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list(cluster_tags())}],
        )["Instances"]
        self._aws.amend(instance["InstanceId"], IamInstanceProfile={"Arn": self._profile_arn})
        self.instances[name] = instance

    def record(self, name):
        labels = {
            TYPE_LABEL: "c5.large",
            CAPACITY_LABEL: "on-demand",
            ZONE_LABEL: ZONE,
            "topology.k8s.aws/zone-id": "usw2-az2",
            "topology.kubernetes.io/region": REGION,
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/os": "linux",
            "karpenter.k8s.aws/instance-tenancy": "default",
        }
        annotations = CLASS_STAMP | {"karpenter.k8s.aws/instance-profile-name": PROFILE}
        metadata = {"labels": labels, "annotations": annotations}
        self._api.patch("NodeClaim", name, {"metadata": metadata})
        size = {"cpu": "2", "memory": "3788Mi", "pods": "29"}
        identity = {"providerID": provider_id(self.instances[name]), "imageID": IMAGE}
        self._reach(name, 1, **identity, capacity=size, allocatable=size)

    def boot(self, name):
        """Give the instance what its stand-in kubelet needs to join."""
        self._aws.amend(
            self.instances[name]["InstanceId"],
            Template={"LaunchTemplateData": {"UserData": base64.b64encode(USER_DATA).decode()}},
            Type={"VCpuInfo": {"DefaultVCpus": 2}, "MemoryInfo": {"SizeInMiB": 4096}},
            Image={"Name": IMAGE_PATH, "Architecture": "x86_64"},
        )

    def node(self, name):
        return node_name(self.instances[name])

    def register(self, name):
        eventually(lambda: self._api.get("Node", self.node(name)), f"{name} to join", 60)
        claim = self._api.get("NodeClaim", name)
        metadata = {key: claim["metadata"][key] for key in ("labels", "annotations", "finalizers")}
        metadata["labels"]["karpenter.sh/registered"] = "true"
        metadata["ownerReferences"] = owned_by(claim)
        self._api.patch("Node", self.node(name), {"metadata": metadata, "spec": {"taints": []}})
        self._reach(name, 2, nodeName=self.node(name))
        tags = tag_list({"Name": self.node(name), "karpenter.sh/nodeclaim": name})
        instance_id = self.instances[name]["InstanceId"]
        self._aws.boto("ec2", "create_tags", Resources=[instance_id], Tags=tags)

    def initialize(self, name):
        labels = {"karpenter.sh/initialized": "true"}
        self._api.patch("Node", self.node(name), {"metadata": {"labels": labels}})
        self._reach(name, 3)

    def mark(self, name, kind, status="True", reason=None):
        conditions = self._api.get("NodeClaim", name)["status"]["conditions"]
        conditions.append(condition(kind, status, reason))
        self._set_status("NodeClaim", name, conditions=conditions)

    def condemn(self, name):
        self._api.patch("Node", self.node(name), {"spec": {"taints": [DISRUPTED]}})
        self.mark(name, "DisruptionReason", reason="Underutilized")

    def delete(self, name):
        self.condemn(name)
        self._api.delete("NodeClaim", name)
        self._api.delete("Node", self.node(name))

    def _reach(self, name, steps, **status):
        done = [*STEPS, "Ready"] if steps == len(STEPS) else STEPS[:steps]
        conditions = [condition(c, "True" if c in done else "Unknown") for c in (*STEPS, "Ready")]
        self._set_status("NodeClaim", name, conditions=conditions, **status)

    def _set_status(self, kind, name, **status):
        return self._api.patch(kind, name, {"status": status}, subresource="status")

    def _add_class(self):
        node_class = m.ec2_node_class()
        node_class["metadata"]["annotations"] = CLASS_STAMP
        node_class["metadata"]["finalizers"] = ["karpenter.k8s.aws/termination"]
        uid = self._api.create(node_class)["metadata"]["uid"]
        tags = cluster_tags() | {"topology.kubernetes.io/region": REGION}
        del tags[POOL_LABEL]
        path, named = f"/karpenter/{REGION}/{CLUSTER}/{uid}/", {"InstanceProfileName": PROFILE}
        boto = self._aws.boto
        made = boto("iam", "create_instance_profile", **named, Path=path, Tags=tag_list(tags))
        boto("iam", "add_role_to_instance_profile", **named, RoleName="node")
        self._profile_arn = made["InstanceProfile"]["Arn"]
        parts = ("AMIs", "Subnets", "SecurityGroups", "InstanceProfile", "CapacityReservations")
        kinds = [f"{part}Ready" for part in (*parts, "PlacementGroup", "")]
        conditions = [condition(kind) for kind in (*kinds, "ValidationSucceeded")]
        return self._set_status(
            "EC2NodeClass", "default", conditions=conditions, instanceProfile=PROFILE
        )
