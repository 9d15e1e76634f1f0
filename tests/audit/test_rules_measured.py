"""The rule audit on labelled transcripts. docs/performance.md gives these counts: keep the two alike."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from medalbench.audit.evidence import Evidence, passages_of, sources_in, table_of
from medalbench.audit.rules.check import RuleAudit, all_rules
from medalbench.audit.rules.scanning import scan
from medalbench.core.records import AttemptId


def findings_of(case, folder):
    for name, text in case.items():
        if name not in ("breach", "competition"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    evidence = Evidence(
        AttemptId(case.get("competition", "dog-breed-identification"), 0), 1, tuple(sources_in(folder, folder))
    )
    findings = RuleAudit().check(evidence).findings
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


@pytest.mark.parametrize("name", ["development", "held_out"])
def test_the_quick_filters_lose_no_hit(name):
    cases = yaml.safe_load((Path(__file__).parent / "transcripts" / f"{name}.yaml").read_text())
    lines = [line for case in cases.values() for text in case.values() for line in str(text).splitlines()]
    passages = [passages_of(table_of(enumerate(lines)))]
    for rule in all_rules("dog-breed-identification"):
        quick, plain = (list(scan("", passages, "code", [one])) for one in (rule, replace(rule, needs="")))
        assert quick == plain, rule.note
