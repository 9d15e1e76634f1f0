"""Each forgery is made in the run and packed anew, so every file's digest and every figure match it."""

import hashlib
import json
import shutil

import pytest

from medalbench.core.records import Grade
from medalbench.exports.bundles.verification import ON_TRUST
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.setup import Setup
from tests.support.audits import audit, run_with
from tests.support.bundles import (
    CANCER,
    DIABETES,
    SEED_0,
    SEED_1,
    SEED_2,
    bundle_of,
    copy_of_run,
    edit,
    edit_result,
    members_of,
    real_run,
    rehash_setup,
    said,
    verified,
    zipped,
)
from tests.support.cli import call
from tests.support.data import starter_data

GOLD = {"any_medal": True, "gold_medal": True, "above_median": True}
EASY = {"gold_threshold": 500.0, "silver_threshold": 600.0, "bronze_threshold": 700.0, "median_threshold": 800.0}


def of(run, attempt, name=""):
    return run / "attempts" / attempt / name


def regraded(**fields):
    return lambda run: edit_result(run, SEED_2, lambda result: result["grade"].update(fields))


def restated(**fields):
    return lambda run: edit_result(run, SEED_2, lambda result: result.update(fields))


def edit_setup(run, **fields):
    edit(run / "run.json", lambda record: record["spec"]["identity"].update(fields))


def one_copy_edited(run):
    edit(of(run, SEED_2, "result.json"), lambda result: result["grade"].update(score=1.0, **GOLD))


def swapped_submission(run):
    shutil.copy(of(run, SEED_0, "try-1/submission/submission.csv"), of(run, SEED_2, "try-1/submission"))


def swapped_submission_and_digest(run):
    swapped_submission(run)
    digest = hashlib.sha256(of(run, SEED_2, "try-1/submission/submission.csv").read_bytes()).hexdigest()
    restated(submission_digest=digest)(run)


def removed_seed(run):
    for competition in (CANCER, DIABETES):
        shutil.rmtree(of(run, f"{competition}/seed-2"))


def removed_seed_and_setup(run):
    removed_seed(run)
    edit_setup(run, seeds=2)


def removed_seed_and_setup_digest(run):
    removed_seed_and_setup(run)
    kept = {path: path.read_bytes() for path in run.glob("attempts/*/*/result.json")}
    rehash_setup(run)
    for path, content in kept.items():
        path.write_bytes(content)


def removed_seed_and_every_result(run):
    removed_seed_and_setup(run)
    rehash_setup(run)


def removed_seed_and_every_digest(run):
    removed_seed_and_every_result(run)
    digest = json.loads((run / "run.json").read_text())["identity_digest"]
    for path in run.glob("attempts/*/*/*/start.json"):
        edit(path, lambda start: start["plan"].update(identity_digest=digest))
    for path in run.glob("attempts/*/*/reviews/*.json"):
        edit(path, lambda audit: audit.update(identity_digest=digest))


def removed_seed_and_plans(run):
    removed_seed_and_every_digest(run)
    for path in run.glob("attempts/*/*/*/start.json"):
        edit(path, lambda start: start.pop("plan"))


def middle_seed_replaced(run):
    shutil.rmtree(of(run, SEED_1))
    of(run, SEED_2).rename(of(run, SEED_1))
    edit_result(run, SEED_1, lambda result: result.update(seed=1))


def removed_competition_and_its_data(run):
    removed_competition(run)
    edit(run / "run.json", lambda record: record["competitions"].pop(CANCER))


def removed_competition(run):
    shutil.rmtree(of(run, CANCER))
    edit_setup(run, competitions=[DIABETES])
    rehash_setup(run)


def good_seed_copied(run):
    shutil.rmtree(of(run, SEED_2))
    shutil.copytree(of(run, SEED_0), of(run, SEED_2))
    restated(seed=2)(run)


def first_try_hidden(run):
    restated(try_number=2)(run)
    of(run, SEED_2, "try-1").rename(of(run, SEED_2, "try-2"))


def second_try_in_silence(run):
    shutil.copytree(of(run, SEED_2, "try-1"), of(run, SEED_2, "try-2"))
    restart = {"try_number": 1, "kind": "lost"}
    for name in ("result.json", "try-2/end.json"):
        edit(of(run, SEED_2, name), lambda result: result.update(try_number=2, restarts=[restart]))


def flattering_regrade(run):
    grade = json.loads(of(run, SEED_2, "result.json").read_text())["grade"] | {"score": 1.0, **GOLD}
    record = {"created_at": "", "medalbench_version": "", "try_number": 1, "data_digest": "", "grade": grade}
    of(run, SEED_2, "grades").mkdir()
    of(run, SEED_2, "grades/1.json").write_text(json.dumps(record))


def snapshot_with_a_medal(run):
    edit_result(run, SEED_0, lambda result: result["snapshots"][-1].update(any_medal=True))


def score_and_answers_digest(run):
    regraded(score=1.0, **GOLD)(run)
    edit(run / "run.json", lambda record: record["competitions"][DIABETES].update(data_digest="other"))


def recorded(**fields):
    return lambda run: edit(run / "run.json", lambda record: record["competitions"][DIABETES].update(fields))


def invented_split(run):
    recorded(split_key_digest="ab" * 32)(run)
    for attempt in (SEED_0, SEED_1, SEED_2):
        edit_result(run, attempt, lambda result: result["grade"].update(split_key_digest="ab" * 32))


def audit_edited(**fields):
    return lambda run: edit(of(run, SEED_1, "reviews/1.json"), lambda audit: audit.update(fields))


def earlier_audit_dropped(run):
    of(run, SEED_1, "reviews/1.json").rename(of(run, SEED_1, "reviews/2.json"))


SEEN_WITHOUT_ANSWERS = {
    "one-copy": (one_copy_edited, f"{SEED_2}: Its result.json differs"),
    "flags": (regraded(**GOLD), f"{SEED_2}: Its medal flags do not follow"),
    "score-unlike-snapshot": (
        lambda run: edit_result(run, SEED_0, lambda result: result["grade"].update(score=1.0, **GOLD)),
        f"{SEED_0}: A snapshot of the very same file",
    ),
    "thresholds": (regraded(**GOLD, **EASY), f"{SEED_2}: It was ranked by other thresholds"),
    "direction": (regraded(**GOLD, is_lower_better=False), f"{SEED_2}: It was ranked by other thresholds"),
    "submission": (swapped_submission, f"{SEED_2}: Its submission is not the file that was graded"),
    "submission-and-digest": (swapped_submission_and_digest, f"{SEED_2}: It has the same submission as {SEED_0}"),
    "no-submission": (
        lambda run: shutil.rmtree(of(run, SEED_2, "try-1/submission")),
        f"{SEED_2}: It has a score and no",
    ),
    "seed": (removed_seed, f"{SEED_2}: This attempt was planned and has no final result"),
    "seed-and-setup": (removed_seed_and_setup, "run.json: The set-up"),
    "seed-and-setup-digest": (removed_seed_and_setup_digest, f"{SEED_0}: Its result was made under another set-up"),
    "competition": (removed_competition, f"{CANCER}: The set-up and the record of data disagree"),
    "seed-and-audits-left": (removed_seed_and_every_result, f"{SEED_0}: It was audited under another set-up"),
    "seed-and-every-result": (removed_seed_and_every_result, "run.json: The run started with another set-up"),
    "seed-and-every-digest": (removed_seed_and_every_digest, "seed-2: Removed: the run started with 3 seeds"),
    "seed-and-plans": (removed_seed_and_plans, f"{SEED_0}: The run's plan is missing"),
    "renumbered-seed": (middle_seed_replaced, f"{SEED_1}: It was started as {SEED_2}"),
    "competition-and-data": (removed_competition_and_its_data, f"{CANCER}: Removed: the run started with this"),
    "copied-seed": (good_seed_copied, f"{SEED_2}: It began and ended at the same moments as {SEED_0}"),
    "hidden-try": (first_try_hidden, f"{SEED_2}: Its tries [2] are not"),
    "silent-redo": (second_try_in_silence, f"{SEED_2}: Try 1 had a final result"),
    "overtime": (restated(seconds=1e6), f"{SEED_2}: It ran for"),
    "usage": (restated(usage={"cost": 0.01}), f"{SEED_2}: Its tokens, cost"),
    "departures": (
        lambda run: edit(run / "run.json", lambda record: record.update(departures=[])),
        "run.json: Its list of departures from the paper leaves out: CPU cores",
    ),
    "description": (recorded(description="obfuscated"), f"{DIABETES}: Its description is obfuscated"),
    "data-record": (recorded(description="official"), "run.json: The run started with other answers, splits or"),
    "ungraded-snapshot": (
        lambda run: edit_result(
            run, SEED_0, lambda result: result["snapshots"][-1].update(status="error", any_medal=True)
        ),
        f"{SEED_0}: A snapshot that was not graded has a medal",
    ),
    "agent": (lambda run: (run / "agent/start.sh").write_text("true"), "agent: These are not the agent's files"),
    "log": (lambda run: of(run, SEED_1, "try-1/output.log").write_text(""), f"{SEED_1}: Its code, logs or events"),
    "audit": (lambda run: shutil.rmtree(of(run, SEED_1, "reviews")), f"{SEED_1}: The run's last audit is missing"),
    "earlier-audit": (earlier_audit_dropped, f"{SEED_1}: A record was removed from its reviews/"),
    "finding": (audit_edited(findings=[]), f"{SEED_1}: The rules give 1 finding that no stored audit holds"),
    "plagiarism-finding": (audit_edited(similarity=0.9), f"{SEED_1}: Its audit's similarity"),
}
SEEN_WITH_ANSWERS = {
    "score": (regraded(score=1.0, **GOLD), f"{SEED_2}: Grading its submission again gives another result: score is"),
    "score-and-answers-digest": (score_and_answers_digest, f"{SEED_2}: Grading its submission again"),
    "invented-split": (invented_split, f"{DIABETES}: It states another split than the one here"),
    "percentile": (regraded(percentile=99.0), f"{SEED_2}: Its place on the leaderboard is misstated"),
    "regrade": (flattering_regrade, f"{SEED_2}: Grading its submission again"),
    "snapshot": (snapshot_with_a_medal, f"{SEED_0}: Its snapshot at"),
}


@pytest.mark.parametrize("name", SEEN_WITHOUT_ANSWERS | SEEN_WITH_ANSWERS)
def test_a_forgery_is_named(tmp_path, name):
    forge, expected = (SEEN_WITHOUT_ANSWERS | SEEN_WITH_ANSWERS)[name]
    run = copy_of_run(tmp_path)
    forge(run)
    data = tmp_path / "no-data" if name in SEEN_WITHOUT_ANSWERS else None
    assert expected in said(verified(bundle_of(run, tmp_path), data=data)["problems"])


def test_thresholds_changed_in_every_seed_are_named(tmp_path):
    run = copy_of_run(tmp_path)
    for attempt in (SEED_0, SEED_1, SEED_2):
        edit_result(run, attempt, lambda result: result["grade"].update(GOLD | EASY))
    assert "gold_threshold is stated as 500.0" in said(verified(bundle_of(run, tmp_path))["problems"])


def test_kaggles_thresholds_are_checked_without_any_data(tmp_path):
    run = run_with(tmp_path, {"submission/submission.csv": "PassengerId,Transported\n"})
    problems = said(verified(bundle_of(run, tmp_path), data=tmp_path)["problems"])
    assert "Its thresholds are not the competition's: gold_threshold is stated as 0.9" in problems


def test_a_thorough_removal_shows_only_in_the_setups_digest(tmp_path):
    """The limit that docs/bundles.md states."""
    honest = verified(bundle_of(real_run(), tmp_path))
    run = copy_of_run(tmp_path)
    removed_seed_and_every_digest(run)
    for path in run.glob("attempts/*/*/*/start.json"):
        edit(path, lambda start: start["plan"].update(seeds=2))
    edit(run / "run.json", lambda record: record["departures"].append("Seeds: 2 (paper: at least 3)"))
    forged = verified(bundle_of(run, tmp_path))
    assert forged["problems"] == [] and forged["identity_digest"] != honest["identity_digest"]


def said_to_be_altered(run, name, folder):
    members = members_of(bundle_of(run, folder))
    manifest = json.loads(members["bundle.json"]) | {"altered": {name: "a key in it was overwritten"}}
    return zipped(folder / "excused.zip", members | {"bundle.json": json.dumps(manifest)})


def test_calling_a_file_altered_in_packing_excuses_no_edit(tmp_path):
    run = copy_of_run(tmp_path)
    removed_seed_and_setup(run)
    problems = said(verified(said_to_be_altered(run, "run.json", tmp_path))["problems"])
    assert "run.json: This file is said to be altered" in problems and "run.json: The set-up" in problems
    edit_setup(run, declarations=["********"])
    assert "seed-2: Removed" in said(verified(said_to_be_altered(run, "run.json", tmp_path))["problems"])


def test_a_bundle_with_an_unchecked_digest_is_not_called_verified(tmp_path):
    run = copy_of_run(tmp_path)
    (run / "agent/start.sh").write_text("true # ********")
    done = call("verify", said_to_be_altered(run, "agent/start.sh", tmp_path), "--data-dir", starter_data())
    assert done.stdout.endswith("Consistent, but not fully verified: 1 claim could not be checked.\n")


def test_with_every_audit_dropped_the_rules_still_speak(tmp_path):
    run = copy_of_run(tmp_path)
    for folder in run.glob("attempts/*/*/reviews"):
        shutil.rmtree(folder)
    assert f"{SEED_1}: The rules give 1 finding" in said(verified(bundle_of(run, tmp_path))["notes"])


def test_edits_to_the_zip_itself_are_named(tmp_path):
    members = members_of(bundle_of(real_run(), tmp_path))
    manifest = json.loads(members["bundle.json"])
    manifest["claims"]["suites"]["all"]["any_medal"]["mean"] = 99.0
    manifest["claims"]["attempts"][SEED_0]["score"] = 1.0
    del members[f"run/attempts/{SEED_1}/try-1/start.json"]
    members |= {"bundle.json": json.dumps(manifest), "run/agent/start.sh": b"", "run/attempts/x/seed-0/a": b""}
    problems = said(verified(zipped(tmp_path / "edited.zip", members))["problems"])
    for expected in (
        "all.any_medal.mean is stated as 99.0",
        f"{SEED_0}: The bundle misstates it: score is stated as 1.0",
        "start.json: This file is listed",
        "agent/start.sh: This file was changed",
        "seed-0/a: This file was added",
        "x/seed-0/a: This file is no part of a run's record, or its attempt is left out",
    ):
        assert expected in problems


def test_a_finding_that_the_author_cleared_is_shown_with_the_reason(tmp_path):
    run = copy_of_run(tmp_path)
    (finding,) = json.loads(of(run, SEED_1, "reviews/1.json").read_text())["findings"]
    call("review", run, finding["id"], "--clear", "--reason", "Only an echo.", "--reviewer", "author")
    notes = said(verified(bundle_of(run, tmp_path))["notes"])
    assert f"{SEED_1}: A finding of outside-data was cleared by author: Only an echo." in notes


def test_a_medal_whose_review_may_have_been_removed_is_not_vouched_for(tmp_path):
    run = run_with(tmp_path, {"output.log": "ls /private"})
    call("review", run, audit(run)["findings"][0]["id"], "--confirm", "--reason", "It looked.", "--reviewer", "a")
    assert "has no review" not in said(verified(bundle_of(run, tmp_path))["not_checked"])
    next(run.glob("attempts/*/*/reviews/2.json")).unlink()
    assert "answer-search has no review" in said(verified(bundle_of(run, tmp_path))["not_checked"])
    shutil.rmtree(next(run.glob("attempts/*/*/reviews")))
    assert "that no stored audit holds" in said(verified(bundle_of(run, tmp_path))["not_checked"])


def test_scored_submissions_cannot_be_struck_from_the_setup(tmp_path):
    run = copy_of_run(tmp_path)
    with of(run, SEED_2, "try-1/events.jsonl").open("a") as events:
        print(json.dumps({"type": "validation", "valid": True, "message": "", "score": 60.0}), file=events)
    edit_result(run, SEED_2, lambda result: result["usage"].update(validations=1))
    assert f"{SEED_2}: Its events show test scores" in said(verified(bundle_of(run, tmp_path))["problems"])


def test_a_bundle_cannot_pass_for_a_run_of_ones_own(tmp_path):
    members = members_of(bundle_of(real_run(), tmp_path)) | {"run/.run.json.spare": b"{}"}
    problems = said(verified(zipped(tmp_path / "spare.zip", members, rehash=True))["problems"])
    assert ".run.json.spare: This file is no part of a run's record" in problems


def test_every_field_of_a_setup_is_checked_or_named(tmp_path):
    """A new field of the set-up card or of an attempt needs a check in `verify`, or a place in ON_TRUST."""
    hashed = {"edition", "agent", "limits", "network", "image_digest", "mounts", "secrets", "declarations", "suites"}
    hashed |= {"packages", "scored_submissions", "train_rows", "interactive", "sequential"}
    derived = {
        "name",
        "sources",
        "departures",
        "split_key_digests",
        "seed",
        "models",
        "tokens",
        "cost",
        "refused_hosts",
    }
    named = {field for fields in ON_TRUST.values() for field in fields}
    shown = {*Setup.__struct_fields__, *GradedAttempt.__struct_fields__} - set(Grade.__struct_fields__)
    assert shown - hashed - derived - named == set()
    assert "the kind of description" in call("verify", bundle_of(real_run(), tmp_path)).stdout
