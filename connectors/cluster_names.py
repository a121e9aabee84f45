"""What a cluster may be called. Its name goes into streams, topics, file names and labels."""

from reckon.connectors.dns_names import LABEL

DEFAULT_CLUSTER = "default"


def check_cluster_name(name: str) -> None:
    if not LABEL.fullmatch(name):
        raise ValueError(f"{name[:80]!r}: use up to 63 lower-case letters, digits and hyphens")
