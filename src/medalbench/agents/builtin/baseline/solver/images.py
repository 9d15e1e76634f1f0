"""Pixels of the image files that a column names."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

LARGEST_SIDE = 16
_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


class ImageFolders:
    """The images one or two folders below the data."""

    def __init__(self, data: Path) -> None:
        self._by_folder: dict[str, dict[str, str]] = {}
        # Without a sandbox, the data folder holds links.
        for folder, folders, files in os.walk(data, followlinks=True):
            inside = Path(folder).relative_to(data)
            folders[:] = sorted(folders) if len(inside.parts) < 2 and len(folders) < 20 else []
            if images := [file for file in files if file.lower().endswith(_ENDINGS)]:
                self._by_folder[str(inside)] = {
                    name: f"{folder}/{file}" for file in images for name in (file, file.rpartition(".")[0])
                }

    def named_by(self, column: pd.Series, part: str) -> list[str] | None:
        """Each row's file. Training and test rows may share names, so a folder named for the `part` comes first."""
        names = [str(name).rpartition("/")[2] for name in column] if self._by_folder else []
        for folder in sorted(self._by_folder, key=lambda folder: part not in folder.lower()):
            files = self._by_folder[folder]
            if all(name in files for name in names):
                return [files[name] for name in names]
        return None


def read_pixels(paths: list[str]) -> NDArray[Any] | None:
    """A row per image, scaled to a thumbnail. An unreadable image is black; with none readable there are no pixels."""
    pixels, size, mode = None, (0, 0), ""
    for row, path in enumerate(paths):
        try:
            with Image.open(path) as image:
                if pixels is None:
                    size = (min(image.width, LARGEST_SIDE), min(image.height, LARGEST_SIDE))
                    mode = "L" if image.mode in ("L", "1") else "RGB"
                    pixels = np.zeros((len(paths), size[0] * size[1] * len(mode)), np.float32)
                image.draft(mode, size)
                pixels[row] = np.asarray(image.convert(mode).resize(size)).ravel()
        except OSError:
            continue
    return pixels
