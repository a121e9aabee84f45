"""Rules about other pods in a few words. Each function returns fields of a pod's spec."""

from collections import Counter

from tests.scenario import gang, meta, node, pod

HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def term(app, key="zone", **more):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key} | more


def near(*terms):
    return {"affinity": {"podAffinity": {REQUIRED: list(terms)}}}


def apart(*terms):
    return {"affinity": {"podAntiAffinity": {REQUIRED: list(terms)}}}


def rather(side, wished, weight=50):
    return {"affinity": {side: {PREFERRED: [{"weight": weight, "podAffinityTerm": wished}]}}}


def spread(app, *keys, **more):
    usual = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [term(app, k) | usual | more for k in keys or ["zone"]]}


def port(number=80, **more):
    ports = [{"containerPort": number, "hostPort": number} | more]
    limits = {"limits": {"cpu": 1}}
    return {"containers": [{"name": "main", "image": "i", "ports": ports, "resources": limits}]}


def zones(**cpus):
    """`a=[4, 2]` is the nodes a0 and a1 in zone a, with so many CPUs."""
    return [
        node(f"{zone}{index}", cpu=cpu, labels={"zone": zone, HOST: f"{zone}{index}"})
        for zone, own in cpus.items()
        for index, cpu in enumerate(own)
    ]


def of(app, name=None, **spec):
    return meta(pod(name or app, **spec), labels={"app": app})


def replicas(app, count, **spec):
    return [of(app, f"{app}-{index}", **spec) for index in range(count)]


def labelled_gang(app, size, **more):
    return [meta(each, labels={"app": app}) for each in gang(app, size, **more)]


def by_zone(run, app):
    return dict(Counter(at[0] for name, at in run.nodes.items() if name.startswith(app)))
