"""Reads an agent's config.yaml, in the reference's format."""

import re
from pathlib import Path
from typing import Any

import msgspec

from medalbench.agents.agent import LIMITS, Agent, KwargsType
from medalbench.agents.environments import Install
from medalbench.agents.requirements import find_requirements, with_digest
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.text import read_text

_HELPER_KEYS = ("vars", "defaults")
_KWARGS_TYPES: dict[str | None, KwargsType] = {None: "argparse", "argparse": "argparse", "omegaconf": "omegaconf"}
# A setting with such a name, and with the limit's value, is that limit.
_NAMES_OF_LIMITS = {
    "TIME_LIMIT_SECS": re.compile(r"(max|total|run).?(time|sec)(?!out)|time.?(limit|budget)", re.IGNORECASE),
    "STEP_LIMIT": re.compile(r"(^|\.|max.?|num.?)(steps|iterations|turns)$|step.?limit", re.IGNORECASE),
}


class _Entry(msgspec.Struct):
    start: str
    dockerfile: str | None = None
    kwargs: dict[str, Any] | None = None
    kwargs_type: str | None = None
    env_vars: dict[str, Any] | None = None
    privileged: bool = False
    needs_model: bool = False
    install: Install | bool = True


def read_config(path: Path, agent_id: str | None) -> Agent:
    folder = path.parent
    entries = _entries(path)
    name = _choose(list(entries), agent_id, folder)
    try:
        entry = msgspec.convert(entries[name], _Entry)
    except msgspec.ValidationError as error:
        raise UsageError(f"The entry {name} in {path} is wrong: {error}.", "Fix that field.") from error
    if entry.privileged:
        raise UsageError(
            f"The agent {name} asks for a privileged container, from which it could reach the answers.",
            f"Remove `privileged: true` from {path} if it can work without.",
        )
    if entry.kwargs and not entry.kwargs_type:
        raise UsageError(f"The entry {name} in {path} has kwargs.", "Add kwargs_type: argparse, omegaconf or env.")
    start = _inside(folder, entry.start)
    if start is None:
        raise UsageError(f"{path} starts {entry.start}, which is not in {folder}.", "Fix `start`, or add that file.")
    kwargs, env_vars = _with_limits_linked(entry, _nodes_of(path, name))
    install = None
    if entry.install is True:
        install = find_requirements(folder)
    elif entry.install:
        install = with_digest(entry.install, folder)
    return Agent(
        name=name,
        source=str(folder),
        start=start,
        kwargs=kwargs,
        kwargs_type=_KWARGS_TYPES.get(entry.kwargs_type, "env"),
        env_vars=env_vars,
        dockerfile=_inside(folder, entry.dockerfile or "Dockerfile"),
        needs_model=entry.needs_model,
        install=install,
    )


def _with_limits_linked(entry: _Entry, nodes: dict[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """The arguments and the variables. One that repeats a limit, by a YAML anchor or by name, follows the run's."""
    kwargs = {key: str(value) for key, value in (entry.kwargs or {}).items()}
    env_vars = {key: "" if value is None else str(value) for key, value in (entry.env_vars or {}).items()}
    for variable in LIMITS.keys() & env_vars.keys():
        anchor = _children(nodes["env_vars"])[variable]
        for section, settings in (("kwargs", kwargs), ("env_vars", env_vars)):
            for key, node in _children(nodes.get(section)).items():
                repeats = settings.get(key) == env_vars[variable] and _NAMES_OF_LIMITS[variable].search(key)
                if (node is anchor or repeats) and not (settings is env_vars and key in LIMITS):
                    settings[key] = LIMITS[variable]
    return kwargs, env_vars


def _nodes_of(path: Path, name: str) -> dict[str, Any]:
    """The entry's fields as YAML nodes, in which an anchor and its aliases are one object."""
    import yaml

    loader = yaml.SafeLoader(read_text(path, "agent configuration"))
    root: Any = loader.get_single_node()
    # This resolves the merge keys in place.
    loader.construct_document(root)
    return _children(_children(root).get(name)) or _children(root)


def _children(node: Any) -> dict[str, Any]:
    return {str(key.value): value for key, value in node.value} if node and node.id == "mapping" else {}


def _entries(path: Path) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(read_text(path, "agent configuration"))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}.", "Fix it there.") from error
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
