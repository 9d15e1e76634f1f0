"""Is B better than A?"""

from collections.abc import Sequence

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.data.layout import DataDir
from medalbench.results.evaluation import Evaluation, refuse_mixed, refuse_sequential
from medalbench.results.figures import competition_rows, mean_percentile, rounded_rate
from medalbench.results.notes import Note, notes_on
from medalbench.results.pairs import paired, rounded
from medalbench.results.ranks import with_ranks
from medalbench.results.report import FORMAT_VERSION
from medalbench.results.setup import Setup, conditions
from medalbench.results.statistics import PairedDifference, PairedTest, Rate, paired_difference, paired_shares
from medalbench.sandboxes.packages import packages_apart


class Side(msgspec.Struct, frozen=True, kw_only=True):
    """One run on the compared competitions. `left_out` are its others."""

    setup: Setup
    seeds: int
    any_medal: Rate
    percentile: Rate | None
    left_out: tuple[str, ...]
    notes: tuple[Note, ...]


class Move(msgspec.Struct, frozen=True):
    """A competition whose medal rate differs, with the seeds that won on each side."""

    competition_id: str
    medals_a: int
    medals_b: int
    difference: float


class Comparison(PairedDifference, frozen=True, kw_only=True):
    """What `compare --json` prints: the test of the medals, and in `percentile` that of the percentiles.

    `ranked` competitions have a leaderboard. `setup_differences` is None where a side's set-up is not recorded.
    """

    format_version: int = FORMAT_VERSION
    competitions: int
    percentile: PairedTest | None
    ranked: int
    a: Side
    b: Side
    moved: tuple[Move, ...]
    setup_differences: dict[str, tuple[str, str]] | None


def compare(
    a: Evaluation, b: Evaluation, catalog: Catalog, selected: Sequence[str] = (), data_dir: DataDir | None = None
) -> Comparison:
    """Compare on the selected competitions, or else on those that both sides have."""
    for side in (a, b):
        refuse_sequential(side.setup)
    shared = set(selected) or set(a.competitions) & set(b.competitions)
    if not shared:
        raise UsageError(
            f"{a.setup.name} and {b.setup.name} have no competition in common.",
            "Run both on the same competitions, or see them side by side with `medalbench report A B`.",
        )
    paired_a, paired_b = paired(*(with_ranks(side.on(shared), catalog, data_dir or DataDir.at()) for side in (a, b)))
    refuse_mixed([paired_a, paired_b])
    won_a, won_b = paired_a.medals(), paired_b.medals()
    test = paired_difference(won_a, won_b)
    shares_a, shares_b = paired_a.percentiles(), paired_b.percentiles()
    wins = zip(paired_a.competitions, won_a.sum(axis=1).tolist(), won_b.sum(axis=1).tolist(), strict=True)
    moves = [Move(name, by_a, by_b, round(100 * (by_b / b.seeds - by_a / a.seeds), 2)) for name, by_a, by_b in wins]
    return Comparison(
        **msgspec.structs.asdict(rounded(test)),
        detectable_difference=test.detectable_difference and round(test.detectable_difference, 2),
        competitions=len(shared),
        percentile=rounded(paired_shares(shares_a, shares_b)) if shares_a.size else None,
        ranked=len(shares_a),
        a=_side(a, paired_a, catalog),
        b=_side(b, paired_b, catalog),
        moved=tuple(sorted((move for move in moves if move.difference), key=lambda move: -move.difference)),
        setup_differences=_differences(paired_a, paired_b),
    )


def _side(whole: Evaluation, paired: Evaluation, catalog: Catalog) -> Side:
    return Side(
        setup=whole.setup,
        seeds=whole.seeds,
        any_medal=rounded_rate(paired.medals()),
        percentile=mean_percentile(paired),
        left_out=tuple(name for name in whole.competitions if name not in paired.competitions),
        notes=tuple(notes_on(paired, competition_rows(paired, catalog))),
    )


def _differences(a: Evaluation, b: Evaluation) -> dict[str, tuple[str, str]] | None:
    if not a.setup.agent or not b.setup.agent:
        return None
    of_a, of_b = (conditions(side.setup) | _answers(side) for side in (a, b))
    pairs = {label: (of_a.get(label, "none"), of_b.get(label, "none")) for label in of_a | of_b}
    if a.setup.packages and b.setup.packages:
        one, other = a.setup.packages, b.setup.packages
        pairs["Packages"] = packages_apart(one, other), packages_apart(other, one)
    return {label: pair for label, pair in pairs.items() if pair[0] != pair[1]}


def _answers(side: Evaluation) -> dict[str, str]:
    """A user's competition can change under the same id."""
    digests = {name: side.data[name].data_digest for name in side.competitions if name in side.data}
    return {f"Answers of {name}": digest[:12] for name, digest in digests.items() if digest}
