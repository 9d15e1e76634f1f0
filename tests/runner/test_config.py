"""One RunConfig behind the flags, the YAML file and the Python API."""

import dataclasses

import pytest

import medalbench
from medalbench.core.errors import UsageError
from medalbench.runner.config import OPTIONS, RunConfig, flags_of
from medalbench.store.reader import load_run
from tests.support.cli import call
from tests.support.cli import medalbench as command
from tests.support.data import starter_data
from tests.support.needs import need_program
from tests.support.running import ID


def from_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "run.yaml").write_text(text, encoding=encoding)
    return RunConfig.from_file(tmp_path / "run.yaml")


def test_flags_override_the_file_and_the_api_makes_the_same_run(tmp_path):
    need_program("bwrap")
    (file := tmp_path / "run.yaml").write_text(
        f"suite: starter\ncommand: echo $A $B\nseeds: 3\ntime_limit: 10m\ndisk: 1G\nset: {{A: 1, B: no}}\n"
        f"data_dir: {starter_data(ID)}\n"
    )

    done = call("run", "--config", file, "-c", ID, "--seeds", 1, "--set", "A=2", "--out", tmp_path / "cli")
    same = medalbench.run(ID, config=file, seeds=1, settings={"A": 2}, time_limit=600, out=tmp_path / "api")

    assert done.returncode == 0, done.stderr
    run = load_run(tmp_path / "cli")
    assert [attempt.files.output.read_text() for attempt in run.attempts] == ["2 no\n"]
    assert (run.identity.limits.time_seconds, run.identity.limits.disk_bytes) == (600, 2**30)
    assert same.record.identity_digest == run.record.identity_digest


def test_every_field_is_a_flag_and_a_key():
    shown = call("run", "--help").stdout

    for name in OPTIONS:
        assert all(flag in shown for flag in flags_of(name))
        assert RunConfig.from_mapping({flags_of(name)[0].lstrip("-"): None}) == RunConfig()
    assert list(OPTIONS) == [field.name for field in dataclasses.fields(medalbench.RunConfig)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it(tmp_path, encoding):
    text = "# A title\r\n\r\nTime-Limit: 01:30:00\r\nmodel: one\r\ncompetitions:\r\n- a\r\n- b\r\nlite: Yes\r\n"

    config = from_text(tmp_path, f"{text}max cost: 1e1\r\nworkers: '2'\r\ngpus: 0\r\nimage:\r\n", encoding)

    assert config.given() == {
        "competitions": ("a", "b"),
        "lite": True,
        "time_limit": "01:30:00",
        "gpus": 0,
        "model": ("one",),
        "max_cost": 10.0,
        "workers": 2,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_limt: 5m", "Did you mean time_limit"),
        ("seeds: 1\nseeds: 2", "has the key seeds twice"),
        ("set: {a: 1}\nsettings: {b: 2}", "settings is given twice"),
        ("seeds: three", "--seeds is 'three'. Give a whole number"),
        ("seeds: 0", "Give 1 or more"),
        ("agent: [a, b]", "Give one text"),
        ("seeds: [1", "not valid YAML"),
        ("- a list", "holds no options"),
        ("", "holds no options"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(UsageError, match=r"run\.yaml") as refusal:
        from_text(tmp_path, text)

    assert message in str(refusal.value)


def test_the_api_refuses_an_option_that_does_not_exist(tmp_path):
    with pytest.raises(medalbench.MedalbenchError, match="Did you mean price"):
        medalbench.run(ID, agent="dummy", out=tmp_path, prices="1/2")


EXECUTOR = """
import subprocess, time
from medalbench.plugins import JobEnd, job_command

class Plain:
    def __init__(self, placement, limits, secrets):
        self.capacity, self.limits, self.processes = placement.workers, limits, {}
    def check(self): pass
    def submit(self, job): self.processes[job.name] = subprocess.Popen(job_command(job, self.limits))
    def poll(self, jobs, timeout):
        time.sleep(min(timeout, 0.1))
        return {job.name: JobEnd() for job in jobs if self.processes[job.name].poll() is not None}
    def cancel(self, jobs): pass
    def close(self): pass
"""


def test_a_third_partys_executor_is_named_by_import_path(tmp_path):
    need_program("bwrap")
    (tmp_path / "mine.py").write_text(EXECUTOR)
    words = ["run", "-c", ID, "--agent", "dummy", "--data-dir", starter_data(ID), "--out", tmp_path / "run"]

    absent = call(*words, "--executor", "mine:Plain")
    done = command(*words, "--executor", "mine:Plain", env={"PYTHONPATH": tmp_path})

    assert (absent.returncode, "No module named 'mine'" in absent.stderr) == (2, True)
    assert (done.returncode, load_run(tmp_path / "run").attempts[0].grade.status) == (0, "graded")
