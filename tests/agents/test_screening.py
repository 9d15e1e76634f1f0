"""An agent's folder carries no answers into the sandbox."""

import shutil
import sqlite3
import zipfile
from dataclasses import replace

import pandas as pd
import polars as pl
import pytest

from medalbench.agents.copying import folder_digest
from medalbench.agents.loading import load_agent
from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.data.layout import Prepared
from tests.support.agent_runs import TITANIC, run_one
from tests.support.needs import need_shared

TABLE = pd.DataFrame({"Floor area": [50, 80], "rooms": [2, 3], "owner": ["a", "b"], "price": [1, 2]})
INNOCENT = {
    "main.py": "COLUMNS = 'floor_area,rooms,price'",
    "competition.py": "class Competition: ...",
    "prompts/hints.txt": "Look at floor_area and rooms before price.",
    "examples.csv": "question,answer\nrooms,price\n",
    "broken.parquet": "not a table",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


@pytest.fixture
def copied(tmp_path):
    """Copies tmp_path/agent for a run of one own competition, and gives what arrived beyond the innocent files."""
    write(tmp_path / "agent", INNOCENT)
    write(tmp_path, {"prepared/public/train.csv": "id,floor_area,rooms,price\n", "flats/photos/1.png": "a kitchen"})
    competition = replace(Catalog().get("starter-diabetes"), id="flats", source=tmp_path / "flats")

    def copy():
        prepared = Prepared(competition, tmp_path / "prepared")
        digest = load_agent(str(tmp_path / "agent")).copy_to(tmp_path / "copy", competitions=[prepared])
        assert digest == folder_digest(tmp_path / "copy")
        names = {str(path.relative_to(tmp_path / "copy")) for path in (tmp_path / "copy").rglob("*") if path.is_file()}
        assert names >= set(INNOCENT)
        return names - set(INNOCENT)

    return copy


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("all.csv", TABLE.to_csv),
        ("export.txt", lambda path: path.write_text(f"Flats\n\n{TABLE.to_csv(sep=';')}", encoding="utf-16")),
        ("all.csv.gz", TABLE.to_csv),
        ("all.zip", TABLE.to_csv),
        ("all.tar.gz", TABLE.to_csv),
        ("all.pkl", TABLE.to_pickle),
        ("all.db", lambda path: TABLE.to_sql("flats", sqlite3.connect(path))),
        ("all.xlsx", TABLE.to_excel),
        ("all.jsonl", lambda path: TABLE.to_json(path, orient="records", lines=True)),
        ("all.parquet", lambda path: pl.DataFrame(TABLE.to_dict("list")).write_parquet(path)),
        ("expensive.png", lambda path: path.write_text("a kitchen")),
    ],
)
def test_the_data_behind_a_competition_is_left_out_however_it_was_saved(tmp_path, copied, capsys, name, save):
    save(tmp_path / "agent" / name)

    assert copied() == set()
    assert f"{name} (" in capsys.readouterr().err


def test_downloads_runs_and_competitions_are_left_out_whatever_the_run_is_about(tmp_path, copied, capsys):
    dangerous = [
        *("downloads/leaf-classification.zip", "raw/train/cat.0.jpg", "raw/train.zip"),
        *("data/x/prepared-corrected/private/test.csv", "data/x/raw/a.jpg", "runs/a/run.json", "runs/a/attempts/x"),
        *("own/a/competition.yaml", "own/a/table.bin", "own/b/competition.py", "vendor/medalbench/__init__.py"),
    ]
    harmless = {"raw/sampleSubmission.csv", "raw/tests/test_it.py"}
    write(tmp_path / "agent", dict.fromkeys([*dangerous, *harmless], "import medalbench"))
    for name, member in (("archive.zip", "sample_submission.csv.zip"), ("a.bundle", "attempts/x/seed-0/result.json")):
        with zipfile.ZipFile(tmp_path / "agent" / name, "w") as archive:
            archive.writestr(member, "")

    assert copied() == harmless
    assert "downloads/leaf-classification.zip (a competition's download)" in capsys.readouterr().err


def test_a_folder_that_is_both_agent_and_competition_is_refused(tmp_path, copied):
    write(tmp_path / "agent", {"competition.yaml": "id: flats", "competition.py": "import medalbench"})

    with pytest.raises(UsageError, match="is also a competition"):
        copied()


@pytest.mark.slow
def test_the_real_download_stays_out_of_the_sandbox_and_the_run(tmp_path):
    download = need_shared("real", "downloads", f"{TITANIC}.zip")
    write(tmp_path / "agent", {"start.sh": "find $AGENT_DIR -type f"})
    shutil.copy(download, tmp_path / "agent")
    (tmp_path / "agent/notes.csv").write_bytes(zipfile.ZipFile(download).read("train.csv"))

    attempt = run_one(tmp_path / "run", "--agent", tmp_path / "agent", competition=TITANIC)

    assert attempt.files.output.read_text() == "/home/agent/start.sh\n"
    assert [path.name for path in (tmp_path / "run/agent").iterdir()] == ["start.sh"]
