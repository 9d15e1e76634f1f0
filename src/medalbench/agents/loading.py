"""From what the user typed to an Agent: a name, a folder, a script or a command."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.agents.config import NoAgentInConfigError, read_config
from medalbench.agents.requirements import find_requirements
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import expand_home
from medalbench.gateway.routes import PROVIDER_KEY_VARIABLES

BUILT_IN = Path(__file__).with_name("builtin")
# The entries of builtin/coding/config.yaml.
CODING_AGENTS = ("claude-code", "codex", "gemini-cli", "mini-swe-agent", "opencode")
ENTRY_POINT_GROUP = "medalbench.agents"

_STARTS = ("start.sh", "main.py", "agent.py")
_INTERPRETERS: dict[str, tuple[str, ...]] = {
    ".py": ("python3",),
    ".sh": ("bash",),
    ".r": ("Rscript",),
    ".jl": ("julia",),
}
_KINDS = {"true or false": "true|false", "a whole number": r"\d+", "a number": r"\d*\.?\d+|default"}
_CHOICES = {
    "api": "default|chat|responses|messages|gemini",
    "reasoning-effort": "default|none|minimal|low|medium|high|xhigh|max",
}
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_READS_ARGUMENTS = {
    ".sh": re.compile(rb"\$\{?[@*#1-9]|\bgetopts\b|\bsource\b|^\s*\. |\bfor \w+\s*(;|do|$)", re.MULTILINE),
    ".py": re.compile(rb"argv|parse_|Parser|_cli|import .*\b(main|cli|app)\b|absl|click|docopt|fire|hydra|typer|tyro"),
}
_SET_BY_THE_RUN = {
    **dict.fromkeys(["MODEL", "MODELS"], "Name models with --model."),
    **dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"], "Name a server with --model-url."),
    **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"], "Open the network with --network."),
    **dict.fromkeys(["COMPETITION_ID", "HARDWARE", "VALIDATION_URL"], "Leave it out."),
    "SEED": "Each attempt gets its own; choose how many with --seeds.",
}


def load_agent(
    agent: str | None = None, command: str | None = None, overrides: Sequence[str] = (), secrets: Sequence[str] = ()
) -> Agent:
    if (agent is None) == (command is None) or not (agent or command or "").strip():
        raise UsageError(
            "Name one agent: either --agent or --command.",
            f"--agent takes a folder, a script, or one of: {', '.join(_built_in_names())}.",
        )
    loaded = Agent(name="command", command=command) if agent is None else _find(agent.strip())
    for override in overrides:
        loaded = _override(loaded, override)
    return replace(loaded, secrets=tuple(sorted({_secret_name(name) for name in secrets})))


def _built_in_names() -> list[str]:
    return sorted([*(path.parent.name for path in BUILT_IN.glob("*/start.sh")), *CODING_AGENTS])


def _find(typed: str) -> Agent:
    if typed in CODING_AGENTS:
        return replace(_from_folder(BUILT_IN / "coding", typed), shared=True)
    if typed in _built_in_names():
        return replace(_from_folder(BUILT_IN / typed, None), shared=True)
    path = expand_home(typed)
    if path.exists():
        return _from_path(path, None)
    folder, _, agent_id = typed.rpartition(":")
    if folder and expand_home(folder).exists():
        return _from_path(expand_home(folder), agent_id)
    if os.sep in typed or path.suffix.lower() in _INTERPRETERS:
        raise UsageError(f"There is no agent at {typed}.", "Check the path; for a command line, use --command.")
    return _from_package(typed)


def _from_package(name: str) -> Agent:
    """An entry point names a package whose folder is the agent, or a path."""
    from importlib.metadata import entry_points

    offered = entry_points(group=ENTRY_POINT_GROUP)
    if name not in offered.names:
        known = [*_built_in_names(), *sorted(offered.names)]
        raise unknown_name("agent", name, known, f"Give a folder, a script, or one of: {', '.join(known)}.")
    try:
        target = offered[name].load()
        path = Path(next(iter(target.__path__)) if hasattr(target, "__path__") else target)
    except Exception as error:
        raise UsageError(
            f"The agent {name} comes from {offered[name].value}, which failed to load ({error!r}).",
            "Its entry point must name a package or a path. Fix or reinstall that package.",
        ) from error
    return replace(_from_path(path, None), name=name)


def _from_path(path: Path, agent_id: str | None) -> Agent:
    path = path.resolve()
    if path.is_dir():
        return _from_folder(path, agent_id)
    if path.suffix in (".yaml", ".yml"):
        return _from_config(path, agent_id)
    return Agent(name=path.stem, source=str(path), start=path.name, interpreter=_interpreter(path))


def _from_config(path: Path, agent_id: str | None) -> Agent:
    agent = read_config(path, agent_id)
    return replace(agent, interpreter=_interpreter(path.parent / str(agent.start)))


def _from_folder(folder: Path, agent_id: str | None) -> Agent:
    start = next((name for name in _STARTS if (folder / name).is_file()), None)
    if (folder / "config.yaml").is_file():
        try:
            return _from_config(folder / "config.yaml", agent_id)
        except NoAgentInConfigError:
            if start is None:
                raise
    if start is None or agent_id:
        raise UsageError(
            f"{folder} holds no config.yaml" + ("." if agent_id else f", nor any of {', '.join(_STARTS)}."),
            "Add a start.sh that runs your agent, or give the script itself to --agent.",
        )
    dockerfile = next((name for name in ("Containerfile", "Dockerfile") if (folder / name).is_file()), None)
    return Agent(
        name=folder.name,
        source=str(folder),
        start=start,
        interpreter=_interpreter(folder / start),
        dockerfile=dockerfile,
        install=find_requirements(folder),
    )


def _interpreter(script: Path) -> tuple[str, ...]:
    if not script.is_file():
        raise UsageError(f"{script} is not a file.", "Give --agent a folder or a script.")
    with script.open("rb") as file:
        first_line = file.readline(4096)
    interpreter = _INTERPRETERS.get(script.suffix.lower())
    if interpreter is None and first_line.startswith(b"#!"):
        interpreter = tuple(first_line[2:].decode(errors="replace").split())
    if interpreter is None and not (first_line.startswith(b"\x7fELF") and os.access(script, os.X_OK)):
        raise UsageError(
            f"Nothing says how to start {script}.",
            f"Give it a #! line, or put it in a folder with a start.sh that runs {shlex.quote(script.name)}.",
        )
    if script.suffix == ".sh" and first_line.endswith(b"\r\n"):
        raise UsageError(f"{script} has Windows line ends, which bash cannot run.", "Save it with Unix line ends.")
    return interpreter or ()


def _override(agent: Agent, override: str) -> Agent:
    """A key in capitals is a variable, and so is any key of a bare command. Others are arguments."""
    key, equals, value = override.partition("=")
    key = key.strip().removeprefix("--")
    if not equals or not re.fullmatch(r"\w[\w.+-]*", key):
        raise UsageError(f"--set {key!r} is not KEY=VALUE.", "Write it like --set temperature=0.5.")
    if key in PROVIDER_KEY_VARIABLES:
        raise UsageError(f"--set would store {key} with the run.", f"Export {key} instead: the host adds it to calls.")
    if key in _SET_BY_THE_RUN:
        raise UsageError(f"The run sets {key} itself, so --set would have no effect.", _SET_BY_THE_RUN[key])
    # A built-in agent has no variable that is spelled like one of its settings.
    spelling = (key.lower() if agent.shared else key).replace("-", "_")
    key = next((known for known in agent.kwargs if known.replace("-", "_") == spelling), key)
    if key not in agent.kwargs and (key in agent.env_vars or key.isupper() or agent.command is not None):
        if not _VARIABLE.fullmatch(key):
            raise UsageError(f"{key!r} cannot name a variable.", "Use letters, digits and underscores.")
        return replace(agent, env_vars=agent.env_vars | {key: value})
    if agent.shared:
        value = _checked(agent, key, value)
    elif agent.kwargs_type != "env" and not _reads_arguments(agent):
        raise UsageError(
            f"--set {key} becomes an argument, and {agent.start} reads no arguments.",
            f'Read them (in a shell script, pass on "$@"), or make it a variable: --set {key.upper()}=VALUE.',
        )
    return replace(agent, kwargs=agent.kwargs | {key: value})


def _reads_arguments(agent: Agent) -> bool:
    """False only where the agent's own code shows no sign of it."""
    source = Path(str(agent.source))
    start = source / str(agent.start) if source.is_dir() else source
    if start.suffix not in _READS_ARGUMENTS:
        return True
    modules = source.rglob("*.py") if start.suffix == ".py" else ()
    return any(_READS_ARGUMENTS[start.suffix].search(path.read_bytes()) for path in chain([start], modules))


def _checked(agent: Agent, key: str, value: str) -> str:
    """A built-in agent's setting must be of its default's kind, or else every attempt would fail on it."""
    if key not in agent.kwargs:
        settings = ", ".join(agent.kwargs) or "none"
        raise unknown_name(f"setting of {agent.name}", key, agent.kwargs, f"Its settings are: {settings}.")
    kinds = {_CHOICES[key].replace("|", ", "): _CHOICES[key]} if key in _CHOICES else _KINDS
    for kind, pattern in kinds.items():
        if re.fullmatch(pattern, agent.kwargs[key].lower()):
            if not re.fullmatch(pattern, value.strip().lower()):
                raise UsageError(f"The setting {key} of {agent.name} cannot be {value!r}.", f"Give {kind}.")
            return value.strip().lower()
    return value


def _secret_name(name: str) -> str:
    if not _VARIABLE.fullmatch(name):
        raise UsageError("--secret takes a variable's name, never its value.", "Write it like --secret HF_TOKEN.")
    if name in PROVIDER_KEY_VARIABLES:
        raise UsageError(f"{name} stays on the host, which adds it to model calls.", "Use --model, without --secret.")
    return name
