"""generated.json: the seed that a competition is simulated from, and the scores that follow from it.

A stored seed must always give the same data. So a change to what a family simulates is a new family.
"""

import hashlib
import hmac
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from medalbench.authoring.generated import media, tables, text
from medalbench.authoring.generated.family import Array, Family, Simulation
from medalbench.authoring.generated.rng import Rng
from medalbench.authoring.medals import Medals
from medalbench.core.errors import UsageError, unknown_name

FORMAT_VERSION = 1
FAMILIES = {
    family.name: family
    for family in (tables.CHURN, tables.PARCELS, tables.ASSAY, tables.DEMAND, text.REVIEWS, media.SYMBOLS, media.CALLS)
}
# By how much each size multiplies the number of rows.
SCALES = {"small": 1, "medium": 15, "large": 200}
# How far each medal lies along the way from the naive score to the ceiling.
_GOLD, _SILVER, _BRONZE = 0.9, 0.75, 0.5


class Definition(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format_version: int = FORMAT_VERSION
    family: str
    size: str
    complexity: str
    description: str
    metric: str
    ceiling: float
    thresholds: Medals
    seed: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class Plan(NamedTuple):
    """A competition that is not simulated yet."""

    id: str
    family: Family
    size: str
    seed: str


def family_named(name: str) -> Family:
    if name.strip().lower() not in FAMILIES:
        raise unknown_name("family", name, FAMILIES)
    return FAMILIES[name.strip().lower()]


def size_named(name: str) -> str:
    if name.strip().lower() not in SCALES:
        raise unknown_name("size", name, SCALES)
    return name.strip().lower()


def plans_from(key: str, families: Sequence[Family], size: str) -> Iterator[Plan]:
    """The key's endless series of competitions, with the families in turn.

    An id and a seed are separate HMACs of the key, so neither tells anything about the other, or about another's.
    """
    if not key.strip():
        raise UsageError("The key is empty.", "Give a secret of your own, such as `openssl rand -hex 16` prints.")
    # Slow on purpose, because people choose guessable keys.
    secret = hashlib.scrypt(key.strip().encode(), salt=b"medalbench generate", n=2**14, r=8, p=1, dklen=32)
    for number in count(1):
        for family in families:
            tag, seed = (
                hmac.digest(secret, f"{purpose} {family.name} {size} {number}".encode(), "sha256").hex()
                for purpose in ("id", "seed")
            )
            yield Plan(f"{family.name}-{number:03}-{tag[:8]}", family, size, seed)


def simulate(family: Family, size: str, seed: str) -> Simulation:
    return family.simulate(Rng(bytes.fromhex(seed)), SCALES[size])


def score_of(family: Family, simulation: Simulation, predictions: Array) -> float:
    """The score of predictions for all rows, on the test rows, rounded as a grade's is."""
    test = slice(simulation.training_rows, None)
    return round(family.metric.function(simulation.target[test], predictions[test]), 5)


def define(plan: Plan) -> Definition:
    """Simulate the competition, and set its medals between the naive score and the ceiling. No model is fitted."""
    family = plan.family
    simulation = simulate(family, plan.size, plan.seed)
    sample, naive, ceiling = (
        score_of(family, simulation, predictions)
        for predictions in (np.full(len(simulation.target), simulation.constant), simulation.naive, simulation.best)
    )
    # On a small test set, luck can put the sample ahead.
    floor = min(sample, naive) if family.metric.lower_is_better else max(sample, naive)
    gold, silver, bronze = (round(floor + share * (ceiling - floor), 5) for share in (_GOLD, _SILVER, _BRONZE))
    return Definition(
        family=family.name,
        size=plan.size,
        complexity=family.complexity,
        description=" ".join(family.description.split()),
        metric=family.metric.name,
        ceiling=ceiling,
        thresholds=Medals(gold, silver, bronze, median=round((sample + floor) / 2, 5)),
        seed=plan.seed,
    )
