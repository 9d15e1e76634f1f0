"""The official texts, and the description that is made from them."""

import hashlib
from dataclasses import replace

import msgspec
import pytest

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.data.batch import PrepareOptions, prepare_all
from medalbench.data.descriptions import describe
from medalbench.data.layout import DataDir
from tests.support.downloads import SPACESHIP, write_downloads

TEXTS = {"description.md": b"# Official\n", "description_obfuscated.md": b"# Plain\n"}
FOLDER = f"mlebench/competitions/{SPACESHIP}"


@pytest.fixture
def prepare(tmp_path):
    original = Catalog().get(SPACESHIP)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in TEXTS.items()}
    competition = replace(original, facts=msgspec.structs.replace(original.facts, texts=digests))
    source, data = write_downloads(tmp_path / "zips", SPACESHIP), DataDir(tmp_path / "data")

    def run(**options):
        [outcome] = prepare_all([competition], data, PrepareOptions(source=source, verify=False, **options))
        return data.require(competition), " ".join(outcome.warnings)

    return run


def checkout(folder, texts):
    (folder / FOLDER).mkdir(parents=True)
    for name, content in texts.items():
        (folder / FOLDER / name).write_bytes(content)
    return folder


def test_fetched_texts_are_used_only_if_their_digest_is_right(kaggle, prepare):
    served = TEXTS | {"description_obfuscated.md": b"tampered"}
    kaggle.files = {f"/reference/{FOLDER}/{name}": content for name, content in served.items()}

    prepared, warnings = prepare()

    assert (prepared.public / "description.md").read_text() == "# Official\n"
    assert "description_obfuscated.md does not have the recorded SHA-256" in warnings
    with pytest.raises(UsageError, match="obfuscated description"):
        describe(prepared.competition, prepared, "obfuscated")


def test_the_brief_stands_in_until_the_texts_are_added(prepare, tmp_path):
    prepared, _ = prepare(offline=True)
    brief = describe(prepared.competition, prepared)
    prepare(offline=True, reference_dir=checkout(tmp_path / "checkout", TEXTS))

    assert brief.kind == "brief"
    assert all(word in brief.text for word in ("`PassengerId`", "`Transported`", "accuracy", "`train.csv`"))
    assert describe(prepared.competition, prepared).kind == "official"


def test_errata_stand_above_the_official_description(prepare, tmp_path):
    prepared, _ = prepare(offline=True, reference_dir=checkout(tmp_path / "checkout", TEXTS))

    text = describe(prepared.competition.corrected(errata=("There are 20 rows.",)), prepared).text

    assert text.index("There are 20 rows.") < text.index("# Official")
