import pytest

from benchmarks.generated import grades_of, medal_of
from medalbench.authoring.generated.definition import read_definition
from medalbench.catalog import Catalog
from medalbench.catalog.lookup import GENERATED_STARTER
from medalbench.data.layout import DataDir
from tests.support.data import starter_data
from tests.support.reports import report_json
from tests.support.runs import write_run


@pytest.mark.slow
@pytest.mark.parametrize("name", GENERATED_STARTER)
def test_dummy_baseline_and_a_careful_solution_end_at_different_medals(name, tmp_path):
    prepared = DataDir(starter_data(name)).require(Catalog().get(name))
    definition = read_definition(prepared.private / "definition" / name / "generated.json")

    grades = grades_of(prepared, definition, ["dummy", "baseline", "careful"], tmp_path)

    assert [medal_of(grade) for grade in grades.values()] == ["none", "bronze", "gold"]


def test_a_run_on_the_three_competitions_of_the_first_release_is_still_on_the_starter_suite(tmp_path):
    run = write_run(tmp_path / "run", {f"starter-{name}": ["gold"] for name in ("breast-cancer", "diabetes", "digits")})

    assert report_json(run)["suites"]["starter"]["gold_medal"]["mean"] == 100
