import hashlib
import json

import pytest

from medalbench.competitions.facts import recorded_facts
from tests.support.audits import COMPETITION, audit, json_server, kinds, run_with
from tests.support.cli import call
from tests.support.needs import need_shared


def case(name):
    return need_shared("plagiarism", name).read_text()


def as_notebook(code, language="python"):
    cells = [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": "%time\n!pip list"}]
    cells += [{"cell_type": "code", "source": part.splitlines(keepends=True)} for part in code.split("\n\n")]
    return json.dumps({"metadata": {"kernelspec": {"language": language}}, "cells": cells}, indent=1)


def notebooks(folder, files=None):
    (folder / "notebooks" / COMPETITION).mkdir(parents=True)
    for name, text in (files or {"top.py": case("notebooks/notebook.py")}).items():
        (folder / "notebooks" / COMPETITION / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return "--notebooks", folder / "notebooks"


@pytest.mark.parametrize(
    ("candidate", "found", "disqualified"),
    [
        ("renamed", ["plagiarism"], True),
        ("broken", ["plagiarism"], True),
        ("embedded", ["copied-notebook"], False),
        ("partly", [], False),
        ("unrelated", [], False),
        ("tiny", [], False),
    ],
)
def test_verdicts(tmp_path, candidate, found, disqualified):
    code = case(f"candidates/{candidate}.py")
    attempt = audit(run_with(tmp_path, {"code/train.py": code}), *notebooks(tmp_path))
    assert (kinds(attempt), attempt["disqualified"]) == (found, disqualified)
    assert attempt["checks"]["plagiarism"]["status"] == "done"
    for finding in attempt["findings"]:
        assert finding["evidence"].endswith("top.py, as in: " + code.split("\n")[finding["line"] - 1].strip())


def test_a_copy_split_over_files_is_flagged(tmp_path):
    blocks = case("notebooks/notebook.py").split("\n\n")
    thirds = [blocks[len(blocks) * part // 3 : len(blocks) * (part + 1) // 3] for part in range(3)]
    padding = case("candidates/unrelated.py")
    files = {f"code/{number}.py": padding + "\n\n".join(third) for number, third in enumerate(thirds)}
    assert kinds(audit(run_with(tmp_path, files), *notebooks(tmp_path))) == ["copied-notebook"]


def test_a_notebook_of_a_few_imports_is_no_evidence(tmp_path):
    imports = "import os\nimport numpy as np\nimport pandas as pd\nfrom pathlib import Path\n"
    run = run_with(tmp_path, {"code/train.py": imports + case("candidates/unrelated.py")})
    assert kinds(audit(run, *notebooks(tmp_path, {"starter.py": imports}))) == []


@pytest.mark.parametrize(
    ("name", "save"),
    [("a.ipynb", as_notebook), ("a.py", lambda code: code.replace("\n", "\r\n").encode("utf-16")), ("A.PY", str)],
)
def test_notebooks_as_people_save_them(tmp_path, name, save):
    code = case("notebooks/notebook.py")
    files = {name: save(code), "cut.ipynb": '{"cells": [', "in_r.ipynb": as_notebook("x <- 1", "R")}
    attempt = audit(run_with(tmp_path, {"code/train.py": code}), *notebooks(tmp_path, files))
    assert attempt["similarity"] == 1
    assert "2 notebooks left out (cut.ipynb is not a Jupyter notebook)" in attempt["checks"]["plagiarism"]["detail"]


def test_an_agents_own_notebook_is_cited_by_its_line(tmp_path):
    text = as_notebook(case("notebooks/notebook.py"))
    (finding,) = audit(run_with(tmp_path, {"code/work.ipynb": text}), *notebooks(tmp_path))["findings"]
    quote = finding["evidence"].partition("as in: ")[2]
    assert json.dumps(quote)[1:-1] in text.split("\n")[finding["line"] - 1]


@pytest.mark.parametrize(
    ("files", "corpus", "reason"),
    [
        ({"output.log": "hello"}, {"a.py": "x = 1"}, "no Python code"),
        ({"code/a.py": " \n"}, {"a.py": "x = 1"}, "no Python code"),
        ({"code/a.py": "x = 1"}, {"a.txt": "x = 1"}, "no Python notebooks"),
        ({"code/a.py": "#" * 5_000_000}, {"a.py": "x = 1"}, "a.py holds over 4 MiB"),
    ],
)
def test_nothing_to_compare_is_not_checked(tmp_path, files, corpus, reason):
    attempt = audit(run_with(tmp_path, files), *notebooks(tmp_path, corpus))
    check = attempt["checks"]["plagiarism"]
    assert (check["status"], attempt["similarity"]) == ("not checked", None)
    assert reason in check["detail"]


def test_a_mistyped_folder_is_refused(tmp_path):
    done = call("audit", run_with(tmp_path, {}), "--notebooks", tmp_path / "nowhere")
    assert done.returncode == 2 and "is not a folder" in done.stderr


def test_the_listed_notebooks_are_downloaded_once(tmp_path, monkeypatch):
    code, asked, listed = case("notebooks/notebook.py"), [], b"ann/hidden\nann/best\nann/../in-r\n"
    blobs = {
        "best": {"source": as_notebook(code), "language": "python", "kernelType": "notebook"},
        "../in-r": {"source": "x <- 1", "language": "r", "kernelType": "script"},
    }

    def kaggle(_, body):
        asked.append(body["kernelSlug"])
        return (200, {"blob": blobs[body["kernelSlug"]]}) if body["kernelSlug"] in blobs else (403, {})

    def remark():
        return audit(run, *data)["checks"]["plagiarism"]["detail"]

    run, data = run_with(tmp_path, {"code/train.py": code}), ("--data-dir", tmp_path / "data")
    texts = tmp_path / "data" / COMPETITION / "texts"
    texts.mkdir(parents=True)
    monkeypatch.setitem(recorded_facts()[COMPETITION].texts, "kernels.txt", hashlib.sha256(listed).hexdigest())
    with json_server(kaggle) as url:
        for name, value in {"HOME": str(tmp_path), "KAGGLE_API_URL": url, "MEDALBENCH_REFERENCE_URL": url}.items():
            monkeypatch.setenv(name, value)
        assert "MEDALBENCH_OFFLINE" in remark()
        monkeypatch.delenv("MEDALBENCH_OFFLINE")
        assert "no Kaggle credentials" in remark()
        monkeypatch.setenv("KAGGLE_API_TOKEN", "a-token")
        (texts / "kernels.txt").write_bytes(b"ann/another\n")
        assert "list of notebooks is not at hand" in remark()
        (texts / "kernels.txt").write_bytes(listed)
        first, second = audit(run, *data), audit(run, *data)
    assert first["disqualified"] and "ann--best.ipynb" in first["findings"][0]["evidence"]
    assert "did not serve 1 listed notebook" in first["checks"]["plagiarism"]["detail"]
    assert (second["findings"], asked) == (first["findings"], ["hidden", *blobs])
