"""Reads an agent's config.yaml, in the reference's format."""

from pathlib import Path
from typing import Any

import msgspec

from medalbench.agents.agent import Agent, KwargsType
from medalbench.agents.environments import Install
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.text import read_text

_HELPER_KEYS = ("vars", "defaults")


class _Entry(msgspec.Struct):
    start: str
    dockerfile: str | None = None
    kwargs: dict[str, Any] | None = None
    kwargs_type: KwargsType | None = None
    env_vars: dict[str, Any] | None = None
    privileged: bool = False
    needs_model: bool = False
    install: Install | None = None


def read_config(path: Path, agent_id: str | None) -> Agent:
    folder = path.parent
    entries = _entries(path)
    name = _choose(list(entries), agent_id, folder)
    try:
        entry = msgspec.convert(entries[name], _Entry)
    except msgspec.ValidationError as error:
        raise UsageError(f"The entry {name} in {path} is wrong: {error}.", "Mend that field.") from error
    if entry.privileged:
        raise UsageError(
            f"The agent {name} asks for a privileged container, from which it could reach the answers.",
            f"Remove `privileged: true` from {path} if it can work without.",
        )
    if entry.kwargs and not entry.kwargs_type:
        raise UsageError(f"The entry {name} in {path} has kwargs.", "Add kwargs_type: argparse or omegaconf.")
    start = _inside(folder, entry.start)
    if start is None:
        raise UsageError(f"{path} starts {entry.start}, which is not in {folder}.", "Mend `start`, or add that file.")
    return Agent(
        name=name,
        source=str(folder),
        start=start,
        kwargs={key: str(value) for key, value in (entry.kwargs or {}).items()},
        kwargs_type=entry.kwargs_type or "argparse",
        env_vars={key: "" if value is None else str(value) for key, value in (entry.env_vars or {}).items()},
        dockerfile=_inside(folder, entry.dockerfile or "Dockerfile"),
        needs_model=entry.needs_model,
        install=entry.install,
    )


def _entries(path: Path) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(read_text(path, "agent configuration"))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}.", "Mend it there.") from error
    if not isinstance(content, dict):
        return {}
    if isinstance(content.get("start"), str):
        return {path.parent.name: content}
    return {
        str(name): entry
        for name, entry in content.items()
        if name not in _HELPER_KEYS and isinstance(entry, dict) and isinstance(entry.get("start"), str)
    }


def _choose(names: list[str], wanted: str | None, folder: Path) -> str:
    if not names:
        raise NoAgentInConfigError(
            f"{folder / 'config.yaml'} describes no agent.", "Give it an entry with a `start` field, or add start.sh."
        )
    if wanted is None and len(names) == 1:
        return names[0]
    for name in [wanted, f"{folder.name}/{wanted}"] if wanted else [folder.name]:
        if name in names:
            return name
    if wanted:
        raise unknown_name(f"agent in {folder / 'config.yaml'}", wanted, names)
    raise UsageError(
        f"{folder / 'config.yaml'} describes several agents: {', '.join(names)}.",
        f"Choose one, as in --agent {folder}:{names[0]}",
    )


class NoAgentInConfigError(UsageError):
    """The file may be the agent's own configuration rather than ours."""


def _inside(folder: Path, path: str) -> str | None:
    """The reference writes paths from the folder above the agent's, whose name a copy may have lost."""
    parts = Path(path).parts
    for skipped in range(len(parts)):
        candidate = Path(*parts[skipped:])
        if not candidate.is_absolute() and ".." not in candidate.parts and (folder / candidate).is_file():
            return str(candidate)
    return None
