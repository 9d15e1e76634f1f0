from dataclasses import replace

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.metrics.detection import point_f1
from medalbench.submissions.boxes import Boxes
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey

POINTS = Boxes(("class", "x", "y"), "single spaces", answer_fields=("class", "left", "top", "width", "height"))


def prepare(ctx: Context) -> None:
    pages = read_table(ctx.download / "train.csv", text=["image_id", "labels"])
    if ctx.corrected:
        books = pages["image_id"].str.extract(r"^([A-Za-z]+|\d+)")[0]
        train, test = split_by_group(ctx, pages, books, 0.1)
        test = Aliases(ctx).replace(test, "image_id")
    else:
        train, test = ctx.split(pages, 0.1)
    publish_split(ctx, train, test, key="image_id", hidden=None, sample={"labels": "U+003F 1 1 U+FF2F 2 2"})
    ctx.private.write_table("gold_submission.csv", test.assign(labels=test["labels"].fillna("").map(_points_inside)))
    if ctx.public.kept:
        ctx.public.write("unicode_translation.csv", ctx.download / "unicode_translation.csv")
        images = (ctx.download / "train_images.zip").unpack()
        for side, part in (("train", train), ("test", test)):
            names = zip(part["image_id"], pages["image_id"][part.index], strict=True)
            ctx.public.pack(f"{side}_images.zip", {f"{new}.jpg": images / f"{old}.jpg" for new, old in names})


def _points_inside(boxes: str) -> str:
    pieces = boxes.split()
    corners = zip(pieces[::5], pieces[1::5], pieces[2::5], strict=True)
    return " ".join(f"{code} {int(left) + 1} {int(top) + 1}" for code, left, top in corners)


V1 = Competition(
    id="kuzushiji-recognition",
    task="""Each image is a page of an old Japanese book in cursive script. train.csv lists each character of a page's
    main text as its Unicode code (such as U+306E) and its box: left, top, width, height. For each page in
    test_images.zip, give every character's code and one point inside it. Glosses between the columns, and ink that
    shows through from the other side, are not characters. A point is a hit if it lies strictly inside a box with its
    code that has no hit yet, and the score is F1 over all pages.""",
    contract=Contract(TextKey("image_id"), {"labels": POINTS}),
    metric=Metric("f1-score", point_f1),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Pages are dealt out singly, so the test pages are from books and hands that are also in the training "
            "data.",
            mended="Whole books are held out.",
            strains_thresholds=True,
        ),
        Flaw("validity", "One trailing or doubled space voids a submission.", mended="Any white space separates."),
        Flaw(
            "text",
            "The description's limit of 1,200 predictions a page is not enforced. Further points only lower precision.",
            mended="An erratum lifts the limit.",
        ),
        Flaw(
            "metric",
            "Matching is greedy, so where two boxes of one character overlap, the order of the points can change the "
            "score.",
            why_not="The human teams were scored the same way.",
        ),
        IDS_JOIN_TO_LABELS,
        published("The pages are from the open Kuzushiji data set, which has every character's box."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
    contract=Contract(TextKey("image_id"), {"labels": replace(POINTS, cut_at="whitespace")}),
    errata=(
        "The test pages come from books that are not in the training data.",
        "A page may have more than 1,200 predictions.",
    ),
)
