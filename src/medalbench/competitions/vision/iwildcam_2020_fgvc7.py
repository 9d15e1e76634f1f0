from collections import Counter

import numpy as np

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.vision._camera_traps import under_aliases
from medalbench.competitions.vision._coco import read_json
from medalbench.competitions.vision._flaws import HEADER_ERRATUM, WRONG_EXAMPLE_HEADER
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Label

TRAIN, TEST, DETECTIONS = (
    f"iwildcam2020_{name}.json" for name in ("train_annotations", "test_information", "megadetector_results")
)
TEST_SHARE = 0.22


def prepare(ctx: Context) -> None:
    source = read_json(ctx.download / TRAIN, "annotations", "images", "categories", "info")
    test_source = read_json(ctx.download / TEST, "categories", "info")
    images, annotations = new_table(source["images"]), new_table(source["annotations"])
    is_test = images["location"].isin(_test_sites(ctx, Counter(images["location"])))
    train, test = images[~is_test], images[is_test]
    train_labels, test_labels = (annotations[annotations["image_id"].isin(part["id"])] for part in (train, test))
    if ctx.corrected:
        aliases = Aliases(ctx)
        test, test_labels = under_aliases(aliases, test), aliases.replace(test_labels, "image_id")
    train, test = (part.assign(original=images["id"]) for part in (train, test))

    answers = new_table({"Id": test_labels["image_id"], "Category": test_labels["category_id"]})
    ctx.private.write_table("answers.csv", answers)
    guesses = np.random.RandomState(0).randint(0, 676, len(answers))
    ctx.public.write_table("sample_submission.csv", answers.assign(Category=guesses))
    for name, original, lists in (
        (TRAIN, source, {"annotations": train_labels, "images": train.drop(columns="original")}),
        (TEST, test_source, {"images": test.drop(columns="original")}),
    ):
        categories = new_table(original["categories"])
        if ctx.corrected:
            categories["count"] = categories["id"].map(Counter(train_labels["category_id"]))
        records = {key: table.to_dict("records") for key, table in (lists | {"categories": categories}).items()}
        ctx.public.write_json(name, records | {"info": original["info"]})
    _write_detections(ctx, {old: new for part in (train, test) for old, new in part[["original", "id"]].to_numpy()})
    copy_examples(ctx, train, test, "{side}/{original}.jpg", test_pattern="{side}/{id}.jpg")


def _test_sites(ctx: Context, images_at: Counter[int]) -> list[int]:
    train, test = ctx.split(list(images_at), TEST_SHARE)

    def share() -> float:
        held_out = sum(images_at[site] for site in test)
        return held_out / (images_at.total() + (0 if ctx.corrected else held_out))

    while share() < TEST_SHARE:
        test.append(train.pop())
    while share() > TEST_SHARE and len(test) > 1:
        test.pop()
    return test


def _write_detections(ctx: Context, shipped: dict[str, str]) -> None:
    """`shipped` has the public id of each photograph, by its id in the download."""
    if not ctx.corrected:
        ctx.public.write(DETECTIONS, ctx.download / DETECTIONS)
    elif ctx.public.kept:
        found = read_json(ctx.download / DETECTIONS, "images")
        rows = [row | {"id": shipped[row["id"]]} for row in found["images"] if row["id"] in shipped]
        ctx.public.write_json(DETECTIONS, found | {"images": sorted(rows, key=lambda row: row["id"])})


V1 = Competition(
    id="iwildcam-2020-fgvc7",
    task="""train/ and test/ hold photographs from camera traps around the world, taken at different locations. JSON
    files give the place and time of each, the training labels, and the boxes that an animal detector found. For each
    test photograph, give the `category_id` of the species in it, or 0 if there is no animal.""",
    contract=Contract(TextKey("Id"), {"Category": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw("split", "The test set gets 28% of the images, where 22% were intended.", mended="It gets at most 22%."),
        Flaw(
            "data",
            "Each category's `count` dates from before the split, which may reveal the test set's mix of species.",
            mended="It counts the training images alone.",
        ),
        Flaw("data", "The detector's file lists images that are not there.", mended="They are left out."),
        WRONG_EXAMPLE_HEADER,
        IDS_JOIN_TO_LABELS,
        published("The photographs are from the open WCS Camera Traps data set."),
    ),
)

CORRECTED = V1.corrected(revision="2", errata=(HEADER_ERRATUM,))
