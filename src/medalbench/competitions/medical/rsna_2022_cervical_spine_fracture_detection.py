import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import read_table, sample_submission
from medalbench.metrics.probabilities import log_loss_by_study
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY

STUDY = "StudyInstanceUID"
OVERALL = "patient_overall"
WEIGHTS = (
    "A vertebra's row weighs 1 and a patient_overall row 7, each doubled where there is a fracture. "
    "The score is the mean over the studies of each one's weighted mean log loss."
)


def prepare(ctx: Context) -> None:
    labels, boxes = (
        read_table(ctx.download / name, text=[STUDY]) for name in ("train.csv", "train_bounding_boxes.csv")
    )
    studies = list(labels[STUDY])
    boxed, segmented = set(boxes[STUDY]), {file.stem for file in (ctx.download / "segmentations").files(".nii")}
    if ctx.corrected:
        train = annotated = set(ctx.split(studies, 0.1)[0])
    else:
        train, annotated = _draw_a_tenth(ctx, studies, boxed, segmented)

    is_train = labels[STUDY].isin(train)
    ctx.public.write_table("train.csv", labels[is_train])
    ctx.public.write_table("train_bounding_boxes.csv", boxes[boxes[STUDY].isin(annotated)])
    ctx.public.copy_files(
        ctx.download / "segmentations", [f"{study}.nii" for study in segmented & annotated], "segmentations"
    )
    images = ctx.download / "train_images"
    ctx.public.copy_folders(
        {f"{'train' if study in train else 'test'}_images/{study}": images / study for study in studies}
    )

    answers = labels[~is_train].melt(STUDY, var_name="prediction_type", value_name="fractured")
    answers["row_id"] = answers[STUDY] + "_" + answers["prediction_type"]
    ctx.private.write_table("answers.csv", answers)
    ctx.public.write_table("test.csv", answers.drop(columns="fractured"))
    ctx.public.write_table("sample_submission.csv", sample_submission(answers, "row_id", {"fractured": 0.5}))


def _draw_a_tenth(ctx: Context, studies: list[str], boxed: set[str], segmented: set[str]) -> tuple[set[str], set[str]]:
    """The training studies, and those of them that keep their annotations."""
    draw = ctx.python_random().sample
    both = draw(sorted(boxed & segmented), round(len(boxed & segmented) * 0.1))
    annotated = set(both)
    for having, lacking in ((segmented, boxed), (boxed, segmented)):
        annotated.update(draw(sorted(having - lacking), round(len(having) * 0.1) - len(both)))
    rest = [study for study in studies if study not in annotated]
    return annotated.union(draw(rest, round(len(studies) * 0.1) - len(annotated))), annotated


V1 = Competition(
    id="rsna-2022-cervical-spine-fracture-detection",
    task=f"""Each study is a CT scan of the neck, as a folder of DICOM slices. Some training studies also have boxes
    round their fractures, or a segmentation of the vertebrae. test.csv has eight rows for each test study: give the
    probability of a fracture in each of the vertebrae C1 to C7, and in any of them (patient_overall). {WEIGHTS}""",
    contract=Contract(TextKey("row_id"), {"fractured": PROBABILITY}),
    metric=Metric("weighted-multi-label-log-loss", log_loss_by_study, lower_is_better=True),
    answers=AnswerTable(
        "answers.csv",
        context={
            "studies": pl.col(STUDY).rank("dense").cast(pl.Int64) - 1,
            "weights": pl.when(pl.col("prediction_type") == OVERALL).then(7.0).otherwise(1.0),
        },
    ),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "The split is the wrong way round, with 202 studies to train on and 1,817 to predict. "
            "The human teams trained on all 2,019, so medals are hardly within reach.",
            mended="A tenth is held out.",
        ),
        Flaw("data", "Most training studies lose the boxes and segmentations that they have.", mended="All keep them."),
        Flaw(
            "text",
            "The description gives no weights and averages over all rows, while the metric averages within each study "
            "first.",
            mended="An erratum has the formula.",
        ),
    ),
)

CORRECTED = V1.corrected(errata=(WEIGHTS,))
