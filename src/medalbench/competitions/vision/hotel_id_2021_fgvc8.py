from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MAP_AT_5
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples, paths_of
from medalbench.competitions.steps.tables import Table, publish_split, read_table, split_by_group
from medalbench.competitions.vision._flaws import STRAY_SPACES_COST_RANKS
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Tokens

LISTED_TWICE = "ce27d36c9147cc19.jpg"


def prepare(ctx: Context) -> None:
    photos = read_table(ctx.download / "train.csv")
    photos = photos[photos["image"] != LISTED_TWICE]
    train, test = _split_by_visit(ctx, photos) if ctx.corrected else ctx.split(photos, 0.1)
    publish_split(ctx, train, test, key="image", hidden=None, sample={"hotel_id": "36363 53586 18807 64314 60181"})
    copy_examples(ctx, train, test, "train_images/{chain}/{image}", test_pattern="test_images/{image}")


def _split_by_visit(ctx: Context, photos: Table) -> tuple[Table, Table]:
    train, test = split_by_group(ctx, photos, paths_of(photos, "{hotel_id} {timestamp!s:.10}"), 0.1)
    test = test[test["hotel_id"].isin(train["hotel_id"])]
    return photos.drop(test.index), test.sort_values("image")


V1 = Competition(
    id="hotel-id-2021-fgvc8",
    task="""Each photograph shows a hotel room. train.csv gives the hotel, its chain and the time for those in
    train_images/CHAIN/. For each file in test_images/, list up to five hotel ids, the likeliest first. A photograph
    scores 1 divided by the rank of the right hotel, or 0 if that is not among the first five.""",
    contract=Contract(TextKey("image"), {"hotel_id": Tokens(cut_at="single spaces")}),
    metric=MAP_AT_5,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Photographs of one visit fall on both sides, and a test hotel may have no training photograph.",
            mended="A hotel's photographs of one day stay together, and every test hotel is in the training set.",
        ),
        STRAY_SPACES_COST_RANKS,
    ),
)

CORRECTED = V1.corrected(contract=Contract(TextKey("image"), {"hotel_id": Tokens()}))
