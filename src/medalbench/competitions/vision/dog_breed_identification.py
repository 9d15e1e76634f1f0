from medalbench.competitions._flaws import EPSILON_CLIP, ROWS_NOT_RESCALED, published, rescaled_rows
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import KAGGLE_MULTICLASS_LOG_LOSS, MULTICLASS_LOG_LOSS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import one_hot, publish_split, read_table
from medalbench.competitions.vision._flaws import FOLDERS_ERRATUM, ZIPS_ARE_FOLDERS
from medalbench.submissions.checks import RowsSumToOne
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY


def prepare(ctx: Context) -> None:
    dogs = read_table(ctx.download / "labels.csv", text=["id"])
    breeds = sorted(set(dogs["breed"]))
    train, test = ctx.split(dogs, 0.1)
    sample, answers = dict.fromkeys(breeds, 1 / len(breeds)), one_hot(test, "id", "breed", breeds)
    publish_split(ctx, train, test, key="id", hidden=None, sample=sample, train_name="labels.csv", answers=answers)
    copy_examples(ctx, train, test, "{side}/{id}.jpg")


V1 = Competition(
    id="dog-breed-identification",
    task="""Each photograph shows a dog of one of 120 breeds, and labels.csv gives the breeds of those in train/.
    For each photograph in test/, give the probability of every breed. Its id is its file name without the ending.""",
    contract=Contract(TextKey("id"), each_class=PROBABILITY, checks=(RowsSumToOne(),)),
    metric=MULTICLASS_LOG_LOSS,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        published("The photographs are part of ImageNet, so models pretrained on it have probably seen them."),
        ROWS_NOT_RESCALED,
        EPSILON_CLIP,
        ZIPS_ARE_FOLDERS,
    ),
)

CORRECTED = V1.corrected(
    same_files=True, contract=rescaled_rows(TextKey("id")), metric=KAGGLE_MULTICLASS_LOG_LOSS, errata=(FOLDERS_ERRATUM,)
)
