"""Overwriting secrets before they are stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator

# A shorter value would also match ordinary text.
SHORTEST_SECRET = 6

# Not the end of another word, as in "monkey".
_KEY = r"(?:(?<![a-z])|(?<=api)|(?-i:(?<=[a-z])(?=K)))key"
_KEY_WORD = rf"(?:{_KEY}|token|secret|passw(?:or)?d|auth(?:orization)?|credentials?)"
_ASSIGNMENT = re.compile(
    rf"""(?i)([a-z_.-]{{0,40}}{_KEY_WORD}["']?\s*[=:]|--[a-z_.-]{{0,40}}{_KEY_WORD}\s)"""
    rf"""\s*["']?(?:(?:bearer|basic)\s+)?([^\s"'&;$][^\s"'&;]{{{SHORTEST_SECRET - 1},}})"""
)
_NOT_A_KEY = re.compile(
    r"(?i)(?:^|[_.-])(?:sort|primary|group|join|id|label|target|text|metric|eos|bos|pad|sep|cls|unk|mask|stop)"
    r"[_.-]?(?:key|token)"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]{6,})@")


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


def keys_in(text: str) -> set[str]:
    """The keys in settings or a command: `api_key=VALUE`, `--token VALUE`, or the password in a URL."""
    named = {value for name, value in _ASSIGNMENT.findall(text) if not _NOT_A_KEY.search(name)}
    return named | set(_URL_PASSWORD.findall(text))


def stars(secret: bytes) -> bytes:
    return re.sub(rb"[^\n]", b"*", secret)


NO_MASK = Masker()
