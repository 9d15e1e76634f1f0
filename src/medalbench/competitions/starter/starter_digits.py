import io
from typing import Any

import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.ladder import standard_classifiers, write_ladder
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.starter._shared import SHIPPED_ANSWERS, features, split_examples, starter_facts
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label


def prepare(ctx: Context) -> None:
    from sklearn.datasets import load_digits

    train, test = split_examples(ctx, load_digits(), "label")
    publish_split(ctx, train[["id", "label"]], test[["id", "label"]], key="id", hidden=None, sample={"label": 0})
    for side, part in (("train", train), ("test", test)):
        images = zip(part["id"], features(part), strict=True)
        ctx.public.write_files({f"{side}/{image}.png": _png(pixels) for image, pixels in images})

    def fit_predict(model: Any) -> Any:
        return model.fit(features(train), train["label"]).predict(features(test))

    write_ladder(ctx, ACCURACY, test["label"].to_numpy(), standard_classifiers(), fit_predict)


def _png(pixels: Any) -> bytes:
    """An image from 64 ink counts of 0 to 16."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray((pixels.reshape(8, 8) * 15).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


V1 = Competition(
    id="starter-digits",
    task="""Each example is an 8 by 8 grey image of a handwritten digit, at train/ID.png or test/ID.png.
    train.csv labels the training images. Name the digit in each test image.""",
    contract=Contract(NumberKey("id"), {"label": Label(range(10))}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(SHIPPED_ANSWERS,),
    facts=starter_facts("Optical Recognition of Handwritten Digits", "Image Classification", 0.00022),
)
