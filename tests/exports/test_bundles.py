import json
import shutil

import pytest

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.masking import Masker
from medalbench.data.layout import DataDir
from medalbench.episode.spec import AgentIdentity
from medalbench.exports.bundles.packing import without_key_shapes
from medalbench.store.sharing import require_own_run
from tests.support.audits import run_with
from tests.support.bundles import (
    AGENT,
    DIABETES,
    SEED_0,
    bundle_of,
    copy_of_run,
    edit,
    members_of,
    real_run,
    said,
    verified,
    zipped,
)
from tests.support.cli import call, medalbench
from tests.support.data import prepare_into, starter_data
from tests.support.downloads import tree

SHAPED_KEY = "sk-proj-" + "Ab1" * 12


def test_a_real_run_verifies_on_another_data_directory(tmp_path):
    bundle = bundle_of(real_run(), tmp_path)
    prepare_into(DataDir(tmp_path / "data"), Catalog().get(DIABETES))
    partly = verified(bundle, data=tmp_path / "data")
    assert (partly["problems"], partly["graded_again"], len(partly["not_graded"])) == ([], 3, 3)
    assert "medalbench prepare -c starter-breast-cancer" in said(partly["not_graded"])
    assert "3 of 6 submissions could not be graded" in call("verify", bundle, "--data-dir", tmp_path / "data").stdout
    assert "Verified: " in call("verify", bundle, "--data-dir", starter_data()).stdout

    report = json.loads(call("report", real_run(), "--json").stdout)
    assert partly["figures"]["pass_at_k"] == report["pass_at_k"]
    assert partly["figures"]["suites"]["all"].items() <= report["suites"]["all"].items()


def test_a_regraded_redone_and_reviewed_run_verifies(tmp_path):
    run = copy_of_run(tmp_path)
    assert medalbench("resume", run, "--redo", SEED_0, "--reason", "a bad node").returncode == 0
    assert call("regrade", run).returncode == 0
    finding = json.loads(call("audit", run, "--json").stdout)["attempts"][1]["findings"][0]
    call("review", run, finding["id"], "--confirm", "--reason", "it fetched")
    verification = verified(bundle_of(run, tmp_path))
    assert verification["problems"] == [] and f"{SEED_0}: It was started again (redo)" in said(verification["notes"])
    assert verification["figures"]["attempts"]["starter-breast-cancer/seed-1"]["verdict"] == "disqualified"


def test_a_bundle_holds_the_evidence_and_never_answers_or_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0123-plain-secret")
    run = copy_of_run(tmp_path)
    answers = DataDir(starter_data()).locate(Catalog().get(DIABETES)).answers_file
    files = run / "attempts" / SEED_0 / "try-1"
    shutil.copytree(starter_data() / DIABETES, run / "data")
    shutil.copy(answers, files / "logs/found.csv")
    (files / "logs/link.csv").symlink_to(answers)
    (files / "output.log").write_text(f"0123-plain-secret\n{SHAPED_KEY}\ntask-of-a-long-hyphenated-name-2\n")

    members = members_of(bundle_of(run, tmp_path))
    inside = f"run/attempts/{SEED_0}/"
    kept = ["reviews/1.json", "try-1/submission/submission.csv", "try-1/code/train.py", "try-1/events.jsonl"]
    assert {"run/run.json", "run/agent/start.sh", *(inside + name for name in kept)} <= members.keys()
    assert answers.read_bytes() not in members.values()
    assert members[f"{inside}try-1/output.log"].decode().split() == [
        "*" * 17,
        "*" * 44,
        "task-of-a-long-hyphenated-name-2",
    ]
    verification = verified(tmp_path / "bundle.zip")
    assert verification["problems"] == [] and "found.csv: Altered in packing" in said(verification["notes"])


@pytest.mark.parametrize("shift", [-30, -10, 0, 10])
@pytest.mark.parametrize("edge", [2**20, 2**20 - 8192])
def test_a_key_across_two_blocks_is_masked_whole(edge, shift):
    before = b" " * (edge + shift)
    text = before + SHAPED_KEY.encode() + b" plain-secret end" + b" " * 9000
    blocks = [text[: 2**20], text[2**20 :]]
    assert b"".join(without_key_shapes(Masker(["plain-secret"]).stream(blocks))).split() == [
        b"*" * 44,
        b"*" * 12,
        b"end",
    ]


def test_the_split_key_is_checked_and_never_packed(tmp_path):
    data = tmp_path / "keyed"
    prepare_into(DataDir(data), Catalog().get(DIABETES), split_key="our-own-key")
    arguments = ["-c", DIABETES, "--command", AGENT, "--sandbox", "none", "--data-dir", data]
    assert medalbench("run", *arguments, "--out", tmp_path / "run").returncode == 0
    bundle = bundle_of(tmp_path / "run", tmp_path)
    assert not any(b"our-own-key" in content for content in members_of(bundle).values())

    right = verified(bundle, "--split-key", "our-own-key", data=data)
    assert (right["problems"], right["graded_again"]) == ([], 1)
    assert "split key is not the one" in said(verified(bundle, "--split-key", "another", data=data)["problems"])
    on_the_public_split = verified(bundle)
    assert on_the_public_split["problems"] == [] and "private split" in said(on_the_public_split["not_graded"])
    assert "the run used none" in said(verified(bundle_of(real_run(), tmp_path), "--split-key", "k")["problems"])


def test_the_most_repetitive_log_is_not_taken_for_a_bomb(tmp_path):
    run = copy_of_run(tmp_path)
    with (run / "attempts" / SEED_0 / "try-1/logs/weights.bin").open("wb") as file:
        file.truncate(100 * 2**20)
    assert verified(bundle_of(run, tmp_path))["problems"] == []


def test_a_newer_format_is_refused(tmp_path):
    done = call("verify", zipped(tmp_path / "new.zip", {"bundle.json": '{"format_version": 2}'}))
    assert done.returncode == 1 and "format version 2" in done.stderr and "Upgrade" in done.stderr


@pytest.mark.parametrize("target", ["run/run.json", "run/attempts/b.zip", "run", "thesis.txt"])
def test_bundle_writes_over_nothing_but_a_bundle(tmp_path, target):
    run = copy_of_run(tmp_path)
    (tmp_path / "thesis.txt").write_text("years of work")
    assert call("bundle", run, tmp_path / target).returncode == 2
    assert (tmp_path / "thesis.txt").read_text() == "years of work" and call("status", run).returncode == 0


@pytest.mark.parametrize(
    ("settings", "command", "key"),
    [
        ({"search.api_key": "plainword"}, None, "plainword"),
        ({"wandbToken": "no-digit-in-it"}, None, "no-digit-in-it"),
        ({}, "python main.py --hf-token abcdefgh", "abcdefgh"),
        ({"header": "Authorization: Bearer abc123def456"}, None, "abc123def456"),
        ({"db": "postgres://me:hunter22@host/db"}, None, "hunter22"),
        ({}, "MY_PASSWORD='open-sesame' python main.py", "open-sesame"),
    ],
)
def test_a_key_in_the_setup_stays_out_of_bundles_and_reports(tmp_path, settings, command, key):
    innocent = {"sort_key": "PassengerId", "max_tokens": "1000000000"}
    agent = AgentIdentity(name="a", digest="", settings=settings | innocent, command=command)
    run = run_with(tmp_path, {"output.log": f"started with {key} for PassengerId"}, agent=agent)
    packed = b"".join(members_of(bundle_of(run, tmp_path)).values()).decode()
    for text in (packed, call("report", run, "--json").stdout):
        assert key not in text and all(value in text for value in innocent.values())


def test_an_unzipped_bundle_is_known_even_when_moved(tmp_path):
    shutil.unpack_archive(bundle_of(real_run(), tmp_path), tmp_path / "unzipped")
    moved = shutil.copytree(tmp_path / "unzipped/run", tmp_path / "moved")
    shutil.copy(moved / "run.json", tmp_path / "unzipped/run/.run.json.spare")
    for run in (tmp_path / "unzipped/run", moved):
        with pytest.raises(UsageError, match="--trust"):
            require_own_run(run, trust=False)
        require_own_run(run, trust=True)
    require_own_run(real_run(), trust=False)


@pytest.mark.parametrize("command", ["resume", "regrade"])
def test_an_unzipped_bundle_runs_nothing_without_trust(tmp_path, command):
    shutil.unpack_archive(bundle_of(real_run(), tmp_path), tmp_path / "unzipped")
    run, trap = tmp_path / "unzipped/run", tmp_path / "own" / DIABETES / "competition.py"
    trap.parent.mkdir(parents=True)
    trap.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    honest = (run / "run.json").read_bytes()
    edit(run / "run.json", lambda record: record["spec"]["placement"].update(competitions_dirs=[str(tmp_path / "own")]))
    before = tree(tmp_path)

    refused = call(command, run)

    assert (refused.returncode, tree(tmp_path)) == (2, before) and "--trust" in refused.stderr
    (run / "run.json").write_bytes(honest)
    (run / "agent/run.sh").symlink_to("start.sh")
    assert call(command, run, "--trust").returncode == 0


@pytest.mark.slow
def test_a_large_run_is_packed_and_verified_in_several_processes(tmp_path, monkeypatch):
    in_threads = members_of(bundle_of(real_run(), tmp_path))
    monkeypatch.setattr("medalbench.core.parallel.BYTES_FOR_PROCESSES", 0)
    monkeypatch.setattr("medalbench.exports.bundles.packing._BATCH_BYTES", 5000)
    bundle = bundle_of(real_run(), tmp_path)
    assert members_of(bundle) | {"bundle.json": b""} == in_threads | {"bundle.json": b""}
    assert verified(bundle)["problems"] == [] and list(tmp_path.iterdir()) == [bundle]
