"""The cluster at a moment, as manifests that `simulate` takes for the cluster as it stands."""

import re
from collections import Counter
from typing import BinaryIO

import yaml

from reckon.connectors.client import Json
from reckon.connectors.skeletons.catalog import creation_order, skeleton
from reckon.connectors.skeletons.kin import Kin
from reckon.projections.cluster import Cluster

# What no version of YAML takes for a number, a boolean or a null.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][A-Za-z0-9_./-]*")


def manifests(cluster: Cluster) -> tuple[list[Json], Counter[str]]:
    """With a count of the objects that have none, by the kind of their event."""
    objects = sorted(
        cluster.objects.values(),
        key=lambda seen: (creation_order(seen), getattr(seen, "namespace", ""), seen.name),
    )
    kin, bodies, left_out = Kin(objects), [], Counter[str]()
    for seen in objects:
        if body := skeleton(seen, kin):
            bodies.append(body)
        else:
            left_out[getattr(seen, "kind", type(seen).__name__.removesuffix("Seen"))] += 1
    return bodies, left_out


def write_yaml(bodies: list[Json], output: BinaryIO) -> None:
    yaml.dump_all(bodies, output, _Dumper, encoding="utf-8", sort_keys=False, width=1_000_000)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None if _PLAIN.fullmatch(text) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, lambda dumper, text: _text(dumper, str(text)))
