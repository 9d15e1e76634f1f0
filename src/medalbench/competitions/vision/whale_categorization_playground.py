from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MAP_AT_5
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import Table, publish_split, read_table
from medalbench.competitions.vision._flaws import FOLDERS_ERRATUM, STRAY_SPACES_COST_RANKS, ZIPS_ARE_FOLDERS
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Tokens

NEW = "new_whale"


def prepare(ctx: Context) -> None:
    photos = read_table(ctx.download / "train.csv")
    is_test = photos.index.isin((_hold_out_whales if ctx.corrected else _hold_out_photos)(ctx, photos))
    train, test = photos[~is_test], photos[is_test]
    test = test.assign(Id=test["Id"].where(test["Id"].isin(train["Id"]), NEW))
    sample = {"Id": f"{NEW} w_1287fbc w_98baff9 w_7554f44 w_1eafe46"}
    publish_split(ctx, train, test, key="Image", hidden=None, sample=sample)
    copy_examples(ctx, train, test, "{side}/{Image}")


def _rows_by_whale(photos: Table) -> list[list[int]]:
    return [rows.index.tolist() for _, rows in photos.groupby("Id", sort=False)]


def _hold_out_photos(ctx: Context, photos: Table) -> list[int]:
    generator = ctx.generator()
    test, waiting = [], []
    for rows in _rows_by_whale(photos):
        if len(rows) > 1:
            _, second, *others = (rows[place] for place in ctx.random_state().permutation(len(rows)))
            test.append(second)
            waiting += others
        elif generator.random() >= 0.9:
            test += rows
    return test + ctx.split(sorted(waiting), 0.1)[1]


def _hold_out_whales(ctx: Context, photos: Table) -> list[int]:
    """A twentieth of the whales, and a tenth of the others' photographs, never the first."""
    is_named = photos["Id"] != NEW
    whales = _rows_by_whale(photos[is_named]) + [[row] for row in photos.index[~is_named]]
    known, new = ctx.split(whales, 0.05)
    spare = [row for rows in known for row in rows[1:]]
    return [row for rows in new for row in rows] + ctx.split(spare, min(len(photos) // 10, len(spare) // 2), seed=1)[1]


V1 = Competition(
    id="whale-categorization-playground",
    task="""Each photograph shows the tail of a humpback whale, and train.csv says which whale. For each file in test/,
    list up to five ids, the likeliest first; `new_whale` stands for any whale without an id in train.csv. A photograph
    scores 1 divided by the rank of the right id, or 0 if that is not among the first five.""",
    contract=Contract(TextKey("Image"), {"Id": Tokens(cut_at="single spaces")}),
    metric=MAP_AT_5,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Every whale seen twice is tested, so the test set is large and its share of `new_whale` arbitrary.",
            mended="One whale in twenty is held out whole, as `new_whale`, with a tenth of all photographs besides.",
            strains_thresholds=True,
        ),
        STRAY_SPACES_COST_RANKS,
        ZIPS_ARE_FOLDERS,
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(TextKey("Image"), {"Id": Tokens()}), unguessable=True, errata=(FOLDERS_ERRATUM,)
)
