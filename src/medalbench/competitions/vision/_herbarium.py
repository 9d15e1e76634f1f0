"""What the three herbarium competitions share."""

from collections.abc import Sequence
from functools import partial

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MACRO_F1
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.vision._coco import (
    Entry,
    Example,
    by_category,
    joined,
    labelled,
    read_json,
    split_long_tail,
    without_labels,
    write_metadata,
)
from medalbench.competitions.vision._flaws import ORDER_REVEALS_CLASS
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label

CONTRACT = Contract(NumberKey("Id"), {"Predicted": Label()})
MOST_TESTED = 10
UNCAPPED_SPECIES = Flaw(
    "split",
    "A fifth of each species is held out, where Kaggle's test set had at most ten images of any species.",
    mended="At most ten images of a species are held out.",
)
SINGLETONS_UNTESTED = Flaw(
    "leaderboard",
    "Kaggle tested every species. Here one with a single image is not tested.",
    why_not="That image is needed for training.",
)


def task_text(train_metadata: str, test_metadata: str) -> str:
    return f"""Each image is a pressed plant on a herbarium sheet. There are many thousands of species, most with few
    sheets. {train_metadata} lists the training images and, under `annotations`, the `category_id` of each. Give that
    number for each image in {test_metadata}, under the id that it has there.
    The score is the mean F1 of the species that are true or predicted."""


def first_edition(competition_id: str, root: str, encoding: str) -> Competition:
    """Of 2020 or 2021."""
    return Competition(
        id=competition_id,
        task=task_text(f"{root}train/metadata.json", f"{root}test/metadata.json"),
        contract=CONTRACT,
        metric=MACRO_F1,
        answers=AnswerTable("answers.csv"),
        prepare=partial(prepare_in, root=root, encoding=encoding),
        flaws=(ORDER_REVEALS_CLASS, UNCAPPED_SPECIES, SINGLETONS_UNTESTED),
    )


def prepare_in(ctx: Context, root: str, encoding: str) -> None:
    """The recipe of 2020 and 2021, whose files lie under `root`."""
    folder = ctx.download / f"{root}train"
    metadata = read_json(folder / "metadata.json", "annotations", "images", "info", "licenses", encoding=encoding)
    splits = [split_long_tail(ctx, group, 0.2) for group in by_category(metadata)]
    if ctx.corrected:
        splits = [(train + test[MOST_TESTED:], test[:MOST_TESTED]) for train, test in splits]
    train, test = joined(ctx, splits)
    write_answers(ctx, test, guess=0)

    images = [
        example.image | {"id": str(number), "file_name": f"images/{number // 1000:03}/{number}.jpg"}
        for number, example in enumerate(test)
    ]
    write_metadata(ctx, f"{root}train/metadata.json", labelled(metadata, train))
    write_metadata(ctx, f"{root}test/metadata.json", without_labels(metadata, images))
    ctx.public.copy_files(folder, (example.image["file_name"] for example in train), f"{root}train")
    copy_renamed(ctx, folder, test, images, f"{root}test")


def write_answers(ctx: Context, test: Sequence[Example], guess: int) -> None:
    answers = new_table({"Id": range(len(test)), "Predicted": [example.category for example in test]})
    ctx.private.write_table("answers.csv", answers)
    ctx.public.write_table("sample_submission.csv", answers.assign(Predicted=guess))


def copy_renamed(ctx: Context, source: RawPath, old: Sequence[Example], new: Sequence[Entry], folder: str) -> None:
    if ctx.public.kept:
        pairs = zip(old, new, strict=True)
        ctx.public.write_files(
            {f"{folder}/{image['file_name']}": source / was.image["file_name"] for was, image in pairs}
        )
