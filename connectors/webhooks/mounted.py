"""A certificate that somebody else issues and renews, such as cert-manager, in a mounted Secret."""

import logging
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from reckon.connectors.input_error import InputError

logger = logging.getLogger(__name__)


class Issued(NamedTuple):
    bundle: str  # As a `caBundle`.
    pem: bytes

    def serving_pem(self) -> bytes:
        return self.pem


class Mounted:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._good: Issued | None = None
        self._complaint = ""

    def certificates(self) -> Issued:
        """What the folder holds now, or else the last that was good."""
        try:
            self._good, self._complaint = self._read(), ""
        except InputError as error:
            if self._good is None:
                raise
            if self._complaint != str(error):
                logger.warning("the last good certificate is kept: %s", error)
            self._complaint = str(error)
        return self._good

    def _read(self) -> Issued:
        where = f"--webhook-certs {self._folder}"
        try:
            chain, key, authorities = (
                (self._folder / name).read_bytes() for name in ("tls.crt", "tls.key", "ca.crt")
            )
            x509.load_pem_x509_certificates(authorities)
            certified = x509.load_pem_x509_certificates(chain)[0].public_key()
            own = load_pem_private_key(key, None).public_key()
        except OSError as error:
            raise InputError(f"{where}: {Path(error.filename).name}: {error.strerror}") from error
        except (TypeError, ValueError, UnsupportedAlgorithm) as error:
            cause = "expected tls.crt, an unencrypted tls.key and ca.crt, in PEM"
            raise InputError(f"{where}: {cause}") from error
        if certified != own:
            raise InputError(f"{where}: tls.key is not the key of tls.crt")
        return Issued(b64encode(authorities).decode(), chain + b"\n" + key)
