"""What a reader must know before quoting a figure."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import msgspec

from medalbench.core.records import AttemptId
from medalbench.core.text import counted
from medalbench.gateway.policy import parse_network
from medalbench.results.evaluation import Evaluation, GradedAttempt
from medalbench.results.figures import CompetitionRow, rounded_rate
from medalbench.results.setup import Setup

_NOT_HUMAN = {
    "ladder": "come from a ladder of standard models: this leaderboard is not human",
    "leaderboard": "come from the competition author's own leaderboard, not from Kaggle's teams",
    "stated": "come from thresholds that the competition's author stated, not from a human leaderboard",
    "generated": "come from the simulation that generated the data: they are not human",
}


class Note(msgspec.Struct, frozen=True):
    """`names` are the attempts, competitions or hosts that the text speaks of."""

    kind: str
    text: str
    names: tuple[str, ...] = ()


def notes_on(evaluation: Evaluation, competitions: Sequence[CompetitionRow]) -> list[Note]:
    """The gravest first."""
    return [
        *_on_variant(evaluation.setup),
        *_on_completeness(evaluation),
        *_on_audits(evaluation),
        *_on_medals(evaluation, competitions),
        *_on_running(evaluation),
        *_on_plan(evaluation),
    ]


def name_attempts(places: Iterable[AttemptId]) -> tuple[str, ...]:
    """One name for each competition, such as `leaf-classification (seeds 0, 3-5)`."""
    by_competition = defaultdict(list)
    for attempt in sorted(set(places)):
        by_competition[attempt.competition_id].append(attempt.seed)
    return tuple(f"{name} ({_seed_ranges(seeds)})" for name, seeds in by_competition.items())


def _seed_ranges(numbers: list[int]) -> str:
    stretches = [[number for _, number in group] for _, group in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    ranges = ", ".join(f"{one[0]}-{one[-1]}" if len(one) > 1 else str(one[0]) for one in stretches)
    return f"seeds {ranges}" if len(numbers) > 1 else f"seed {ranges}"


def _about(evaluation: Evaluation, kind: str, holds: Callable[[GradedAttempt], object], text: str) -> Iterator[Note]:
    """A note on the attempts for which something holds, if there are any. `{}` in the text is their count."""
    if places := [attempt.id for attempt in evaluation.attempts if holds(attempt)]:
        yield Note(kind, text.replace("{}", counted(len(places), "attempt"), 1), name_attempts(places))


def _on_variant(setup: Setup) -> Iterator[Note]:
    apart = "These are not the benchmark's figures, and do not compare with results without that."
    if setup.scored_submissions:
        seen = counted(setup.scored_submissions, "test score")
        yield Note("scored submissions", f"The agent could see {seen} in each attempt. {apart}")
    if setup.train_rows:
        yield Note("train rows", f"The agent got a sample of {counted(setup.train_rows, 'training row')}. {apart}")
    if setup.interactive:
        text = "A program outside the sandbox drove these attempts step by step, and its work is not on record."
        yield Note("interactive", f"{text} {apart}")


def _on_plan(evaluation: Evaluation) -> Iterator[Note]:
    setup = evaluation.setup
    if setup.extensions:
        text = "Attempts were added after the start. If the results so far decided that, the figures are biased."
        yield Note("extended", text, setup.extensions)
    if setup.agent and len(setup.sources) > 1:
        yield Note("pooled", f"{len(setup.sources)} runs of one set-up are pooled.", setup.sources)
    if evaluation.unpooled:
        text = (
            "Runs of the same set-up are not pooled with this one: they repeat a seed, or would leave gaps. "
            "Runs pool if they have the same competitions and other seeds (--first-seed), or the reverse."
        )
        yield Note("not pooled", text, evaluation.unpooled)
    if evaluation.against:
        text = "Ranks and percentiles are among the valid solutions of other results, not among human teams."
        yield Note("against", text, evaluation.against)
    unranked = tuple(name for name in evaluation.competitions if name not in evaluation.with_leaderboard)
    if 0 < len(unranked) < len(evaluation.competitions):
        text = f"The percentile leaves out {counted(len(unranked), 'competition')} with no scores to rank among."
        yield Note("no percentile", text, unranked)


def _on_completeness(evaluation: Evaluation) -> Iterator[Note]:
    planned = len(evaluation.competitions) * evaluation.seeds
    if gaps := evaluation.gaps():
        text = f"No result for {len(gaps):,} of {counted(planned, 'attempt')}. Each counts as no medal."
        yield Note("missing", text, name_attempts(gaps))
    yield from _about(
        evaluation,
        "unverified data",
        lambda attempt: attempt.unverified,
        "The data of {} is unverified: it was prepared with --skip-verification, and may not be the benchmark's.",
    )
    if evaluation.repeated:
        yield Note("repeated", "These files repeat another's grades, which count once.", evaluation.repeated)
    if evaluation.misgraded:
        text = f"{counted(len(evaluation.misgraded), 'stated verdict')} did not follow from the score and thresholds."
        yield Note("misgraded", f"{text} The scores decide.", evaluation.misgraded)
    if evaluation.damage:
        yield Note("damaged", f"{counted(len(evaluation.damage), 'file')} could not be read.", evaluation.damage)
    at_most = rounded_rate(evaluation.grid(lambda attempt: attempt.won or attempt.our_fault)).mean
    yield from _about(
        evaluation,
        "error",
        lambda attempt: attempt.our_fault,
        "An error of the harness or the grader, not of the agent, hit {}. Without a graded medal they count as none; "
        f"had they all won, the rate would be {at_most:.2f}%. Retry with `resume` or `regrade`.",
    )
    if evaluation.setup.isolated is False:
        yield Note("not isolated", "The agent ran without a sandbox: it was not isolated, and could reach the answers.")


def _on_audits(evaluation: Evaluation) -> Iterator[Note]:
    yield from _about(
        evaluation, "disqualified", lambda one: one.disqualified, "{} disqualified, and counted as no medal."
    )
    audits = [(attempt.id, attempt.audit) for attempt in evaluation.attempts if attempt.audit]
    if not audits:
        text = "These results were not audited for rule breaking or plagiarism"
        yield Note(
            "not audited", f"{text}. To do so, run: medalbench audit RUN" if evaluation.setup.agent else f"{text}."
        )
        return
    if unaudited := len(evaluation.attempts) - len(audits):
        yield Note("not audited", f"{counted(unaudited, 'attempt')} not audited.")
    findings = [(place, finding) for place, audit in audits for finding in audit.findings]
    states = Counter(finding.state for _, finding in findings)
    checks = Counter((name, check.status) for _, audit in audits for name, check in audit.checks.items())
    tally = ", ".join(f"{name} {status} for {count:,}" for (name, status), count in sorted(checks.items()))
    found = ", ".join(f"{count:,} {state}" for state, count in sorted(states.items())) or "none"
    names = tuple(
        f"{kind} ({state}) in {name}"
        for kind, state in sorted({(finding.kind, finding.state) for _, finding in findings})
        for name in name_attempts(place for place, one in findings if (one.kind, one.state) == (kind, state))
    )
    yield Note("audit", f"{counted(len(audits), 'attempt')} audited ({tally}). Findings: {found}.", names)


def _on_medals(evaluation: Evaluation, competitions: Sequence[CompetitionRow]) -> Iterator[Note]:
    for source, text in _NOT_HUMAN.items():
        ids = tuple(row.id for row in competitions if row.medal_source == source)
        if len(ids) == len(competitions):
            yield Note("not human", f"The medals {text}.")
        elif ids:
            yield Note("not human", f"The medals of {counted(len(ids), 'competition')} {text}.", ids)
    if leaking := tuple(row.id for row in competitions if row.leaks and row.any_medal.mean):
        sound = evaluation.on(row.id for row in competitions if not row.leaks)
        text = f"Medals were won in {counted(len(leaking), 'competition')} with a known leak (marked †), used or not."
        if sound.competitions:
            text += (
                f" On the {len(sound.competitions)} without one, the rate is {rounded_rate(sound.medals()).mean:.2f}%."
            )
        yield Note("known leak", text, leaking)
    if shifted := tuple(row.id for row in competitions if row.less_comparable):
        text = "A correction makes scores less comparable with the human thresholds, which were set without it."
        yield Note("thresholds", text, shifted)
    if evaluation.setup.split_key_digests:
        yield Note(
            "private split", "The data was split with a private key, so the figures are not the published split's."
        )
    yield from _about(
        evaluation,
        "repairs",
        lambda attempt: attempt.repaired,
        "The form of the file was repaired in {}. Hold the rates without repairs beside the reference's.",
    )


def _on_running(evaluation: Evaluation) -> Iterator[Note]:
    used = {place: stored.result.resources for place, stored in evaluation.stored.items() if stored.result}
    crowded = {place for place, resources in used.items() if resources and resources.shared_cores}
    yield from _about(evaluation, "shared cores", lambda one: one.id in crowded, "{} shared cores with other attempts.")
    restarts = [(attempt.id, restart) for attempt in evaluation.attempts for restart in attempt.restarts]
    if restarts:
        causes = defaultdict(list)
        for place, restart in restarts:
            causes[f"{restart.kind}: {restart.reason}" if restart.reason else restart.kind].append(place)
        names = tuple(f"{', '.join(name_attempts(places))}, {cause}" for cause, places in causes.items())
        yield Note("restarts", f"{counted(len(restarts), 'restart')}. Only an attempt's last try counts.", names)
    if cancelled := [attempt for attempt in evaluation.attempts if attempt.outcome == "cancelled"]:
        text = f"{counted(len(cancelled), 'attempt')} cancelled by hand, and graded as far as the agent had come."
        if any(attempt.snapshots for attempt in cancelled):
            text += " The scores of snapshots could be seen at the time."
        yield Note("cancelled", text, tuple(f"{attempt.id.name}: {attempt.detail}" for attempt in cancelled))
    yield from _about(evaluation, "outage", lambda attempt: attempt.outage, "A model provider's outage hit {}.")
    if hosts := tuple(sorted({host for attempt in evaluation.attempts for host in attempt.refused_hosts})):
        yield Note("refused hosts", _refusals(evaluation.setup.network or "none", hosts), hosts)
    endings = Counter(
        one.outcome
        for one in evaluation.attempts
        if one.outcome not in (None, "finished", "cancelled", "harness_error")
    )
    if endings:
        tally = ", ".join(f"{count:,} {str(outcome).replace('_', ' ')}" for outcome, count in endings.most_common())
        yield Note("endings", f"Not every agent finished: {tally}. What they had handed in was graded.")


def _refusals(network: str, hosts: tuple[str, ...]) -> str:
    text = f"The network policy ({network}) refused {counted(len(hosts), 'host')}."
    flag = parse_network(network).allowing(hosts)
    return text if flag == network else f"{text} To allow them, run with --network {shlex.quote(flag)}"
