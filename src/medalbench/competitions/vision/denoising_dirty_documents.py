import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import RMSE
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import new_table, split_by_group
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

GREYS = [repr(level / 255) for level in range(256)]


def prepare(ctx: Context) -> None:
    dirty, clean = ((ctx.download / f"{name}.zip").unpack() for name in ("train", "train_cleaned"))
    names = [page.name for page in (dirty / "train").files(".png")]
    groups = [_pixel_digest(clean / "train_cleaned" / name) for name in names] if ctx.corrected else names
    test = set(split_by_group(ctx, new_table({"name": names}), groups, 0.2)[1]["name"])

    held_out = {f"{folder}/{name}" for folder in ("train", "train_cleaned") for name in test}
    ctx.public.write_files({file.path: file for file in dirty.walk() + clean.walk() if file.path not in held_out})
    ctx.public.copy_files(dirty / "train", test, "test")
    pages = {name.removesuffix(".png"): _pixels(clean / "train_cleaned" / name) for name in sorted(test)}
    with ctx.private.open_text("answers.csv") as file:
        file.writelines(_lines(pages, GREYS))
    if ctx.public.kept:
        with ctx.public.open_text("sampleSubmission.csv") as file:
            file.writelines(_lines(pages, ["1"] * len(GREYS)))


def _pixels(page: RawPath) -> NDArray[np.uint8]:
    from PIL import Image

    try:
        return np.asarray(Image.open(io.BytesIO(page.read_bytes())).convert("L"))
    except OSError as error:
        raise DamagedDownloadError(f"{page.path} in {page.archive.label} is not an image.") from error


def _pixel_digest(page: RawPath) -> str:
    return hashlib.sha256(_pixels(page).tobytes()).hexdigest()


def _lines(pages: Mapping[str, NDArray[np.uint8]], spellings: Sequence[str]) -> Iterator[str]:
    yield "id,value\n"
    for page, pixels in pages.items():
        for row, levels in enumerate(pixels.tolist(), 1):
            start = f"{page}_{row}_"
            yield "".join([f"{start}{column},{spellings[level]}\n" for column, level in enumerate(levels, 1)])


V1 = Competition(
    id="denoising-dirty-documents",
    task="""train/ holds stained and creased pages of text, and train_cleaned/ the same pages without the dirt. For
    every pixel of every page in test/, predict the clean grey level, from 0 for black to 1 for white. A pixel's id is
    PAGE_ROW_COLUMN: the file's name without its ending, then the row and the column, both counted from 1.""",
    contract=Contract(TextKey("id"), {"value": Number()}),
    metric=RMSE,
    answers=AnswerTable("answers.csv"),
    sample="sampleSubmission.csv",
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            "The 144 dirty pages are 36 clean ones under four kinds of dirt. The clean version of each of the 29 test "
            "pages lies in `train_cleaned/` under another number, and copying the most similar one scores 0.",
            mended="Pages with the same clean version stay on one side.",
        ),
        published("The pages are from UCI's open NoisyOffice data set, which has the clean ones."),
    ),
)

CORRECTED = V1.corrected()
