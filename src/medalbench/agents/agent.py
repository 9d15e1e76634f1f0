"""An agent as a run stores it: where its files lie, how it starts, and its settings. It holds no secret's value."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from medalbench.agents.copying import copy_agent
from medalbench.agents.environments import Install, Installation, find_installation
from medalbench.core.errors import UsageError
from medalbench.data.layout import Prepared
from medalbench.gateway.routes import PLACEHOLDER_KEY, PROVIDER_KEY_VARIABLES

KwargsType = Literal["argparse", "omegaconf"]

_SECRET = re.compile(r"\$\{\{\s*secrets\.(\w+)\s*\}\}")


class Agent(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    # A folder or one script on the host; None for a bare command.
    source: str | None = None
    # The start script inside the folder, or else a shell command.
    start: str | None = None
    command: str | None = None
    interpreter: tuple[str, ...] = ("bash",)
    kwargs: dict[str, str] = {}
    kwargs_type: KwargsType = "argparse"
    env_vars: dict[str, str] = {}
    # The host's variables that the user let in.
    secrets: tuple[str, ...] = ()
    dockerfile: str | None = None
    needs_model: bool = False
    install: Install | None = None
    # A built-in agent also gets the modules that the built-in agents share.
    shared: bool = False

    @property
    def time_limit(self) -> float | None:
        return self._limit("TIME_LIMIT_SECS")

    @property
    def step_limit(self) -> int | None:
        limit = self._limit("STEP_LIMIT")
        return None if limit is None else int(limit)

    def copy_to(self, folder: Path, exclude: Sequence[Path] = (), competitions: Sequence[Prepared] = ()) -> str:
        """Copy the agent's files, less `exclude` and the data of `competitions`, and return their digest."""
        source = Path(self.source) if self.source else None
        return copy_agent(source, folder, exclude, competitions, shared=self.shared)

    def argv(self, agent_dir: str) -> list[str]:
        """The command line, for an agent whose files lie in `agent_dir`."""
        arguments = []
        for key, value in self.kwargs.items():
            revealed = self._reveal(value)
            arguments += [f"--{key}", revealed] if self.kwargs_type == "argparse" else [f"{key}={revealed}"]
        if self.command is not None:
            return ["bash", "-c", self.command]
        return [*self.interpreter, f"{agent_dir}/{self.start}", *arguments]

    def variables(self) -> dict[str, str]:
        variables = {name: self._secret(name) for name in self.secrets}
        variables |= {name: self._reveal(value) for name, value in self.env_vars.items()}
        if installation := self.installation():
            variables["AGENT_PYTHON"] = str(installation.python)
        return variables

    def installation(self) -> Installation | None:
        """The environment that `medalbench build` made for this agent, if it needs one."""
        return find_installation(self.name, self.install) if self.install else None

    def check(self, *, has_model: bool) -> None:
        """Refuse now what would fail in every attempt."""
        if self.needs_model and not has_model:
            raise UsageError(
                f"The agent {self.name} calls a language model, and none was named.",
                "Add --model NAME, and --model-url URL for a server of your own.",
            )
        self.argv("")
        self.variables()

    def _limit(self, variable: str) -> float | None:
        text = self.env_vars.get(variable)
        if text is None:
            return None
        if not re.fullmatch(r"\d{1,9}(\.\d+)?", text) or not float(text):
            raise UsageError(f"{variable} of the agent {self.name} is {text!r}.", "Make it a number above zero.")
        return float(text)

    def _reveal(self, value: str) -> str:
        return _SECRET.sub(lambda match: self._secret(match[1]), value)

    def _secret(self, name: str) -> str:
        if name in PROVIDER_KEY_VARIABLES:
            return PLACEHOLDER_KEY
        if name not in self.secrets:
            raise UsageError(
                f"The agent {self.name} asks for your secret {name}.",
                f"Add --secret {name} to let it into the sandbox, where the agent can read and print it.",
            )
        if name not in os.environ:
            raise UsageError(f"The secret {name} is not set.", f"Export {name}, then repeat the command.")
        return os.environ[name]
