import numpy as np
import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, read_table, sample_submission
from medalbench.core.errors import InvalidSubmissionError
from medalbench.metrics.arrays import Floats
from medalbench.metrics.regression import laplace_log_likelihood
from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Answers, Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

KEY = "Patient_Week"
SAMPLE = {"FVC": 2000, "Confidence": 100}
KAGGLE_WEEKS = range(-12, 134)

_VISIT_WEEK = pl.when(pl.col("FVC").is_not_null()).then(pl.col("Weeks").cast(pl.Float64))
LAST_THREE_VISITS = (_VISIT_WEEK.rank("ordinal", descending=True).over("Patient") <= 3).fill_null(False)


class NumberForEveryWeek(Number):
    def parse_answers(self, cells: Cells) -> Floats:
        """The answers are blank in the weeks without a visit."""
        return Number(allow_blank=True).parse_answers(cells)


def prepare(ctx: Context) -> None:
    visits = read_table(ctx.download / "train.csv", text=["Patient"])
    sides = ctx.split(sorted(set(visits["Patient"])), 0.1)
    train, test = (new_table({"Patient": patients}).merge(visits) for patients in sides)
    ctx.public.write_table("train.csv", train)
    ctx.public.write_table(
        "test.csv", test.sort_values("Weeks", kind="stable").groupby("Patient", as_index=False).first()
    )
    for side, patients in zip(("train", "test"), sides, strict=True):
        ctx.public.copy_folders({f"{side}/{patient}": ctx.download / "train" / patient for patient in patients})

    weeks = KAGGLE_WEEKS if ctx.corrected else range(test["Weeks"].min(), test["Weeks"].max() + 1)
    grid = new_table([(patient, week) for patient in sides[1] for week in weeks], columns=["Patient", "Weeks"])
    # A private split can hold out one of the few patients who have two visits in a week.
    answers = grid.merge(test.drop_duplicates(["Patient", "Weeks"]), how="left")
    answers[KEY] = answers["Patient"] + "_" + answers["Weeks"].astype(str)
    ctx.private.write_table("test.csv", answers.assign(Confidence=SAMPLE["Confidence"]))
    ctx.public.write_table("sample_submission.csv", sample_submission(answers, KEY, SAMPLE))


def _check_scored_weeks(answers: Answers, predictions: Floats) -> None:
    if np.isnan(predictions[answers.context["scored"], 0]).any():
        raise InvalidSubmissionError("Column 'FVC' is blank in a week that is scored.", "Predict every week.")


V1 = Competition(
    id="osic-pulmonary-fibrosis-progression",
    task="""Patients with pulmonary fibrosis had a chest CT scan in week 0, and their lung capacity (FVC, in ml) was
    measured at irregular visits. For a test patient you have the scan and the first visit. For each patient and week of
    the sample submission, predict the FVC, and as Confidence its standard deviation in ml. Only each patient's last
    three visits are scored. With s the Confidence raised to at least 70, and d the error cut to at most 1000, a visit
    scores -sqrt(2) d / s - ln(sqrt(2) s).""",
    contract=Contract(
        TextKey(KEY),
        dict.fromkeys(SAMPLE, Number(allow_blank=True, allow_infinite=True)),
        check_against_answers=_check_scored_weeks,
    ),
    metric=Metric("modified-laplace-log-likelihood", laplace_log_likelihood),
    answers=AnswerTable("test.csv", context={"scored": LAST_THREE_VISITS}, has_gaps=True),
    prepare=prepare,
    flaws=(
        Flaw(
            "validity",
            "A blank FVC is refused in scored weeks alone, so validation can reveal which weeks those are.",
            mended="Every cell must be a finite number.",
        ),
        Flaw(
            "sample",
            "The weeks span the test patients' own visits, so the last is known to be someone's final visit, "
            "and a submission with Kaggle's range is refused.",
            mended="The weeks run from -12 to 133, as on Kaggle.",
        ),
        Flaw(
            "leaderboard",
            "About 18 patients are scored, against some 200 on Kaggle, so a medal owes much to chance.",
            why_not="There are under 200 labelled patients.",
        ),
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(TextKey(KEY), dict.fromkeys(SAMPLE, NumberForEveryWeek())),
    errata=("Give a finite FVC and Confidence for every test patient and every week from -12 to 133.",),
)
