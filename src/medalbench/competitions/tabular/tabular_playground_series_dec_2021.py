from medalbench.competitions._flaws import CROWDED_LEADERBOARD
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.spool import Spool, read_in_parts
from medalbench.competitions.steps.tables import sample_submission
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label


def prepare(ctx: Context) -> None:
    patches = Spool(ctx)
    for part in read_in_parts(ctx.download / "train.csv", dtype="int64"):
        patches.append(part)
    train_rows, test_rows = ctx.split(patches.row_numbers(), 0.1)
    patches.write(ctx.private, "test.csv", test_rows)
    if ctx.public.kept:
        test = patches.read(test_rows).drop(columns="Cover_Type")
        patches.write(ctx.public, "train.csv", train_rows)
        ctx.public.write_table("test.csv", test)
        ctx.public.write_table("sample_submission.csv", sample_submission(test, "Id", {"Cover_Type": 2}))


V1 = Competition(
    id="tabular-playground-series-dec-2021",
    task="""Each row describes a patch of forest by its terrain, its wilderness area and its soil. For each patch in
    test.csv, predict which of seven kinds of tree cover it has, numbered 1 to 7.""",
    contract=Contract(NumberKey("Id"), {"Cover_Type": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(CROWDED_LEADERBOARD,),
)
