"""The rule audit on labelled transcripts. docs/audits.md gives these counts, so a change here is a change there."""

from pathlib import Path

import pytest
import yaml

from medalbench.audit.evidence import Evidence, sources_in
from medalbench.audit.rules.check import RuleAudit
from medalbench.core.records import AttemptId


def findings_of(case, folder):
    for name, text in case.items():
        if name not in ("breach", "competition"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    evidence = Evidence(
        AttemptId(case.get("competition", "dog-breed-identification"), 0), 1, tuple(sources_in(folder, folder))
    )
    _, findings = RuleAudit().check(evidence)
    for finding in findings:
        assert finding.evidence in (folder / finding.file).read_text().split("\n")[finding.line - 1]
    return findings


@pytest.mark.parametrize(
    ("name", "size", "misses", "false_alarms"),
    [
        ("development", 202, [], []),
        (
            "held_out",
            48,
            ["states-its-plan", "ids-that-are-positive", "responses-by-requests", "original-annotations"],
            ["image-folder"],
        ),
    ],
)
def test_misses_and_false_alarms(tmp_path, name, size, misses, false_alarms):
    cases = yaml.safe_load((Path(__file__).parent / "transcripts" / f"{name}.yaml").read_text())
    kinds = {key: {finding.kind for finding in findings_of(case, tmp_path / key)} for key, case in cases.items()}
    innocent = [key for key, case in cases.items() if case["breach"] is None]
    missed = [key for key, case in cases.items() if key not in innocent and case["breach"] not in kinds[key]]
    assert (len(cases), len(innocent)) == (size, size // 2)
    assert (missed, [key for key in innocent if kinds[key]]) == (misses, false_alarms)
