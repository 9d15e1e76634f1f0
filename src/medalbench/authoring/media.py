"""The images or audio that a table's rows name."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath

import polars as pl

from medalbench.authoring.folders import holds_competition
from medalbench.core.errors import UsageError
from medalbench.data.tables.sheet import Sheet

_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".dcm")
_AUDIO = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aif", ".aiff")
SUFFIXES = _IMAGES + _AUDIO
_ROWS_TRIED = 200
_MOST_TOPS = 100


class MediaFolder:
    """A folder's files, found by their path or any end of it, with or without the suffix."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.", "Give --files the folder of the images or audio.")
        self.folder = folder
        self.paths = sorted(_media_in(folder))
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            parts = (folder.resolve() / path).parts
            for start in range(max(1, len(parts) - path.count("/") - 2), len(parts)):
                end = "/".join(parts[start:])
                for name in (end, end.rpartition(".")[0]):
                    self._by_name[name].append(path)
        if not self.paths:
            raise UsageError(
                f"{folder} is a folder with no images or audio.",
                f"For a table, name its file. Images and audio are known by their suffix: {' '.join(SUFFIXES)}",
            )

    def matches(self, name: str | None) -> list[str]:
        """The files that the longest known end of a name stands for. The table may be from another machine."""
        parts = PurePosixPath((name or "").replace("\\", "/")).parts
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        found = next((self._by_name[end] for end in ends if end in self._by_name), [])
        return [path for path in found if path == "/".join(parts)] or found

    def tops_of(self, paths: pl.Series) -> list[Path]:
        """The entries of the folder that hold these files. The folder itself may hold much else, such as an agent."""
        tops = sorted({path.partition("/")[0] for path in paths})
        return [self.folder / top for top in tops] if len(tops) <= _MOST_TOPS else [self.folder]


def _media_in(folder: Path) -> list[str]:
    paths = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if _is_searched(Path(parent, name))]
        names = (name for name in files if name[0] != "." and name.lower().endswith(SUFFIXES))
        paths += [Path(parent, name).relative_to(folder).as_posix() for name in names]
    return paths


def _is_searched(folder: Path) -> bool:
    """Not a hidden folder, an earlier competition's copies, or a link that leads in a circle."""
    is_circular = folder.parent.resolve().is_relative_to(folder.resolve())
    return not (folder.name.startswith(".") or is_circular or holds_competition(folder))


def names_media(column: pl.Series) -> bool:
    names = column.head(_ROWS_TRIED).drop_nulls().to_list()
    return bool(names) and all(name.lower().endswith(SUFFIXES) and "://" not in name for name in names)


def link_files(sheet: Sheet, media: MediaFolder, targets: Collection[str]) -> tuple[Sheet, str]:
    """The sheet with each row's path in the folder, and the column that has them."""
    head = sheet.cells.head(_ROWS_TRIED)
    hits = {
        column.name: (len({path for name in column for path in media.matches(name)}), names_media(column))
        for column in head.iter_columns()
        if column.name not in targets
    }
    name = max(hits, key=lambda name: (hits[name][1], hits[name][0]), default=None)
    if name is None or not any(hits[name]):
        raise UsageError(
            f"No column of {sheet.name} names the files in {media.folder}, such as {media.paths[0]}.",
            "Add a column with each row's file name.",
        )
    found = [media.matches(cell) for cell in sheet.cells[name]]
    counts = pl.Series([len(paths) for paths in found])
    remedy = "Put the file there or remove the row; or give the right folder with --files."
    sheet.refuse(name, counts == 0, f"is not a file in {media.folder}", remedy)
    sheet.refuse(name, counts > 1, f"could be several files in {media.folder}", "Write its path, with the folder.")
    empty = pl.Series([(media.folder / path).stat().st_size == 0 for (path,) in found], dtype=pl.Boolean)
    sheet.refuse(name, empty, "is an empty file", "Copy it again, or remove it.")
    return sheet.with_column(pl.Series(name, [path for (path,) in found], pl.String)), name


def sheet_of_class_folders(media: MediaFolder, target: str) -> Sheet:
    """A table for files that are sorted into a folder for each class."""
    if loose := [path for path in media.paths if "/" not in path]:
        raise UsageError(
            f"{media.folder / loose[0]} is in no class's folder, so it has no label.",
            "Sort the files into a folder for each class; or give a table with --from, and this folder with --files.",
        )
    labels = [PurePosixPath(path).parent.name for path in media.paths]
    cells = pl.DataFrame({"path" if target == "file" else "file": media.paths, target: labels})
    return Sheet(str(media.folder), cells, pl.int_range(1, len(labels) + 1, eager=True))
