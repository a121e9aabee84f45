"""An authority and a serving pair that make and renew themselves.

Renewal leaves no gap. A new serving pair has the signer that the API server already trusts. A new
authority is first only published beside the old one, and signs a day later.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from reckon.connectors.webhooks.address import as_ip

AUTHORITY_LIFE = timedelta(days=3650)
SERVING_LIFE = timedelta(days=365)
RENEW_BEFORE = timedelta(days=120)
OVERLAP = timedelta(days=1)
CLOCK_SKEW = timedelta(hours=1)

_PEM = serialization.Encoding.PEM
Key = ec.EllipticCurvePrivateKey


@dataclass(frozen=True, repr=False)
class Certificates:
    authorities: tuple[x509.Certificate, ...]  # The newest comes first,
    authority_key: Key  # and this is its key.
    serving: x509.Certificate
    serving_key: Key

    @property
    def bundle(self) -> str:
        """As a `caBundle`."""
        return b64encode(b"".join(each.public_bytes(_PEM) for each in self.authorities)).decode()

    def serving_pem(self) -> bytes:
        return self.serving.public_bytes(_PEM) + _private(self.serving_key)

    def secret_data(self) -> dict[str, str]:
        files = {
            "ca.key": _private(self.authority_key),
            "tls.crt": self.serving.public_bytes(_PEM),
            "tls.key": _private(self.serving_key),
        }
        return {"ca.crt": self.bundle} | {k: b64encode(v).decode() for k, v in files.items()}


def from_secret(data: dict[str, str]) -> Certificates | None:
    """None unless the parts are all there, and belong together."""
    try:
        authorities = x509.load_pem_x509_certificates(b64decode(data["ca.crt"]))
        serving = x509.load_pem_x509_certificate(b64decode(data["tls.crt"]))
        signing, own = (
            serialization.load_pem_private_key(b64decode(data[name]), None)
            for name in ("ca.key", "tls.key")
        )
    except (KeyError, TypeError, ValueError, UnsupportedAlgorithm):
        return None
    if not (isinstance(signing, Key) and isinstance(own, Key)):
        return None
    if (signing.public_key(), own.public_key()) != (
        authorities[0].public_key(),
        serving.public_key(),
    ):
        return None
    return Certificates(tuple(authorities), signing, serving, own)


def renewed(kept: Certificates | None, names: set[str], now: datetime) -> Certificates:
    """`kept` itself while nothing is due. Other replicas' names stay on the certificate."""
    if kept is None:
        authority, key = _new_authority(now)
        return Certificates((authority,), key, *_new_pair(authority, key, names, now))
    if kept.authorities[0].not_valid_after_utc - now < SERVING_LIFE + RENEW_BEFORE:
        authority, key = _new_authority(now)
        kept = replace(kept, authorities=(authority, *kept.authorities), authority_key=key)
    valid = tuple(each for each in kept.authorities if now < each.not_valid_after_utc)
    if valid != kept.authorities:
        kept = replace(kept, authorities=valid)
    covered, left = _names(kept.serving), kept.serving.not_valid_after_utc - now
    usable = names <= covered and left > OVERLAP and any(_signed(kept.serving, a) for a in valid)
    trusted = now - valid[0].not_valid_before_utc > CLOCK_SKEW + OVERLAP or len(valid) == 1
    if usable and (left > RENEW_BEFORE or not trusted):
        return kept
    serving, key = _new_pair(valid[0], kept.authority_key, names | covered, now)
    return replace(kept, serving=serving, serving_key=key)


def _new_authority(now: datetime) -> tuple[x509.Certificate, Key]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _subject(f"Reckon webhooks authority {now:%Y-%m-%d}")
    only_signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    builder = (
        _builder(name, name, key, now, AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(only_signs, critical=True)
    )
    return builder.sign(key, hashes.SHA256()), key


def _new_pair(
    authority: x509.Certificate, signer: Key, names: Iterable[str], now: datetime
) -> tuple[x509.Certificate, Key]:
    key = ec.generate_private_key(ec.SECP256R1())
    hosts = [x509.IPAddress(ip) if (ip := as_ip(n)) else x509.DNSName(n) for n in sorted(names)]
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    builder = (
        _builder(_subject("Reckon webhooks"), authority.subject, key, now, SERVING_LIFE)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(issuer, critical=False)
    )
    return builder.sign(signer, hashes.SHA256()), key


def _builder(
    subject: x509.Name, issuer: x509.Name, key: Key, now: datetime, life: timedelta
) -> x509.CertificateBuilder:
    public, serial = key.public_key(), x509.random_serial_number()
    builder = x509.CertificateBuilder(issuer, subject, public, serial)
    builder = builder.not_valid_before(now - CLOCK_SKEW).not_valid_after(now + life)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _names(certificate: x509.Certificate) -> set[str]:
    found = (each.value for each in certificate.extensions)
    lists = (each for each in found if isinstance(each, x509.SubjectAlternativeName))
    return {str(name.value) for each in lists for name in each}


def _signed(certificate: x509.Certificate, authority: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def _private(key: Key) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
