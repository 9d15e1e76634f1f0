"""An Environment in the form that TRL's trainers take."""

from collections.abc import Callable
from typing import Any

from medalbench.api.environment import Environment
from medalbench.core.errors import UsageError


class Tools:
    """TRL offers the model each public method but `reset` and `get_reward`, described by its docstring."""

    def __init__(self, competition: str | None, timeout: float, options: dict[str, Any]) -> None:
        self._default, self._timeout, self._options = competition, timeout, options
        self._competition = competition
        self._environment = Environment(competition, **options) if competition else None
        self._reward: float | None = 0.0

    def reset(self, competition_id: str | None = None, seed: int | None = None, **row: Any) -> str:
        """Start an episode for a row of the data set, which may name the competition and the seed."""
        wanted = competition_id or self._default
        if wanted is None:
            raise UsageError("No competition is named.", "Give one to tools_for, or a column competition_id.")
        if self._environment is None or wanted != self._competition:
            if self._environment:
                self._environment.close()
            self._competition, self._environment = wanted, Environment(wanted, **self._options)
        self._reward = None
        return self._environment.reset(seed or 0)

    def bash(self, command: str) -> str:
        """Run a command in the sandbox. Files, the working directory and background processes stay between calls.

        Args:
            command: A bash command line or script.

        Returns:
            What the command printed, and how it ended.
        """
        if self._environment is None or self._reward is not None:
            return "The episode is over."
        step = self._environment.step(command, self._timeout)
        ending = f"Killed after {self._timeout:g} seconds." if step.timed_out else f"Exit status {step.exit_code}."
        return f"{step.output}\n{ending}{' The episode is over.' if step.done else ''}".lstrip("\n")

    def validate(self) -> str:
        """Check the form of /home/submission/submission.csv. It shows no score.

        Returns:
            Whether the file is valid, and what is wrong if it is not.
        """
        if self._environment is None or self._reward is not None:
            return "The episode is over."
        return self._environment.validate().message

    def submit(self) -> str:
        """Hand in /home/submission/submission.csv, which ends the episode.

        Returns:
            A confirmation.
        """
        self.get_reward()
        return "The episode is over."

    def get_reward(self) -> float:
        """The episode's reward. What is there is handed in, if the model has not done so."""
        if self._reward is None:
            assert self._environment
            self._reward = self._environment.submit().reward
        return self._reward


def tools_for(competition: str | None = None, *, timeout: float = 600, **options: Any) -> Callable[[], Tools]:
    """An `environment_factory` for TRL. `timeout` bounds each command, and the options are those of `Environment`."""

    def make() -> Tools:
        return Tools(competition, timeout, options)

    return make
