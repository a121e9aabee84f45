"""The files that the API server and its clients need to trust each other."""

import json
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PROXY_NAME = "front-proxy"


class Credentials:
    def __init__(self, folder: Path, server: str) -> None:
        self.token = secrets.token_hex(16)
        # The API server writes this on its first start: its own certificate, then the signer's.
        self.authority = folder / "certificates" / "apiserver.crt"
        self.tokens = _private(folder / "tokens.csv", f"{self.token},admin,admin,system:masters\n")
        self.signing_key = _private(folder / "service-account.key", _new_key())
        key = _new_key()
        self.proxy_authority = _private(folder / "proxy.crt", _self_signed(PROXY_NAME, key))
        self.proxy = _private(folder / "proxy.pem", self.proxy_authority.read_text() + key)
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


def _self_signed(name: str, key_text: str) -> str:
    key, now = serialization.load_pem_private_key(key_text.encode(), None), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    life = now - timedelta(days=1), now + timedelta(days=365)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, *life)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _private(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_text(text)
    return path
