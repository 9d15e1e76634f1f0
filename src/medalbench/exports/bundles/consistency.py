"""Whether a bundle's files, set-up, results and audits agree with each other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version

from medalbench.agents.copying import agent_digest
from medalbench.audit.plagiarism.check import DISQUALIFYING_SIMILARITY
from medalbench.audit.rules.check import RuleResult
from medalbench.core.files import DamagedFileError
from medalbench.core.quantities import format_duration
from medalbench.core.records import AttemptId
from medalbench.core.text import counted
from medalbench.exports.bundles.packing import shows_alteration
from medalbench.exports.bundles.unpacking import Inspection
from medalbench.gateway.events import Validation, read_events, read_usage
from medalbench.runner.preset import departures
from medalbench.store.files import lasting_files, name_of, tries_of
from medalbench.store.layout import TryDir, numbered_files
from medalbench.store.reader import Attempt, Run, read_if_whole
from medalbench.store.records import Plan, Result, Start
from medalbench.store.reviews import Audit, AuditFinding, Review, load_records, summarise_audits

# Ending an agent's processes can take a while after the deadline.
_LATE_SECONDS = 60


def check_files(bundle: Inspection) -> None:
    listed, found = bundle.manifest.files, bundle.digests
    for name in sorted(listed.keys() | found.keys()):
        if name not in found:
            bundle.problem(name, "This file is listed, and is not in the bundle.")
        elif name not in listed:
            bundle.problem(name, "This file was added after the bundle was made.")
        elif listed[name] != found[name]:
            bundle.problem(name, "This file was changed after the bundle was made.")
    for name, reason in bundle.manifest.altered.items():
        if name in found and shows_alteration(bundle.root / name):
            bundle.note(name, f"Altered in packing: {reason}.")
            bundle.altered.add(name)
        else:
            bundle.problem(name, "This file is said to be altered in packing, and shows no sign of that.")


def check_setup(bundle: Inspection, run: Run) -> None:
    record, identity = run.record, run.identity
    if not record.identity_is_intact():
        text = "The set-up (agent, models, competitions, seeds or limits) is not the one that was hashed at the start."
        bundle.mismatch("run.json", text, run.path / "run.json")
    if bundle.manifest.identity_digest != record.identity_digest:
        bundle.problem("run.json", "The bundle was made from a run with another set-up.")
    for name in sorted(record.competitions.keys() ^ set(identity.competitions)):
        bundle.problem(name, "The set-up and the record of data disagree on whether this competition was run.")
    if len(set(identity.competitions)) < len(identity.competitions):
        bundle.problem("run.json", "The set-up lists a competition twice.")
    if agent_digest(_of_the_agent(bundle.digests), _of_the_agent(bundle.manifest.links)) != identity.agent.digest:
        bundle.mismatch("agent", "These are not the agent's files that the run started with.", run.path / "agent")
    for name in sorted(bundle.digests.keys() - {name_of(path, run.path) for path in lasting_files(run)}):
        bundle.problem(name, "This file is no part of a run's record, or its attempt is left out of the set-up.")
    _check_departures(bundle, run)
    _check_for_copies(bundle, run)


def _check_departures(bundle: Inspection, run: Run) -> None:
    """Reports derive the departures anew. A stored list that lacks one shows that run.json was edited."""
    record = run.record
    with_machine, without = (departures(run.identity, record.competitions, one) for one in (record.hardware, None))
    if omitted := sorted((_topics(with_machine) & _topics(without)) - _topics(record.departures)):
        # Another version of medalbench may know other departures.
        report = bundle.problem if record.versions.get("medalbench") == version("medalbench") else bundle.unchecked
        report("run.json", f"Its list of departures from the paper leaves out: {', '.join(omitted)}.")
    for name, data in record.competitions.items():
        if data.description not in (run.identity.description, "brief"):
            bundle.problem(name, f"Its description is {data.description}, and the run's is {run.identity.description}.")


def _topics(departures: Iterable[str]) -> set[str]:
    return {departure.partition(":")[0] for departure in departures}


def check_attempt(bundle: Inspection, run: Run, attempt: Attempt) -> None:
    for damage in attempt.damage:
        bundle.problem(attempt.name, damage.replace(f"{bundle.root}/", ""))
    result, files = attempt.result, attempt.files
    if not attempt.finished:
        bundle.problem(
            attempt.name, "This attempt was planned and has no final result: it was removed, or never ended."
        )
    if result is None or files is None:
        return
    if (stated := AttemptId(result.competition_id, result.seed)) != attempt.id:
        bundle.problem(attempt.name, f"Its result is that of {stated.name}.")
    if result.identity_digest != run.record.identity_digest:
        bundle.problem(attempt.name, "Its result was made under another set-up than the one in run.json.")
    limits = run.identity.limits
    if result.seconds > limits.time_seconds + limits.grace_seconds + _LATE_SECONDS:
        bundle.problem(attempt.name, f"It ran for {format_duration(result.seconds)}, past the time limit.")
    if result.usage != read_usage(files.events):
        bundle.mismatch(
            attempt.name, "Its tokens, cost, validations or hosts differ from its events.jsonl.", files.events
        )
    _check_history(bundle, attempt, result, files)
    _check_submissions(bundle, attempt, result, files)
    if result.usage.validations and not run.identity.scored_submissions and _saw_scores(files):
        bundle.problem(attempt.name, "Its events show test scores, and the set-up states no scored submissions.")


def _saw_scores(files: TryDir) -> bool:
    with suppress(DamagedFileError):
        return any(isinstance(event, Validation) and event.score is not None for event in read_events(files.events))
    return False


def _check_history(bundle: Inspection, attempt: Attempt, result: Result, files: TryDir) -> None:
    """Every try but the last was given up for a recorded reason, and numbered records have no gaps."""
    if read_if_whole(files.end, Result) != result:
        bundle.problem(attempt.name, f"Its result.json differs from try-{files.number}/end.json, the try's own copy.")
    tries = [one.number for one in tries_of(attempt)]
    reasons = {restart.try_number: restart.kind for restart in result.restarts}
    if files.number != len(tries) or tries != [*reasons, files.number]:
        bundle.problem(attempt.name, f"Its tries {tries[:20]} are not those that its result accounts for.")
    for number in tries[:-1]:
        earlier = read_if_whole(attempt.directory.try_dir(number).end, Result)
        if earlier and earlier.outcome != "harness_error" and reasons.get(number) != "redo":
            bundle.problem(attempt.name, f"Try {number} had a final result, and was replaced without a recorded redo.")
    for folder in (attempt.directory.grades, attempt.directory.reviews):
        if (records := numbered_files(folder)) and records[-1].stem != str(len(records)):
            bundle.problem(attempt.name, f"A record was removed from its {folder.name}/ folder.")
    if result.outcome == "cancelled":
        bundle.note(attempt.name, result.detail)
    if result.restarts:
        bundle.note(attempt.name, f"It was started again ({', '.join(reasons.values())}).")


def _check_submissions(bundle: Inspection, attempt: Attempt, result: Result, files: TryDir) -> None:
    digest = bundle.digest_of(files.submission)
    if digest != result.submission_digest:
        text = "Its submission is not the file that was graded." if digest else "Its submission was removed."
        bundle.mismatch(attempt.name, text, files.submission)
    for stated in sorted({snapshot.digest for snapshot in attempt.snapshots if snapshot.digest}):
        if not stated.isalnum() or bundle.digest_of(files.snapshot(stated)) != stated:
            bundle.mismatch(
                attempt.name, f"Its snapshot {stated[:12]} was changed or removed.", files.snapshot("any").parent
            )
    moments = [
        [(one.seconds, one.digest, one.tokens, one.cost) for one in graded.snapshots] for graded in (attempt, result)
    ]
    if moments[0] != moments[1]:
        bundle.problem(attempt.name, "Its later grading has other snapshots than its result.")


def _check_for_copies(bundle: Inspection, run: Run) -> None:
    """A good seed copied over a bad one keeps its times."""
    first: dict[tuple[str, str, str, float], str] = {}
    for attempt in run.attempts:
        if result := attempt.result:
            times = attempt.competition_id, result.started_at, result.ended_at, result.seconds
            if first.setdefault(times, attempt.name) != attempt.name:
                bundle.problem(
                    attempt.name, f"It began and ended at the same moments as {first[times]}: one is a copy."
                )


def _of_the_agent(by_name: dict[str, str]) -> dict[str, str]:
    return {name.removeprefix("agent/"): value for name, value in by_name.items() if name.startswith("agent/")}


def check_plans(bundle: Inspection, run: Run) -> None:
    """Check that the run is still the one that its tries were started for. One unedited try is enough."""
    seen_in: dict[tuple[str, str], str] = {}
    for attempt in run.attempts:
        with bundle.reading(attempt.name):
            for plan in _plans_of(bundle, attempt):
                if plan.attempt != attempt.name:
                    bundle.problem(attempt.name, f"It was started as {plan.attempt}, and was moved or copied here.")
                for change in _changes(plan, Plan.of(run.record, attempt.name, plan.competitions)):
                    seen_in.setdefault(change, attempt.name)
    for (where, text), attempt_name in seen_in.items():
        bundle.problem(where, f"{text} See the start.json of {attempt_name}.")


def _plans_of(bundle: Inspection, attempt: Attempt) -> Iterator[Plan]:
    for files in tries_of(attempt):
        start = read_if_whole(files.start, Start)
        if start and start.plan:
            yield start.plan
        elif attempt.result and files.number == attempt.result.try_number:
            bundle.problem(attempt.name, f"The run's plan is missing from try-{files.number}/start.json.")


def _changes(then: Plan, now: Plan) -> Iterator[tuple[str, str]]:
    if then.seeds > now.seeds:
        seeds = f"seed-{now.seeds}" + (f" to seed-{then.seeds - 1}" if then.seeds > now.seeds + 1 else "")
        yield seeds, f"Removed: the run started with {counted(then.seeds, 'seed')}, and the bundle has {now.seeds}."
    for name in sorted(set(then.competitions) - set(now.competitions)):
        yield name, "Removed: the run started with this competition, and the bundle lacks it."
    if then.identity_digest != now.identity_digest:
        yield "run.json", f"The run started with another set-up, sha256:{then.identity_digest}."
    if then.data_digest not in ("", now.data_digest):
        yield "run.json", "The run started with other answers, splits or descriptions than it now records."


class AuditCheck:
    def __init__(self, bundle: Inspection, run: Run) -> None:
        self._bundle, self._run = bundle, run
        self._records: dict[str, list[Audit | Review]] = {}
        for attempt in run.attempts:
            with bundle.reading(attempt.name):
                self._records[attempt.name] = load_records(attempt.directory.path) if attempt.reviewed else []
        audits = (record for records in self._records.values() for record in records if isinstance(record, Audit))
        self._last_audit = max((audit.created_at for audit in audits), default="")

    def check(self, attempt: Attempt, rules: RuleResult) -> None:
        if attempt.result is None or attempt.files is None or attempt.name not in self._records:
            return
        records = self._records[attempt.name]
        all_audits = [record for record in records if isinstance(record, Audit)]
        audits = [audit for audit in all_audits if audit.try_number == attempt.files.number]
        known = {finding.id for audit in all_audits for finding in audit.findings}
        if any(isinstance(record, Review) and record.finding_id not in known for record in records):
            self._bundle.problem(attempt.name, "It has a review of a finding that none of its audits holds.")
        if attempt.result.ended_at < self._last_audit and all(one.created_at != self._last_audit for one in audits):
            self._bundle.problem(
                attempt.name, "The run's last audit is missing here: it was removed, or was cut short."
            )
        if any(audit.identity_digest != self._run.record.identity_digest for audit in all_audits):
            self._bundle.problem(attempt.name, "It was audited under another set-up than the one in run.json.")
        if any(audit.files_digest != rules.files_digest for audit in audits):
            text = "Its code, logs or events are not those that were audited."
            self._bundle.mismatch(attempt.name, text, attempt.files.path)
        for audit in audits:
            above = (audit.similarity or 0) > DISQUALIFYING_SIMILARITY
            marks = {finding.disqualifies for finding in audit.findings if finding.kind == "plagiarism"}
            if marks != ({True} if above else set()):
                self._bundle.problem(
                    attempt.name, f"Its audit's similarity, {audit.similarity}, and findings disagree."
                )
        self._compare_findings(attempt, rules.findings, audits)
        for finding in summarise_audits(audits, [record for record in records if isinstance(record, Review)]).findings:
            if finding.review and finding.state == "cleared":
                cleared = "Its disqualification for" if finding.disqualifies else "A finding of"
                text = f"{cleared} {finding.kind} was cleared by {finding.review.reviewer}: {finding.review.reason}"
                self._bundle.note(attempt.name, text)
            elif finding.state == "open" and not finding.disqualifies:
                text = f"Its finding of {finding.kind} has no review. One that confirmed it may have been removed."
                self._doubt(attempt, text)

    def _doubt(self, attempt: Attempt, text: str) -> None:
        """A possible disqualification leaves a figure unchecked only if the attempt has a place to lose."""
        placed = attempt.grade and (attempt.grade.any_medal or attempt.grade.above_median)
        (self._bundle.unchecked if placed else self._bundle.note)(attempt.name, text)

    def _compare_findings(self, attempt: Attempt, found: Iterable[AuditFinding], audits: list[Audit]) -> None:
        """Another version of medalbench has other rules, so its audits are not held to ours."""
        stored = {finding.id for audit in audits for finding in audit.findings}
        kinds = Counter(finding.kind for finding in found if finding.id not in stored)
        if not kinds:
            return
        text = f"The rules give {counted(kinds.total(), 'finding')} that no stored audit holds ({', '.join(kinds)})."
        if any(audit.medalbench_version == version("medalbench") for audit in audits):
            self._bundle.mismatch(
                attempt.name, text, attempt.directory.path, self._run.path / "agent", self._run.path / "run.json"
            )
        else:
            self._doubt(attempt, text)
