"""The examples' own files: which row each belongs to, and what fields and text it holds."""

import io
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from PIL import ExifTags, Image, UnidentifiedImageError

from medalbench.data.leaks import limits
from medalbench.data.leaks.features import Feature
from medalbench.data.leaks.formats import Row, as_text, flattened
from medalbench.data.leaks.inventory import PublicFile, pattern_of
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import EXTENSION

Names = dict[str, list[int]]
_TOKEN = re.compile(r"[^\W_]+")
_EXTENSION = re.compile(EXTENSION)
_NUMBERED = re.compile(r"[^\W0-9_]+([0-9]+)")
_TEST = re.compile(r"(?<![a-z])test", re.IGNORECASE)
_TRAINING = re.compile(r"(?<![a-z])(train|val)", re.IGNORECASE)
_MOST_TOKENS = 16
_SHORT = 10_000
_SMALL_ARRAY = 1_000
_HEADER_BYTES = 2**20


class Example(NamedTuple):
    """A file, and the rows that it belongs to: several where a key has further columns."""

    file: PublicFile
    rows: list[int]
    # The path, with `{id}` for the example's name.
    template: str

    @property
    def row(self) -> int:
        return self.rows[0]


@dataclass
class Family:
    """The files of one pattern, such as `test/{id}.png`."""

    pattern: str
    test: list[Example] = field(default_factory=list)
    train: list[Example] = field(default_factory=list)


class _Match(NamedTuple):
    # Where in paths of this shape the name stands.
    slot: tuple[str, int, int, int]
    name: str
    start: int
    end: int


def families_of(files: list[PublicFile], columns: list[Feature], rows: Rows) -> list[Family]:
    """Those with the most test files come first."""
    test, train = _names(columns, rows)
    lengths = sorted({name.count(" ") + 1 for name in [*test, *train]} & set(range(_MOST_TOKENS)), reverse=True)
    known = test.keys() | train.keys()
    matches = [list(_matches(file.path, known, lengths)) for file in files]
    # In `7/12.png`, both numbers may be ids. The place that holds more different ones is the id's.
    names_at: dict[tuple[str, int, int, int], set[str]] = defaultdict(set)
    for match in (match for found in matches for match in found):
        names_at[match.slot].add(match.name)

    knows_training = bool(train and rows.training and rows.training.table.height == len(rows.training_places))
    families: dict[str, Family] = {}
    for file, found in zip(files, matches, strict=True):
        if not (best := max(found, key=lambda match: (match.slot[3], len(names_at[match.slot])), default=None)):
            continue
        if best.name.isdigit() and len(best.name) < 4 and len(names_at[best.slot]) < min(3, len(test)):
            continue
        template = f"{file.path[: best.start]}{{id}}{file.path[best.end :]}"
        family = families.setdefault(pattern := pattern_of(template), Family(pattern))
        says_training = bool(_TRAINING.search(template)) and not _TEST.search(template)
        # Numbers can start again on each side.
        is_ambiguous = best.name in train or (best.name.isdigit() and not knows_training)
        if best.name in test and not (says_training and is_ambiguous):
            family.test.append(Example(file, test[best.name], template))
        elif best.name in train and not (_TEST.search(template) and not _TRAINING.search(template)):
            family.train.append(Example(file, train[best.name], template))
    return sorted(families.values(), key=lambda family: -len(family.test))


def _names(columns: list[Feature], rows: Rows) -> tuple[Names, Names]:
    """The rows of each name, on each side. A name is an id, unless a column of file names has it."""
    test, train = _by_name(rows.ids.raw, rows)
    for feature in (feature for feature in columns if _names_files(feature, rows)):
        own_test, own_train = _by_name(feature.values.raw[: None if feature.in_training else rows.test_count], rows)
        test = {name: found for name, found in test.items() if name not in own_train} | own_test
        train = {name: found for name, found in train.items() if name not in own_test} | own_train
    return test, train


def _by_name(cells: pl.Series, rows: Rows) -> tuple[Names, Names]:
    stems = cells.str.head(300).str.replace(EXTENSION, "")
    if (short := stems.str.replace("^.*/", "")).n_unique() == stems.n_unique():
        stems = short
    sides: tuple[Names, Names] = ({}, {})
    for row, stem in enumerate(stems):
        if name := " ".join(map(_plain, _TOKEN.findall(stem or ""))):
            sides[row >= rows.test_count].setdefault(name, []).append(row)
    return sides


def _names_files(feature: Feature, rows: Rows) -> bool:
    """Whether a column holds names of files that the id does not lead to."""
    cells, ids = feature.values.raw[: rows.test_count], rows.ids.raw[: rows.test_count]
    if feature.values.is_numeric or cells.str.contains(rf"^\S.{{0,200}}{EXTENSION}").sum() <= len(cells) / 2:
        return False
    has_id = pl.select(pl.lit(cells).str.contains(pl.lit(ids), literal=True)).to_series()
    return rows.ids.is_numeric or has_id.sum() <= len(cells) / 2


def _plain(token: str) -> str:
    return token.lstrip("0") or "0" if token.isdigit() else token.lower()


def _matches(path: str, known: set[str], lengths: list[int]) -> Iterator[_Match]:
    spans = list(_TOKEN.finditer(_EXTENSION.sub("", path)))
    tokens = [_plain(span[0]) for span in spans]
    top = pattern_of(path.partition("/")[0]) if "/" in path else ""

    def slot(token: str, start: int, length: int) -> tuple[str, int, int, int]:
        return f"{top} {token}", path.count("/"), path.count("/", 0, start), length

    for length in lengths:
        for first in range(len(tokens) - length, -1, -1):
            if (name := " ".join(tokens[first : first + length])) in known:
                start = spans[first].start()
                yield _Match(slot(str(first), start, length), name, start, spans[first + length - 1].end())
    for first, span in enumerate(spans):
        if (numbered := _NUMBERED.fullmatch(span[0])) and (name := _plain(numbered[1])) in known:
            start = span.start() + numbered.start(1)
            yield _Match(slot(f"end of {first}", start, 1), name, start, span.end())


def cells_of(examples: list[Example], cells: list[str | None], rows: Rows) -> pl.Series:
    """A cell for each row under study, from the first file of its example. Further rows of that example get none."""
    column = np.full(rows.count, None, dtype=object)
    for example, cell in reversed(list(zip(examples, cells, strict=True))):
        column[example.row] = cell
    return pl.Series(column.tolist(), dtype=pl.String)


def sideless(pattern: str) -> str:
    """What the pattern of test files has in common with that of their training counterparts."""
    return re.sub(r"(?i)(?<![a-z])(train(ing)?|test(ing)?)", "", pattern)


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
    if start[128:132] == b"DICM":
        return Content(flattened(_dicom_fields(file)))
    if start.startswith((b"OggS", b"FORM", b"RIFF", b"fLaC", b"ID3")) or start[4:8] == b"ftyp":
        return Content(flattened(_audio_tags(file)))
    if as_text(start) is None:
        return None
    text = as_text(file.read(limits.PARSED_BYTES)) or ""
    if text.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            return Content(flattened(document := json.loads(text)), text, document)
    return Content(_text_fields(text), text)


def _dicom_fields(file: PublicFile) -> dict[str, str]:
    import pydicom

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        header = pydicom.dcmread(io.BytesIO(file.read(_HEADER_BYTES)), stop_before_pixels=True)
        return {each.keyword or str(each.tag): str(each.value) for each in header.iterall() if each.VR != "SQ"}


def _audio_tags(file: PublicFile) -> dict[str, str]:
    from tinytag import TinyTag

    tags = TinyTag.get(file_obj=io.BytesIO(file.read(limits.PARSED_BYTES)), duration=False).as_dict()
    return {name: ", ".join(values) for name, values in tags.items() if isinstance(values, list)}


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
