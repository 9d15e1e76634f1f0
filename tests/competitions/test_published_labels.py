"""Where labels are published under the examples' ids, the corrected edition has other ids."""

import io
import json
import tarfile
import zipfile

import pandas as pd
import pytest

from medalbench.catalog import Catalog
from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS
from tests.support.editions import both_editions
from tests.support.packs import KAGGLE_IDS, Pack

PIZZA = "random-acts-of-pizza"
RENAMED = [name for name in KAGGLE_IDS if IDS_JOIN_TO_LABELS in Catalog().get(name).flaws]


def contents(name, content):
    """Every name and file, also inside archives."""
    yield name.encode()
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from contents(member, archive.read(member))
    elif ".tar" in name:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            yield from (member.encode() for member in archive.getnames())
    else:
        yield content


@pytest.mark.parametrize("competition_id", [PIZZA, "spooky-author-identification"])
def test_labels_that_can_be_looked_up_are_a_listed_flaw(competition_id):
    assert "published" in [flaw.kind for flaw in Catalog().get(competition_id, "corrected").open_flaws]


def test_looking_requests_up_by_id_or_name_wins_only_in_v1():
    published = json.loads(zipfile.Path(Pack(PIZZA).folder / "raw.zip", "train.json").read_text())

    def exploit(pizza, field):
        outcomes = {row[field]: row["requester_received_pizza"] for row in published}
        requests = json.loads((pizza.prepared.public / "test.json").read_text())
        rows = [(row["request_id"], float(outcomes.get(row[field], 0.5))) for row in requests]
        return pizza.score(pd.DataFrame(rows, columns=["request_id", "requester_received_pizza"]))

    v1, corrected = both_editions(PIZZA)

    assert exploit(v1, "request_id") == 1
    assert exploit(corrected, "request_id") == exploit(corrected, "requester_username") == 0.5


@pytest.mark.parametrize("competition_id", RENAMED)
def test_no_test_id_is_in_the_download(competition_id):
    pack = Pack(competition_id)
    download = b"\n".join(contents("raw.zip", (pack.folder / "raw.zip").read_bytes()))

    ids = {str(key).split("_")[0].removesuffix(".0") for key in pack.grader("corrected").answers.keys.to_series()}

    assert ids and not [key for key in ids if key.encode() in download]
    assert pack.prepared("corrected").revision != "1"


@pytest.mark.parametrize("competition_id", [name for name in RENAMED if "iwildcam" in name or "kuzushiji" in name])
def test_a_renamed_image_has_its_new_name_everywhere(competition_id):
    pack = Pack(competition_id)
    public = pack.prepared("corrected").public
    files = (path for path in public.rglob("*") if path.is_file())
    names = {part for path in files for part in contents(path.name, path.read_bytes())}

    assert {f"{key}.jpg".encode() for key in pack.grader("corrected").answers.keys.to_series()} <= names
