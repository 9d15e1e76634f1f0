import json
import shutil

import pytest

from medalbench.authoring.generated.definition import generate
from medalbench.catalog import Catalog, Selection
from medalbench.core.errors import UsageError
from tests.support.cli import call
from tests.support.needs import need_program
from tests.support.reports import report_json


@pytest.fixture
def suite(tmp_path):
    """A folder of two competitions."""
    folder = tmp_path / "suites" / "held out, 2027"
    list(generate(folder, "a key", 2))
    return folder


def ids_in(folder):
    return sorted(path.name for path in folder.iterdir())


def digests(name, *directories):
    catalog = Catalog(directories)
    catalog.select(Selection(suites=[str(name)]))
    return catalog.own_suites


def test_a_folder_is_selected_by_its_path_or_its_name(suite):
    for flags in (
        ["--suite", suite],
        ["--suite", suite.name, "--competitions-dir", suite],
        ["--suite", suite.name.upper(), "--competitions-dir", suite.parent],
    ):
        done = call("list", "--json", *flags)

        assert ([entry["id"] for entry in json.loads(done.stdout)], done.stderr) == (ids_in(suite), "")


def test_the_folder_joins_the_catalog_so_that_runs_can_hide_and_find_it(suite):
    catalog = Catalog()
    assert ids_in(suite)[1] not in catalog

    selected = catalog.select(Selection(ids=[ids_in(suite)[1]], suites=[str(suite), "dev"]))

    assert selected == [*reversed(ids_in(suite)), *catalog.suite("dev")]
    assert catalog.competitions_dirs == (suite,) and list(catalog.own_suites) == [suite.name]


def test_the_digest_follows_the_content_and_not_the_place(suite, tmp_path):
    copy = shutil.copytree(suite, tmp_path / "elsewhere" / suite.name)
    first, second = sorted(copy.iterdir())
    (first / ".DS_Store").write_text("x")
    assert digests(copy) == digests(suite)

    seen = [digests(copy)]
    for change in (
        lambda: (first / "generated.json").write_text((first / "generated.json").read_text().replace("shop", "bank")),
        lambda: first.rename(copy / "renamed"),
        lambda: shutil.rmtree(second),
    ):
        change()
        assert digests(copy) not in seen
        seen.append(digests(copy))


def test_a_built_in_name_wins_over_a_folder_unless_it_is_written_as_a_path(suite, monkeypatch):
    monkeypatch.chdir(suite.parent)
    ids = ids_in(suite.rename("dev"))

    assert len(Catalog().suite("dev")) == 7 and Catalog().suite("./dev") == ids


def test_what_is_no_suite_is_refused_with_the_cause(suite, tmp_path):
    twin = shutil.copytree(suite, tmp_path / "others" / suite.name)
    next(twin.iterdir()).rename(twin / "starter-digits")

    for name, directories, said in (
        (tmp_path / "absent", [], "There is no folder"),
        (tmp_path / "suites", [], "holds no competition"),
        ("held", [suite.parent], "Did you mean held out, 2027"),
        (suite.name, [suite.parent, twin.parent], "Give the path of the one you mean"),
        (twin, [], "the id of the built-in competition starter-digits"),
    ):
        with pytest.raises(UsageError, match=said):
            digests(name, *directories)


@pytest.mark.slow
def test_runs_record_the_digest_and_need_no_folder_named_afterwards(suite, tmp_path):
    need_program("bwrap")
    other = tmp_path / "other"
    list(generate(other, "another key", 1))
    for folder, run in ((suite, "a"), (other, "b")):
        done = call(
            "run", "--suite", folder, "--agent", "dummy", "--out", tmp_path / run, "--data-dir", tmp_path / "data"
        )
        assert done.returncode == 0, done.stderr

    assert report_json(tmp_path / "a")["setup"]["suites"] == digests(suite)
    assert f"{suite.name} ({digests(suite)[suite.name][:12]})" in call("report", tmp_path / "a").stdout
    assert report_json(tmp_path / "a", tmp_path / "b")["setup"]["suites"] == digests(suite) | digests(other)
    assert [call(command, tmp_path / "a").returncode for command in ("resume", "regrade")] == [0, 0]
