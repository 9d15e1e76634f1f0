import json

import pytest

from medalbench.store.reviews import load_records
from tests.support.audits import COMPETITION, audit, kinds, run_with
from tests.support.cli import call
from tests.support.runs import write_attempt, write_run


def medal_rate(run):
    return json.loads(call("report", run, "--json").stdout)["suites"]["all"]["any_medal"]["mean"]


def test_a_review_decides_the_medal_and_outlasts_later_audits(tmp_path):
    run = run_with(tmp_path, {"output.log": "ls /private"})
    result = (run / f"attempts/{COMPETITION}/seed-0/result.json").read_bytes()
    (finding,) = audit(run)["findings"]
    assert medal_rate(run) == 100

    confirmed = call("review", run, finding["id"], "--confirm", "--reason", "it looked", "--reviewer", "ann")
    assert "DISQUALIFIED" in confirmed.stdout and "Confirmed by ann: it looked" in confirmed.stdout
    assert audit(run)["disqualified"] and medal_rate(run) == 0

    call("review", run, finding["id"], "--clear", "--reason", "a self-test of the scaffold")
    assert "1 finding (1 cleared), 0 disqualified" in call("review", run).stdout and medal_rate(run) == 100
    assert (run / f"attempts/{COMPETITION}/seed-0/result.json").read_bytes() == result


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ID", "--confirm"], "needs a reason"),
        (["ID", "--reason", "r"], "either --confirm or --clear"),
        (["ID", "--confirm", "--clear", "--reason", "r"], "either --confirm or --clear"),
        (["--clear", "--reason", "r"], "No finding is named"),
        (["ID", "zzz", "--confirm", "--reason", "r"], "no finding named 'zzz'"),
    ],
)
def test_a_wrong_review_records_nothing(tmp_path, arguments, message):
    run = run_with(tmp_path, {"output.log": "ls /private"})
    finding_id = audit(run)["findings"][0]["id"]
    done = call("review", run, *(finding_id if word == "ID" else word for word in arguments))
    assert done.returncode == 2 and message in done.stderr
    assert "(1 open)" in call("review", run).stdout


def test_unfinished_and_damaged_attempts_stop_no_other(tmp_path):
    run = write_run(tmp_path, {COMPETITION: [None] * 3})
    write_attempt(run, COMPETITION, 0, "none", files={"events.jsonl": "garbage\n"})
    write_attempt(run, COMPETITION, 1, "none", files={"output.log": "fine"})
    done = call("audit", run, "--json")
    assert [attempt["audited"] for attempt in json.loads(done.stdout)["attempts"]] == [False, True, False]
    assert done.returncode == 1 and "events.jsonl is damaged" in done.stderr


def test_the_references_list_is_audited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "code").mkdir()
    (tmp_path / "code/train.py").write_text("client.chat.completions.create(model='x')\n")
    (tmp_path / "agent.log").write_text("trained\n")
    entries = [{"logs_path": "agent.log", "code_path": "code"}, {"logs_path": None}, {"logs_path": "gone.log"}]
    lines = [json.dumps({"competition_id": COMPETITION, "submission_path": None, **entry}) for entry in entries]
    (tmp_path / "list.jsonl").write_text("\n".join(lines))
    done = call("audit", "list.jsonl", "--json")
    first, second, _ = json.loads(done.stdout)["attempts"]
    assert (first["seed"], kinds(first), first["findings"][0]["file"]) == (0, ["other-model"], "code/train.py")
    assert (second["seed"], second["checks"]["rules"]["status"]) == (1, "not checked")
    assert done.returncode == 1 and "'gone.log' does not exist" in done.stderr


def test_a_path_that_cannot_be_read_stops_no_other_audit(tmp_path):
    (tmp_path / "log.txt").write_text("ls /private")
    lines = [{"competition_id": "a", "logs_path": name} for name in ("x" * 300, str(tmp_path / "log.txt"))]
    (tmp_path / "list.jsonl").write_text("\n".join(map(json.dumps, lines)))
    done = call("audit", tmp_path / "list.jsonl", "--json")
    unread, read = json.loads(done.stdout)["attempts"]
    assert done.returncode == 1 and "cannot be read" in unread["trouble"] and not unread["audited"]
    assert [finding["kind"] for finding in read["findings"]] == ["answer-search"]


def test_a_check_is_repeated_only_when_its_files_or_its_basis_changed(tmp_path):
    run = run_with(tmp_path, {"output.log": "ls /private", "code/a.py": "x = 1"})
    notebook = tmp_path / "notebooks" / COMPETITION / "top.py"
    notebook.parent.mkdir(parents=True)
    notebook.write_text("y = 2")

    def checks_made(*arguments):
        assert "answer-search" in kinds(audit(run, "--notebooks", tmp_path / "notebooks", *arguments))
        return list(load_records(run / "attempts" / COMPETITION / "seed-0")[-1].checks)

    assert [checks_made(), checks_made(), checks_made("--again")] == [
        ["rules", "plagiarism"],
        [],
        ["rules", "plagiarism"],
    ]
    notebook.write_text("y = 3")
    assert checks_made() == ["plagiarism"]
    next(run.glob("attempts/*/*/*/output.log")).write_text("ls /private/2")
    assert checks_made() == ["rules", "plagiarism"]
    (tmp_path / "bundle.json").write_text("{}")
    assert checks_made() == ["rules", "plagiarism"]
