"""A person's decision on findings."""

from collections.abc import Sequence

from medalbench.audit.auditor import AuditedAttempt, standing_now
from medalbench.core.errors import UsageError, unknown_name
from medalbench.store.layout import add_numbered
from medalbench.store.reader import Run
from medalbench.store.records import now
from medalbench.store.reviews import Decision, Review


def review(
    run: Run, finding_ids: Sequence[str], decision: Decision, reason: str, reviewer: str
) -> list[AuditedAttempt]:
    """Record the decision, on all of the findings or on none, and return the attempts that they belong to."""
    if not reason.strip():
        raise UsageError(
            "A review needs a reason.", 'Add --reason "what you saw", which readers of the result will see.'
        )
    owners = {finding.id: attempt for attempt in run.attempts for finding in standing_now(attempt).findings}
    ids = list(dict.fromkeys(typed.strip().lower() for typed in finding_ids))
    for finding_id in ids:
        if finding_id not in owners:
            raise unknown_name("finding", finding_id, owners, f"List the findings with: medalbench review {run.path}")
    for finding_id in ids:
        record = Review(created_at=now(), finding_id=finding_id, decision=decision, reason=reason, reviewer=reviewer)
        add_numbered(owners[finding_id].directory.reviews, record)
    touched = {owners[finding_id].name: owners[finding_id] for finding_id in ids}
    return [standing_now(attempt) for attempt in touched.values()]
