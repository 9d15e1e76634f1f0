"""The default edition, the copy that both editions can share, and which edition a submission is graded in."""

import hashlib
import json
from dataclasses import replace

import msgspec
import pytest

import medalbench
from medalbench.catalog import Catalog
from medalbench.competitions.facts import Checksums
from medalbench.competitions.steps.context import Context
from medalbench.data.batch import PrepareOptions, prepare_all
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from tests.support.cli import call
from tests.support.downloads import PATENTS, SPACESHIP, SPOOKY, tree, write_downloads
from tests.support.specimens import for_each_specimen

V1, CORRECTED = ["--edition", "v1"], ["--edition", "corrected"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEDALBENCH_DATA_DIR", "data")
    write_downloads(tmp_path / "zips", SPACESHIP, SPOOKY, PATENTS)
    return tmp_path / "data"


def prepare(ids, *flags):
    done = call("prepare", "-c", ids, "--source", "zips", "--skip-verification", *flags)
    assert done.returncode == 0, done.stderr
    return done


def grade(competition_id, *flags):
    return json.loads(call("grade-sample", "absent.csv", competition_id, *flags).stdout)


def test_corrected_is_the_default_and_has_a_revision(data):
    prepare(PATENTS)

    manifest = json.loads((data / PATENTS / "prepared-corrected/manifest.json").read_text())
    assert [(one["edition"], one["revision"]) for one in (manifest, grade(PATENTS))] == [("corrected", "1")] * 2
    assert not (data / PATENTS / "prepared").exists()
    assert medalbench.list_competitions(PATENTS)[0].prepared


def test_a_run_on_data_of_v1_alone_is_refused_with_both_ways_on():
    prepare(PATENTS, *V1)

    done = call("run", "-c", PATENTS, "--agent", "dummy", "--sandbox", "none", "--out", "run")

    assert done.returncode == 2 and "--edition v1" in done.stderr and f"medalbench prepare -c {PATENTS}" in done.stderr


@pytest.mark.parametrize(("first", "second"), [(V1, CORRECTED), (CORRECTED, V1)])
def test_one_copy_serves_both_where_only_the_metric_differs(data, first, second):
    prepare(SPOOKY, *first)
    (data.parent / f"zips/{SPOOKY}.zip").unlink()

    assert [grade(SPOOKY, *flags)["edition"] for flags in ([], second)] == [first[1], second[1]]
    assert prepare(SPOOKY, *second).stdout.startswith("1 already prepared")
    assert (data / SPOOKY / "prepared-corrected").samefile(data / SPOOKY / "prepared")


def test_both_editions_come_from_one_download(kaggle, data):
    done = call("prepare", "-c", PATENTS, "--skip-verification", *CORRECTED, *V1)

    assert done.stdout.startswith("2 prepared") and len(kaggle.storage_requests()) == 1
    assert sorted(path.name for path in (data / PATENTS).iterdir()) == ["prepared", "prepared-corrected"]


@pytest.mark.parametrize("competition_id", [PATENTS, SPOOKY])
def test_with_both_editions_prepared_and_different_the_user_is_asked(competition_id):
    prepare(competition_id, *V1, *CORRECTED)

    refusals = [call(command, "absent.csv", competition_id) for command in ("validate", "grade-sample")]

    assert all(done.returncode == 2 and "--edition corrected or --edition v1" in done.stderr for done in refusals)
    assert grade(competition_id, *V1)["status"] == "missing"


def test_a_list_is_graded_in_the_one_edition_that_all_of_it_has(tmp_path):
    prepare(f"{SPACESHIP},{SPOOKY}")
    prepare(PATENTS, *V1)
    lines = (json.dumps({"competition_id": name, "submission_path": None}) for name in (SPACESHIP, SPOOKY, PATENTS))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))

    assert call("grade", "--submission", "all.jsonl", "--output-dir", "out").returncode == 0

    [report] = tree(tmp_path / "out").values()
    assert [grade["edition"] for grade in json.loads(report)["competition_reports"]] == ["v1"] * 3


def test_a_new_revision_replaces_the_data_and_keeps_the_old_for_its_results(data):
    prepare(PATENTS)
    second, data_dir = replace(Catalog().get(PATENTS, "corrected"), revision="2"), DataDir(data)
    assert Grader(second, data_dir).grade(None).revision == "1"

    [outcome] = prepare_all([second], data_dir, PrepareOptions(source=data.parent / "zips", verify=False))

    [earlier] = (data / ".earlier").iterdir()
    assert f"--data-dir {earlier}" in " ".join(outcome.warnings)
    assert [Grader(second, where).grade(None).revision for where in (data, earlier)] == ["2", "1"]


@pytest.mark.parametrize(("edition", "split_key"), [("corrected", None), ("v1", "a key")])
def test_a_download_for_a_split_without_checksums_is_verified_through_v1(data, edition, split_key):
    prepare(PATENTS, *V1, "--data-dir", "genuine")
    files = tree(data.parent / "genuine" / PATENTS / "prepared")
    md5 = {name: hashlib.md5(content or b"").hexdigest() for name, content in files.items()}
    ours = Checksums("", {"train.csv": md5["public/train.csv"]}, {"test.csv": md5["private/test.csv"]})
    real = Catalog().get(PATENTS, edition)
    matching = replace(real, facts=msgspec.structs.replace(real.facts, md5=ours))
    options = PrepareOptions(source=data.parent / "zips", split_key=split_key)

    [refused], [accepted] = (prepare_all([one], DataDir(data), options) for one in (real, matching))

    assert "published checksums" in str(refused.error)
    assert accepted.state == "prepared" and not Grader(matching, data).grade(None).unverified


@for_each_specimen(lambda specimen: specimen.edition == "corrected" and specimen.competition.from_kaggle)
def test_a_copy_is_shared_exactly_where_the_recipe_does_not_depend_on_the_edition(specimen, tmp_path, monkeypatch):
    v1, corrected, asked = Catalog().get(specimen.id, "v1"), specimen.competition, []
    spy = property(lambda _: asked.append(True) or True, lambda *_: None)
    monkeypatch.setattr(Context, "corrected", spy)
    if not corrected.unguessable:
        specimen.draw(tmp_path, None, answers_only=False)

    alike = (v1.prepare, v1.unguessable, v1.answers.file) == (
        corrected.prepare,
        corrected.unguessable,
        corrected.answers.file,
    )
    assert v1.same_files == corrected.same_files == (alike and not asked)
    if corrected.same_files:
        assert corrected.grading_differs == (v1.metric is not corrected.metric or v1.contract is not corrected.contract)
