"""Whether the cluster's release is one that Reckon knows."""

import re

from reckon.doctor.findings import Finding, Verdict

OLDEST, NEWEST = 29, 37


def minor_of(version: str) -> int:
    """Vendors add to the end, as in `v1.31.4-eks-2d5f260`. It is 0 if it cannot be told."""
    found = re.match(r"v?1\.(\d{1,3})\b", version)
    return int(found[1]) if found else 0


def judge(version: str, host: str) -> Finding:
    minor, text = minor_of(version), f"Kubernetes {version} at {host}"
    if 0 < minor < OLDEST:
        return Finding(Verdict.FAIL, f"{text} is too old", f"upgrade it to 1.{OLDEST} or later")
    if not 0 < minor <= NEWEST:
        known = f"this Reckon knows 1.{OLDEST} to 1.{NEWEST}"
        return Finding(Verdict.WARN, f"{text}; {known}", "look for a newer Reckon")
    return Finding(Verdict.OK, text)
