"""Whether the run is still the one that its tries were started for. One try that is left unedited is enough."""

from collections.abc import Iterator

from medalbench.core.text import counted
from medalbench.exports.bundles.unpacked import Case
from medalbench.store.layout import names_in, try_numbers
from medalbench.store.reader import Attempt, Run, read_if_whole
from medalbench.store.records import Plan, Start


def check_plans(case: Case, run: Run) -> None:
    witnesses: dict[tuple[str, str], str] = {}
    for attempt in run.attempts:
        with case.reading(attempt.name):
            for plan in _plans_of(case, attempt):
                if plan.attempt != attempt.name:
                    case.problem(attempt.name, f"It was started as {plan.attempt}, and was moved or copied here.")
                for change in _changes(plan, Plan.of(run.record, attempt.name)):
                    witnesses.setdefault(change, attempt.name)
    for (where, text), witness in witnesses.items():
        case.problem(where, f"{text} See the start.json of {witness}.")


def _plans_of(case: Case, attempt: Attempt) -> Iterator[Plan]:
    for number in try_numbers(names_in(attempt.directory.path)):
        start = read_if_whole(attempt.directory.try_dir(number).start, Start)
        if start and start.plan:
            yield start.plan
        elif attempt.result and number == attempt.result.try_number:
            case.problem(attempt.name, f"The run's plan is missing from try-{number}/start.json.")


def _changes(then: Plan, now: Plan) -> Iterator[tuple[str, str]]:
    if then.seeds > now.seeds:
        seeds = f"seed-{now.seeds}" + (f" to seed-{then.seeds - 1}" if then.seeds > now.seeds + 1 else "")
        yield seeds, f"Removed: the run started with {counted(then.seeds, 'seed')}, and the bundle has {now.seeds}."
    for name in sorted(set(then.competitions) - set(now.competitions)):
        yield name, "Removed: the run started with this competition, and the bundle lacks it."
    if then.identity_digest != now.identity_digest:
        yield "run.json", f"The run started with another set-up, sha256:{then.identity_digest}."
