"""The hub and a member, and what each must come to."""

from reckon.connectors import kinds
from reckon.connectors.dispatch import marks
from reckon.connectors.dispatch.routing import federate
from tests.faults.federated import story
from tests.faults.federated.oracle import JOBS, is_complete
from tests.faults.oracle import devices, name, occupies, quota, status
from tests.faults.site import Site


class FederatedSite(Site):
    def __init__(self, cluster, simulated, bodies):
        super().__init__(cluster, simulated, bodies)
        self.server, self.store = self._server, self._store

    def jobs(self):
        return [job for kind in JOBS for job in self.store.all(kind)]

    def unfinished(self):
        for job in self.jobs():
            if _is_probe(job):
                if status(job).get("ready") != job["spec"]["parallelism"]:
                    yield f"{name(job)} has not started, as {self.cluster} has it"
            elif is_copy(job):
                yield f"{self.cluster} still has a copy of {name(job)}"
            elif not is_complete(job):
                yield f"the job {name(job)} in {self.cluster} has not completed"
        for kind, is_left in (
            (kinds.POD, lambda pod: occupies(pod) or status(pod)["phase"] == "Pending"),
            (kinds.WORKLOAD, quota),
            (kinds.RESOURCE_CLAIM, devices),
        ):
            for left in filter(is_left, self.store.all(kind)):
                if "probe" not in name(left):
                    yield f"{self.cluster} still has the {kind.name} {name(left)}"
        if not any(map(is_copy, self.jobs())):
            for left in filter(is_copy, self.store.all(kinds.RESOURCE_CLAIM_TEMPLATE)):
                yield f"{self.cluster} still has a copy of the template {name(left)}"

    def give_up_the_hopeless(self):
        """Nothing here is beyond hope."""

    def probe(self):
        """Only the hub has any: it sends them to the members."""


class Hub(FederatedSite):
    def __init__(self, cluster, simulated, quoted):
        super().__init__(cluster, simulated, [])
        self._quoted = quoted

    def probe(self):
        for member in story.MEMBERS:
            federate(body := story.probe(member, self._quoted))
            self.server.create(kinds.JOB, "default", body)

    def state(self, member, **spec):
        """As an operator does, who is never cut off."""
        stated = self.server.get(kinds.MEMBER_CLUSTER, "", member)
        self.server.patch(kinds.MEMBER_CLUSTER, stated, {"spec": spec})


def is_copy(obj):
    return marks.ORIGIN in obj["metadata"].get("annotations", {})


def _is_probe(job):
    return name(job).startswith("probe")
