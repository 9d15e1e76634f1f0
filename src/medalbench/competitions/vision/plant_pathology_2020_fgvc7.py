from functools import partial

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MEAN_COLUMN_ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import paths_of, with_both_classes
from medalbench.competitions.steps.tables import Table, publish_split, read_table
from medalbench.competitions.vision._flaws import misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

CLASSES = ["healthy", "multiple_diseases", "rust", "scab"]


def prepare(ctx: Context) -> None:
    leaves = read_table(ctx.download / "train.csv")
    split = _split_each_class if ctx.corrected else _split_at_random
    train, test = with_both_classes(ctx, partial(split, ctx, leaves), CLASSES)
    train, test = _renumber(ctx, train, "Train"), _renumber(ctx, test, "Test")
    publish_split(ctx, train, test, key="image_id", hidden=CLASSES, sample=dict.fromkeys(CLASSES, 0.25))


def _split_at_random(ctx: Context, leaves: Table, seed: int) -> tuple[Table, Table]:
    return ctx.split(leaves, 0.1, seed)


def _split_each_class(ctx: Context, leaves: Table, seed: int) -> tuple[Table, Table]:
    shuffled = leaves.sample(frac=1, random_state=ctx.random_state(seed))
    is_test = shuffled.groupby(CLASSES).cumcount() % 4 == 1
    # Every fourth leaf of a class would otherwise come at a telling pace.
    return shuffled[~is_test], shuffled[is_test].sample(frac=1, random_state=ctx.random_state(seed + 1))


def _renumber(ctx: Context, rows: Table, side: str) -> Table:
    """The rows with new ids, under which their images are copied."""
    ids = [f"{side}_{place}" for place in range(len(rows))]
    sources = paths_of(rows, "images/{image_id}.jpg")
    ctx.public.write_files({f"images/{new}.jpg": ctx.download / old for new, old in zip(ids, sources, strict=True)})
    return rows.assign(image_id=ids)


V1 = Competition(
    id="plant-pathology-2020-fgvc7",
    task="""Each photograph in images/ shows an apple leaf that is healthy, or has rust, scab or several diseases.
    For each leaf in test.csv, give a score for each of the four classes, higher if it is likelier.""",
    contract=Contract(TextKey("image_id"), dict.fromkeys(CLASSES, Number())),
    metric=MEAN_COLUMN_ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "The test set has 183 leaves, so the rare `multiple_diseases`, a quarter of the score, rests on a handful.",
            mended="A quarter of each class is held out.",
            strains_thresholds=True,
        ),
        misdescribed("The description's example has a header and ids that are refused, and misnames one class."),
    ),
)

CORRECTED = V1.corrected(
    unguessable=True,
    errata=(
        "The header is `image_id,healthy,multiple_diseases,rust,scab`, and ids have a capital, as in `Test_0`.",
        "The class called combinations is `multiple_diseases`.",
    ),
)
