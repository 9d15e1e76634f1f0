from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import MACRO_F1
from medalbench.competitions.steps.context import Context
from medalbench.competitions.vision._coco import Example, by_category, joined, labelled, read_json, write_metadata
from medalbench.competitions.vision._flaws import ORDER_REVEALS_CLASS, misdescribed
from medalbench.competitions.vision._herbarium import CONTRACT, copy_renamed, task_text, write_answers


def prepare(ctx: Context) -> None:
    metadata = read_json(ctx.download / "train_metadata.json", "annotations", "images")
    splits = [ctx.split(group, 0.2) for group in by_category(metadata, "image_id")]
    train, test = joined(ctx, splits)
    write_answers(ctx, test, guess=42)

    renamed = [_numbered(example, number) for part, _ in splits for number, example in enumerate(part, 1)]
    test_images = [
        example.image | {"image_id": str(number), "file_name": f"{number // 1000:03}/test-{number:06}.jpg"}
        for number, example in enumerate(test)
    ]
    write_metadata(ctx, "train_metadata.json", labelled(metadata, renamed))
    write_metadata(ctx, "test_metadata.json", test_images)
    source = ctx.download / "train_images"
    copy_renamed(ctx, source, train, [example.image for example in renamed], "train_images")
    copy_renamed(ctx, source, test, test_images, "test_images")


def _numbered(example: Example, number: int) -> Example:
    name = f"{example.category:05}__{number:03}"
    image = example.image | {"image_id": name, "file_name": f"{name[:3]}/{name[3:5]}/{name}.jpg"}
    return Example(example.annotation | {"image_id": name}, image)


V1 = Competition(
    id="herbarium-2022-fgvc9",
    task=task_text("train_metadata.json", "test_metadata.json"),
    contract=CONTRACT,
    metric=MACRO_F1,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(ORDER_REVEALS_CLASS, misdescribed("The description names image folders that do not exist.")),
)

CORRECTED = V1.corrected(
    unguessable=True,
    errata=("The images lie in `train_images/` and `test_images/`, at the `file_name` that the metadata gives.",),
)
