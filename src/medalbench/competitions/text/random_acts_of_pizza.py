import json

from medalbench.competitions._flaws import BOUNDED_AUC, IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, sample_submission
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY, Number

LABEL = "requester_received_pizza"
GIVER = "giver_username_if_known"
IDS = ("request_id", "requester_username")
SAMPLE = "sampleSubmission.csv"


def prepare(ctx: Context) -> None:
    requests, unlabelled = (json.loads((ctx.download / name).read_bytes()) for name in ("train.json", "test.json"))
    if ctx.corrected:
        aliases = Aliases(ctx)
        for request in [*requests, *unlabelled]:
            request.pop(GIVER, None)
            request.update({field: aliases.text(request[field]) for field in IDS if field in request})
    train, test = ctx.split(requests, len(unlabelled) / (len(requests) + len(unlabelled)))
    if ctx.corrected:
        test.sort(key=lambda request: request["request_id"])
    shown = [{field: request[field] for field in unlabelled[0]} for request in test]
    for side, records in (("train", train), ("test", shown)):
        text = json.dumps(records, indent=4)
        ctx.public.write(f"{side}.json", text)
        ctx.public.pack(f"{side}.zip", {f"{side}.json": text})
    answers = new_table([{"request_id": request["request_id"], LABEL: int(request[LABEL])} for request in test])
    ctx.public.write_table(SAMPLE, sample_submission(answers, "request_id", {LABEL: 0}))
    ctx.private.write_table("test.csv", answers)


V1 = Competition(
    id="random-acts-of-pizza",
    task="""Each record is a forum post in which somebody asks strangers for a free meal, with facts about the poster's
    account. For each request in test.json, give the probability that it was granted. Records in train.json have further
    fields, which were collected later.""",
    contract=Contract(TextKey("request_id"), {LABEL: PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    sample=SAMPLE,
    flaws=(
        Flaw(
            "leak",
            f"Test records have `{GIVER}`, which names somebody only if the request succeeded. Kaggle's had it too.",
            mended="The field is removed from both files.",
            strains_thresholds=True,
        ),
        Flaw(
            "text",
            "The archives are `train.zip` and `test.zip`, not Kaggle's `train.json.zip` and `test.json.zip`.",
            mended="An erratum names the files.",
        ),
        BOUNDED_AUC,
        IDS_JOIN_TO_LABELS,
        published("Stanford's Random Acts of Pizza data set has every request's text with its outcome."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
    contract=Contract(TextKey("request_id"), {LABEL: Number()}),
    errata=(
        f"No record has the field `{GIVER}`.",
        "The data is in `train.json` and `test.json`; `train.zip` and `test.zip` hold copies of them.",
    ),
)
