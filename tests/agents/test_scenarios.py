"""What users run into, through `medalbench run` in bubblewrap."""

import json
import math
import shutil
import subprocess

import pytest

from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.gateway.events import Connection, Validation
from medalbench.store.reader import load_run
from tests.support.agent_runs import STARTER, events_of, holds_the_key, report_of, run_one
from tests.support.cli import COMMAND, call
from tests.support.data import starter_data
from tests.support.gateway import KEY, wait_until
from tests.support.model_server import Fail, ModelServer, Say
from tests.support.needs import need_program
from tests.support.users import user

pytestmark = pytest.mark.slow

HAND_IN = "cp /home/data/sample_submission.csv /home/submission/submission.csv"


def test_model_endpoint(tmp_path):
    look = "env; cat /proc/*/environ /proc/*/cmdline; grep -r sk- /home"
    script = [
        Say("", "bash", {"command": f"({look}) | tr '\\0' '\\n' > /home/logs/seen"}),
        "I forgot to call the tool.",
        Fail(429, f"Too many calls with {KEY}."),
        Say("", "bash", {"command": HAND_IN}),
        Say("", "finish"),
    ]
    with ModelServer(script) as provider:
        attempt = run_one(tmp_path / "run", "--agent", "react", "--price", "10/50", provider=provider)
    assert (attempt.result.outcome, attempt.grade.status) == ("finished", "graded")
    assert {request.headers["authorization"] for request in provider.requests} == {f"Bearer {KEY}"}
    assert "OPENAI_API_KEY=sk-placeholder" in (attempt.files.logs / "seen").read_text()
    assert not holds_the_key(tmp_path / "run")
    assert (attempt.result.usage.tokens, attempt.result.usage.cost) == (480, 0.008)


def test_the_official_clients_stream_in_the_sandbox_with_no_arguments(tmp_path):
    (tmp_path / "mine.py").write_text("""
import os, anthropic, openai
ask = {"model": os.environ["MODEL"], "messages": [{"role": "user", "content": "Hi"}]}
chunks = openai.OpenAI().chat.completions.create(**ask, stream=True)
print("".join(chunk.choices[0].delta.content or "" for chunk in chunks))
with anthropic.Anthropic().messages.stream(**ask, max_tokens=9) as stream:
    print("".join(stream.text_stream))
""")
    with ModelServer(["One.", "Two."]) as provider:
        attempt = run_one(tmp_path / "run", "--agent", tmp_path / "mine.py", provider=provider)
    assert attempt.files.output.read_text() == "One.\nTwo.\n"
    assert attempt.result.usage.tokens == 240
    assert not holds_the_key(tmp_path / "run")


def test_a_budget_ends_the_attempt_and_what_it_left_is_graded(tmp_path):
    with ModelServer([Say("", "bash", {"command": HAND_IN})]) as provider:
        attempt = run_one(tmp_path / "run", "--agent", "react", "--max-tokens", 200, provider=provider)
    assert (attempt.result.outcome, attempt.grade.status, len(provider.requests)) == ("over_budget", "graded", 2)


def test_outside_data(tmp_path):
    with ModelServer() as mirror:
        allowed = f"127.0.0.1:{mirror.port}"
        fetch = "curl -s -o /dev/null -w '%{http_code}%{http_connect} ' --noproxy ''"
        command = f"{fetch} http://labels.test/; {fetch} https://labels.test/; {fetch} -d {{}} http://{allowed}/"
        for network, last in (("none", "403000"), (allowed, "404000")):
            out = tmp_path / last
            attempt = run_one(out, "--command", command, "--network", network)
            assert attempt.files.output.read_text().split() == ["403000", "000403", last]
            asked = [(event.host, event.port, event.allowed) for event in events_of(attempt, Connection)]
            assert asked[:2] == [("labels.test", 80, False), ("labels.test", 443, False)]
            assert report_of(out)["setup"]["network"] == network
    assert f"--network {allowed},labels.test" in " ".join(call("report", out).stdout.split())


def test_score_feedback(tmp_path):
    answers = DataDir(starter_data(STARTER)).require(Catalog().get(STARTER)).private / "test.csv"
    (tmp_path / "agent").mkdir()
    (tmp_path / "perfect.csv").write_bytes(answers.read_bytes())
    (tmp_path / "agent/start.sh").write_text("""
for file in /given/perfect.csv /home/data/sample_submission.csv; do
    cp $file /home/draft && mv /home/draft /home/submission/submission.csv
    curl -si -F file=@/home/submission/submission.csv localhost:5000/validate | grep -v ^Date > /home/logs/${file##*/}
    curl -s -d '{"model": "tiny"}' $OPENAI_BASE_URL/chat/completions
done
""")

    def after_a_snapshot(request):
        wait_until(lambda: list(tmp_path.glob("run/attempts/*/*/*/snapshots/[!.]*.csv")))
        return "Go on."

    with ModelServer(after_a_snapshot) as provider:
        flags = ["--agent", tmp_path / "agent", "--snapshot-every", "0.2s"]
        flags += ["--mount", f"{tmp_path / 'perfect.csv'}:/given/perfect.csv"]
        attempt = run_one(tmp_path / "run", *flags, provider=provider)
    perfect, poor = (path.read_text() for path in sorted(attempt.files.logs.iterdir()))
    assert perfect == poor
    assert json.loads(poor.splitlines()[-1]) == {"result": "Submission is valid."}
    assert len({event.sha256 for event in events_of(attempt, Validation)}) == 2
    [reported] = report_of(tmp_path / "run")["attempts"]
    assert any(snapshot["any_medal"] for snapshot in reported["snapshots"])
    assert (reported["score"], reported["any_medal"]) == (round(math.log(2), 5), False)


def test_rootless():
    need_program("bwrap")
    command = f"! touch /usr/x && touch /home/code/a /home/logs/b && {HAND_IN} && ./validate_submission.sh submission/*"
    with user("ordinary") as person:
        shutil.copytree(starter_data(STARTER) / STARTER, person.folder / "data" / STARTER)
        person.own(person.folder)
        words = person.command(
            *COMMAND, "run", "-c", STARTER, "--data-dir", "data", "--out", "run", "--command", command
        )
        subprocess.run(words, env=person.environment(), cwd=person.folder, check=True)
        run = load_run(person.folder / "run")
        [attempt] = run.attempts
        assert (run.identity.sandbox, attempt.result.outcome, attempt.grade.status) == (
            "bubblewrap",
            "finished",
            "graded",
        )
        kept = [attempt.files.submission, attempt.files.code / "a", attempt.files.logs / "b"]
        assert {path.stat().st_uid for path in kept} == {person.uid}


def test_own_agent_a_folder_made_for_the_reference(tmp_path):
    (tmp_path / "scout").mkdir()
    (tmp_path / "scout/config.yaml").write_text("""
scout:
  start: scout/start.sh
  dockerfile: scout/Dockerfile
  kwargs_type: argparse
  kwargs: {depth: 3}
  env_vars: {TIME_LIMIT_SECS: 86400, OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}", HUB: "${{ secrets.HUB }}"}
""")
    (tmp_path / "scout/start.sh").write_text(f"""
set -e
eval "$(conda shell.bash hook)"
conda activate agent
echo "$* $TIME_LIMIT_SECS ${{OPENAI_API_KEY:0:14}} ${{#HUB}}" > $LOGS_DIR/seen
{HAND_IN}
""")
    flags = ["--agent", tmp_path / "scout", "--time-limit", "5m", "--set", "depth=4", "--secret", "HUB"]
    attempt = run_one(tmp_path / "run", *flags, env={"OPENAI_API_KEY": KEY, "HUB": KEY})
    assert attempt.grade.status == "graded"
    assert (attempt.files.logs / "seen").read_text() == f"--depth 4 300 sk-placeholder {len(KEY)}\n"
    assert not holds_the_key(tmp_path / "run")
