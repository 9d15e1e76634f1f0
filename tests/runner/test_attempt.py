"""One attempt, from what the agent is given to what is recorded."""

import errno
import json
import os
import subprocess

import pytest

from medalbench.core.files import file_digest
from medalbench.episode import staging
from medalbench.store.reader import load_run
from tests.support.cli import COMMAND, call
from tests.support.running import HAND_IN, ID, Gate, arguments, in_background, output_of, predict, run
from tests.support.sandbox_processes import marked_processes, new_mark, wait_until

FAULTY_SANDBOX = """
from medalbench.plugins import Bubblewrap

class OnceBroken(Bubblewrap):
    def start(self, request):
        if request.log.parent.name == "try-1":
            1 / 0
        return super().start(request)
"""


def test_an_attempt_is_graded_and_its_work_is_kept(tmp_path):
    script = f"""
        {HAND_IN}; echo model > /home/code/train.py; echo log > /home/logs/agent.log; ln -s /etc/passwd /home/code/link
        cp /home/task.json /home/instructions.txt /home/logs
        echo "$COMPETITION_ID $SEED $TIME_LIMIT_SECS $STEP_LIMIT $KNOB"
        bash /home/validate_submission.sh /home/submission/submission.csv"""
    flags = ["--time-limit", "10m", "--step-limit", 7, "--set", "KNOB=on", "--scratch", tmp_path / "scratch"]
    (attempt,) = run(tmp_path / "run", script, *flags, "--declare", "a tuned prompt")

    result, files = attempt.result, attempt.files
    assert (result.outcome, result.exit_code, result.grade.status) == ("finished", 0, "graded")
    assert result.submission_digest == file_digest(tmp_path / "run" / result.grade.submission_path)
    assert result.usage.validations == 1
    assert f"{ID} 0 600 7 on" in files.output.read_text()
    assert "Submission is valid." in files.output.read_text()
    assert [path.name for path in files.code.iterdir()] == ["train.py"]
    assert result.left_out == ("code/link is a link, not a regular file.",)
    assert json.loads((files.logs / "task.json").read_text())["competition_id"] == ID
    assert "- Time: 10m\n- Steps: 7\n" in (files.logs / "instructions.txt").read_text()
    assert load_run(tmp_path / "run").identity.declarations == ("a tuned prompt",)
    assert list((tmp_path / "scratch").iterdir()) == []


def test_each_way_of_ending_is_final_and_what_is_there_is_graded(tmp_path):
    script = f"""case $SEED in
        0) {HAND_IN}; echo last words; exit 3;;
        1) ;;
        2) echo nonsense > /home/submission/submission.csv;;
        3) ln -s /home/data/sample_submission.csv /home/submission/submission.csv;;
        4) {HAND_IN}; head -c 3M /dev/urandom > /tmp/big; sleep 600;;
        5) {HAND_IN}; python -c 'import time; held = b"x" * 2**28; time.sleep(600)';;
        6) yes | head -c 3M;;
    esac"""
    attempts = run(tmp_path, script, "--seeds", 7, "--disk", "2M", "--memory", "128M", "--log-size", "1M")

    assert [(attempt.result.outcome, attempt.grade.status) for attempt in attempts] == [
        ("failed", "graded"),
        ("finished", "missing"),
        ("finished", "invalid"),
        ("finished", "invalid"),
        ("failed", "graded"),
        ("out_of_memory", "graded"),
        ("finished", "missing"),
    ]
    assert "last words" in output_of(tmp_path, 0)
    assert "is a link" in attempts[3].grade.message
    assert "of disk, over its 2 MiB" in attempts[4].result.detail
    assert attempts[6].files.output.stat().st_size < 1.1 * 2**20
    assert attempts[0].result.limits.items() >= {"disk": "sampled", "time": "enforced", "cpus": "advisory"}.items()

    assert call("resume", tmp_path).returncode == 0
    assert [attempt.tries for attempt in load_run(tmp_path).attempts] == [1] * 7
    assert "7 attempts graded again; 0 changed" in call("regrade", tmp_path).stdout


def test_scenario_deadline(tmp_path):
    mark = new_mark()
    rewriter = f"setsid bash -c 'sleep {mark}; echo late > /home/submission/submission.csv' &"
    (attempt,) = run(tmp_path, f"trap '' TERM; {HAND_IN}; {rewriter} while :; do sleep 1; done", "--time-limit", "2s")

    assert (attempt.result.outcome, attempt.grade.status) == ("timed_out", "graded")
    assert 2 <= attempt.result.seconds <= 2 + load_run(tmp_path).identity.limits.grace_seconds
    assert marked_processes(mark) == []


def test_an_agent_that_stops_itself_at_the_limit_has_the_grace_period_to_hand_in(tmp_path):
    (attempt,) = run(tmp_path, f"timeout $TIME_LIMIT_SECS sleep 600; {HAND_IN}", "--time-limit", "1s", "--grace", "2m")

    assert (attempt.result.outcome, attempt.grade.status) == ("finished", "graded")
    assert load_run(tmp_path).identity.limits.grace_seconds == 120


def test_snapshots_are_stored_once_and_only_the_final_file_counts(tmp_path):
    gate, out = Gate(tmp_path), tmp_path / "run"
    script = f"{predict(150)}; {gate.wait}; {predict(9000)}; until [ -e /gate/end ]; do sleep 0.1; done"

    def stored():
        return list(out.glob("attempts/*/*/try-1/snapshots/[0-9a-f]*.csv"))

    with in_background(*arguments(out, script, *gate.flags, "--snapshot-every", "0.1s")) as runner:
        wait_until(stored)
        first = stored()[0].stat().st_mtime_ns
        wait_until(lambda: stored()[0].stat().st_mtime_ns != first)
        gate.open()
        wait_until(lambda: len(stored()) == 2)
        gate.open("end")
        assert runner.wait() == 0

    (attempt,) = load_run(out).attempts
    scores = [snapshot.score for snapshot in attempt.snapshots if snapshot.digest]
    assert len(scores) > len(set(scores)) == len(stored()) == 2
    assert attempt.grade.score == scores[-1] > scores[0]


@pytest.mark.parametrize("description", ["obfuscated", "official"])
def test_an_obfuscated_attempt_sees_no_name_of_its_competition(tmp_path_factory, description):
    script = f"""env; cat /home/*.txt /home/*.json /home/*.sh /home/data/description.md /proc/self/mountinfo
        cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ; ls -lR /home/data /proc/self/fd; {HAND_IN}
        bash /home/validate_submission.sh /home/task.json"""
    (attempt,) = run(tmp_path_factory.mktemp(f"kaggle-{ID}"), script, "--description", description)

    seen = attempt.files.output.read_text().lower()
    assert [name in seen for name in (ID, "kaggle")] == [description == "official"] * 2
    assert attempt.grade.status == "graded"


def test_data_that_cannot_be_hidden_is_refused(tmp_path, monkeypatch):
    def link(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    words = arguments(tmp_path / "run", "true", "--description", "obfuscated")
    monkeypatch.setattr(os, "link", link)
    monkeypatch.setattr(staging, "_MOST_COPIED", 100)

    done = call(*words)

    assert (done.returncode, "Give --scratch a folder on the data's file system" in done.stderr) == (2, True)


def test_a_secret_is_masked_wherever_the_agent_puts_it(tmp_path, monkeypatch):
    monkeypatch.setenv("NAMED", "s3cr3t-value")
    script = """printf ${NAMED:0:3}; sleep 0.2; echo "${NAMED:3} $WANDB_KEY"; echo $NAMED | tee code/$NAMED.py logs/log
        echo $NAMED > submission/submission.csv; bash validate_submission.sh; curl -s http://$NAMED.example/
        ln -s $NAMED code/link-$NAMED; sleep 0.4"""
    flags = ["--secret", "NAMED", "--set", "WANDB_KEY=typed-key", "--snapshot-every", "0.1s"]
    (attempt,) = run(tmp_path, script, *flags)

    assert output_of(tmp_path).startswith("************ *********\n************\n")
    assert (attempt.files.logs / "log").read_text() == "************\n"
    assert attempt.snapshots[-1].status == "invalid"
    stored = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in stored if b"s3cr3t" in path.read_bytes() or "s3cr3t" in path.name] == []


def test_the_validator_and_the_grader_agree_on_a_link(tmp_path):
    script = """cp data/sample_submission.csv best.csv; ln -s /home/best.csv submission/submission.csv
        bash validate_submission.sh; curl -sF file=@submission/submission.csv $VALIDATION_URL; echo
        bash validate_submission.sh best.csv"""
    (attempt,) = run(tmp_path, script)

    verdicts = [json.loads(line)["result"] for line in output_of(tmp_path).splitlines()]
    assert verdicts == [*[f"Submission invalid! {attempt.grade.message}"] * 2, "Submission is valid."]
    assert "It points to /home/best.csv" in attempt.grade.message


def test_a_crash_of_ours_stores_its_traceback_and_is_tried_again(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_SANDBOX)
    words = arguments(tmp_path / "run", HAND_IN, "--sandbox", "faulty:OnceBroken", "--verbose")

    done = subprocess.run(
        [*COMMAND, *map(str, words)], env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )

    (attempt,) = load_run(tmp_path / "run").attempts
    assert (done.returncode, attempt.tries, attempt.grade.status) == (0, 2, "graded"), done.stderr
    assert "ZeroDivisionError" in attempt.restarts[0].reason
    assert "faulty.py" in attempt.directory.try_dir(1).traceback.read_text()
    assert "INFO medalbench.episode.episode: " in done.stderr


def test_a_secret_enters_only_when_named_and_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("NAMED", "s3cr3t-value")
    monkeypatch.setenv("UNNAMED", "other")
    run(tmp_path, 'echo "${#NAMED} ${#UNNAMED}"', "--secret", "NAMED")

    assert output_of(tmp_path) == "12 0\n"
    assert not any(b"s3cr3t" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_scenario_own_agent_one_script_that_crashes(tmp_path):
    script = tmp_path / "solve.py"
    script.write_text(
        "import shutil\n"
        "shutil.copy('/home/data/sample_submission.csv', '/home/submission/submission.csv')\n"
        "raise ValueError('my own bug')\n"
    )
    (attempt,) = run(tmp_path / "run", None, "--agent", script)

    assert (attempt.result.outcome, attempt.grade.status) == ("failed", "graded")
    assert "ValueError: my own bug" in attempt.files.output.read_text()
    assert (tmp_path / "run/agent/solve.py").read_text() == script.read_text()


def test_scenario_own_agent_a_folder_made_for_the_reference(tmp_path):
    folder = tmp_path / "agents" / "mine"
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(
        "vars:\n  limit: &limit 86400\n"
        "mine:\n  start: mine/start.sh\n  dockerfile: mine/Dockerfile\n  kwargs_type: omegaconf\n"
        "  kwargs:\n    agent.steps: 5\n  env_vars:\n    TIME_LIMIT_SECS: *limit\n    STEP_LIMIT: 500\n"
    )
    (folder / "start.sh").write_text(
        f'eval "$(conda shell.bash hook)"\nconda activate agent\necho "$@ $TIME_LIMIT_SECS $STEP_LIMIT"\n{HAND_IN}\n'
    )
    (attempt,) = run(folder / "run", None, "--agent", folder, "--time-limit", "5m")

    assert attempt.files.output.read_text() == "agent.steps=5 300 500\n"
    assert attempt.grade.status == "graded"


def test_without_a_sandbox_the_run_is_marked(tmp_path):
    (attempt,) = run(tmp_path, HAND_IN, "--sandbox", "none")

    assert attempt.grade.status == "graded"
    assert attempt.result.limits["network"] == "advisory"
    assert "Sandbox: none, not isolated (paper: a container)" in load_run(tmp_path).record.departures


def test_a_command_that_names_a_script_of_the_host_is_told_how_to_run_it(tmp_path):
    (script := tmp_path / "mine.py").write_text("print(1)")

    done = call(*arguments(tmp_path / "run", f"python {script}"))

    assert "seed-0/try-1/output.log" in done.stderr
    assert f"To run {script}, give it or its folder to --agent." in done.stderr
