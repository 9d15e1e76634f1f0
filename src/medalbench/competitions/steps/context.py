"""What a recipe is given. An edition or a private split changes this, and never the recipe."""

import hashlib
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.output import Output
from medalbench.core.errors import MedalbenchError

Items = TypeVar("Items")


@dataclass
class Context:
    download: RawPath
    public: Output
    private: Output
    corrected: bool = False
    # Mixed into every seed, so that nobody without it can replay a draw. Empty gives the reference's draws.
    entropy: bytes = b""
    # Stand-ins for a recipe's fixed counts, by name, for a download far smaller than the real one.
    sizes: Mapping[str, int] = field(default_factory=dict)
    # Files that come from elsewhere than the download, by name.
    extras: Mapping[str, RawPath] = field(default_factory=dict)
    # Whether the recipe drew anything, and so whether a split key had any effect.
    has_drawn: bool = field(default=False, init=False)

    def size(self, name: str, real: int) -> int:
        return self.sizes.get(name, real)

    def scratch_folder(self) -> Path:
        """An empty folder that lasts until the recipe ends."""
        return self.download.scratch.new_folder()

    def split(self, items: Items, test: float, seed: int = 0) -> tuple[Items, Items]:
        """The train and test parts of a table, an array or a list, as scikit-learn's train_test_split gives them.

        `test` is a share, or a count if it is an int.
        """
        count = len(items)  # type: ignore[arg-type]
        held_out = test if isinstance(test, int) else math.ceil(test * count)
        if not 0 < held_out < count:
            raise MedalbenchError(
                f"Cannot hold out {held_out:,} of {count:,} examples.", "Check that the download is complete."
            )
        order = self.random_state(seed).permutation(count)
        return _take(items, order[held_out:]), _take(items, order[:held_out])

    def random_state(self, seed: int = 0) -> "np.random.RandomState":
        """NumPy's legacy generator, which scikit-learn's and pandas' `random_state` stand for."""
        mixed = self._mixed(seed)
        return np.random.RandomState(np.frombuffer(mixed, "<u4") if mixed else seed)

    def generator(self, seed: int = 0) -> "np.random.Generator":
        return np.random.default_rng(int.from_bytes(self._mixed(seed)) or seed)

    def python_random(self, seed: int = 0) -> random.Random:
        return random.Random(self._mixed(seed) or seed)

    def _mixed(self, seed: int) -> bytes:
        """All 256 bits are used: an agent has the time to try every 32-bit seed."""
        self.has_drawn = True
        return hashlib.sha256(self.entropy + str(seed).encode()).digest() if self.entropy else b""


def _take(items: Any, places: np.ndarray[Any, Any]) -> Any:
    if isinstance(items, Sequence):
        return [items[place] for place in places]
    return items.iloc[places] if hasattr(items, "iloc") else items[places]
