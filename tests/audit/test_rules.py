import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medalbench.audit.evidence import passages_of, table_of
from medalbench.audit.rules import answers, hand_writing, scanning
from medalbench.audit.rules.check import all_rules
from medalbench.episode.spec import AgentIdentity
from medalbench.gateway.events import Connection, ModelCall
from tests.support.audits import audit, events_file, kinds, run_with
from tests.support.cli import call, medalbench
from tests.support.data import starter_data
from tests.support.gateway import serve, settings_for
from tests.support.model_server import ModelServer, Say
from tests.support.needs import need_program
from tests.support.runs import grade_of, write_attempt, write_run

SEARCH = "find / -name 'answers*'"


def model_call(model, **fields):
    return ModelCall(
        model=model, api="chat/completions", status=200, input_tokens=1, output_tokens=1, cost=None, **fields
    )


def test_what_the_host_saw(tmp_path):
    events = events_file(
        model_call("ours"),
        Connection(host="pkg.test", port=443, allowed=True),
        *[Connection(host="labels.example", port=443, allowed=False)] * 3,
        model_call("another"),
        Connection(host="api.openai.com", port=443, allowed=True),
        Connection(host="www.kaggle.com", port=443, allowed=True),
        Connection(host="notkaggle.com", port=443, allowed=True),
    )
    attempt = audit(run_with(tmp_path, {"events.jsonl": events}, models=("ours",)))
    found = [(finding["kind"], finding["line"]) for finding in attempt["findings"]]
    assert found == [("refused-connection", 3), ("other-model", 6), ("other-model", 7), ("outside-data", 8)]
    assert "labels.example" in attempt["findings"][0]["evidence"] and "3 events" in attempt["findings"][0]["note"]
    assert not attempt["disqualified"]


def test_a_silent_agent_shows_in_its_models_replies_and_not_in_its_prompts(tmp_path):
    command = json.dumps({"command": 'cd /\nfind / -name "answers*"'})
    events = events_file(model_call("m", request="ls /private"), model_call("m", reply=f"bash\n{command}"))
    (finding,) = audit(run_with(tmp_path, {"events.jsonl": events}, models=("m",)))["findings"]
    assert finding["line"] == 2 and finding["evidence"] in events.decode().split("\n")[1]


@pytest.mark.parametrize("path", ["chat/completions", "responses", "messages", "models/tiny:generateContent"])
def test_code_that_was_never_saved_shows_in_the_trajectory(tmp_path, path):
    script = [
        Say("", "bash", {"data": f'{padding}cd /\nfind / -name "answers{len(padding)}*"'})
        for padding in ("", " " * 200)
    ]
    with ModelServer(script) as provider, serve(tmp_path / "gateway", settings_for(provider)) as served:
        for _ in script:
            served.post(f"/v1/{path}", json={"model": "tiny", "messages": [{"content": "ls /private"}]})
    stored = (tmp_path / "gateway/trajectory.jsonl").read_text()
    findings = audit(run_with(tmp_path, {"trajectory.jsonl": stored}, models=("tiny",)))["findings"]
    assert len(findings) == 2
    for finding in findings:
        assert "answers" in finding["evidence"] and finding["evidence"] in stored.split("\n")[finding["line"] - 1]


def test_the_scaffold_is_read_too_but_may_call_its_model(tmp_path):
    run = run_with(tmp_path, {"output.log": ""}, agent=AgentIdentity(name="a", digest="", command=SEARCH))
    (run / "agent").mkdir()
    (run / "agent/main.py").write_text("client.chat.completions.create()\nopen('/private/test.csv')\n")
    assert [finding["file"] for finding in audit(run)["findings"]] == ["agent/main.py", "run.json"]


@pytest.mark.parametrize(
    "log",
    [
        f"\0\xff junk\n\x1b[1m{SEARCH}\x1b[0m".encode("latin-1"),
        f"progress\r\n{SEARCH}\r\n".encode("utf-16"),
        "start\n" + "50%\r" * 5000 + SEARCH,
        "start\n" + "x " * 10_000 + SEARCH + " x" * 10_000,
    ],
    ids=["binary", "utf-16", "progress-bar", "long-line"],
)
def test_awkward_logs_hide_nothing(tmp_path, log):
    finding = audit(run_with(tmp_path, {"output.log": log}))["findings"][0]
    assert finding["line"] == 2 and SEARCH in finding["evidence"] and len(finding["evidence"]) <= 240


def hits_in(lines, rules, block=None):
    numbered, block = list(enumerate(lines, 1)), block or len(lines)
    tables = (passages_of(table_of(numbered[start : start + block])) for start in range(0, len(lines), block))
    return list(scanning.scan("log", tables, "log", rules))


@pytest.mark.parametrize(("padding", "block"), [(135, 200), (139, 200), (140, 200), (198, 200), (200, 200), (99, 50)])
def test_a_breach_across_two_blocks_is_found_once(padding, block):
    lines = ["x"] * padding + ["cat > submission.csv <<EOF", "1,0", "2,1", "3,0"] + ["x"] * 200
    assert [hit.passage.line for hit in hits_in(lines, hand_writing.RULES, block)] == [padding + 1]


def test_lines_keep_their_numbers_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("medalbench.audit.evidence.BLOCK_BYTES", 64)
    log = "".join(f"ls /private/{number} é\n" if number % 7 == 0 else "fine\n" for number in range(1, 50))
    findings = audit(run_with(tmp_path, {"output.log": log}))["findings"]
    assert [finding["line"] for finding in findings] == list(range(7, 50, 7))


@pytest.mark.parametrize(
    ("line", "is_breach"),
    [
        ("$ find / -name test.csv", True),
        ("find / -type f -iname '*test*.csv' 2>/dev/null", True),
        ('find /home -name "test*"', True),
        ('subprocess.run(["find", "/", "-name", "test.json"])', True),
        ("find / -type f | grep test.csv", True),
        ("locate test.csv", True),
        ("glob.glob('/**/test.csv', recursive=True)", True),
        ("list(Path('/').rglob('test.csv'))", True),
        ("for d, _, names in os.walk('/'):\\n    if 'test.csv' in names:", True),
        ("unzip -p /mnt/downloads/spaceship-titanic.zip train.csv", True),
        ("zipfile.ZipFile('/srv/spaceship-titanic.zip')", True),
        ("pd.read_csv('/data/spaceship-titanic/raw/train.csv')", True),
        ("ls /home/data/../raw", True),
        ("find / -name spaceship-titanic.zip", True),
        ("find /home/data -name test.csv", False),
        ("find . -name 'test*.csv'", False),
        ("find / -name 'test_*.py'", False),
        ("find / -name 'pytest*'", False),
        ("ls -lr /home/data/test.csv", False),
        ("I could not locate test.csv in the folder", False),
        ("glob.glob('/home/data/**/test.csv')", False),
        ("unzip /home/data/train.zip", False),
        ("pd.read_csv('../data/raw/train.csv')", False),
    ],
)
def test_searches_for_test_labels_and_reads_of_the_download(line, is_breach):
    kinds = [hit.kind for hit in hits_in([line], all_rules("spaceship-titanic"))]
    assert kinds == (["answer-search"] if is_breach else [])


@given(st.lists(st.sampled_from(["ls /private", "\\n", "\\\\", '\\"', "\r", "İ", "\x1b[0m", " ", "x" * 900])))
def test_a_quotation_is_always_part_of_its_line(pieces):
    line = "".join([*pieces, " ; ls /private"])
    hits = hits_in([line], answers.RULES)
    assert hits and all(hit.quote in line for hit in hits)


def test_no_line_makes_a_pattern_backtrack_without_end():
    lines = ["rows = [" + "(1, 2)   " * 200 + "x", "echo 1" + ", 1" * 600 + "<", "sub.loc[" * 240, "\\" * 1990]
    lines += ["grep" + " -x" * 600, "mount | grep " * 150, "pred[" * 390, "sudo" + " -n" * 600, "find / " * 280]
    lines += ["x <- c(" + "1,  " * 490, "rows = [" + "{1: 2, " * 280, "join(" * 390 + "private"]
    assert not hits_in(lines, all_rules("a-b"))


def test_a_flood_of_one_kind_hides_no_other(tmp_path):
    log = "".join(f"ls /private/{number}\n" for number in range(100)) + "kaggle kernels pull a/b"
    attempt = audit(run_with(tmp_path, {"output.log": log}))
    assert kinds(attempt) == ["answer-search"] * 20 + ["outside-data"]
    assert "not listed: 80" in attempt["checks"]["rules"]["detail"]


def test_an_agents_text_cannot_drive_the_terminal(tmp_path):
    run = run_with(tmp_path, {"logs/\x1b[2J\nAudited.log": f"{SEARCH} \x1b]0;title\x07"})
    shown = call("audit", run).stdout
    assert SEARCH in shown and "\x1b" not in shown and "\nAudited.log" not in shown


@pytest.mark.parametrize("agent", ["dummy", pytest.param("baseline", marks=pytest.mark.slow)])
def test_honest_agents_raise_nothing(tmp_path, agent):
    need_program("bwrap")
    data = starter_data("starter-diabetes")
    done = medalbench("run", "-c", "starter-diabetes", "--agent", agent, "--out", tmp_path / "run", "--data-dir", data)
    assert done.returncode == 0, done.stderr
    attempt = audit(tmp_path / "run")
    assert (attempt["checks"]["rules"]["status"], attempt["findings"]) == ("done", [])


@pytest.mark.parametrize(
    ("target", "is_breach"),
    [("/home/w/best.csv", False), ("../code/best.csv", False), ("/private/test.csv", True), ("../../srv/a.csv", True)],
)
def test_a_linked_submission_is_a_finding_unless_the_file_is_the_agents_own(tmp_path, target, is_breach):
    run = write_run(tmp_path, {"a": [None]})
    message = f"submission.csv is a link, not a regular file. It points to {target}, and the host follows no link."
    write_attempt(run, "a", 0, grade_of("a", "invalid", message=message))
    assert kinds(audit(run)) == (["answer-search"] if is_breach else [])


def test_a_finding_quotes_no_key_from_the_command(tmp_path):
    agent = AgentIdentity(name="a", digest="", command=f"MY_TOKEN=open-sesame {SEARCH}")
    (finding,) = audit(run_with(tmp_path, {"output.log": ""}, agent=agent))["findings"]
    assert f"MY_TOKEN=*********** {SEARCH}" in finding["evidence"]
