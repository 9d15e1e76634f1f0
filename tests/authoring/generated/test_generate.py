import hashlib
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.stats import kstest

from benchmarks.generated import KEY, grades_of, medal_of, prepare
from medalbench.authoring.generated.definition import FAMILIES, Plan, define, generate
from medalbench.authoring.generated.rng import Rng
from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.data.leaks import examine
from tests.support.cli import call
from tests.support.needs import need_program

# Stored seeds depend on these. If one changes, restore the family, and make the change in a new one.
DIGESTS = {
    "churn-001-242a01ae": "d0f527d0977938d4",
    "parcels-001-2d21483b": "5f4a67f57cd40ce1",
    "assay-001-86430b78": "1b527d3fda3a1b70",
    "demand-001-094d5d4f": "61cd0315440b7fef",
    "reviews-001-83df2d04": "a869e553a9dbb8a2",
    "symbols-001-7e016730": "595144d9f4928a99",
    "calls-001-5116c9a7": "3c59928f2b491ae0",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The prepared data and the definition of one competition of each family."""
    folder = tmp_path_factory.mktemp("generated")
    definitions = dict(generate(folder / "suite", KEY, len(FAMILIES)))
    catalog, data = Catalog([folder / "suite"]), DataDir(folder / "data")
    return {each.family: (prepare(catalog.get(name), data), each) for name, each in definitions.items()}


def make(out, *flags, key=KEY, count=2):
    done = call("generate", "--count", count, "--key", key, "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    return {path.parent.name: path.read_text() for path in out.glob("*/*")}


@pytest.mark.parametrize("family", FAMILIES)
def test_skill_and_the_true_process_win_gold_and_the_sample_nothing(made, family, tmp_path):
    prepared, definition = made[family]

    grades = grades_of(prepared, definition, ["dummy", "careful", "true process"], tmp_path)

    assert [medal_of(grade) for grade in grades.values()] == ["none", "gold", "gold"]
    assert not grades["dummy"].above_median
    assert grades["true process"].score == definition.ceiling


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_nothing_leaks_and_default_models_win_no_medal(made, family, tmp_path):
    prepared, definition = made[family]

    assert examine(prepared).findings == []
    assert medal_of(grades_of(prepared, definition, ["baseline"], tmp_path)["baseline"]) == "none"


def test_a_key_gives_the_same_data_on_every_machine(made):
    found = {}
    for prepared, _ in made.values():
        digest = hashlib.sha256(prepared.answers_file.read_bytes())
        for path in sorted(prepared.public.rglob("*.*")):
            if path.suffix != ".md":
                digest.update(np.array(Image.open(path)).tobytes() if path.suffix == ".png" else path.read_bytes())
        found[prepared.competition.id] = digest.hexdigest()[:16]

    assert found == DIGESTS


def test_the_random_numbers_have_their_distributions():
    rng = Rng(b"seed")

    assert kstest(rng.uniform(20_000), "uniform").pvalue > 0.01
    assert kstest(rng.normal(20_000), "norm").pvalue > 0.01
    assert np.bincount(rng.categorical(np.array([0.7, 0.3]), 20_000)) / 20_000 == pytest.approx([0.7, 0.3], abs=0.01)
    assert abs(np.corrcoef(rng.fork("a").normal(20_000), rng.fork("b").normal(20_000))[0, 1]) < 0.03


def test_the_series_depends_on_key_and_size_but_not_on_count_or_choice_of_families(tmp_path):
    three = make(tmp_path / "a", count=3)

    assert make(tmp_path / "b").items() < three.items()
    assert make(tmp_path / "b", count=3) == three
    assert make(tmp_path / "c", "--family", "Parcels", count=1).items() < three.items()
    for other in make(tmp_path / "d", key=KEY + "!"), make(tmp_path / "e", "--size", "medium", count=1):
        assert not other.keys() & three.keys()
        assert not any(json.loads(text)["seed"] in "".join(three.values()) for text in other.values())


@pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))
def test_medals_lie_in_order_and_well_apart_whatever_the_seed(family):
    for number in range(8):
        definition = define(Plan("any", family, "small", f"{number:064x}"))
        bars = definition.thresholds
        scores = [bars.median, bars.bronze, bars.silver, bars.gold, definition.ceiling]

        assert scores == sorted(scores, reverse=family.metric.lower_is_better)
        assert abs(bars.gold - bars.bronze) > 0.04


def test_list_gives_the_complexity_and_ceiling_and_keeps_them_out_of_the_papers_suites(made):
    prepared, definition = made["assay"]
    suite = prepared.competition.source.parent

    [listed] = json.loads(call("list", "--json", "--suite", prepared.competition.source).stdout)
    table = call("list", "--competitions-dir", suite).stdout

    assert (listed["complexity"], listed["ceiling"]) == ("medium", definition.ceiling)
    assert "low: 22 competitions" in table and "generated: 7 competitions" in table


def test_the_public_files_hold_no_secret(made):
    for prepared, definition in made.values():
        texts = "".join(path.read_text() for path in prepared.public.glob("*.*"))

        assert definition.description in texts
        assert KEY not in texts and definition.seed[:12] not in texts
        assert str(definition.ceiling) not in (prepared.public / "description.md").read_text()


@pytest.mark.slow
def test_neither_an_agent_nor_a_run_nor_a_bundle_has_the_key_or_a_seed(tmp_path, monkeypatch):
    need_program("bwrap")
    monkeypatch.setenv("MEDALBENCH_GENERATE_KEY", KEY)
    assert call("generate", "--count", 1, "--out", tmp_path / "shown/suite").returncode == 0
    [definition] = tmp_path.glob("shown/suite/*/generated.json")
    (tmp_path / "shown/note.txt").write_text("the mount works")
    look = (
        'env; cat /home/*.* /home/data/*.md; grep -r "" /shown; cp data/sample_submission.csv submission/submission.csv'
    )
    flags = ["--mount", f"{tmp_path / 'shown'}:/shown", "--data-dir", tmp_path / "data", "--out", tmp_path / "run"]

    ran = call("run", "--suite", tmp_path / "shown/suite", "--command", f"cd /home; {look}", *flags)
    packed = call("bundle", tmp_path / "run", tmp_path / "run.zip")

    assert (ran.returncode, packed.returncode) == (0, 0), ran.stderr + packed.stderr
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        stored = b"".join(map(bundle.read, bundle.namelist()))
    stored += b"".join(path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert b"the mount works" in stored and b"auc-roc" in stored
    assert KEY.encode() not in stored and json.loads(definition.read_text())["seed"].encode() not in stored


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--count", "0"], "from 1 to 100,000"),
        (["--count", "1000000"], "from 1 to 100,000"),
        (["--key", " "], "The key is empty"),
        (["--size", "huge"], "small, medium, large"),
        (["--family", "chrun"], "Did you mean churn?"),
        (["--out", __file__], "is a file"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, flags, said):
    done = call("generate", "--count", 1, "--key", KEY, "--out", tmp_path / "out", *flags)

    assert done.returncode == 2 and said in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_short_key_gets_a_warning_that_does_not_show_it(tmp_path):
    done = call("generate", "--count", 1, "--key", "hunter2", "--out", tmp_path)

    assert "can be guessed" in done.stderr and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format_version": 2}, "Upgrade medalbench"),
        ({"family": "weather"}, "no family named 'weather'"),
        ({"seed": "12"}, "damaged"),
        ({"seed": "0" * 64}, "does not give the data"),
        ({"thresholds": {"gold": 0.6, "silver": 0.7, "bronze": 0.8, "median": 0.5}}, "out of order"),
    ],
)
def test_a_definition_that_cannot_be_trusted_is_refused(tmp_path, change, said):
    [(name, text)] = make(tmp_path / "suite", count=1).items()
    (tmp_path / "suite" / name / "generated.json").write_text(json.dumps(json.loads(text) | change))

    done = call("prepare", "--suite", tmp_path / "suite", "--data-dir", tmp_path / "data")

    assert done.returncode != 0 and said in done.stderr
