"""The record of prepared claims, which outlives the process and the machine's restart."""

import hashlib
from pathlib import Path

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Wire
from reckon.connectors.driver.allocation import Result
from reckon.connectors.driver.folders import write_atomically
from reckon.connectors.input_error import InputError

FORMAT = 1


class PreparedClaim(Wire):
    namespace: str
    name: str
    results: list[Result]
    # Kept whole: a restart of the machine empties the CDI folder, and the inventory may have
    # changed since.
    cdi_spec: Json

    @property
    def cdi_ids(self) -> list[str]:
        """One for each result."""
        return [f"{self.cdi_spec['kind']}={device['name']}" for device in self.cdi_spec["devices"]]


class _File(Wire):
    format: int
    sha256: str
    claims: msgspec.Raw


def save_checkpoint(path: Path, claims: dict[str, PreparedClaim]) -> None:
    body = msgspec.json.encode(claims)
    file = _File(format=FORMAT, sha256=hashlib.sha256(body).hexdigest(), claims=msgspec.Raw(body))
    write_atomically(path, msgspec.json.encode(file))


def load_checkpoint(path: Path) -> dict[str, PreparedClaim]:
    """The prepared claims by UID. A damaged file is never taken for an empty one."""
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
        if file.format != FORMAT:
            raise InputError(f"{path}: another version of Reckon wrote this (format {file.format})")
        if hashlib.sha256(file.claims).hexdigest() != file.sha256:
            raise ValueError("its checksum does not match")
        return msgspec.json.decode(file.claims, type=dict[str, PreparedClaim])
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path}: the checkpoint is damaged ({error}), so the devices in use are unknown; "
            "stop this node's pods that use them, then delete the file"
        ) from error
