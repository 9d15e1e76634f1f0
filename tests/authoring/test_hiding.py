"""Nothing that an agent can reach gives a user's labels away: not metadata, the split's seed, or the original table."""

import io
import shutil
import struct
import wave

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from medalbench.authoring.metadata import without_metadata
from medalbench.catalog.own import answer_paths
from tests.support.authoring import HIGHER, PYTHON_COMPETITION, houses, rows_in

LABEL = "malignant"
PIXELS = np.random.default_rng(0).integers(0, 256, (24, 16, 3), np.uint8)


def labelled(form, orientation=1, **options):
    exif, notes, file = Image.Exif(), PngImagePlugin.PngInfo(), io.BytesIO()
    exif[0x010E], exif[0x0112] = LABEL, orientation
    notes.add_text("class", LABEL)
    everywhere = {"exif": exif, "pnginfo": notes, "comment": LABEL, "xmp": LABEL.encode(), "description": LABEL}
    Image.fromarray(PIXELS).save(file, form, **everywhere, **options)
    return file.getvalue()


def pixels_of(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB")).tolist()


IMAGES = {
    **{form: labelled(form) for form in ("PNG", "JPEG", "WEBP", "GIF", "TIFF")},
    "progressive JPEG": labelled("JPEG", progressive=True),
    "after a JPEG's end": labelled("JPEG") + LABEL.encode(),
    "after a PNG's end": labelled("PNG") + LABEL.encode(),
    "PPM": f"P6\n# {LABEL}\n16 24\n255\n".encode() + PIXELS.tobytes(),
}


@pytest.mark.parametrize("form", IMAGES)
def test_an_image_loses_its_metadata_and_no_pixel(form):
    stripped = without_metadata(IMAGES[form])
    assert LABEL.encode() in IMAGES[form] and LABEL.encode() not in stripped
    assert pixels_of(stripped) == pixels_of(IMAGES[form])


def test_a_photo_stays_upright_and_a_damaged_file_as_it_is():
    stripped = without_metadata(labelled("JPEG", orientation=6))
    assert dict(Image.open(io.BytesIO(stripped)).getexif()) == {0x0112: 6}
    assert without_metadata(IMAGES["PNG"][:60]) == IMAGES["PNG"][:60]


def test_sound_loses_its_tags():
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(PIXELS.tobytes())
    wav, tag, frames = file.getvalue(), LABEL.encode(), b"\xff\xfb" + bytes(200)
    assert without_metadata(wav[:36] + b"LIST" + struct.pack("<I", 9) + tag + b"\0" + wav[36:]) == wav
    assert without_metadata(b"ID3\4\0\0\0\0\0\x09" + tag + frames + b"TAG" + tag.ljust(125)) == frames
    stream = b"\0\0\x22" + bytes(range(34))
    assert without_metadata(b"fLaC\0" + stream + b"\x84\0\0\x09" + tag + frames) == b"fLaC\x80" + stream + frames


def scripted(shop, source=PYTHON_COMPETITION):
    shop.out.mkdir(parents=True, exist_ok=True)
    (shop.out / "competition.py").write_text(source)


@pytest.mark.parametrize("keep", [False, True])
def test_what_a_recipe_of_ones_own_publishes_is_stripped(shop, keep):
    copying = 'ctx.public.write("test/0.png", ctx.download / "scan.png")\n    ctx.private'
    source = PYTHON_COMPETITION.replace("ctx.private", copying)
    scripted(shop, source.replace("prepare=prepare", f"prepare=prepare, keep_metadata={keep}"))
    (shop.out / "scan.png").write_bytes(IMAGES["PNG"])
    assert shop.call("prepare", "-c", "own").returncode == 0
    [published] = shop.data.glob("own/*/public/test/0.png")
    assert (LABEL.encode() in published.read_bytes()) == keep


def test_the_split_of_a_recipe_follows_from_its_data(shop):
    def test_rows(edition, content, task="Double x."):
        scripted(shop, PYTHON_COMPETITION.replace("Double x.", task))
        (shop.out / "data.csv").write_text(content)
        shutil.rmtree(shop.data, ignore_errors=True)
        shop.call("prepare", "-c", "own", "--edition", edition)
        [table] = shop.data.glob("own/*/public/test.csv")
        return [int(row["x"]) for row in rows_in(table)]

    replayed = np.random.RandomState(0).permutation(40)[:10].tolist()
    first = test_rows("corrected", "a")
    assert first == test_rows("corrected", "a", task="Twice x.") != replayed
    assert first != test_rows("corrected", "b")
    assert test_rows("v1", "a") == replayed


def test_the_table_behind_a_competition_is_among_the_paths_to_hide(shop):
    shop.new(houses(), "sold", *HIGHER)
    assert answer_paths([shop.out]) == [shop.out, shop.root / "input.csv"]


def test_so_are_the_targets_of_links_and_copies_in_a_mount(shop):
    scripted(shop)
    (mount := shop.root / "mount" / "deep").mkdir(parents=True)
    for name, content in {"original.csv": "x\n1", "other.csv": "x\n2", "linked.txt": "x\n3"}.items():
        (mount / name).write_text(content)
    shutil.copy(mount / "original.csv", shop.out / "data.csv")
    (shop.out / "labels.txt").symlink_to(mount / "linked.txt")
    assert answer_paths([shop.out], search=[mount.parent]) == [shop.out, mount / "linked.txt", mount / "original.csv"]
