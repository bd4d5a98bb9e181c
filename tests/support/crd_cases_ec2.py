"""Values that each field of an EC2NodeClass must accept or reject; see crd_cases."""

from itertools import combinations

from support.crd_cases import BAD_QUANTITIES, QUANTITIES, Row, bounds, condition_rows, each

FAMILIES = ["AL2", "AL2023", "Bottlerocket", "Windows2019", "Windows2022", "Windows2025"]
TAGS = {"a": "b"}
CUSTOM = {"spec.amiFamily": "Custom"}


def term_rows(path, fields, valid):
    """Try every set of `fields` as the only term. `valid` lists the sets that may be."""
    subsets = [names for size in range(len(fields) + 1) for names in combinations(fields, size)]
    allowed = [set(names.split()) for names in valid]
    yield each(
        path,
        lambda names: [{name: fields[name] for name in names}],
        [names for names in subsets if set(names) in allowed],
        [names for names in subsets if set(names) not in allowed],
        given=CUSTOM,
    )
    term = {"tags": TAGS}
    yield Row(path, [[term] * 30], [[], [term] * 31, [term, {}]], CUSTOM)
    twenty = {str(number): "a" for number in range(20)}
    accept, reject = [{}, twenty], [{"": "a"}, {"a": ""}, twenty | TAGS]
    yield each(path, lambda tags: [{"tags": tags}], accept, reject, given=CUSTOM)
    prefix = fields["id"].removesuffix("1")
    reject = ["", prefix, prefix + "Z"]
    yield each(path, lambda value: [{"id": value}], [prefix + "0az"], reject, given=CUSTOM)


def image_rows():
    path = "spec.amiSelectorTerms"
    fields = {"alias": "al2@latest", "id": "ami-1", "name": "a", "owner": "a", "tags": TAGS}
    valid = ["alias", "id", "name", "tags", "name tags", "name owner", "owner tags"]
    valid += ["name owner tags"]
    valid += [f"{names} ssmParameter" for names in [*valid, "", "owner"]]
    yield from term_rows(path, fields | {"ssmParameter": "a"}, valid)
    yield Row(path, [], [None, [{"alias": "al2@latest"}, {"id": "ami-1"}]], CUSTOM)
    yield Row(path, [], [[{"id": "ami-1"}, {"id": "ami-2", "name": "a"}]], CUSTOM)
    yield Row("spec.amiFamily", FAMILIES, [None, "Ubuntu"], {path: [{"id": "ami-1"}]})
    yield Row(
        f"{path}.0.alias",
        ["al2023@v20250101", "bottlerocket@1.2.3", "al2@" + "a" * 26, "windows2022@latest@a"],
        ["al2", "al2@", "@latest", "AL2@latest", "ubuntu@latest", "al2@" + "a" * 27],
    )
    yield Row(f"{path}.0.alias", [], [f"{family.lower()}@v1" for family in FAMILIES[3:]])
    for family in FAMILIES:
        others = [other for other in FAMILIES if other != family]
        given = {path: [{"alias": f"{family.lower()}@latest"}]}
        yield Row("spec.amiFamily", [family, "Custom", None], others, given)


def selector_rows():
    path = "spec.subnetSelectorTerms"
    mixed = {"id": "subnet-1", "tags": TAGS}
    yield from term_rows(path, mixed, ["id", "tags"])
    # A mixed term passes in the company of a plain one.
    yield Row(path, [[mixed, {"tags": TAGS}], [{"id": "my-subnet-1!"}]], [None, [mixed] * 2])

    path = "spec.securityGroupSelectorTerms"
    mixed = {"id": "sg-1", "name": "a", "tags": TAGS}
    yield from term_rows(path, mixed, ["id", "name", "tags"])
    halves = [{"id": "sg-1", "tags": TAGS}, {"name": "a", "tags": TAGS}]
    yield Row(path, [[mixed, {"name": "a"}], halves], [None, [mixed, halves[0]]])

    path = "spec.capacityReservationSelectorTerms"
    mixed = {"id": "cr-1", "instanceMatchCriteria": "open", "ownerID": "1" * 12, "tags": TAGS}
    valid = ["tags", "instanceMatchCriteria", "instanceMatchCriteria tags"]
    yield from term_rows(path, mixed, ["id", *valid, *(f"{names} ownerID" for names in valid)])
    yield Row(path, [[mixed, {"id": "cr-2"}]], [[{"id": "a-cr-1"}]])
    yield Row(f"{path}.0.ownerID", [], ["1" * 11, "1" * 13, "a" * 12], {path: [{"tags": TAGS}]})

    reject = [{}, {"id": "pg-1", "name": "a"}, {"id": "a-pg-1"}, {"name": ""}]
    yield Row("spec.placementGroupSelector", [{"id": "pg-1"}, {"name": "a"}], reject)


def disk_rows():
    path = "spec.blockDeviceMappings"
    root, other = {"rootVolume": True}, {"rootVolume": False}
    yield Row(path, [[root, other, {}], [{}] * 50], [[root, root], [{}] * 51])
    given = {path: [{"ebs": {"snapshotID": "snap-1"}}]}
    path += ".0.ebs"
    rate = {"volumeSize": "1Gi", "volumeInitializationRate": 100}
    yield Row(path, [{"volumeSize": "1Gi"}], [{}, rate, rate | {"snapshotID": ""}], given)
    yield bounds(f"{path}.volumeInitializationRate", 100, 300, given=given)
    yield Row(f"{path}.volumeType", ["gp3", "io2"], ["gp4"], given)
    accept = "1Gi 9999Gi 49999Gi 58999Gi 59000Gi 1G 63999G 64000G 9Ti 17Ti 58Ti Ti 18T 64T T"
    reject = "0Gi 01Gi 59001Gi 64001G 18Ti 49Ti 59Ti 65T 0T 1Mi 1.5Gi 20 Gi G"
    yield Row(f"{path}.volumeSize", accept.split(), reject.split(), given)


def network_rows():
    def interfaces(triples):
        names = ("networkCardIndex", "deviceIndex", "interfaceType")
        return [dict(zip(names, triple, strict=False)) for triple in triples]

    first, efa = (0, 0, "interface"), (0, 1, "efa-only")
    cards = [(card, 0, "interface") for card in range(151)]
    accept = [[], [first], [first, efa, (1, 0, "efa-only"), (0, 2, "interface")], cards[:150]]
    reject = [[efa], [(0, 0, "efa-only")], cards[1:2], [first, first], cards, [first, (1, 0)]]
    reject += [[first, efa, (0, 2, "efa-only")], [first, efa, (0, 1, "interface")]]
    reject += [[first, (-1, 0, "interface")], [first, (1, -1, "interface")], [first, (1, 0, "efa")]]
    yield each("spec.networkInterfaces", interfaces, accept, reject)
    yield Row("spec.ipPrefixCount", [0], [-1])
    yield Row("spec.connectionTracking", [], [{}, {"unknown": 1}])
    yield bounds("spec.connectionTracking.tcpEstablishedTimeout", 60, 432000)
    yield bounds("spec.connectionTracking.udpStreamTimeout", 60, 180)
    yield bounds("spec.connectionTracking.udpTimeout", 30, 60)
    yield Row("spec.metadataOptions", [{}, {"httpTokens": "optional"}], [{"httpEndpoint": "on"}])
    yield bounds("spec.metadataOptions.httpPutResponseHopLimit", 1, 64)


def kubelet_rows():
    path = "spec.kubelet"
    yield Row(f"{path}.maxPods", [0], [-1])
    yield Row(f"{path}.podsPerCore", [0], [-1])
    high, low = f"{path}.imageGCHighThresholdPercent", f"{path}.imageGCLowThresholdPercent"
    yield from (bounds(high, 0, 100), bounds(low, 0, 100), Row(high, [51], [50, 49], {low: 50}))
    for reserved in (f"{path}.kubeReserved", f"{path}.systemReserved"):
        yield Row(f"{reserved}.cpu", QUANTITIES, [*BAD_QUANTITIES, "", "-1", 1])
        yield each(reserved, lambda key: {key: "1"}, ["memory", "ephemeral-storage", "pid"], ["a"])

    signals = [f"{name}.available" for name in ("memory", "nodefs", "imagefs", "pid")]
    signals += ["nodefs.inodesFree", "imagefs.inodesFree"]
    unknown = ["memory", "pid.inodesFree", "containerfs.available"]
    hard, soft, grace = "evictionHard", "evictionSoft", "evictionSoftGracePeriod"
    yield each(path, lambda key: {hard: {key: "1"}}, signals, unknown)
    yield each(path, lambda key: {soft: {key: "1"}, grace: {key: "1m"}}, signals, unknown)
    one, two = {"pid.available": "1"}, {"pid.available": "1", "memory.available": "1"}
    reject = [{soft: one}, {grace: one}, {soft: one, grace: two}, {soft: two, grace: one}]
    yield Row(path, [{soft: {}}, {grace: {}}], reject)
    accept = [*QUANTITIES, "", "-1", "5%", "99.99%", "100%", "100.00%"]
    reject = [*BAD_QUANTITIES, "%", "101%", "100.1%", "1.234%", "-5%"]
    given = {path: {soft: one, grace: one}}
    for name in (hard, soft):
        yield each(f"{path}.{name}", lambda v: {"pid.available": v}, accept, reject, given=given)


def ec2_node_class_rows():
    for rows in (image_rows, selector_rows, disk_rows, network_rows, kubelet_rows):
        yield from rows()
    yield from condition_rows(unique=False)
    yield Row("spec", [None], [{}])
    yield Row("spec.role", [], ["", None])
    yield Row("spec.role", ["other"], [], update=True)
    yield Row("spec.instanceProfile", [], ["a"])
    yield Row("spec.instanceProfile", ["a"], [""], {"spec.role": None})
    reserved = ["", "eks:eks-cluster-name", "kubernetes.io/cluster/a", "kubernetes.io/clusters"]
    reserved += [f"karpenter.sh/node{name}" for name in ("pool", "claim")]
    reserved += ["karpenter.k8s.aws/ec2nodeclass"]
    yield each("spec.tags", lambda key: {key: ""}, ["Name", "karpenter.sh/discovery"], reserved)
    reservation = {"id": "cr-1", "ownerID": "1" * 12, "instanceMatchCriteria": "open"}
    reservation |= {"availabilityZone": "a", "instanceType": "a"}
    yield each(
        "status.capacityReservations",
        lambda change: [reservation | change],
        [{}, {"state": "expiring"}],
        [{"id": "1"}, {"ownerID": "1"}, {"state": "gone"}],
    )
