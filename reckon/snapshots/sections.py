"""What a snapshot holds, apart from the positions of the streams."""

from reckon.audit.past_kept import PAST_KEPT
from reckon.events.avro import EVENT_CLASSES, Codec
from reckon.projections.snapshots import KEPT

STATE = "state"
PAST = "past"
MENTIONS = "mentions"
VERSIONS = "versions"

STATE_CODEC = Codec([*EVENT_CLASSES, *KEPT])
PAST_CODEC = Codec(PAST_KEPT)
