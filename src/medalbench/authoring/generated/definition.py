"""A generated competition's folder: writing its generated.json, and loading that as a Competition.

The file has the seed that the competition is simulated from, and the scores that follow from it. A stored seed must
always give the same data. So a change to what a family simulates is a new family.
"""

import hashlib
import hmac
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import polars as pl

from medalbench.authoring.assembly import ANSWERS, assemble
from medalbench.authoring.folders import GENERATED
from medalbench.authoring.generated import media, tables, text
from medalbench.authoring.generated.family import Array, Family, Simulation
from medalbench.authoring.generated.rng import Rng
from medalbench.authoring.medals import Medals, thresholds_from
from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.context import Context
from medalbench.core.errors import MedalbenchError, UsageError, unknown_name
from medalbench.core.files import read_record, write_record
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey

FORMAT_VERSION = 1
FAMILIES = {
    family.name: family
    for family in (tables.CHURN, tables.PARCELS, tables.ASSAY, tables.DEMAND, text.REVIEWS, media.SYMBOLS, media.CALLS)
}
# By how much each size multiplies the number of rows.
SCALES = {"small": 1, "medium": 15, "large": 200}
# How far each medal lies along the way from the naive score to the ceiling.
_GOLD, _SILVER, _BRONZE = 0.9, 0.75, 0.5
MOST_COMPETITIONS = 100_000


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


def generate(
    out: Path, key: str, count: int, *, size: str = "small", families: Sequence[str] = ()
) -> Iterator[tuple[str, Definition]]:
    """Write the key's first `count` competitions into `out`, yielding each. One that is there already is kept."""
    if not 1 <= count <= MOST_COMPETITIONS:
        raise UsageError(f"The count is {count:,}.", f"Give a number from 1 to {MOST_COMPETITIONS:,}.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file.", "Give a folder as --out.")
    wanted = {family_named(name).name for name in families} or FAMILIES.keys()
    chosen = [family for family in FAMILIES.values() if family.name in wanted]
    for plan in islice(plans_from(key, chosen, size_named(size)), count):
        path = out / plan.id / GENERATED
        if not path.exists():
            write_record(path, define(plan))
        yield plan.id, read_definition(path)


def read_definition(path: Path) -> Definition:
    return read_record(path, Definition, newest_version=FORMAT_VERSION)


def load_generated(folder: Path, competition_id: str) -> Competition:
    """Simulates nothing, so that listing and grading are quick."""
    path = folder / GENERATED
    definition = read_definition(path)
    try:
        family, size = family_named(definition.family), size_named(definition.size)
        thresholds = thresholds_from(definition.thresholds, family.metric)
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.next_step) from error

    def prepare(ctx: Context) -> None:
        simulation = simulate(family, size, definition.seed)
        if abs(score_of(family, simulation, simulation.best) - definition.ceiling) > 1e-4:
            raise MedalbenchError(
                f"The seed in {path} does not give the data that its ceiling and medals were set on.",
                "Remove its folder and repeat `medalbench generate`.",
            )
        _publish(ctx, family, simulation)

    competition = assemble(
        path,
        competition_id,
        task=definition.description,
        contract=Contract(NumberKey("id"), {family.target: family.kind}),
        metric=family.metric,
        prepare=prepare,
        medals=thresholds,
        settings=f"{family.name} {size} {definition.seed} {definition.thresholds}",
    )
    size_gb = family.megabytes * SCALES[size] / 1000
    facts = msgspec.structs.replace(
        competition.facts,
        suites=("generated",),
        category=family.category,
        size_gb=size_gb,
        medal_source="generated",
        stated_complexity=definition.complexity,
        ceiling=definition.ceiling,
    )
    return replace(competition, facts=facts)


def _publish(ctx: Context, family: Family, simulation: Simulation) -> None:
    table = pl.DataFrame(
        {"id": np.arange(len(simulation.target)), **simulation.columns, family.target: simulation.target}
    )
    train, test = table[: simulation.training_rows], table[simulation.training_rows :]
    ctx.private.write(ANSWERS, test.select("id", family.target).write_csv())
    ctx.public.write("train.csv", train.write_csv())
    ctx.public.write("test.csv", test.drop(family.target).write_csv())
    sample = test.select("id", pl.lit(simulation.constant).alias(family.target))
    ctx.public.write("sample_submission.csv", sample.write_csv())
    for name, content in simulation.files() if ctx.public.kept else ():
        ctx.public.write(name, content)
