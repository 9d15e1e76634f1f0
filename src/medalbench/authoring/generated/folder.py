"""Writing generated competitions as folders, and loading one as a Competition."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from medalbench.authoring.assembly import ANSWERS, assemble
from medalbench.authoring.folders import GENERATED
from medalbench.authoring.generated.definition import (
    FAMILIES,
    FORMAT_VERSION,
    SCALES,
    Definition,
    define,
    family_named,
    plans_from,
    score_of,
    simulate,
    size_named,
)
from medalbench.authoring.generated.family import Family, Simulation
from medalbench.authoring.medals import thresholds_from
from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.context import Context
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import read_record, write_record
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey

MOST_COMPETITIONS = 100_000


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
