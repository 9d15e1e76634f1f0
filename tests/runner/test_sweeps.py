"""Sweeps, runs that grow, dry runs and scored submissions."""

import json

import pytest

from medalbench.core.errors import UsageError
from medalbench.gateway.events import read_events
from medalbench.runner.config import RunConfig
from medalbench.runner.sweep import read_sweep
from medalbench.store.reader import load_run, runs_in
from tests.support.agent_runs import TITANIC, titanic_data
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_program
from tests.support.running import HAND_IN, ID, arguments, in_background, output_of, predict, run
from tests.support.sandbox_processes import wait_until

OTHER = "starter-breast-cancer"


def sweep_file(tmp_path, **options):
    need_program("bwrap")
    usual = {"competitions": [ID], "command": predict("$GUESS"), "data_dir": str(starter_data(ID, OTHER))}
    (tmp_path / "sweep.yaml").write_text(json.dumps(usual | options))
    return "sweep", tmp_path / "sweep.yaml", "--out", tmp_path / "out"


def test_a_sweep_goes_seed_by_seed_and_repeating_it_goes_on(tmp_path):
    first = call(*sweep_file(tmp_path, seeds=2, matrix={"set.GUESS": [150, 900]}))
    starts = [line.removesuffix(": starts.") for line in first.stderr.splitlines() if line.endswith("starts.")]
    assert starts == [f"GUESS={guess}/{ID}/seed-{seed}" for seed in (0, 1) for guess in (150, 900)], first.stderr

    again = call(*sweep_file(tmp_path, seeds=2, matrix={"set": {"GUESS": [150, 900, 0]}}))
    changed = call(*sweep_file(tmp_path, time_limit="1h", matrix={"set.GUESS": [150, 7]}))

    assert (again.returncode, again.stderr.count("starts.")) == (0, 2)
    assert (changed.returncode, "differs in: grace, time" in changed.stderr) == (2, True)
    runs = list(map(load_run, runs_in(tmp_path / "out")))
    assert len({run.attempts[0].grade.score for run in runs}) == len(runs) == 3
    assert call("status", tmp_path / "out").stdout.count("2 of 2 attempts done") == 3


def test_a_sweep_never_gains_a_run_of_an_edited_agent(tmp_path):
    (script := tmp_path / "agent.sh").write_text(HAND_IN)
    call(*sweep_file(tmp_path, command=None, agent=str(script), matrix={"set.G": [1]}))
    script.write_text("true")

    done = call(*sweep_file(tmp_path, command=None, agent=str(script), matrix={"set.G": [1, 2]}))

    assert (done.returncode, "differs in: the agent's files" in done.stderr) == (2, True), done.stderr


def test_nothing_is_written_unless_every_run_of_a_sweep_passes_its_checks(tmp_path):
    done = call(*sweep_file(tmp_path, matrix={"cpus": [1, 9999]}))

    assert (done.returncode, "--cpus is 9999" in done.stderr, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent: dummy", "There is no matrix"),
        ("matrix: {model: one}", "no list of values for model"),
        ("matrix: {modle: [a]}", "Did you mean model"),
        ("matrix: {model: [a, a]}", "a value twice"),
        ("matrix: {set.G: [1, 2]}", "set by a flag"),
        ("matrix: {~: [1]}", "There is no matrix"),
        ("matrix: {workers: [1, 2]}", "set by a flag"),
    ],
)
def test_a_wrong_matrix_is_refused(tmp_path, text, message):
    (tmp_path / "sweep.yaml").write_text(text)

    with pytest.raises(UsageError, match=message):
        read_sweep(tmp_path / "sweep.yaml", RunConfig(workers=3, settings=["G=7"]))


def test_any_value_gives_a_folder_of_its_own(tmp_path):
    (tmp_path / "sweep.yaml").write_text("Matrix:\n  model: [org/a, org-a, ../.., [x, y]]")

    configs = read_sweep(tmp_path / "sweep.yaml", RunConfig())

    assert [config.model for config in configs.values()] == [("org/a",), ("org-a",), ("../..",), ("x", "y")]
    assert all(name.startswith("model=") and "/" not in name for name in configs)


def test_a_dry_run_gives_the_bounds_and_writes_nothing(tmp_path):
    model = ["--model", "m", "--model-url", "http://127.0.0.1:9/v1", "--price", "1/1", "--max-cost", 2]
    flags = ["--seeds", 5, "--workers", 2, "--time-limit", "2h", "--grace", 0, *model, "--dry-run"]

    one = call(*arguments(tmp_path / "out", "true", *flags))
    both = call(*sweep_file(tmp_path, matrix={"set.GUESS": [1, 2]}), *flags)

    assert "Attempts  5\nTime      up to 6h; 10.0 attempt-hours\n" in one.stdout, one.stderr
    assert "Attempts  10\nTime      up to 10h; 20.0 attempt-hours\n" in both.stdout, both.stderr
    assert ("at most $10" in one.stdout, "at most $20" in both.stdout) == (True, True)
    assert not (tmp_path / "out").exists()
    assert call(*arguments(tmp_path / "out", "true", "--cpus", 9999, "--dry-run")).returncode == 2


def test_a_run_grows_on_the_record_and_its_bundle_verifies(tmp_path):
    out = tmp_path / "run"
    starter_data(ID, OTHER)
    (first,) = run(out, f"echo $SEED; {HAND_IN}", "--first-seed", 5)
    before = first.directory.result.read_bytes()

    assert call("resume", out, "--seeds", 2, "-c", OTHER).returncode == 0

    grown = load_run(out)
    assert [attempt.name for attempt in grown.attempts] == [f"{c}/seed-{n}" for n in (5, 6) for c in (ID, OTHER)]
    assert [attempt.files.output.read_text() for attempt in grown.attempts] == ["5\n", "5\n", "6\n", "6\n"]
    assert [(each.seeds_before, each.competitions_before) for each in grown.record.extensions] == [(1, (ID,))]
    assert first.directory.result.read_bytes() == before
    assert "cannot lose any" in call("resume", out, "--seeds", 1).stderr
    assert call("bundle", out, tmp_path / "run.zip").returncode == 0
    verified = call("verify", tmp_path / "run.zip", "--data-dir", starter_data(ID))
    assert verified.returncode == 0, verified.stdout


@pytest.mark.parametrize("allowed", [0, 1])
def test_an_agent_sees_as_many_scores_as_it_is_allowed(tmp_path, allowed):
    ask = "bash validate_submission.sh"
    script = f"{HAND_IN}; {ask} task.json --score; {ask} --score; {ask} --score; {ask}; grep -c /score instructions.txt"
    (attempt,) = run(tmp_path, script, "--scored-submissions", allowed)

    *replies, mentioned = map(json.loads, output_of(tmp_path).splitlines())
    shown = [attempt.grade.score] * allowed
    assert [reply["score"] for reply in replies if reply.get("score")] == shown
    assert [event.score for event in read_events(attempt.files.events) if event.score] == shown
    assert (replies[2]["error"], replies[3], mentioned) == (
        "No score can be shown.",
        {"result": "Submission is valid."},
        allowed,
    )
    assert any("Scored submissions" in each for each in load_run(tmp_path).record.departures) == bool(allowed)


@pytest.mark.slow
def test_a_sweep_stops_when_it_is_decided_and_its_terms_cannot_change(tmp_path):
    words = *sweep_file(tmp_path, matrix={"set.GUESS": [150, 150.0]}), "--until-decided", "--margin", 20

    done = call(*words)

    assert (done.returncode, "within the margin of 20 points" in done.stdout) == (0, True), done.stderr
    assert json.loads(call("status", tmp_path / "out", "--json").stdout)["verdict"]["pairs"] < 20
    assert "starts" not in call(*words).stderr
    assert "cannot change once results are in" in call(*words[:-1], 30).stderr
    assert "Repeat the `sweep` command" in call("resume", runs_in(tmp_path / "out")[0]).stderr


@pytest.mark.extended
def test_baseline_beats_a_weakened_baseline_on_real_data_also_when_killed_midway(tmp_path):
    need_program("bwrap")
    (tmp_path / "sweep.yaml").write_text(
        f"competitions: [{TITANIC}]\nagent: baseline\ndata_dir: {titanic_data()}\nworkers: 2\n"
        "matrix:\n  time_limit: [2m, 1s]\ngrace: 1m\n"
    )
    words = "sweep", tmp_path / "sweep.yaml", "--out", tmp_path / "out", "--until-decided"
    with in_background(*words) as runner:
        wait_until(lambda: runner.said().count(" after ") >= 5, 400)
        runner.kill()
    assert "Undecided" in call("status", tmp_path / "out").stdout

    done = call(*words)

    print(done.stdout)
    assert (done.returncode, "B is worse than A." in done.stdout) == (0, True), done.stderr
