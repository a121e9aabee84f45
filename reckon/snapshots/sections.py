"""What a snapshot holds, apart from the positions of the streams."""

from reckon.audit.past_kept import PAST_KEPT
from reckon.events.avro import EVENT_CLASSES, Codec
from reckon.projections.snapshots import KEPT
from reckon.snapshots.siblings import Sibling, SiblingCodec

STATE = "state"
PAST = "past"
MENTIONS = "mentions"
VERSIONS = "versions"

STATE_CODEC = SiblingCodec([*EVENT_CLASSES, *KEPT, Sibling])
PAST_CODEC = Codec(PAST_KEPT)
