"""What carries out one kind of step. Each module lists its own in `WRITERS`.

A writer may be run again after a crash, so it treats what it finds done already as done. It raises
`Stale` if the cluster has moved on, and `ApiError` or `ValueError` if it is refused.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.applying.poster import EventPoster
from reckon.events.settings import Settings
from reckon.events.steps import Step

StepWriter = Callable[[Gateway, EventPoster, Settings, Any], Awaitable[None]]
Writers = Mapping[type[Step], StepWriter]
