from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.vision._coco import (
    Entry,
    by_category,
    joined,
    labelled,
    read_json,
    split_long_tail,
    without_labels,
    write_metadata,
)
from medalbench.competitions.vision._flaws import ORDER_REVEALS_CLASS
from medalbench.metrics.arrays import Integers
from medalbench.metrics.classification import error_rate
from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Kind, Text

SAMPLE = "kaggle_sample_submission.csv"
_NO_CATEGORY = -1


@dataclass(frozen=True)
class FirstGuess(Kind):
    """The first of a list of categories, parsed to integers. The rest of the cell is not looked at."""

    family = "label"

    @property
    def expects(self) -> str:
        return "a whole number with no decimal point; further guesses after a space are not scored"

    def parse(self, cells: Cells) -> Integers:
        first = Text(blank=None).parse(cells).str.extract(r"^\s*([+-]?[0-9]+)(?:\s|$)")
        cells.refuse(first.is_null(), "does not start with a whole number", f"Each cell must be {self.expects}.")
        return first.cast(pl.Int64, strict=False).fill_null(_NO_CATEGORY).to_numpy()


def prepare(ctx: Context) -> None:
    metadata = read_json(ctx.download / "train2019.json", "annotations", "images", "info", "licenses")
    train, test = joined(ctx, [split_long_tail(ctx, group, 0.12) for group in by_category(metadata)])
    aliases = Aliases(ctx) if ctx.corrected else None
    test_images = [_as_test_image(example.image, aliases) for example in test]
    answers = new_table({"id": [image["id"] for image in test_images], "predicted": [one.category for one in test]})
    ctx.private.write_table("answers.csv", answers)
    if not ctx.public.kept:
        return
    ctx.public.write_table(SAMPLE, answers.assign(predicted=654))

    write_metadata(ctx, "train2019.json", labelled(metadata, train))
    write_metadata(ctx, "test2019.json", without_labels(metadata, test_images))
    ctx.public.write("val2019.json", ctx.download / "val2019.json")

    train_names, test_names = ([example.image["file_name"] for example in part] for part in (train, test))
    if ctx.corrected:
        train_names += [image["file_name"] for image in read_json(ctx.download / "val2019.json", "images")["images"]]
    images = (ctx.download / "train_val2019.tar.gz").unpack()
    _pack(ctx, "train_val2019", {name: images / name for name in train_names})
    _pack(
        ctx, "test2019", {image["file_name"]: images / old for image, old in zip(test_images, test_names, strict=True)}
    )


def _as_test_image(image: Entry, aliases: Aliases | None) -> Entry:
    if aliases:
        return image | {
            "id": aliases.number(image["id"]),
            "file_name": f"test2019/{aliases.text(image['file_name'])}.jpg",
        }
    return image | {"file_name": f"test2019/{image['file_name'].rpartition('/')[2]}"}


def _pack(ctx: Context, folder: str, members: Mapping[str, RawPath]) -> None:
    if ctx.corrected:
        ctx.public.pack(f"{folder}.tar", members)
    else:
        bare = {name.removeprefix(f"{folder}/"): file for name, file in members.items()}
        ctx.public.pack(f"{folder}.tar.gz", bare, compress=False)


TASK = """Each photograph shows one of 1,010 species of plants, animals and fungi, many of them much alike.
train2019.json lists the training images and, under `annotations`, the `category_id` of each. Give that number for each
image in test2019.json, under the `id` that it has there. The score is the share of wrong answers."""

V1 = Competition(
    id="inaturalist-2019-fgvc6",
    task=f"""{TASK} The two archives of images are not gzipped, despite their names, and their members lack the first
    folder of `file_name`. The images of val2019.json are in neither.""",
    contract=Contract(NumberKey("id"), {"predicted": FirstGuess()}),
    metric=Metric("top-1-classification-error", error_rate, lower_is_better=True),
    answers=AnswerTable("answers.csv"),
    sample=SAMPLE,
    prepare=prepare,
    flaws=(
        ORDER_REVEALS_CLASS,
        Flaw(
            "data",
            "The images of `val2019.json` are in no archive.",
            mended="They are packed with the training images.",
        ),
        Flaw(
            "data",
            "The `.tar.gz` files are not gzipped, and their members lack the top folder that `file_name` has.",
            mended="They are named `.tar`, and each member is at its `file_name`.",
        ),
        IDS_JOIN_TO_LABELS,
        published("The organisers also released the training images and their species openly."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
    task=f"{TASK} val2019.json labels further images. The two tar files hold each image at its `file_name`.",
    unguessable=True,
    errata=("The images are in `train_val2019.tar` and `test2019.tar`, which are not compressed.",),
)
