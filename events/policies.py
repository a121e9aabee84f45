"""Objects that bound what may be admitted or evicted, or that shape pods yet to be created."""

from reckon.events.devices import ClaimTemplateSeen
from reckon.events.values import Requirement, Resources, Value


class BudgetSeen(Value, frozen=True):
    """A PodDisruptionBudget: so many of its pods must stay, or else at most so many may be down."""

    uid: str
    namespace: str
    name: str
    selector: tuple[Requirement, ...] | None  # None selects no pod.
    count: int
    percent: bool
    must_stay: bool
    expected: int = 0  # How many pods it should have, if its status says.


class NamespaceQuotaSeen(Value, frozen=True):
    """A ResourceQuota. `left` is its hard limits less its use, under the resources' plain names."""

    uid: str
    namespace: str
    name: str
    left: Resources


class Bounds(Value, frozen=True):
    least: Resources = Resources()
    most: Resources = Resources()


class LimitRangeSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    default_requests: Resources = Resources()
    default_limits: Resources = Resources()
    container: Bounds = Bounds()
    pod: Bounds = Bounds()


class RuntimeClassSeen(Value, frozen=True):
    uid: str
    name: str
    overhead: Resources


class AutoscalerSeen(Value, frozen=True):
    """A sign that nodes come on demand. `name` says which, as in "Karpenter's NodePool gpu"."""

    uid: str
    name: str


PolicyObservation = (
    BudgetSeen
    | NamespaceQuotaSeen
    | LimitRangeSeen
    | RuntimeClassSeen
    | AutoscalerSeen
    | ClaimTemplateSeen
)
