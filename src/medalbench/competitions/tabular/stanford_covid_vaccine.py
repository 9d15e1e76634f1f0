from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.groups import groups_that_fit
from medalbench.competitions.steps.tables import Table, new_table, sample_submission
from medalbench.metrics.arrays import Floats, Mask
from medalbench.metrics.regression import root_mean_squared_error
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

MEASURES = ("reactivity", "deg_Mg_pH10", "deg_pH10", "deg_Mg_50C", "deg_50C")
UNSCORED = ("deg_pH10", "deg_50C")
# Unrelated sequences of four letters are about half alike.
NEAR_COPY = 0.8


def prepare(ctx: Context) -> None:
    molecules = _read(ctx.download / "train.json")
    train, test = (_split_by_cluster if ctx.corrected else _split_by_molecule)(ctx, molecules)
    if ctx.corrected:
        train, test = (Aliases(ctx).replace(part, "id") for part in (train, test))
    shown = test[list(_read(ctx.download / "test.json").columns)]
    for name, part in (("train.json", train), ("test.json", shown)):
        ctx.public.write(name, part.assign(index=range(len(part))).to_json(orient="records", lines=True))
    answers = new_table([row for molecule in test.to_dict("records") for row in _positions(molecule)])
    sample = sample_submission(answers, "id_seqpos", dict.fromkeys(MEASURES, 0.0))
    ctx.public.write_table("sample_submission.csv", sample, float_format="%.10f")
    ctx.private.write_table("test.csv", answers, float_format="%.10f")


def _read(source: RawPath) -> Table:
    import pandas as pd

    with source.open() as file:
        return pd.read_json(file, lines=True)


def _split_by_molecule(ctx: Context, molecules: Table) -> tuple[Table, Table]:
    drawn = molecules[molecules["SN_filter"] > 0].sample(len(molecules) // 10, random_state=ctx.random_state())
    held_out = molecules.index.isin(drawn.index)
    return molecules[~held_out], molecules[held_out]


def _split_by_cluster(ctx: Context, molecules: Table) -> tuple[Table, Table]:
    """Hold out whole clusters of near-copies. Their noisy members go to neither side."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist
    from scipy.sparse.csgraph import connected_components

    measured = [bases[:count] for bases, count in zip(molecules["sequence"], molecules["seq_scored"], strict=True)]
    alike = cdist(measured, measured, scorer=Levenshtein.normalized_similarity) >= NEAR_COPY
    _, clusters = connected_components(alike, directed=False)
    clean = (molecules["SN_filter"] > 0).to_numpy()
    sizes = Counter(clusters[clean])
    shuffled = {cluster: sizes[cluster] for cluster in ctx.random_state().permutation(sorted(sizes))}
    held_out = np.isin(clusters, groups_that_fit(shuffled, len(molecules) // 10))
    return molecules[~held_out], molecules[held_out & clean]


def _positions(molecule: dict[Any, Any]) -> list[dict[str, Any]]:
    measured = molecule["seq_scored"]
    return [
        {
            "id_seqpos": f"{molecule['id']}_{place}",
            **{name: float(molecule[name][place]) if place < measured else 0.0 for name in MEASURES},
            "keep": place < measured,
        }
        for place in range(molecule["seq_length"])
    ]


def error_where_measured(truth: Floats, predicted: Floats, measured: Mask) -> float:
    return root_mean_squared_error(truth[measured], predicted[measured])


V1 = Competition(
    id="stanford-covid-vaccine",
    task="""Each line of the JSON files is an RNA molecule: its bases, how they pair, and the kind of loop that each is
    in. For every position of each molecule in test.json, counted from 0 and keyed ID_POSITION, predict five measures of
    how readily it reacts and degrades. Only the first `seq_scored` positions are scored, and only `reactivity`,
    `deg_Mg_pH10` and `deg_Mg_50C`.""",
    contract=Contract(
        TextKey("id_seqpos"),
        {name: Number(scored_rows="measured") for name in MEASURES if name not in UNSCORED},
        unscored=UNSCORED,
    ),
    metric=Metric("mean-column-wise-rmse", error_where_measured, lower_is_better=True),
    answers=AnswerTable("test.csv", context={"measured": pl.col("keep") == "True"}),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Test molecules are drawn at random, so near-copies of them can be in training.",
            mended="Molecules whose measured bases are at least 80% alike stay on one side.",
        ),
        Flaw(
            "leaderboard",
            "Kaggle ranked teams on longer molecules that were measured later.",
            why_not="The download has no labels for those.",
        ),
        IDS_JOIN_TO_LABELS,
        published("The organisers released the molecules and their measurements openly."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
)
