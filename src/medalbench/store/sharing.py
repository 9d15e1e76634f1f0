"""Runs that change hands: the keys that must not leave with one, and the guard against running a stranger's."""

import os
import re
from pathlib import Path

import msgspec

from medalbench.core.errors import UsageError
from medalbench.episode.spec import AgentIdentity
from medalbench.store.layout import SPARE_RECORD

BUNDLE_MANIFEST = "bundle.json"
BUNDLE_RUN = "run"

_ASSIGNMENT = re.compile(
    r"""(?i)(?P<name>[a-z_.-]{0,40}(?:key|token|secret|passw(?:or)?d|auth(?:orization)?|credentials?))"""
    r"""["']?(?:\s*[=:]\s*|\s+)["']?(?:bearer\s+)?(?P<value>[^\s"'&;$][^\s"'&;]{5,})"""
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]{6,})@")
_SURELY_SECRET = re.compile(r"(?i)(?:api|access|auth|private|secret)[_.-]?(?:key|token)$|secret$|passw(?:or)?d$")


def keys_in(agent: AgentIdentity) -> set[str]:
    """The keys among an agent's settings, variables and command: `api_key=...`, or a password in a URL.

    Under a vaguer name, such as `sort_key` or `eos_token`, a value counts only if it is long and has a digit.
    """
    settings = [*agent.settings.items(), *agent.launch.kwargs.items(), *agent.launch.env_vars.items()]
    text = "\n".join([*(f"{name}={value};" for name, value in settings), agent.command or ""])
    named = {
        value
        for name, value in _ASSIGNMENT.findall(text)
        if _SURELY_SECRET.search(name) or (len(value) >= 10 and re.search(r"\d", value))
    }
    return named | set(_URL_PASSWORD.findall(text))


def without_keys(agent: AgentIdentity) -> AgentIdentity:
    content = msgspec.json.encode(agent)
    for key in sorted(keys_in(agent), key=len, reverse=True):
        content = content.replace(msgspec.json.encode(key)[1:-1], b"*" * len(key))
    return msgspec.json.decode(content, type=AgentIdentity)


def is_from_bundle(run: Path) -> bool:
    """Whether the run lies beside a bundle's manifest, or lacks the working files that no bundle holds."""
    beside_manifest = any(
        folder.name == BUNDLE_RUN and (folder.parent / BUNDLE_MANIFEST).exists()
        for folder in (Path(os.path.abspath(run)), run.resolve())  # noqa: PTH100 - with and without links followed
    )
    return beside_manifest or not ((run / SPARE_RECORD).exists() or any(run.glob("attempts/*/*/*/progress.json")))


def require_own_run(run: Path, *, trust: bool) -> None:
    """Call this before running a run's agent, loading its competitions, or sending a key to a URL that it names."""
    if not trust and (run / "run.json").exists() and is_from_bundle(run):
        raise UsageError(
            f"{run} comes from a bundle, and this command would run its author's code with your rights and keys.",
            "`medalbench verify` grades a bundle again without that. If you trust the author, add --trust.",
        )
