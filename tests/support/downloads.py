"""Small made-up downloads."""

import io
import random
import zipfile

SPACESHIP = "spaceship-titanic"
SPOOKY = "spooky-author-identification"
PATENTS = "us-patent-phrase-to-phrase-matching"


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def small_download(competition_id, seed=0):
    rng = random.Random(seed)
    header, row = {
        SPACESHIP: ("PassengerId,Age,Transported", lambda i: f"{i:04}_01,{rng.random()},{rng.random() < 0.5}"),
        SPOOKY: ("id,text,author", lambda i: f"id{i},word {rng.random()},{rng.choice(['EAP', 'HPL', 'MWS'])}"),
        PATENTS: ("id,anchor,target,context,score", lambda i: f"a{i},x{i % 20},y{i},A47,{rng.randrange(5) / 4}"),
    }[competition_id]
    members = {"train.csv": "\n".join([header, *map(row, range(200))]) + "\n"}
    return zipped({"train.zip": zipped(members)} if competition_id == SPOOKY else members | {"test.csv": "unused" * 50})


def write_downloads(folder, *ids):
    folder.mkdir(parents=True, exist_ok=True)
    for competition_id in ids:
        (folder / f"{competition_id}.zip").write_bytes(small_download(competition_id))
    return folder


def tree(folder):
    """Everything below a folder: each file's bytes, and None for a folder."""
    return {p.relative_to(folder).as_posix(): p.read_bytes() if p.is_file() else None for p in folder.rglob("*")}
