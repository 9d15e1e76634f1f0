import json
import re
import shutil

import pytest

from medalbench.catalog import Catalog
from medalbench.episode.spec import CompetitionRecord, Limits
from medalbench.exports.board.standings import Candidate, standings
from medalbench.exports.bundles.unpacking import Remark
from medalbench.exports.bundles.verification import Verification
from medalbench.results.loading import evaluation_of_run
from medalbench.results.report import summarise
from medalbench.store.reader import load_run
from tests.support.bundles import DIABETES, SEED_0, edit_result
from tests.support.cli import call, medalbench
from tests.support.data import starter_data
from tests.support.needs import need_program
from tests.support.reports import printed
from tests.support.runs import write_run

TWENTY = [f"c{number}" for number in range(20)]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_a_board_ranks_the_honest_rejects_the_forged_and_sets_scored_submissions_apart(tmp_path):
    need_program("bwrap")
    data, out = starter_data(DIABETES), tmp_path / "board"
    agent = ["--command", "cp data/sample_submission.csv submission/submission.csv", "-c", DIABETES]
    for name, flags in [("honest", []), ("scored", ["--scored-submissions", 2])]:
        done = medalbench("run", *agent, *flags, "--out", tmp_path / name, "--data-dir", data)
        assert done.returncode == 0, done.stderr
    forged = shutil.copytree(tmp_path / "honest", tmp_path / "forged", symlinks=True)
    gold = {"score": 1.0, "any_medal": True, "gold_medal": True, "above_median": True}
    edit_result(forged, SEED_0, lambda result: result["grade"].update(gold))
    bundles = [tmp_path / f"{name}.zip" for name in ("forged", "honest", "scored")]
    for bundle in bundles:
        printed("bundle", bundle.with_suffix(""), bundle)
    again = shutil.copy(bundles[1], tmp_path / "again.zip")

    text = printed("board", *bundles, again, "--out", out, "--data-dir", data)

    board = json.loads((out / "board.json").read_text())
    ((honest,),), (scored,) = [group["entries"] for group in board["groups"]], board["apart"]
    assert (honest["name"], honest["rank"], scored["name"], scored["rank"]) == ("honest", 1, "scored", None)
    assert scored["reasons"] == ["It ran a variant of the task: 2 scored submissions."]
    causes = {entry["name"]: " ".join(entry["reasons"]) for entry in board["rejected"]}
    assert list(causes) == ["forged", "again"]
    assert "score is stated as 1.0" in causes["forged"] and "same run as honest" in causes["again"]
    assert "1. honest: 0.00%" in text
    page = (out / "index.html").read_text()
    links = [link for link in re.findall(r'href="([^"]+)"', page) if not link.startswith("data:")]
    assert len(links) == 8 and all((out / link).is_file() for link in links)
    assert (out / honest["evidence"]["bundle"]).read_bytes() == bundles[1].read_bytes()
    assert "score is stated as 1.0" in page


def candidate(folder, name, medals, remarks=(), **identity):
    verdicts = {competition: ["gold" if at < medals else "none"] for at, competition in enumerate(TWENTY)}
    evaluation = evaluation_of_run(load_run(write_run(folder / name, verdicts, **identity)))
    verification = Verification(
        consistent=True,
        bundle_digest="0" * 64,
        identity_digest="0" * 64,
        identity=None,
        figures=None,
        graded_again=len(TWENTY),
        problems=[],
        not_graded=list(remarks),
        not_checked=[],
        notes=[],
    )
    return Candidate(verification, evaluation, summarise(evaluation, Catalog()), {})


def test_entries_that_the_data_cannot_separate_are_tied(tmp_path):
    medals = {"weak": 2, "middle": 8, "strong": 14, "strongest": 15}
    (group,), apart = standings([candidate(tmp_path, name, count) for name, count in medals.items()])
    assert not apart
    assert [(entry.name, entry.rank, entry.tied_with) for entry in group.entries] == [
        ("strongest", 1, ("middle", "strong")),
        ("strong", 1, ("middle", "strongest")),
        # Alone, seven more medals would count as a difference (p = 0.016). Among six pairs they do not.
        ("middle", 1, ("strong", "strongest", "weak")),
        ("weak", 3, ("middle",)),
    ]


@pytest.mark.parametrize(
    ("other", "groups"),
    [
        ({"models": ("large",), "limits": Limits(max_cost=5)}, 1),
        ({"limits": Limits(time_seconds=60)}, 2),
        ({"limits": Limits(gpus=1)}, 2),
        ({"network": "open"}, 2),
        ({"edition": "corrected"}, 2),
        ({"competition": CompetitionRecord(data_digest="other")}, 2),
    ],
)
def test_only_comparable_setups_share_a_table(tmp_path, other, groups):
    assert len(standings([candidate(tmp_path, "a", 1), candidate(tmp_path, "b", 1, **other)])[0]) == groups


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"train_rows": 100}, "100 training rows"),
        ({"interactive": True}, "step by step"),
        ({"sandbox": "none"}, "without a sandbox"),
        ({"remarks": [Remark("c0/seed-0", "No answers.")]}, "could not be graded again"),
    ],
)
def test_what_is_not_the_benchmark_or_not_verified_is_never_ranked(tmp_path, other, reason):
    groups, (entry,) = standings([candidate(tmp_path, "a", 20, **other)])
    assert (groups, entry.rank) == ((), None)
    assert reason in entry.reasons[0]


def test_a_broken_file_is_rejected_as_text_and_a_strangers_page_is_kept(tmp_path):
    broken = tmp_path / f"{MARKUP}.zip"
    broken.write_text("no zip")
    for _ in range(2):
        assert "not a whole zip" in printed("board", broken, "--out", tmp_path / "board")
    page = (tmp_path / "board/index.html").read_text()
    assert "&lt;img" in page and "<img" not in page and str(tmp_path) not in page
    (tmp_path / "index.html").write_text("mine")
    assert call("board", broken, "--out", tmp_path).returncode == 2
    assert (tmp_path / "index.html").read_text() == "mine"
