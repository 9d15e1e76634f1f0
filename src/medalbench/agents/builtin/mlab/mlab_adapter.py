"""Runs MLAgentBench's ResearchAgent on the attempt's task, with one more tool that validates a file."""

import argparse
import os
import shutil
import sys
from typing import Any

import attempt
import mlab_backend

_WORKSPACE = attempt.HOME / "workspace"
_MAX_LISTING = 10_000
_MAX_FILE = 100_000
_MAX_OBSERVATION = 1_000_000
_NOTE = (
    "In your working directory, data/ is the data and submission/submission.csv is the file that counts. "
    "Give your final answer only when you cannot improve that file."
)


def make_environment(settings: argparse.Namespace) -> Any:
    from MLAgentBench import environment, high_level_actions
    from MLAgentBench.schema import ActionInfo

    # MLAB would look for the task among its own, and copy the whole workspace after every step.
    environment.get_task_info = lambda _: (_WORKSPACE.name, f"{attempt.briefing()}\n\n{_NOTE}")
    environment.Environment._initialize_task_env = lambda _: make_workspace()
    environment.Environment.save = lambda *_: keep_scripts()
    read_file = high_level_actions.read_file
    high_level_actions.read_file = lambda *arguments, **named: read_file(*arguments, **named)[:_MAX_FILE]

    made = environment.Environment(settings)
    made.action_infos["Validate Submission"] = ActionInfo(
        name="Validate Submission",
        description="Use this to learn whether a submission file is valid. It gives no score.",
        usage={"file_name": "the file's path from the working directory"},
        return_value="The observation says that the file is valid, or what is wrong with it.",
        function=lambda file_name, **_: attempt.validate(_WORKSPACE / file_name)[1],
    )
    execute = made.execute

    def execute_and_remind(action: Any) -> str:
        observation = attempt.clip(execute(action), _MAX_LISTING if action.name == "List Files" else _MAX_OBSERVATION)
        print(f"\n=== {action.name}: {action.args}\n{attempt.clip(observation, _MAX_LISTING)}")
        return f"{observation}\n{attempt.what_is_left(len(made._trace.steps))}"

    made.execute = execute_and_remind
    return made


def make_workspace() -> None:
    (_WORKSPACE / "backup").mkdir(parents=True)
    (_WORKSPACE / "data").symlink_to(attempt.DATA)
    (_WORKSPACE / "submission").symlink_to(attempt.SUBMISSION.parent)


def keep_scripts() -> None:
    for script in _WORKSPACE.glob("*.py"):
        shutil.copyfile(script, attempt.CODE / script.name)


def read_settings() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for flag in ("--max-retries", "--max-tokens", "--max-steps-in-context"):
        parser.add_argument(flag, type=int, required=True)
    settings = parser.parse_args()
    vars(settings).update(
        task=_WORKSPACE.name,
        work_dir=str(_WORKSPACE.parent),
        log_dir=str(attempt.LOGS / "mlab"),
        python="python3",
        device=os.environ.get("CUDA_VISIBLE_DEVICES", "0"),
        max_steps=attempt.step_limit(),
        agent_max_steps=attempt.step_limit(),
        max_time=attempt.seconds_left(),
        max_observation_steps_in_context=settings.max_steps_in_context,
        edit_script_llm_max_tokens=settings.max_tokens,
        actions_add_to_prompt=[],
        # These need the research log, which MLAB keeps only with retrieval.
        actions_remove_from_prompt=["Reflection"],
        **dict.fromkeys(["llm_name", "edit_script_llm_name"], os.environ["MODEL"]),
        **dict.fromkeys(["interactive", "resume", "retrieval", "valid_format_entires"]),
    )
    return settings


def main() -> None:
    settings = read_settings()
    mlab_backend.install(settings.max_tokens)
    from MLAgentBench.agents.agent_research import ResearchAgent

    environment = make_environment(settings)
    agent = ResearchAgent(settings, environment)
    # It would write its whole history anew after every step; main_log has the same.
    agent.save = lambda _: None
    ending = agent.run(environment)
    print(ending)
    sys.exit(0 if ending.startswith("Finished") else 1)


if __name__ == "__main__":
    main()
