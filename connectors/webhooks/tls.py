"""A TLS context whose certificates can change while it serves."""

import ssl
import tempfile
from pathlib import Path

from reckon.connectors.webhooks.certificates import Certificates
from reckon.connectors.webhooks.mounted import Issued


class Tls:
    def __init__(self, asks_clients: bool) -> None:
        self._asks_clients = asks_clients
        self._loaded = b"", ""
        self.listening = self._current = self._new_context()
        # Called for each handshake, whether or not the client names a server.
        self.listening.sni_callback = lambda peer, *_: setattr(peer, "context", self._current)

    def load(self, certificates: Certificates | Issued, client_authorities: str = "") -> None:
        wanted = certificates.serving_pem(), client_authorities
        if wanted == self._loaded:
            return
        context = self._new_context()
        with tempfile.TemporaryDirectory() as private:  # `ssl` reads keys only from files.
            path = Path(private, "serving.pem")
            path.write_bytes(wanted[0])
            context.load_cert_chain(path)
        if client_authorities:
            context.load_verify_locations(cadata=client_authorities)
        self._loaded, self._current = wanted, context

    def _new_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_OPTIONAL if self._asks_clients else ssl.CERT_NONE
        return context
