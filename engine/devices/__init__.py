"""The device allocator.

`screening` finds the devices that could ever serve a request on a node, `demands` those that
are free now, `choices` picks among `firstAvailable` alternatives, and `search` among devices, cut
short by `bounds` and guided by `preference`.
"""

from reckon.engine.devices.allocator import Seat, allocate, allocate_together
from reckon.engine.devices.auditing import audit
from reckon.engine.devices.census import any_fails, most_served, selections
from reckon.engine.devices.claims import tie
from reckon.engine.devices.explanation import Explanation, explain
from reckon.engine.devices.grants import Granted
from reckon.engine.devices.memo import DeviceMemo
from reckon.engine.devices.refusals import Refusal
from reckon.engine.devices.rows import DeviceRow, PoolRow, device_rows, pool_rows

__all__ = [
    "DeviceMemo",
    "DeviceRow",
    "Explanation",
    "Granted",
    "PoolRow",
    "Refusal",
    "Seat",
    "allocate",
    "allocate_together",
    "any_fails",
    "audit",
    "device_rows",
    "explain",
    "most_served",
    "pool_rows",
    "selections",
    "tie",
]
