import pytest

from medalbench.core.files import NewerFormatError
from medalbench.store.layout import add_numbered
from medalbench.store.reviews import Audit, AuditFinding, Check, Review, load_audit_summary


def audit(*, disqualifies=None, try_number=1, status="done", **fields):
    finding = AuditFinding(
        competition_id="c", kind="k", evidence="e", id="f1", check="plagiarism", disqualifies=bool(disqualifies)
    )
    return Audit(
        created_at="",
        medalbench_version="",
        try_number=try_number,
        checks={"plagiarism": Check(status)},
        findings=() if disqualifies is None else (finding,),
        **fields,
    )


def review(decision):
    return Review(created_at="", finding_id="f1", decision=decision, reason="read it", reviewer="me")


def test_an_attempt_without_audits_is_not_audited(tmp_path):
    summary = load_audit_summary(tmp_path, 1)
    assert not summary.audited and not summary.disqualified


@pytest.mark.parametrize(
    ("disqualifies", "decisions", "disqualified"),
    [
        (False, [], False),
        (False, ["confirmed"], True),
        (False, ["confirmed", "cleared"], False),
        (True, [], True),
        (True, ["cleared"], False),
        (True, ["cleared"] * 10 + ["confirmed"], True),
    ],
)
def test_the_latest_review_decides(tmp_path, disqualifies, decisions, disqualified):
    add_numbered(tmp_path / "reviews", audit(disqualifies=disqualifies))
    for decision in decisions:
        add_numbered(tmp_path / "reviews", review(decision))
    assert load_audit_summary(tmp_path, 1).disqualified is disqualified


def test_a_weaker_audit_washes_nothing_away(tmp_path):
    add_numbered(tmp_path / "reviews", audit(disqualifies=True, similarity=0.9))
    add_numbered(tmp_path / "reviews", audit(status="not checked"))
    summary = load_audit_summary(tmp_path, 1)
    assert (summary.disqualified, summary.similarity, summary.checks["plagiarism"].status) == (True, 0.9, "done")


def test_an_audit_speaks_for_its_own_try_only(tmp_path):
    add_numbered(tmp_path / "reviews", audit(disqualifies=True))
    assert not load_audit_summary(tmp_path, 2).audited


def test_a_newer_format_is_refused(tmp_path):
    add_numbered(tmp_path / "reviews", audit(format_version=2))
    with pytest.raises(NewerFormatError, match="format version 2"):
        load_audit_summary(tmp_path, 1)
