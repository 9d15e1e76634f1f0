from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table
from medalbench.metrics.probabilities import weighted_roc_auc
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

METHODS = ("JMiPOD", "JUNIWARD", "UERD")


def prepare(ctx: Context) -> None:
    names = [file.name for file in (ctx.download / "Cover").files(".jpg")]
    train, test = ctx.split(names, ctx.size("test", 5000), seed=42)
    random = ctx.python_random()
    random.shuffle(test)
    versions = [random.choice(METHODS) if random.choice([False, True]) else "Cover" for _ in test]
    ids = [f"{number:04}.jpg" for number in range(1, len(test) + 1)]

    answers = new_table({"Id": ids, "Label": [int(version != "Cover") for version in versions]})
    ctx.private.write_table("test.csv", answers)
    ctx.public.write_table("sample_submission.csv", answers.assign(Label=0))
    chosen = zip(ids, versions, test, strict=True)
    ctx.public.write_files({f"Test/{new}": ctx.download / version / old for new, version, old in chosen})
    for version in ("Cover", *METHODS):
        numbered = enumerate(train, 1)
        ctx.public.write_files({f"{version}/{new:05}.jpg": ctx.download / version / old for new, old in numbered})


V1 = Competition(
    id="alaska2-image-steganalysis",
    task="""Cover/ holds untouched JPEG photographs. JMiPOD/, JUNIWARD/ and UERD/ hold the same photographs, each with
    a message hidden in it by the method of that name. Score each file of Test/, higher if it more likely hides a
    message. The metric is the area under the ROC curve, with the part below a true-positive rate of 0.4 counted twice,
    divided by 1.4.""",
    contract=Contract(TextKey("Id"), {"Label": Number()}),
    metric=Metric("weighted-auroc", weighted_roc_auc),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            "The labels are drawn from a known seed and depend on no image, so replaying the draws scores 1.",
            mended="The draws cannot be replayed.",
        ),
    ),
)

CORRECTED = V1.corrected(unguessable=True)
