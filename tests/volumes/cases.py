"""Small random clusters with storage, each with one pod to place, that can share an API server.

They keep clear of the few places where docs/volumes.md says that Reckon is the stricter.
"""

import random

from reckon.connectors.dialects.volumes.claims import SELECTED_NODE
from reckon.connectors.dialects.volumes.supply import MIGRATED
from tests.lab import objects
from tests.neighbours.cases import Case
from tests.volumes import objects as storage
from tests.volumes.objects import BY_HAND, HOST, MANY, ONCE, ONE_POD

ZONE, OLD_ZONE = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"
EBS, PLUGIN = "ebs.csi.aws.com", "kubernetes.io/aws-ebs"
PORTWORX = "kubernetes.io/portworx-volume"


def case(seed):
    return _Maker(seed).case()


class _Maker:
    def __init__(self, seed):
        self.rng, self.name = random.Random(seed), f"v{seed}"
        self.driver = f"{self.name}.example.com"
        self.nodes = [f"{self.name}-{index}" for index in range(self.rng.randint(2, 5))]
        self.made, self.dying, self.owned = [], [], []
        self.counted = False

    def case(self):
        rng = self.rng
        nodes = [body for name in self.nodes for body in self._node(name)]
        old = [self._bound(f"old{index}") for index in range(4)]
        running = [
            self._pod(f"running-{n}", storage.mounts(*rng.sample(old, rng.randint(0, 2))), at)
            for n, at in enumerate(rng.choices(self.nodes, k=rng.randint(1, 4)))
        ]
        if rng.random() < 0.4:
            volume = f"{self.name}-{rng.choice(old)}"
            self.made.append(storage.attachment(volume, rng.choice(self.nodes), self.driver))
        kinds = (self._bound,) * 3 + (self._static,) * 3 + (self._dynamic,) * 4 + (self._faulty,)
        own = [rng.choice(kinds)(f"new{index}") for index in range(rng.randint(0, 2))]
        volumes = storage.mounts(*own, *rng.sample(old, int(not own or rng.random() < 0.2)))
        newcomer = self._pod("newcomer", volumes + self._ephemeral())
        cluster = [objects.namespace(self.name), *nodes]
        return Case(self.name, cluster, [*running, *self.made], self.dying, newcomer, self.owned)

    def _node(self, name):
        rng = self.rng
        labels = (
            {rng.choice([ZONE, ZONE, OLD_ZONE]): rng.choice("ab")} if rng.random() < 0.9 else {}
        )
        taints = [{"key": self.name, "effect": "NoSchedule"}]
        yield objects.node(name, labels=labels) | {"spec": {"taints": taints}}
        if rng.random() < 0.8:
            moved = {MIGRATED: PORTWORX} if rng.random() < 0.6 else {}
            limit = rng.choice([None, 1, 2, 3])
            body = storage.csi_node(name, limit, [ZONE], self.driver, moved)
            for driver in (EBS, "pxd.portworx.com"):
                other = storage.csi_node(name, rng.randint(0, 2), [], driver)
                body["spec"]["drivers"] += other["spec"]["drivers"]
            yield body

    def _pod(self, name, volumes, node=""):
        rng = self.rng
        if rng.random() < 0.4:
            reads = {"readOnly": rng.random() < 0.5}
            disks = (
                {"awsElasticBlockStore": {"volumeID": rng.choice(["vol-1", "vol-2"])} | reads},
                {"portworxVolume": {"volumeID": "1"}},
                {"gcePersistentDisk": {"pdName": "pd"} | reads},
                {
                    "iscsi": {"iqn": "iqn.2026-01.com.example:a", "targetPortal": "p", "lun": 0}
                    | reads
                },
                {
                    "rbd": {"monitors": rng.sample("xyz", 2)[: rng.randint(1, 2)], "image": "i"}
                    | reads
                },
            )
            volumes = [
                *volumes,
                *({"name": f"d{n}"} | d for n, d in enumerate(rng.sample(disks, 2))),
            ]
        spec = {"volumes": volumes, "tolerations": [{"key": self.name, "operator": "Exists"}]}
        more = {"metadata": {"namespace": self.name}, "scheduler": "default-scheduler"}
        return objects.pod(name, nodeName=node, **spec, **more)

    def _where(self):
        rng = self.rng
        return rng.choice([None, None, {ZONE: rng.choice("ab")}, {HOST: rng.choice(self.nodes)}])

    def _claim(self, name, of, **more):
        return storage.claim(
            name, self.rng.choice(["5Gi", "10Gi"]), of, namespace=self.name, **more
        )

    def _bound(self, name):
        rng, more = self.rng, {"driver": self.driver}
        if rng.random() < 0.15:
            more = {"driver": None, "awsElasticBlockStore": {"volumeID": f"vol-{name}"}}
        elif rng.random() < 0.3:
            more["labels"] = {rng.choice([ZONE, OLD_ZONE]): rng.choice(["a", "b", "a__b"])}
        where = None if "awsElasticBlockStore" in more else self._where()
        mode = rng.choice([ONCE, MANY, ONE_POD])
        self.made += storage.bound(name, where, mode, self.name, f"{self.name}-", **more)
        return name

    def _static(self, name):
        """All of a case's such claims draw on one class."""
        rng, of = self.rng, f"{self.name}-static"
        if not any(each["metadata"]["name"] == of for each in self.made):
            self.made.append(storage.storage_class(of, BY_HAND))
        for index in range(rng.randint(1, 4)):
            # kube-scheduler takes any of two volumes of one size.
            size = f"{rng.choice([6, 12, 12]) * 1024 + len(self.made)}Mi"
            odd = (
                {"volumeMode": "Block"},
                {"mode": MANY},
                {"claimRef": {"namespace": self.name, "name": "another"}},
                *[{"claimRef": {"namespace": self.name, "name": name}}] * (index == 0),
            )
            more = rng.choice(odd) if rng.random() < 0.3 else {}
            more["labels"] = {"tier": rng.choice("xy")}
            volume = f"{of}-{name}-{index}"
            self.made.append(
                storage.volume(volume, self._where(), size, of, driver=self.driver, **more)
            )
        selector = {"selector": {"matchLabels": {"tier": "x"}}} if rng.random() < 0.25 else {}
        self.made.append(self._claim(name, of, **selector))
        return name

    def _dynamic(self, name):
        rng = self.rng
        notes = {SELECTED_NODE: rng.choice(self.nodes)} if rng.random() < 0.2 else {}
        self.made.append(self._claim(name, self._class(name), annotations=notes))
        return name

    def _class(self, name):
        rng, of = self.rng, f"{self.name}-{name}"
        maker = rng.choice([self.driver] * 4 + [PLUGIN])
        self.made.append(storage.storage_class(of, maker, rng.choice(["", "", "a", "ab"]), ZONE))
        if not self.counted and rng.random() < 0.5:
            self.counted = True
            self.made.append(storage.tracking(self.driver))
        for index in range(rng.randint(1, 3)):
            largest = (
                {"maximumVolumeSize": rng.choice(["4Gi", "8Gi"])} if rng.random() < 0.2 else {}
            )
            size, where = rng.choice(["7Gi", "20Gi"]), self._where() or {}
            self.made.append(storage.capacity(f"{of}-{index}", size, where, of, **largest))
        if rng.random() < 0.2:
            self.made.append(
                storage.volume(f"{of}-spare", self._where(), of=of, driver=self.driver)
            )
        return of

    def _faulty(self, name):
        of, fault = f"{self.name}-{name}", self.rng.randrange(5)
        if fault == 0:
            self.made += storage.storage_class(of, waits=False), self._claim(name, of)
        elif fault == 1:
            self.made.append(self._claim(name, of))
        elif fault == 2:
            self.made += storage.bound(name, namespace=self.name, prefix=of)[1:]
        elif fault == 3:
            self._bound(name)
            self.dying.append(self.made[-1])
        return name

    def _ephemeral(self):
        if self.rng.random() > 0.25:
            return []
        of = self._class("scratch")
        home = self.rng.choice([self.owned] * 6 + [self.made, []])
        home.append(self._claim("newcomer-scratch", of))
        return storage.scratch(of=of)
