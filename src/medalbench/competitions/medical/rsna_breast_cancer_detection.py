from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import read_table, split_by_group
from medalbench.metrics.probabilities import probabilistic_f1
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

KEY = "prediction_id"
SHOWN = ["site_id", "patient_id", "image_id", "laterality", "view", "age", "implant", "machine_id", KEY]


def prepare(ctx: Context) -> None:
    train, test = split_by_group(ctx, read_table(ctx.download / "train.csv"), "patient_id", 0.1, seed=42)
    test = test.assign(prediction_id=test["patient_id"].astype(str) + "_" + test["laterality"])
    answers = test[[KEY, "cancer"]].drop_duplicates(KEY).sort_values(KEY)
    ctx.public.write_table("train.csv", train)
    ctx.public.write_table("test.csv", test[SHOWN])
    ctx.public.write_table("sample_submission.csv", answers.assign(cancer=train["cancer"].mean()))
    ctx.private.write_table("answers.csv", answers)
    for side, part in (("train", train), ("test", test)):
        images = [f"{patient}/{image}.dcm" for patient, image in zip(part["patient_id"], part["image_id"], strict=True)]
        ctx.public.copy_files(ctx.download / "train_images", images, f"{side}_images")


V1 = Competition(
    id="rsna-breast-cancer-detection",
    task="""Each row describes a screening mammogram, a DICOM file named PATIENT_ID/IMAGE_ID.dcm. A breast usually has
    two images, which share a prediction_id. For each prediction_id in test.csv, once, give the probability of a
    malignant cancer, which is rare. The score is F1 with each prediction, clipped to between 0 and 1, counting as that
    share of a positive.""",
    contract=Contract(TextKey(KEY), {"cancer": Number(allow_infinite=True)}),
    metric=Metric("probabilistic-f1-score", probabilistic_f1),
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "text",
            "The description's example ids have a hyphen, and such ids are refused.",
            mended="An erratum shows the form.",
        ),
        Flaw(
            "metric",
            "Predictions of exactly 0 and 1 score better than honest probabilities.",
            why_not="The human teams were scored the same way.",
        ),
        Flaw(
            "leaderboard",
            "About 1,200 patients are scored, against 8,000 on Kaggle, so there are few positives and the score is "
            "noisy.",
            why_not="A larger test set would take the rare positives from the training data.",
        ),
    ),
)

CORRECTED = V1.corrected(
    same_files=True, errata=("A `prediction_id` joins the patient and the side with an underscore, as in `10008_L`.",)
)
