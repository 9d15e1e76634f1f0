import json
import subprocess
import sys

import pytest

from medalbench.catalog import Catalog, Selection
from medalbench.core.errors import UsageError
from tests.support.cli import call
from tests.support.data import starter_data


def test_the_suites():
    sizes = {name: len(Catalog().suite(name)) for name in ("low", "medium", "high", "split75", "dev", "systemcard")}

    assert sizes == {"low": 22, "medium": 38, "high": 15, "split75": 75, "dev": 7, "systemcard": 30}
    assert len(Catalog().select(Selection(all=True))) == 82
    assert Catalog().select(Selection(lite=True, suites=["low"])) == Catalog().suite("low")


@pytest.mark.parametrize(
    "content",
    [
        b"AI4Code\nspaceship-titanic\n",
        b"\xef\xbb\xbfAI4Code \r\n\r\n\tspaceship-titanic",
        "AI4Code\r\nspaceship-titanic\r\n".encode("utf-16"),
        b"ai4code\rSpaceship-Titanic\rAI4Code\r",
        b"# ours\nAI4Code  # notebooks\n// more\nspaceship-titanic\n",
        b'competition_id;\n"AI4Code";\n"spaceship-titanic";\n',
        b'["AI4Code", "spaceship-titanic"]',
        b"- AI4Code\n2. https://www.kaggle.com/competitions/spaceship-titanic/data\n",
    ],
)
def test_id_lists_as_people_type_them(tmp_path, content):
    (tmp_path / "ids.txt").write_bytes(content)

    assert Catalog().select(Selection(list_file=tmp_path / "ids.txt")) == ["AI4Code", "spaceship-titanic"]


def test_a_mistyped_id_in_a_list_gets_its_line_and_the_nearest_name(tmp_path):
    (tmp_path / "ids.txt").write_text("AI4Code\n\nspaceship-titanik\n")

    with pytest.raises(UsageError, match=r"line 3: .*Did you mean spaceship-titanic"):
        Catalog().select(Selection(list_file=tmp_path / "ids.txt"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["prepare", "-c", "titanic"], "Did you mean spaceship-titanic?"),
        (["prepare", "--suite", "lwo"], "Did you mean low?"),
        (["prepare"], "No competition is selected"),
        (["prepare", "--list", "absent.txt"], "Cannot read the list"),
        (["prepare", "--lite", "--edition", "v3"], "Choose from: v1, corrected"),
        (["grade-sample", "a.csv", "../../etc"], "medalbench list"),
        (["grad"], "Did you mean grade"),
    ],
)
def test_a_wrong_call_exits_with_2_and_the_next_step(arguments, said):
    done = call(*arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_list_shows_sizes_metrics_flaws_and_what_is_prepared():
    data = starter_data("starter-diabetes")

    listed = {entry["id"]: entry for entry in json.loads(call("list", "--json", "--data-dir", data).stdout)}
    table = call("list", "--data-dir", data).stdout

    assert len(listed) == 87
    assert listed["starter-diabetes"]["prepared"] and not listed["AI4Code"]["prepared"]
    assert (listed["AI4Code"]["complexity"], listed["AI4Code"]["size_gb"]) == ("medium", 2.16)
    assert "leak" not in [flaw["kind"] for flaw in listed["random-acts-of-pizza"]["flaws"]]
    assert all(competition_id in table for competition_id in listed)
    assert "low: 22 competitions, 158 GB" in table


def test_grading_imports_one_competition_and_nothing_heavy():
    data = starter_data("starter-diabetes")
    sample = data / "starter-diabetes/prepared/public/sample_submission.csv"
    script = "import sys, medalbench.cli\ntry: medalbench.cli.main()\nfinally: print(*sys.modules, file=sys.stderr)"

    done = subprocess.run(
        [sys.executable, "-c", script, "grade-sample", sample, "starter-diabetes", "--data-dir", data],
        capture_output=True,
        text=True,
    )

    modules = set(done.stderr.split())
    assert json.loads(done.stdout)["status"] == "graded"
    assert not modules & {"pandas", "sklearn", "scipy", "httpx", "aiohttp", "matplotlib", "PIL", "rich"}
    assert not any("spaceship" in module or "starter_digits" in module for module in modules)
