"""The benchmark as a task of Inspect: `inspect eval medalbench/mle_bench`."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai._util.error import PrerequisiteError
from inspect_ai.agent import AgentState, react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, bash, tool
from inspect_ai.util import sandbox
from rich.markup import escape

from medalbench import __version__
from medalbench.api.environment import Environment
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.exports.inspect_log import score_of
from medalbench.integrations.inspect.sandbox import EpisodeSandbox
from medalbench.runner.config import SELECTING, RunConfig, field_named
from medalbench.runner.planning import selected

# For a solver that reads a sample's input. Those that read its messages get both texts in full.
_INPUT = "Do the task that /home/instructions.txt and /home/data/description.md describe."


@task
def mle_bench(**kwargs: Any) -> Task:
    """A sample for each competition, and a seed for each epoch.

    It takes the selection of `run` (`competitions`, `suite`, `lite`, `all`, `list`) and the options of `Environment`.
    """
    try:
        samples = _samples(kwargs)
    except MedalbenchError as error:
        # The one error that Inspect prints without a traceback.
        raise PrerequisiteError(escape(str(error))) from error
    return Task(
        dataset=samples,
        sandbox="medalbench",
        setup=start_episode(),
        solver=react(tools=[bash(), validate_submission()], on_continue=_while_time_is_left),
        scorer=medals(),
        metadata={"medalbench": __version__},
    )


def _samples(arguments: dict[str, Any]) -> list[Sample]:
    """It checks the options, the data and the sandbox, before a model is paid for."""
    config = RunConfig.from_mapping(arguments)
    if config.given().keys().isdisjoint(SELECTING):
        raise UsageError("No competition is selected.", "Give -T suite=starter, -T lite=true or -T competitions=ID.")
    competitions, catalog = selected(config)
    options = {field_named(key): value for key, value in arguments.items() if field_named(key) not in SELECTING}
    options["competitions_dir"] = list(map(str, catalog.competitions_dirs))
    for name in competitions:
        Environment(name, **options)
    return [Sample(_INPUT, id=name, metadata={"competition_id": name, "options": options}) for name in competitions]


@solver
def start_episode() -> Solver:
    """Start the sandbox and its clock, and give any solver the instructions and the validation tool."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.user_prompt.text = await _sandbox().environment.areset(seed=state.epoch - 1)
        state.tools = [bash(), validate_submission()]
        return state

    return solve


@tool
def validate_submission() -> Tool:
    """The verdict on the submission, never its score."""

    async def execute() -> str:
        """Check the form of /home/submission/submission.csv.

        Returns:
            Whether the file is valid, and what is wrong if it is not. It shows no score.
        """
        _sandbox().stop_if_done()
        return (await _sandbox().environment.avalidate()).message

    return execute


@scorer(metrics={"*": [mean(), stderr()]})
def medals() -> Scorer:
    """End the episode and grade its submission on the host. A fault of ours is the sample's error, not a score of 0."""

    async def score(state: TaskState, target: Target) -> Score:
        end = await _sandbox().submit()
        state.metadata["outcome"] = end.outcome
        return score_of(end.grade)

    return score


async def _while_time_is_left(state: AgentState) -> bool:
    return not _sandbox().environment.done


def _sandbox() -> EpisodeSandbox:
    ours: EpisodeSandbox = sandbox().as_type(EpisodeSandbox)
    return ours
