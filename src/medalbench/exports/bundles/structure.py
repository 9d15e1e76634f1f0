"""Whether a run's files are those that its set-up and its results speak of."""

from medalbench.agents.copying import agent_digest
from medalbench.core.quantities import format_duration
from medalbench.exports.bundles.masking import shows_alteration
from medalbench.exports.bundles.unpacked import Case
from medalbench.gateway.events import read_usage
from medalbench.store.layout import TryDir, names_in, numbered_files, try_numbers
from medalbench.store.reader import Attempt, Run, read_if_whole
from medalbench.store.records import Result

# Ending an agent's processes can take a while after the deadline.
_LATE_SECONDS = 60


def check_files(case: Case) -> None:
    listed, found = case.manifest.files, case.digests
    for name in sorted(listed.keys() | found.keys()):
        if name not in found:
            case.problem(name, "This file is listed, and is not in the bundle.")
        elif name not in listed:
            case.problem(name, "This file was added after the bundle was made.")
        elif listed[name] != found[name]:
            case.problem(name, "This file was changed after the bundle was made.")
    for name, reason in case.manifest.altered.items():
        if name in found and shows_alteration(case.root / name):
            case.note(name, f"Altered in packing: {reason}.")
            case.altered.add(name)
        else:
            case.problem(name, "This file is said to be altered in packing, and shows no sign of that.")


def check_setup(case: Case, run: Run) -> None:
    record, identity = run.record, run.identity
    if identity.digest() != record.identity_digest:
        text = "The set-up (agent, models, competitions, seeds or limits) is not the one that was hashed at the start."
        case.mismatch("run.json", text, run.path / "run.json")
    if case.manifest.identity_digest != record.identity_digest:
        case.problem("run.json", "The bundle was made from a run with another set-up.")
    for name in sorted(record.competitions.keys() ^ set(identity.competitions)):
        case.problem(name, "The set-up and the record of data disagree on whether this competition was run.")
    if len(set(identity.competitions)) < len(identity.competitions):
        case.problem("run.json", "The set-up lists a competition twice.")
    if agent_digest(_of_the_agent(case.digests), _of_the_agent(case.manifest.links)) != identity.agent.digest:
        case.mismatch("agent", "These are not the agent's files that the run started with.", run.path / "agent")
    present = {"/".join(name.split("/")[1:3]) for name in case.digests if name.startswith("attempts/")}
    for name in sorted(present - {attempt.name for attempt in run.attempts}):
        case.problem(name, "This attempt has files, and is left out of the set-up and the figures.")
    _check_for_copies(case, run)


def check_attempt(case: Case, run: Run, attempt: Attempt) -> None:
    for damage in attempt.damage:
        case.problem(attempt.name, damage.replace(f"{case.root}/", ""))
    result, files = attempt.result, attempt.files
    if not attempt.finished:
        case.problem(attempt.name, "This attempt was planned and has no final result: it was removed, or never ended.")
    if result is None or files is None:
        return
    if (result.competition_id, result.seed) != (attempt.competition_id, attempt.seed):
        case.problem(attempt.name, f"Its result is that of {result.competition_id}/seed-{result.seed}.")
    if result.identity_digest != run.record.identity_digest:
        case.problem(attempt.name, "Its result was made under another set-up than the one in run.json.")
    limits = run.identity.limits
    if result.seconds > limits.time_seconds + limits.grace_seconds + _LATE_SECONDS:
        case.problem(attempt.name, f"It ran for {format_duration(result.seconds)}, past the time limit.")
    if result.usage != read_usage(files.events):
        case.mismatch(
            attempt.name, "Its tokens, cost, validations or hosts differ from its events.jsonl.", files.events
        )
    _check_history(case, attempt, result, files)
    _check_submissions(case, attempt, result, files)


def _check_history(case: Case, attempt: Attempt, result: Result, files: TryDir) -> None:
    """Every try but the last was given up for a recorded reason, and numbered records have no gaps."""
    if read_if_whole(files.end, Result) != result:
        case.problem(attempt.name, f"Its result.json differs from try-{files.number}/end.json, the try's own copy.")
    tries = try_numbers(names_in(attempt.directory.path))
    reasons = {restart.try_number: restart.kind for restart in result.restarts}
    if files.number != len(tries) or tries != [*reasons, files.number]:
        case.problem(attempt.name, f"Its tries {tries[:20]} are not those that its result accounts for.")
    for number in tries[:-1]:
        earlier = read_if_whole(attempt.directory.try_dir(number).end, Result)
        if earlier and earlier.outcome != "harness_error" and reasons.get(number) != "redo":
            case.problem(attempt.name, f"Try {number} had a final result, and was replaced without a recorded redo.")
    for folder in (attempt.directory.grades, attempt.directory.reviews):
        if (records := numbered_files(folder)) and records[-1].stem != str(len(records)):
            case.problem(attempt.name, f"A record was removed from its {folder.name}/ folder.")
    if result.restarts:
        case.note(attempt.name, f"It was started again ({', '.join(reasons.values())}).")


def _check_submissions(case: Case, attempt: Attempt, result: Result, files: TryDir) -> None:
    digest = case.digest_of(files.submission)
    if digest != result.submission_digest:
        text = "Its submission is not the file that was graded." if digest else "Its submission was removed."
        case.mismatch(attempt.name, text, files.submission)
    for stated in sorted({snapshot.digest for snapshot in attempt.snapshots if snapshot.digest}):
        if not stated.isalnum() or case.digest_of(files.snapshot(stated)) != stated:
            case.mismatch(
                attempt.name, f"Its snapshot {stated[:12]} was changed or removed.", files.snapshot("any").parent
            )
    moments = [
        [(one.seconds, one.digest, one.tokens, one.cost) for one in graded.snapshots] for graded in (attempt, result)
    ]
    if moments[0] != moments[1]:
        case.problem(attempt.name, "Its later grading has other snapshots than its result.")


def _check_for_copies(case: Case, run: Run) -> None:
    """A good seed copied over a bad one keeps its times."""
    first: dict[tuple[str, str, str, float], str] = {}
    for attempt in run.attempts:
        if result := attempt.result:
            times = attempt.competition_id, result.started_at, result.ended_at, result.seconds
            if first.setdefault(times, attempt.name) != attempt.name:
                case.problem(attempt.name, f"It began and ended at the same moments as {first[times]}: one is a copy.")


def _of_the_agent(by_name: dict[str, str]) -> dict[str, str]:
    return {name.removeprefix("agent/"): value for name, value in by_name.items() if name.startswith("agent/")}
