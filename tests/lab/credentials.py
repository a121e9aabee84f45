"""The files that the API server and its clients need to trust each other."""

import json
import secrets
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Credentials:
    def __init__(self, folder: Path, server: str) -> None:
        self.token = secrets.token_hex(16)
        # The API server writes this on its first start: its own certificate, then the signer's.
        self.authority = folder / "certificates" / "apiserver.crt"
        self.tokens = _private(folder / "tokens.csv", f"{self.token},admin,admin,system:masters\n")
        self.signing_key = _private(folder / "service-account.key", _new_key())
        self.kubeconfig = _private(folder / "kubeconfig", self._kubeconfig(server))

    def _kubeconfig(self, server: str) -> str:
        cluster = {"server": server, "certificate-authority": str(self.authority)}
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
            "current-context": "lab",
        }
        return json.dumps(document, indent=2)


def _new_key() -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()


def _private(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_text(text)
    return path
