"""The forms that RFC 1123 gives to Kubernetes' names. The patterns capture nothing."""

import re

LONGEST_LABEL = 63
LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
# The API server bounds a subdomain as a whole, and not its parts.
DOTTED = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*"
SUBDOMAIN = re.compile(rf"(?=.{{1,253}}$){DOTTED}")
DOTTED_LABELS = rf"{LABEL.pattern}(?:\.{LABEL.pattern})*"
