import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.groups import split_sorted_groups
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.metrics.regression import mean_log_group_error
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

LABEL = "scalar_coupling_constant"
PROPERTIES = (
    "dipole_moments.csv",
    "magnetic_shielding_tensors.csv",
    "mulliken_charges.csv",
    "potential_energy.csv",
    "scalar_coupling_contributions.csv",
)


def prepare(ctx: Context) -> None:
    couplings = read_table(ctx.download / "train.csv")
    train, test = split_sorted_groups(ctx, couplings, "molecule_name", 0.1)
    publish_split(ctx, train, test, key="id", hidden=[LABEL], sample={LABEL: 0}, answers_name="answers.csv")
    if not ctx.public.kept:
        return
    known = train["molecule_name"].unique()
    located = couplings["molecule_name"].unique() if ctx.corrected else known
    for name, molecules in {"structures.csv": located, **dict.fromkeys(PROPERTIES, known)}.items():
        table = read_table(ctx.download / name)
        ctx.public.write_table(name, table[table["molecule_name"].isin(molecules)])
    ctx.public.copy_files(ctx.download / "structures", [f"{molecule}.xyz" for molecule in located], "structures")


V1 = Competition(
    id="champs-scalar-coupling",
    task="""Each row is a pair of atoms in a small organic molecule. For each pair in test.csv, predict the strength of
    their magnetic interaction, the scalar coupling constant. structures.csv has positions of atoms, and the other
    tables have computed properties of the training molecules. The score is the natural logarithm of the mean absolute
    error within each `type`, averaged over the types.""",
    contract=Contract(NumberKey("id"), {LABEL: Number()}),
    metric=Metric("log-mean-absolute-error", mean_log_group_error, lower_is_better=True),
    answers=AnswerTable("answers.csv", context={"groups": pl.col("type").rank("dense").cast(pl.Int64) - 1}),
    prepare=prepare,
    flaws=(
        Flaw(
            "data",
            "Test molecules have no coordinates, which were the main input on Kaggle, so medals are out of reach.",
            mended="`structures.csv` and `structures/` cover the test molecules too.",
        ),
    ),
)

CORRECTED = V1.corrected()
