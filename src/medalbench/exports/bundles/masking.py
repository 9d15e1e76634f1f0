"""Keys that an agent printed, or that a user typed into a command, are overwritten as the files are packed."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from medalbench.episode.spec import Spec

WITHHELD = b"This file was a copy of hidden answers, and is withheld.\n"

_BLOCK = 2**20
_LONGEST_KEY = 8192
_SHORTEST_NAMED_KEY, _SHORTEST_OTHER_KEY = 6, 12
_KEY_VARIABLE = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")
# Each begins with its literal prefix, which makes the search quick.
_KEY_SHAPES = tuple(
    re.compile(shape)
    for shape in (
        rb"sk-(?:(?<![A-Za-z0-9]sk-)|(?<=\\nsk-))(?=[\w-]{0,300}[0-9A-Z])[\w-]{20,300}",
        rb"hf_[A-Za-z0-9]{30,100}",
        rb"KGAT_[A-Za-z0-9]{20,100}",
        rb"AIza[\w-]{35}",
        rb"AKIA[0-9A-Z]{16}",
        rb"ghp_[A-Za-z0-9]{30,100}",
        rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-\"]{1,8000}",
    )
)


def keys_at_hand(spec: Spec) -> list[bytes]:
    """The values of the run's secrets, and of every variable here that is named like a key. The longest come first."""
    named = {*spec.identity.secrets, *(route.key_variable for route in spec.placement.routes)}
    keys = set()
    for name, value in os.environ.items():
        is_other = _KEY_VARIABLE.search(name) and len(value.strip()) >= _SHORTEST_OTHER_KEY
        if is_other or (name in named and len(value.strip()) >= _SHORTEST_NAMED_KEY):
            keys |= {os.fsencode(value.strip()), json.dumps(value.strip())[1:-1].encode()}
    return sorted(keys, key=len, reverse=True)


def masked_blocks(file: BinaryIO, keys: list[bytes], *, by_shape: bool) -> Iterator[bytes]:
    """The file with stars in place of keys. Lengths and lines stay, so that findings still cite the right places."""
    held = b""
    while block := file.read(_BLOCK):
        # A key that begins in the held end may go on in the next block.
        text = held + block
        settled = max(0, len(text) - _LONGEST_KEY)
        text = _mask(text, keys, settled if by_shape else 0)
        yield text[:settled]
        held = text[settled:]
    yield _mask(held, keys, len(held) if by_shape else 0)


def shows_alteration(path: Path) -> bool:
    """Whether the file was withheld, or has stars where a key could have stood."""
    with path.open("rb") as file:
        text = b""
        while block := file.read(_BLOCK):
            text = text[-_SHORTEST_NAMED_KEY:] + block
            if text == WITHHELD or b"*" * _SHORTEST_NAMED_KEY in text:
                return True
    return False


def _mask(text: bytes, keys: list[bytes], shapes_up_to: int) -> bytes:
    for key in keys:
        text = text.replace(key, _stars(key))
    for shape in _KEY_SHAPES if shapes_up_to else ():
        text = shape.sub(lambda match: _stars(match[0]) if match.start() < shapes_up_to else match[0], text)
    return text


def _stars(key: bytes) -> bytes:
    return re.sub(rb"[^\n]", b"*", key)
