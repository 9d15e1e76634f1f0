"""Random numbers that are the same on every machine, and whose seed cannot be recovered from them.

NumPy's generators will not do: its distributions may change between versions, and none of them is cryptographic.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medalbench.metrics.arrays import Floats, Integers


class Rng:
    """SHAKE-256 in counter mode. A method returns an array of the given shape."""

    def __init__(self, seed: bytes) -> None:
        self._seed = seed
        self._calls = 0

    def fork(self, name: str) -> "Rng":
        """A stream of its own, which does not depend on what this one has drawn."""
        return Rng(hashlib.sha256(self._seed + b"fork " + name.encode()).digest())

    def uniform(self, *shape: int) -> Floats:
        """Between 0 and 1, and never either."""
        self._calls += 1
        stream = hashlib.shake_256(self._seed + b"draw %d" % self._calls)
        words = np.frombuffer(stream.digest(4 * int(np.prod(shape))), "<u4")
        return np.asarray((words.reshape(shape) + 0.5) / 2**32)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * float(self.uniform(1)[0])

    def normal(self, *shape: int) -> Floats:
        radius, angle = self.uniform(2, *shape)
        return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))

    def integers(self, count: int, *shape: int) -> Integers:
        """From 0 to `count` - 1."""
        return (self.uniform(*shape) * count).astype(np.int64)

    def signs(self, *shape: int) -> Integers:
        return 2 * self.integers(2, *shape) - 1

    def categorical(self, shares: Floats, count: int) -> Integers:
        return np.searchsorted(np.cumsum(shares)[:-1], self.uniform(count))

    def permutations(self, *shape: int) -> Integers:
        """A permutation along the last axis."""
        return np.argsort(self.uniform(*shape), kind="stable")

    def shuffled(self, items: Sequence[Any]) -> NDArray[Any]:
        return np.array(items)[self.permutations(len(items))]
