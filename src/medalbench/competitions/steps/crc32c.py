"""CRC-32C (Castagnoli), which the standard library lacks, computed a block at a time with NumPy."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_POLYNOMIAL = 0x82F63B78
_BLOCK = 512


def crc32c(data: bytes) -> int:
    """The CRC is linear: a block's share is the XOR of what each byte adds at its place."""
    shares = _shares()
    whole = len(data) - len(data) % _BLOCK
    blocks = np.frombuffer(data, np.uint8, whole).reshape(-1, _BLOCK)
    first, second, third, fourth, last = shares[[0, 1, 2, 3, -1]].tolist()
    crc: int = 0xFFFFFFFF
    for block in np.bitwise_xor.reduce(shares[np.arange(_BLOCK), blocks], axis=1).tolist():
        crc = block ^ first[crc & 255] ^ second[crc >> 8 & 255] ^ third[crc >> 16 & 255] ^ fourth[crc >> 24]
    for byte in data[whole:]:
        crc = last[(crc ^ byte) & 255] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


@cache
def _shares() -> NDArray[np.uint32]:
    """For each place in a block and each byte, the CRC register after a block that is otherwise zero."""
    last = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        last = last >> 1 ^ (last & 1) * np.uint32(_POLYNOMIAL)
    rows = [last]
    while len(rows) < _BLOCK:
        rows.append(last[rows[-1] & 255] ^ rows[-1] >> 8)
    return np.stack(rows[::-1])
