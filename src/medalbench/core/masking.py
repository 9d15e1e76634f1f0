"""Overwriting secrets before they are stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator

# A shorter value would also match ordinary text.
SHORTEST_SECRET = 6


class Masker:
    """Puts stars in place of secrets. Lengths and lines stay, so that findings cite the right places."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = {secret.strip() for secret in secrets if len(secret.strip()) >= SHORTEST_SECRET}
        spellings = {os.fsencode(form) for secret in self.secrets for form in (secret, json.dumps(secret)[1:-1])}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def __call__(self, content: bytes) -> bytes:
        for secret in self._spellings:
            if secret in content:
                content = content.replace(secret, stars(secret))
        return content

    def text(self, text: str) -> str:
        for secret in self._spellings:
            text = text.replace(os.fsdecode(secret), stars(secret).decode())
        return text

    def stream(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Mask also a secret that is split between blocks. Only what may be the start of one is held back."""
        held = b""
        for block in blocks:
            content = self(held + block)
            starts = (n for secret in self._spellings for n in range(1, len(secret)) if content.endswith(secret[:n]))
            settled = len(content) - max(starts, default=0)
            held = content[settled:]
            yield content[:settled]
        yield held

    def for_predictions(self) -> "Masker":
        """Without the secrets that are a plain word or number, which a submission may hold by chance."""
        return Masker(secret for secret in self.secrets if not re.fullmatch(r"[A-Za-z]{1,15}|[\d.]+", secret))


def is_key_name(name: str) -> bool:
    return bool(re.search(r"(?:^|[_.-]|api)(?:key|token|secret|password)$", name, re.IGNORECASE))


def stars(secret: bytes) -> bytes:
    return re.sub(rb"[^\n]", b"*", secret)


NO_MASK = Masker()
