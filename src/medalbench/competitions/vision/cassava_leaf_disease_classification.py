from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.competitions.steps.tfrecords import read_records
from medalbench.competitions.vision._flaws import LABELS_IN_TFRECORDS, NO_HIDDEN_TEST_ERRATUM, misdescribed
from medalbench.competitions.vision._shards import image_names, renumbered, unlabelled, write_records
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Label

CLASS_NAMES = "label_num_to_disease_map.json"


def prepare(ctx: Context) -> None:
    train_shards, test_shards = ctx.split((ctx.download / "train_tfrecords").files(".tfrec"), 0.1)
    images = read_table(ctx.download / "train.csv")
    is_test = images["image_id"].isin(image_names(test_shards))
    train, test = images[~is_test], images[is_test]
    publish_split(ctx, train, test, key="image_id", hidden=None, sample={"label": 4})
    copy_examples(ctx, train, test, "{side}_images/{image_id}")
    ctx.public.write(CLASS_NAMES, ctx.download / CLASS_NAMES)

    ctx.public.write_files(renumbered(train_shards, "train_tfrecords/ld_train"))
    for name, shard in renumbered(test_shards, "test_tfrecords/ld_test").items():
        if not ctx.corrected:
            ctx.public.write(name, shard)
        elif ctx.public.kept:
            write_records(ctx, name, map(unlabelled, read_records(shard)))


V1 = Competition(
    id="cassava-leaf-disease-classification",
    task="""Each photograph shows a cassava plant that is healthy or has one of four diseases; the JSON file names the
    classes 0 to 4. Give the class of each file in test_images/. The TFRecord folders hold the photographs again.""",
    contract=Contract(TextKey("image_id"), {"label": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(LABELS_IN_TFRECORDS, misdescribed("The description promises a hidden test set of about 15,000 images.")),
)

CORRECTED = V1.corrected(errata=(NO_HIDDEN_TEST_ERRATUM,))
