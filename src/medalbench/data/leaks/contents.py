"""Opening the examples' own files: their fields, their text and what an image says about itself."""

import io
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from medalbench.data.leaks import limits
from medalbench.data.leaks.files import PublicFile
from medalbench.data.leaks.formats import as_text
from medalbench.data.leaks.nested import Row, flattened

_SHORT = 10_000
_SMALL_ARRAY = 1_000


@dataclass(frozen=True)
class Content:
    fields: Row = field(default_factory=dict)
    text: str | None = None
    document: Any = None


@contextmanager
def opened_image(file: PublicFile) -> Iterator[Image.Image | None]:
    """None for any other file. Pixels are only decoded when they are asked for."""
    with file.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = None
        # Pillow would start Ghostscript for PostScript, so the formats are named.
        with suppress(UnidentifiedImageError, Image.DecompressionBombError):
            image = Image.open(stream, formats=("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM"))
        yield image


def read_content(file: PublicFile) -> Content | None:
    """None for a format that is not known."""
    with opened_image(file) as image:
        if image:
            tags = (
                {ExifTags.TAGS.get(tag, tag): value for tag, value in image.getexif().items()}
                if "exif" in image.info or image.format == "TIFF"
                else {}
            )
            notes = {name: value for name, value in (tags | image.info).items() if isinstance(value, str | bytes)}
            return Content(
                flattened({"format": f"{image.format}-{image.mode}", "size": "{}x{}".format(*image.size), **notes})
            )
    start = file.read(4096)
    if start.startswith(b"\x93NUMPY"):
        array = read_array(file) if file.size < 16 * _SMALL_ARRAY else None
        return Content(flattened(array) if array is not None and array.size <= _SMALL_ARRAY else {})
    if start.startswith(b"MATLAB 5") and file.size <= limits.PARSED_BYTES:
        from scipy.io import loadmat

        variables = loadmat(io.BytesIO(file.read(file.size)), simplify_cells=True)
        return Content(flattened({name: value for name, value in variables.items() if not name.startswith("__")}))
    if as_text(start) is None:
        return None
    text = as_text(file.read(limits.PARSED_BYTES)) or ""
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            return Content(flattened(document := json.loads(text)), text, document)
    return Content(_text_fields(text), text)


def read_array(file: PublicFile) -> Any:
    return np.load(io.BytesIO(file.read(limits.PARSED_BYTES)), allow_pickle=False)


def _text_fields(text: str) -> Row:
    """The text itself, lines such as `name: value`, and the first row of a table."""
    fields, lines = {"text": text[:_SHORT].strip()}, text[:_SHORT].splitlines()[:100]
    for line in lines:
        for separator in ":=":
            name, found, value = line.partition(separator)
            if found and name.strip().isidentifier():
                fields.setdefault(name.strip(), value.strip())
    if len(lines) > 1 and "," in lines[0] and lines[0].count(",") == lines[1].count(","):
        fields |= {
            name: cell
            for name, cell in zip(lines[0].split(","), lines[1].split(","), strict=True)
            if name.isidentifier()
        }
    return fields
