import hashlib
from array import array

import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps import bson
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import new_table
from medalbench.metrics.arrays import Integers, Mask
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label

EXAMPLE_PRODUCTS = 100
# A placeholder picture can link so many products that they would swamp the test set.
LARGEST_TEST_GROUP = 1000


def prepare(ctx: Context) -> None:
    products = ctx.download / "train.bson"
    labels, groups = _survey(products, by_picture=ctx.corrected)
    sizes = np.bincount(groups)
    _, test_groups = ctx.split(np.flatnonzero(sizes <= LARGEST_TEST_GROUP), 0.1)
    is_test = np.isin(groups, test_groups)

    answers = new_table(labels[is_test], columns=["_id", "category_id"]).sort_values("_id")
    ctx.private.write_table("answers.csv", answers)
    ctx.public.write_table("sample_submission.csv", answers.assign(category_id=1000010653))
    ctx.public.write("category_names.csv", ctx.download / "category_names.csv")
    if ctx.public.kept:
        _deal_out(ctx, products, is_test)


def _survey(products: RawPath, *, by_picture: bool) -> tuple[Integers, Integers]:
    """Each product's id and category, and the number of its group: itself, or all that its pictures link it to."""
    labels, owners, digests = array("q"), array("q"), bytearray()
    for number, document in enumerate(bson.read_documents(products)):
        fields = bson.elements(document)
        if not fields.keys() >= {"_id", "category_id", "imgs"}:
            raise DamagedDownloadError(f"Product {number + 1:,} of {products.path} lacks its id, category or pictures.")
        labels.extend(bson.integer_of(fields[name]) for name in ("_id", "category_id"))
        if by_picture:
            for picture in bson.elements(bson.value_of(fields["imgs"])).values():
                owners.append(number)
                digests += hashlib.sha256(bson.value_of(picture)).digest()[:8]
    count = len(labels) // 2
    groups = _linked(count, np.array(owners), np.frombuffer(digests, np.int64)) if by_picture else np.arange(count)
    return np.array(labels).reshape(count, 2), groups


def _linked(count: int, owners: Integers, digests: Integers) -> Integers:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, first, picture = np.unique(digests, return_index=True, return_inverse=True)
    links = coo_array((np.ones(len(owners)), (owners, owners[first][picture])), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _deal_out(ctx: Context, products: RawPath, is_test: Mask) -> None:
    examples: list[bytes] = []
    with ctx.public.open("train.bson") as train, ctx.public.open("test.bson") as test:
        for document, held_out in zip(bson.read_documents(products), is_test, strict=True):
            if held_out:
                fields = bson.elements(document)
                del fields["category_id"]
                test.write(bson.document_of(fields))
            else:
                train.write(document)
                if len(examples) < EXAMPLE_PRODUCTS:
                    examples.append(document)
    ctx.public.write("train_example.bson", b"".join(examples))


V1 = Competition(
    id="cdiscount-image-classification-challenge",
    task="""Each BSON document is a product of an online shop: its `_id`, one to four JPEG pictures in `imgs`, and in
    train.bson its `category_id`. Give the category of each product in test.bson. category_names.csv places the
    categories in a tree, and train_example.bson is the start of train.bson.""",
    contract=Contract(NumberKey("_id"), {"category_id": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Products with an identical picture can fall on both sides of the split.",
            mended="Products linked by a picture stay together; a group of over 1,000 stays in training.",
            strains_thresholds=True,
        ),
    ),
)

CORRECTED = V1.corrected()
