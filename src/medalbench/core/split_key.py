"""The secret behind a private split. Records hold its digest, never the key."""

import hashlib

from medalbench.core.errors import UsageError


def digest_of(key: str) -> str:
    """What manifests and results record. It is slow to compute, because people choose guessable keys."""
    return _stretch(key, b"medalbench split digest").hex()[:32]


def entropy_of(key: str) -> bytes:
    """What seeds the split. It cannot be had from the digest."""
    return _stretch(key, b"medalbench split entropy")


def _stretch(key: str, purpose: bytes) -> bytes:
    if not key.strip():
        raise UsageError("The split key is empty.", "Give a secret of your own, such as `openssl rand -hex 16` prints.")
    return hashlib.scrypt(key.encode(errors="surrogateescape"), salt=purpose, n=2**14, r=8, p=1, dklen=32)
