"""Kueue's Topology, and a pod set's request for one, as a field or as annotations."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.finalizer import is_wedged
from reckon.connectors.dialects.wire import Meta, Positive, Wire, read, refuse_repeats
from reckon.events.topology import Slicing, TopologyRequest, TopologySeen

REQUIRED = "kueue.x-k8s.io/podset-required-topology"
PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
UNCONSTRAINED = "kueue.x-k8s.io/podset-unconstrained-topology"
SLICE_LEVEL = "kueue.x-k8s.io/podset-slice-required-topology"
SLICE_SIZE = "kueue.x-k8s.io/podset-slice-size"
SLICE_LAYERS = "kueue.x-k8s.io/podset-slice-required-topology-constraints"
COMPANY = "kueue.x-k8s.io/podset-group-name"
_ASKING = (REQUIRED, PREFERRED, UNCONSTRAINED, SLICE_LEVEL, SLICE_SIZE, SLICE_LAYERS)

Label = Annotated[str, msgspec.Meta(min_length=1, max_length=317)]


class _Level(Wire):
    node_label: Label


class _Spec(Wire):
    levels: Annotated[list[_Level], msgspec.Meta(min_length=1, max_length=16)]

    def __post_init__(self) -> None:
        refuse_repeats("level", [level.node_label for level in self.levels])


class _Topology(Wire):
    metadata: Meta
    spec: _Spec


class _Layer(Wire):
    topology: Label
    size: Positive


_Layers = Annotated[list[_Layer], msgspec.Meta(max_length=3)]


class Request(Wire):
    """A pod set's `topologyRequest`."""

    required: Label | None = None
    preferred: Label | None = None
    unconstrained: bool | None = None
    pod_set_group_name: Annotated[str, msgspec.Meta(max_length=317)] = ""
    pod_set_slice_required_topology: Label | None = None
    pod_set_slice_size: Positive | None = None
    podset_slice_required_topology_constraints: _Layers = msgspec.field(default_factory=list)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.required, self.preferred, self.unconstrained))) > 1:
            raise ValueError("only one of required, preferred and unconstrained may be set")
        if bool(self.pod_set_slice_required_topology) != bool(self.pod_set_slice_size):
            raise ValueError("a slice needs both a level and a size")
        if self.pod_set_slice_size and self.podset_slice_required_topology_constraints:
            raise ValueError("slices have a level and a size, or constraints, but not both")
        for outer, inner in pairwise(self.podset_slice_required_topology_constraints):
            if outer.size % inner.size:
                raise ValueError(f"slices of {inner.size} do not divide those of {outer.size}")

    def request(self) -> TopologyRequest | None:
        layers = self.podset_slice_required_topology_constraints
        slices = tuple(Slicing(layer.topology, layer.size) for layer in layers)
        if self.pod_set_slice_required_topology and self.pod_set_slice_size:
            slices = (Slicing(self.pod_set_slice_required_topology, self.pod_set_slice_size),)
        level = self.required or self.preferred or ""
        if not (level or slices or self.unconstrained):
            return None
        company = self.pod_set_group_name if level else ""
        return TopologyRequest(level, bool(self.required), slices=slices, company=company)


def normalize_topology(obj: Json) -> TopologySeen:
    topology = read(obj, _Topology)
    levels = tuple(level.node_label for level in topology.spec.levels)
    return TopologySeen(topology.metadata.uid, topology.metadata.name, levels, is_wedged(obj))


def annotated(annotations: Mapping[str, str]) -> TopologyRequest | None:
    """Raises `ValueError` if the annotations make no sense."""
    request = read_annotations(annotations)
    return request.request() if request else None


def read_annotations(annotations: Mapping[str, str]) -> Request | None:
    if not any(key in annotations for key in _ASKING):
        return None
    try:
        layers = msgspec.json.decode(annotations.get(SLICE_LAYERS, "[]"), type=_Layers)
        fields = {
            "required": annotations.get(REQUIRED),
            "preferred": annotations.get(PREFERRED),
            "unconstrained": annotations.get(UNCONSTRAINED),
            "podSetGroupName": annotations.get(COMPANY, ""),
            "podSetSliceRequiredTopology": annotations.get(SLICE_LEVEL),
            "podSetSliceSize": annotations.get(SLICE_SIZE),
            "podsetSliceRequiredTopologyConstraints": msgspec.to_builtins(layers),
        }
        return msgspec.convert(fields, Request, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"{error!s:.200}") from None
