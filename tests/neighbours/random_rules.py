"""Random rules about other pods, over few enough labels that they often meet."""

from tests.neighbours.objects import HOST, PREFERRED, REQUIRED
from tests.scenario import meta

APPS = "web", "db", "cache"


def random_labels(rng):
    return {"app": rng.choice(APPS)} | ({"rev": rng.choice("12")} if rng.random() < 0.6 else {})


def random_rules(rng, keys, scopes=({},), often=0.3):
    """Fields of a pod's spec. `scopes` are the ways in which a term may name namespaces."""
    sides = {side: _side(rng, keys, scopes, often) for side in ("podAffinity", "podAntiAffinity")}
    spread_keys = rng.sample(keys, rng.choice([1, 1, 2])) if rng.random() < 1.3 * often else []
    return {
        "affinity": {side: terms for side, terms in sides.items() if terms},
        "topologySpreadConstraints": [random_spread(rng, key) for key in spread_keys],
    }


def random_port(rng):
    number = rng.choice([80, 80, 443])
    address = rng.choice([{}, {}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}])
    protocol = rng.choice(["TCP", "TCP", "UDP"])
    return {"containerPort": number, "hostPort": number, "protocol": protocol} | address


def with_neighbours(rng, bodies):
    """A story whose pods have labels and rules. The pods of a task are alike."""
    chosen = {}

    def dressed(pod):
        notes = pod["metadata"].get("annotations", {})
        task = notes.get("scheduling.k8s.io/group-name"), notes.get("volcano.sh/task-spec")
        key = task if task[0] else pod["metadata"]["name"]
        if key not in chosen:
            ports = [random_port(rng)] if rng.random() < 0.15 else []
            chosen[key] = random_labels(rng), random_rules(rng, ["zone", HOST], often=0.2), ports
        labels, rules, ports = chosen[key]
        containers = [each | {"ports": ports} for each in pod["spec"]["containers"]]
        return meta(pod | {"spec": pod["spec"] | rules | {"containers": containers}}, labels=labels)

    def changed(body):
        if body["kind"] == "Node":
            labels = body["metadata"]["labels"] | {HOST: body["metadata"]["name"]}
            return meta(body, labels=labels)
        if body["kind"] == "Job":
            return body | {"spec": body["spec"] | {"template": dressed(body["spec"]["template"])}}
        return dressed(body) if body["kind"] == "Pod" else body

    return list(map(changed, bodies))


def _side(rng, keys, scopes, often):
    side = {}
    if rng.random() < often:
        side[REQUIRED] = [_term(rng, keys, scopes) for _ in range(rng.choice([1, 1, 1, 2]))]
    if rng.random() < often:
        side[PREFERRED] = [
            {"weight": rng.randint(1, 100), "podAffinityTerm": _term(rng, keys, scopes)}
        ]
    return side


def _term(rng, keys, scopes):
    term = {"topologyKey": rng.choice(keys)} | _selector(rng) | rng.choice(scopes)
    if "labelSelector" in term and rng.random() < 0.25:
        term[rng.choice(["matchLabelKeys", "mismatchLabelKeys"])] = ["rev"]
    return term


def _selector(rng):
    if rng.random() < 0.08:
        return rng.choice([{}, {"labelSelector": {}}])
    if rng.random() < 0.5:
        return {"labelSelector": {"matchLabels": {"app": rng.choice(APPS)}}}
    operator = rng.choice(["In", "In", "NotIn", "Exists", "Exists", "DoesNotExist"])
    values = {"values": rng.sample(APPS, rng.randint(1, 2))} if operator.endswith("In") else {}
    return {"labelSelector": {"matchExpressions": [{"key": "app", "operator": operator} | values]}}


def random_spread(rng, key):
    spread = {"topologyKey": key, "maxSkew": rng.choice([1, 1, 2])} | _selector(rng)
    spread["whenUnsatisfiable"] = "ScheduleAnyway" if rng.random() < 0.2 else "DoNotSchedule"
    if spread["whenUnsatisfiable"] == "DoNotSchedule" and rng.random() < 0.3:
        spread["minDomains"] = rng.randint(2, 4)
    for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
        if rng.random() < 0.5:
            spread[policy] = rng.choice(["Honor", "Ignore"])
    if "labelSelector" in spread and rng.random() < 0.25:
        spread["matchLabelKeys"] = ["rev"]
    return spread
