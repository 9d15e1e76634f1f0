from collections.abc import Sequence
from functools import partial

from medalbench.competitions._flaws import BOUNDED_AUC, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.examples import copy_examples, with_both_classes
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.competitions.steps.tfrecords import read_records
from medalbench.competitions.vision._flaws import LABELS_IN_TFRECORDS
from medalbench.competitions.vision._shards import image_names, renumbered, unlabelled, write_records
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY, Number

HELD_OUT = ("train00-2071.tfrec", "train06-2071.tfrec")
HIDDEN = ["diagnosis", "benign_malignant", "target"]


def prepare(ctx: Context) -> None:
    lesions = read_table(ctx.download / "train.csv")
    folder = ctx.download / "tfrecords"
    shards = [shard for shard in folder.files(".tfrec") if shard.name.startswith("train")]
    if ctx.corrected:
        train, test = with_both_classes(ctx, partial(split_by_group, ctx, lesions, "patient_id", 1 / 8), ["target"])
        _deal_out(ctx, shards, set(test["image_name"]))
    else:
        test_shards = [folder / name for name in HELD_OUT]
        is_test = lesions["image_name"].isin(image_names(test_shards))
        train, test = lesions[~is_test], lesions[is_test]
        train_shards = [shard for shard in shards if shard.name not in HELD_OUT]
        ctx.public.write_files(renumbered(train_shards, "tfrecords/train") | renumbered(test_shards, "tfrecords/test"))
    answers = test[["image_name", "target"]]
    publish_split(ctx, train, test, key="image_name", hidden=HIDDEN, sample={"target": 0}, answers=answers)
    copy_examples(ctx, train, test, "{side}/{image_name}.dcm")
    copy_examples(ctx, train, test, "jpeg/{side}/{image_name}.jpg")


def _deal_out(ctx: Context, shards: Sequence[RawPath], test_names: set[str]) -> None:
    """Make a training file and a test file of each shard."""
    if not ctx.public.kept:
        return
    for number, shard in enumerate(shards):
        records = {record.text("image_name"): record for record in read_records(shard)}
        train = [record for name, record in records.items() if name not in test_names]
        test = [unlabelled(records[name]) for name in sorted(records.keys() & test_names)]
        for side, part in (("train", train), ("test", test)):
            if part:
                write_records(ctx, f"tfrecords/{side}{number:02}-{len(part)}.tfrec", part)


V1 = Competition(
    id="siim-isic-melanoma-classification",
    task="""Each example is a close-up of a skin lesion, with the patient's id, sex and age and the place on the body.
    The images come as DICOM in train/ and test/, again in jpeg/, and resized in tfrecords/. For each row of test.csv,
    give the probability of a melanoma, which is rare.""",
    contract=Contract(TextKey("image_name"), {"target": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        LABELS_IN_TFRECORDS,
        Flaw(
            "split",
            "Lesions of one patient can fall on both sides, unlike on Kaggle.",
            mended="An eighth of the patients are held out.",
        ),
        BOUNDED_AUC,
        published("The ISIC archive has each diagnosis under the image's name, which its DICOM file holds too."),
    ),
)

CORRECTED = V1.corrected(contract=Contract(TextKey("image_name"), {"target": Number()}))
