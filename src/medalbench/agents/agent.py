"""An agent as a run stores it: where its files lie, how it starts, and its settings. It holds no secret's value."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

import msgspec

from medalbench.agents.copying import copy_agent
from medalbench.agents.environments import Install, Installation, locate, python_version_of
from medalbench.core.errors import UsageError
from medalbench.data.layout import Prepared
from medalbench.gateway.routes import PLACEHOLDER_KEY, PROVIDER_KEY_VARIABLES
from medalbench.sandboxes.protocol import GATEWAY_URL

KwargsType = Literal["argparse", "omegaconf", "env"]
# The variable that holds each limit, and what stands for its value in a setting.
LIMITS = {"TIME_LIMIT_SECS": "${{ limits.time }}", "STEP_LIMIT": "${{ limits.steps }}"}

_SECRET = re.compile(r"\$\{\{\s*secrets\.(\w+)\s*\}\}")
_PROVIDER_URL = re.compile(
    r"https://(?:api\.openai\.com|api\.anthropic\.com|openrouter\.ai/api|generativelanguage\.googleapis\.com)(?![\w.-])"
)
_MODEL_URL_SETTING = re.compile(r"base.?url|api.?(base|url)", re.IGNORECASE)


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

    def in_run(self, time_seconds: float, steps: int | None, model_urls: Sequence[str] = ()) -> Self:
        """The agent with the run's limits in its settings, and the gateway's address for each model's."""
        limits = {"TIME_LIMIT_SECS": str(math.ceil(time_seconds))} | ({"STEP_LIMIT": str(steps)} if steps else {})
        return msgspec.structs.replace(
            self,
            kwargs={key: _through_gateway(value, model_urls) for key, value in self.kwargs.items()},
            env_vars={name: _through_gateway(value, model_urls) for name, value in self.env_vars.items()} | limits,
        )

    def in_image(self) -> Self:
        """An agent's own Dockerfile has installed its requirements in the image."""
        has_them = self.dockerfile and self.install and self.install.requirements
        return msgspec.structs.replace(self, install=None) if has_them else self

    def argv(self, agent_dir: str) -> list[str]:
        """The command line, for an agent whose files lie in `agent_dir`."""
        if self.command is not None:
            return ["bash", "-c", self.command]
        arguments = []
        for key, value in self.kwargs.items() if self.kwargs_type != "env" else ():
            revealed = self._reveal(value)
            arguments += [f"--{key}", revealed] if self.kwargs_type == "argparse" else [f"{key}={revealed}"]
        interpreter = self.interpreter
        if self._has_own_python and interpreter == ("python3",):
            interpreter = ("sh", "-c", 'exec "$AGENT_PYTHON" "$@"', "sh")
        return [*interpreter, f"{agent_dir}/{self.start}", *arguments]

    def variables(self, env: Path | None = None) -> dict[str, str]:
        """For a sandbox with the Python of `env`."""
        variables = self._settings_as_variables()
        installation = self.installation(env)
        if installation and installation.python_version:
            variables["AGENT_PYTHON"] = str(installation.python)
        if installation and self._has_own_python:
            variables["AGENT_ENV"] = str(installation.prefix)
        if installation and self.install and self.install.npm:
            variables["AGENT_BIN"] = str(installation.programs)
        return variables

    def installation_place(self, env: Path | None = None) -> Installation | None:
        """An own agent's packages are laid over the sandbox's Python, so they must be for its version."""
        return locate(self.name, self.install, None if self.shared else env) if self.install else None

    def installation(self, env: Path | None = None) -> Installation | None:
        """What was installed for this agent, if it needs anything."""
        place = self.installation_place(env)
        if place and self.install and not place.exists():
            source = f" --source PATH/TO/{self.install.checkout}" if self.install.checkout else ""
            raise UsageError(
                f"The agent {self.name} is not installed in {place.folder.parent}.",
                f"Install it with `medalbench build {self.name if self.shared else 'AGENT'}{source}`. "
                "On a cluster, set MEDALBENCH_AGENTS_DIR to a folder that every node sees.",
            )
        return place

    def sandbox_env(self, env: Path | None, image: str | None) -> Path | None:
        """The sandbox's Python: the one asked for, or the agent's own where ours is of another version."""
        installation = self.installation() if self._has_own_python and not (env or image) else None
        return installation.prefix if installation and installation.python_version != python_version_of(None) else env

    def check(self, *, has_model: bool, offline: bool = False) -> None:
        """Refuse now what would fail in every attempt."""
        settings = self.kwargs | self.env_vars
        urls = {key: value for key, value in settings.items() if _MODEL_URL_SETTING.search(key) and "://" in value}
        if not has_model and (self.needs_model or any(url.startswith(f"{GATEWAY_URL}/v1") for url in urls.values())):
            raise UsageError(
                f"The agent {self.name} calls a language model, and none was named.",
                "Add --model NAME, and --model-url URL for a server of your own.",
            )
        for key, url in urls.items():
            if offline and url.partition("://")[2].partition("/")[0] not in ("localhost:5000", "127.0.0.1:5000"):
                raise UsageError(
                    f"The setting {key} of the agent {self.name} names a server that the sandbox cannot reach.",
                    "If it serves a model, give that address as --model-url. Otherwise allow it with --network HOST.",
                )
        self.argv("")
        self._settings_as_variables()

    @property
    def _has_own_python(self) -> bool:
        return not self.shared and self.install is not None and self.install.has_python

    def _settings_as_variables(self) -> dict[str, str]:
        settings = self.env_vars | (self.kwargs if self.kwargs_type == "env" else {})
        secrets = {name: self._secret(name) for name in self.secrets}
        return secrets | {name: self._reveal(value) for name, value in settings.items()}

    def _limit(self, variable: str) -> float | None:
        text = self.env_vars.get(variable)
        if text is None:
            return None
        if not re.fullmatch(r"\d{1,9}(\.\d+)?", text) or not float(text):
            raise UsageError(f"{variable} of the agent {self.name} is {text!r}.", "Make it a number above zero.")
        return float(text)

    def _reveal(self, value: str) -> str:
        for variable, placeholder in LIMITS.items():
            if placeholder in value and variable not in self.env_vars:
                raise UsageError(f"The agent {self.name} uses {placeholder}, which is not set.", "Add --step-limit N.")
            value = value.replace(placeholder, self.env_vars.get(variable, ""))
        return _SECRET.sub(lambda match: self._secret(match[1]), value)

    def _secret(self, name: str) -> str:
        if name in PROVIDER_KEY_VARIABLES:
            return PLACEHOLDER_KEY
        if name not in self.secrets:
            raise UsageError(
                f"The agent {self.name} asks for your secret {name}.",
                f"Add --secret {name} to let it into the sandbox, where the agent can read it.",
            )
        if name not in os.environ:
            raise UsageError(f"The secret {name} is not set.", f"Export {name}, then repeat the command.")
        return os.environ[name]


def _through_gateway(value: str, model_urls: Sequence[str]) -> str:
    """The same setting, with the gateway in the place of a provider or of a server that the run names."""
    if _PROVIDER_URL.search(value):
        return _PROVIDER_URL.sub(GATEWAY_URL, value).replace("/v1beta/openai", "/v1")
    for url in model_urls:
        if value.startswith(url):
            return f"{GATEWAY_URL}/v1{value.removeprefix(url)}"
        if value.rstrip("/") == f"{urlsplit(url).scheme}://{urlsplit(url).netloc}":
            return f"{GATEWAY_URL}/v1"
    return value
