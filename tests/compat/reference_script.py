"""A script for the reference. test_compat.py runs it on medalbench with only its imports changed."""

import json
import sys
from pathlib import Path

from mlebench.data import get_leaderboard, is_dataset_prepared
from mlebench.grade import aggregate_reports, grade_csv, validate_submission
from mlebench.grade_helpers import CompetitionReport
from mlebench.registry import registry
from mlebench.utils import load_answers, read_csv

data, submissions = map(Path, sys.argv[1:])
ours = registry.set_data_dir(data)
found = {"competitions": len(ours.list_competition_ids()), "lite": len(ours.get_lite_competition_ids())}
reports = []
for path in sorted(submissions.glob("*/*.csv")):
    competition = ours.get_competition(path.parent.name)
    report = CompetitionReport.from_dict(grade_csv(path, competition).to_dict())
    reports.append(report)
    valid, message = validate_submission(path, competition)
    score = competition.grader(read_csv(path), load_answers(competition.answers))
    ranking = competition.grader.rank_score(score, get_leaderboard(competition))
    found[competition.id] = [
        competition.name,
        competition.competition_type,
        is_dataset_prepared(competition),
        *(str(file.relative_to(data)) for file in (competition.sample_submission, competition.gold_submission)),
    ]
    found[f"{competition.id}/{path.stem}"] = [
        report.score,
        report.is_lower_better,
        report.gold_threshold,
        valid,
        message[:19],
        score,
        [name for name, value in sorted(ranking.items()) if name.endswith(("_medal", "_median")) and value],
    ]
found["totals"] = {name: value for name, value in aggregate_reports(reports).items() if name.startswith("total")}
print(json.dumps(found, indent=1))
