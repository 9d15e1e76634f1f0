from medalbench.competitions._flaws import EPSILON_CLIP, ROWS_NOT_RESCALED, published, rescaled_rows
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import KAGGLE_MULTICLASS_LOG_LOSS, MULTICLASS_LOG_LOSS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, one_hot, publish_split, read_table
from medalbench.submissions.checks import RowsSumToOne
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY


def prepare(ctx: Context) -> None:
    leaves = read_table((ctx.download / "train.csv.zip").unpack() / "train.csv")
    species = sorted(set(leaves["species"]))
    train, test = ctx.split(leaves, 0.1)
    if ctx.corrected:
        train = _thin_out(ctx, train)
    sample = dict.fromkeys(species, 1 / len(species))
    answers = one_hot(test, "id", "species", species)
    publish_split(ctx, train, test, key="id", hidden=["species"], sample=sample, answers=answers)
    images = (ctx.download / "images.zip").unpack() / "images"
    ctx.public.copy_files(images, [f"{leaf}.jpg" for leaf in [*train["id"], *test["id"]]], "images")


def _thin_out(ctx: Context, train: Table) -> Table:
    """Drop up to two leaves of each species, but never its last."""
    by_species = train.groupby("species")
    dropped = ctx.generator(1).integers(0, 3, by_species.ngroups)[by_species.ngroup()]
    return train[(by_species.cumcount(ascending=False) >= dropped) | (by_species.cumcount() == 0)]


V1 = Competition(
    id="leaf-classification",
    task="""Each example is a leaf of one of 99 plant species, given as 192 numbers on its margin, shape and texture,
    and as a silhouette in images/. For each leaf in test.csv, give the probability of every species.""",
    contract=Contract(NumberKey("id"), each_class=PROBABILITY, checks=(RowsSumToOne(),)),
    metric=MULTICLASS_LOG_LOSS,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        ROWS_NOT_RESCALED,
        EPSILON_CLIP,
        Flaw(
            "split",
            "Every species has ten leaves in all, so its count in the training table gives its count in the test set.",
            mended="Up to two training leaves of each species are dropped, by a draw that cannot be replayed.",
            strains_thresholds=True,
        ),
        Flaw(
            "leaderboard",
            "The test set has 99 leaves, so one confident mistake moves the score by up to 0.36.",
            why_not="There are only 990 labelled leaves.",
        ),
        Flaw("text", "The description spells the features with an underscore.", mended="An erratum has their names."),
        published("The leaves are from UCI's open data set of one hundred plant species."),
    ),
)

CORRECTED = V1.corrected(
    contract=rescaled_rows(NumberKey("id")),
    metric=KAGGLE_MULTICLASS_LOG_LOSS,
    unguessable=True,
    errata=("The features are named `margin1` to `margin64`, and likewise for `shape` and `texture`.",),
)
