"""What a cluster may be called. Its name goes into streams, topics, file names and labels."""

import re

DEFAULT_CLUSTER = "default"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def check_cluster_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name[:80]!r}: use up to 63 lower-case letters, digits and hyphens")
