import json
from itertools import permutations

import pytest

from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_shared
from tests.support.reports import add_audit, note, prose, report_json, write_reference_report
from tests.support.runs import write_run

LOW = ["leaf-classification", "spooky-author-identification"]
FOUR = [*LOW, "tweet-sentiment-extraction", "bms-molecular-translation"]


def seed_winning(path, medals, competitions=FOUR):
    return write_reference_report(
        path, {name: "gold" if at < medals else "none" for at, name in enumerate(competitions)}
    )


def test_the_real_reports_give_the_published_row_in_any_order():
    published = {"low": (62.12, 1.52), "medium": (36.84, 1.52), "high": (33.33, 0.0), "all": (43.56, 0.89)}
    files = list(need_shared("real", "reports").glob("*.json"))
    for order in permutations(files):
        suites = report_json(*order)["suites"]
        assert {name: tuple(suites[name]["any_medal"].values()) for name in published} == published
    assert not note(report_json(*files), "misgraded") and not note(report_json(*files), "repeated")
    assert "Any medal 62.12 ± 1.52 36.84 ± 1.52 33.33 ± 0.00 43.56 ± 0.89" in prose("report", *files)


def test_aggregation(tmp_path):
    files = [seed_winning(tmp_path / f"{seed}.json", seed) for seed in (1, 2)]
    files += [seed_winning(tmp_path / "3a.json", 2, FOUR[:2]), seed_winning(tmp_path / "3b.json", 1, FOUR[2:])]
    for order in (files, files[::-1], files[2:] + files[:2]):
        assert report_json(*order)["suites"]["all"]["any_medal"] == {"mean": 50, "sem": 14.43}

    files.append(seed_winning(tmp_path / "4.json", 1, LOW))
    report = report_json(*files)
    assert {name: suite["any_medal"]["mean"] for name, suite in report["suites"].items()} == {
        "all": 43.75,
        "part-of-low": 75,
        "part-of-medium": 25,
        "part-of-high": 0,
    }
    assert {(gap["competition_id"], gap["seed"]) for gap in report["missing_attempts"]} == {(FOUR[2], 3), (FOUR[3], 3)}
    text = prose("report", *files)
    assert "bms-molecular-translation (seed 3); tweet-sentiment-extraction (seed 3)" in text
    assert "2 of Low's 22 1 of Medium's 38 1 of High's 15 4 competitions" in text


def test_a_selected_competition_that_was_never_tried_counts_as_no_medal(tmp_path):
    report = report_json(seed_winning(tmp_path / "a.json", 4), "--lite")
    assert report["suites"]["low"]["any_medal"] == {"mean": 9.09, "sem": None}
    assert len(note(report, "missing")["names"]) == 20


def test_a_folder_of_run_groups_is_read_as_seeds(tmp_path):
    for group in (1, 3):
        seed_winning(tmp_path / f"group-{group}" / "2025_grading_report.json", group)
    assert report_json(tmp_path)["suites"]["all"]["any_medal"] == {"mean": 50, "sem": 25}


def test_the_references_oddities_are_read(tmp_path):
    odd = {"score": float("nan"), "is_lower_better": None, "gold_threshold": 0.1, "unheard_of": 1}
    (attempt,) = report_json(write_reference_report(tmp_path / "a.json", {"other": "none"}, **odd))["attempts"]
    assert (attempt["score"], attempt["valid_submission"], attempt["is_lower_better"]) == (None, True, True)


def test_a_status_follows_from_the_references_flags(tmp_path):
    path = write_reference_report(tmp_path / "a.json", {"a": "gold", "b": "invalid", "c": "missing"})
    assert [attempt["status"] for attempt in report_json(path)["attempts"]] == ["graded", "invalid", "missing"]


@pytest.mark.parametrize(
    ("field", "cause"),
    [("edition", "different editions"), ("split_key_digest", "split keys")],
)
def test_editions_and_split_keys_never_mix(tmp_path, field, cause):
    plain = seed_winning(tmp_path / "a.json", 1)
    other = write_reference_report(tmp_path / "b.json", {FOUR[0]: "gold"}, **{field: "corrected"})
    for command in ("report", "compare"):
        done = call(command, plain, other)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr


FLAGS = {"competition_id": "a", "any_medal": True, "valid_submission": True, "submission_exists": True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"competition_reports": [', "not whole JSON"),
        ("id,label\n1,2\n", "not whole JSON"),
        ("[]", "no competition_reports"),
        ('{"competition_reports": []}', "no competition_reports"),
        ('{"competition_reports": [7]}', "Entry 1"),
        ('{"competition_reports": [{"competition_id": "a"}]}', "no any_medal"),
        (json.dumps({"competition_reports": [{**FLAGS, "score": "high"}]}), "score"),
        (json.dumps({"competition_reports": [{**FLAGS, "competition_id": "\ud800"}]}), "not a grade"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
    ],
)
def test_a_file_that_is_no_report_is_named(tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(content)
    done = call("report", tmp_path / "bad.json")
    assert done.returncode == 2
    assert "bad.json" in done.stderr and cause in done.stderr


def test_a_file_named_twice_is_refused(tmp_path):
    path = seed_winning(tmp_path / "a.json", 1)
    (tmp_path / "link.json").symlink_to(path)
    assert "named twice" in call("report", path, tmp_path / "link.json").stderr


def test_a_gap_stays_in_its_file_whatever_the_files_are_named(tmp_path):
    seeds = [(3, FOUR), (1, FOUR), (0, FOUR[:2])]
    for folder, names in enumerate(permutations("abc")):
        for name, (medals, competitions) in zip(names, seeds, strict=True):
            seed_winning(tmp_path / str(folder) / f"{name}_grading_report.json", medals, competitions)
        report = report_json(tmp_path / str(folder))
        assert report["suites"]["all"]["any_medal"] == {"mean": 33.33, "sem": 22.05}
        assert {gap["seed"] for gap in report["missing_attempts"]} == {"abc".index(names[2])}


def test_a_list_that_was_graded_twice_is_one_seed(tmp_path):
    data = starter_data("starter-diabetes")
    sample = next(data.glob("starter-diabetes/*/public/sample_submission.csv"))
    lines = [{"competition_id": "starter-diabetes", "submission_path": path} for path in (str(sample), None)]
    (tmp_path / "list.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for _ in range(2):
        call("grade", "--submission", tmp_path / "list.jsonl", "--output-dir", tmp_path / "out", "--data-dir", data)
    report = report_json(*(tmp_path / "out").iterdir())
    assert (len(report["setup"]["sources"]), report["seeds"]) == (2, 2)
    assert note(report, "repeated")["names"][0].endswith("(2 grades)")


@pytest.mark.parametrize(
    ("second", "path", "seeds", "attempts"),
    [
        ({"a": "gold"}, "seed-0.csv", 1, 2),
        ({"b": "none", "c": "none"}, "seed-0.csv", 1, 3),
        ({"a": "gold", "b": "none"}, "seed-1.csv", 2, 4),
        ({"a": "gold", "b": "gold"}, "seed-0.csv", 2, 4),
    ],
    ids=["part", "overlap", "same-scores", "written-over"],
)
def test_a_submission_counts_once(tmp_path, second, path, seeds, attempts):
    write_reference_report(tmp_path / "1.json", {"a": "gold", "b": "none"}, submission_path="seed-0.csv")
    write_reference_report(tmp_path / "2.json", second, submission_path=path)
    report = report_json(tmp_path / "1.json", tmp_path / "2.json")
    assert (report["seeds"], len(report["attempts"])) == (seeds, attempts)


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        (FOUR[0], {"any_medal": True, "gold_medal": True}),
        (FOUR[0], {"any_medal": True, "gold_medal": True, "gold_threshold": 100.0}),
        (FOUR[0], {"any_medal": True, "gold_medal": True, "is_lower_better": False}),
        (FOUR[0], {"any_medal": True, "score": None}),
        ("unknown", {"any_medal": True}),
    ],
)
def test_a_medal_that_the_score_does_not_earn_does_not_count(tmp_path, name, claim):
    report = report_json(write_reference_report(tmp_path / "a.json", {name: "none"}, **claim))
    assert report["suites"]["all"]["any_medal"]["mean"] == 0
    assert note(report, "misgraded")["names"][0].startswith(f"{name}/seed-0: stated as")


@pytest.mark.parametrize(("revision", "status"), [("1", 0), ("2", 2)])
def test_revisions_never_mix(tmp_path, revision, status):
    unrecorded = write_reference_report(tmp_path / "a.json", {FOUR[0]: "gold"}, edition="corrected")
    other = write_reference_report(tmp_path / "b.json", {FOUR[0]: "none"}, edition="corrected", revision=revision)
    for command in ("report", "compare"):
        done = call(command, unrecorded, other)
        assert (done.returncode, "different revisions" in done.stderr) == (status, bool(status))


def test_an_exported_disqualification_holds(tmp_path):
    run = write_run(tmp_path / "run", {"a": ["gold"], "b": ["gold"]})
    add_audit(run, "a", 0, plagiarism="copied")
    call("export", run, tmp_path / "exported")
    report = report_json(tmp_path / "exported")
    assert (report["pass_at_k"], note(report, "disqualified")["names"]) == ({"1": 50}, ["a (seed 0)"])
