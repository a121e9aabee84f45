"""One cluster's devices: what drivers publish, and who has or is about to get each one."""

from reckon.projections.devices.needs import Need, Unready, behind_leftover
from reckon.projections.devices.state import Devices
from reckon.projections.devices.stir import ClaimKey, Stir

__all__ = ["ClaimKey", "Devices", "Need", "Stir", "Unready", "behind_leftover"]
