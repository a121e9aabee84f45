"""Small random clusters, each with one pod to place, that can share an API server.

A case has namespaces, taints and topology labels of its own. To any other case its nodes are
tainted, and in no domain.
"""

import random
from typing import NamedTuple

from tests.lab import objects
from tests.neighbours.objects import PREFERRED, REQUIRED
from tests.neighbours.random_rules import random_labels, random_port, random_rules, random_spread

CORDON = "node.kubernetes.io/unschedulable"
ANY_APP = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}


class Case(NamedTuple):
    name: str
    cluster: list  # Namespaces and nodes.
    running: list
    terminating: list  # Some of the running.
    pod: dict
    owned: tuple = ()  # By the pod.


def case(seed):
    return _Maker(seed).case()


class _Maker:
    def __init__(self, seed):
        self.rng, self.name = random.Random(seed), f"c{seed}"
        self.namespaces = [self.name, f"{self.name}-other"]
        self.keys = [f"{self.name}/{key}" for key in ("zone", "rack", "host")]
        self.zone, self.rack, self.host = self.keys
        self.nodes = [f"{self.name}-{index}" for index in range(self.rng.randint(2, 6))]
        # A spread closes nodes only among many pods that it selects, and if nothing else has.
        self.crowded = self.rng.random() < 0.35

    def case(self):
        rng = self.rng
        cluster = [*map(self._namespace, self.namespaces), *map(self._node, self.nodes)]
        count = rng.randint(6, 12) if self.crowded else rng.randint(2, 9)
        running = [self._running(f"running-{index}") for index in range(count)]
        terminating = [each for each in running if rng.random() < 0.15]
        return Case(self.name, cluster, running, terminating, self._newcomer())

    def _namespace(self, name):
        body = objects.namespace(name)
        body["metadata"]["labels"] = {"tier": self.rng.choice(["prod", "test"])}
        return body

    def _node(self, name):
        rng = self.rng
        labels = {self.host: name, "size": str(rng.randint(1, 3))}
        labels |= {key: rng.choice("abc") for key in (self.zone, self.rack) if rng.random() < 0.9}
        taints = [{"key": self.name, "effect": "NoSchedule"}]
        if rng.random() < 0.3:
            effect = rng.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
            taints.append({"key": "spot", "value": rng.choice("xy"), "effect": effect})
        body = objects.node(name, str(rng.choice([2, 4, 8])), "8Gi", rng.choice([0, 2]), labels)
        body["status"]["allocatable"]["pods"] = rng.choice(["2", "110", "110", "110"])
        return body | {"spec": {"taints": taints, "unschedulable": rng.random() < 0.1}}

    def _running(self, name):
        rng = self.rng
        namespace = rng.choice([self.name] * (5 if self.crowded else 1) + self.namespaces)
        often = 0 if self.crowded else 0.2
        body = self._pod(name, namespace, often, nodeName=rng.choice(self.nodes))
        body["spec"]["tolerations"] = [{"operator": "Exists"}]
        return body

    def _newcomer(self):
        rng, body = self.rng, self._pod("newcomer", self.name, 0 if self.crowded else 0.35)
        spec = body["spec"]
        spec["schedulerName"] = "default-scheduler"
        for key in rng.sample(self.keys, rng.randint(1, 2)) if self.crowded else ():
            spread = random_spread(rng, key)
            if rng.random() < 0.6:
                spread["labelSelector"] = ANY_APP
            spec["topologySpreadConstraints"].append(spread)
        others = (
            {"key": "spot", "operator": "Exists"},
            {"key": "spot", "value": "x"},
            {"key": "spot", "operator": "Exists", "effect": "NoSchedule"},
            {"key": CORDON, "operator": "Exists"},
        )
        spec["tolerations"] = [{"key": self.name, "operator": "Exists"}]
        spec["tolerations"] += [each for each in others if rng.random() < 0.2]
        if rng.random() < 0.15:
            spec["nodeSelector"] = {self.rack: rng.choice("abc")}
        if rng.random() < 0.3:
            terms = [self._node_term() for _ in range(rng.randint(1, 2))]
            spec["affinity"]["nodeAffinity"] = {
                REQUIRED: {"nodeSelectorTerms": terms},
                PREFERRED: [{"weight": 10, "preference": self._node_term()}],
            }
        if rng.random() < 0.1:
            spec["resources"] = {"requests": {"cpu": "5"}}
        return body

    def _node_term(self):
        rng = self.rng
        if rng.random() < 0.2:
            named = {"operator": rng.choice(["In", "NotIn"]), "values": [rng.choice(self.nodes)]}
            return {"matchFields": [{"key": "metadata.name"} | named]}
        ways = (
            {"key": self.zone, "operator": rng.choice(["In", "NotIn"]), "values": ["a", "b"]},
            {"key": self.rack, "operator": rng.choice(["Exists", "DoesNotExist"])},
            {"key": "size", "operator": rng.choice(["Gt", "Lt"]), "values": ["2"]},
        )
        return {"matchExpressions": [rng.choice(ways)]}

    def _pod(self, name, namespace, often, **spec):
        rng = self.rng
        scopes = (
            *[{}] * 3,
            {"namespaces": self.namespaces[1:]},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"tier": "prod"}}},
            {"namespaces": [self.name], "namespaceSelector": {"matchLabels": {"tier": "test"}}},
        )
        spec |= random_rules(rng, self.keys, scopes, often)
        metadata = {"namespace": namespace, "labels": random_labels(rng)}
        cpu, gpus = rng.choice(["100m", "500m", "1", "1500m"]), int(rng.random() < 0.15)
        body = objects.pod(name, cpu, gpus=gpus, metadata=metadata, **spec)
        spec = body["spec"]
        if self.crowded:
            spec["containers"][0]["resources"] = {}
            return body
        if rng.random() < 0.3:
            early = {"name": "early", "image": "busybox", "resources": {"requests": {"cpu": "1"}}}
            spec["initContainers"] = [early | rng.choice([{}, {"restartPolicy": "Always"}])]
        if rng.random() < 0.45:
            port = random_port(rng)
            if rng.random() < 0.3:
                spec["hostNetwork"] = True
                del port["hostPort"]
            rng.choice(spec["containers"] + spec.get("initContainers", []))["ports"] = [port]
        return body
