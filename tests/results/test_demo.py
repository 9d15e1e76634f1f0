import pytest

from medalbench.cli.commands import demo
from medalbench.core.errors import UsageError
from medalbench.sandboxes.bubblewrap import Bubblewrap
from tests.support.cli import call
from tests.support.needs import need_program
from tests.support.reports import report_json


@pytest.mark.extended
def test_the_demo_runs_twice_and_goes_without_a_sandbox_only_where_there_is_none(tmp_path, monkeypatch):
    need_program("bwrap")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "SEEDS", 1)
    first = call("demo", "--data-dir", "data")
    monkeypatch.setattr(Bubblewrap, "problem", lambda _: UsageError("bwrap is not installed.", "Install it."))
    second = call("demo", "--data-dir", "data")

    for done, run, isolated in ((first, tmp_path / "runs/demo", True), (second, tmp_path / "runs/demo-2", False)):
        assert done.returncode == 0, done.stderr
        assert "not human" in done.stdout
        assert ("not isolated" not in done.stdout) == ("without a sandbox" not in done.stderr) == isolated
        figures = report_json(run)["suites"]["starter"]
        assert (figures["above_median"]["mean"], figures["bronze_medal"]["mean"]) == (100, 40)
        page = (run / "report.html").read_text()
        assert "cross-validated loss" in page and "code/search.py" in page
