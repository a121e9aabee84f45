"""Key pairs for the pods of a job. They go into a Secret, and nowhere else."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

KEY_BITS = 2048


class KeyPair(NamedTuple):
    private: str
    public: str


KeySource = Callable[[], Awaitable[KeyPair]]


def generate() -> KeyPair:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65_537, KEY_BITS)
    pem = forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    return KeyPair(key.private_bytes(*pem).decode(), public.decode() + "\n")


async def fresh_keys() -> KeyPair:
    """In a thread, since it takes as long as dozens of binds."""
    return await asyncio.to_thread(generate)


async def stand_in_keys() -> KeyPair:
    """For a simulation, whose output must repeat. A key that repeats is no secret, so these are
    not keys at all: whoever applies that output to a cluster opens no door."""
    private = "-----BEGIN RSA PRIVATE KEY-----\nsimulated\n-----END RSA PRIVATE KEY-----\n"
    return KeyPair(private, "ssh-rsa simulated\n")
