"""Runs that change hands: the keys that must not leave with one, and the guard against running a stranger's."""

import os
from pathlib import Path

import msgspec

from medalbench.core.errors import UsageError
from medalbench.core.masking import Masker
from medalbench.episode.spec import AgentIdentity
from medalbench.store.layout import SPARE_RECORD

BUNDLE_MANIFEST = "bundle.json"
BUNDLE_RUN = "run"


def without_keys(agent: AgentIdentity) -> AgentIdentity:
    return msgspec.json.decode(Masker(agent.keys)(msgspec.json.encode(agent)), type=AgentIdentity)


def is_from_bundle(run: Path) -> bool:
    """Whether the run lies beside a bundle's manifest, or lacks the working files that no bundle holds."""
    beside_manifest = any(
        folder.name == BUNDLE_RUN and (folder.parent / BUNDLE_MANIFEST).exists()
        for folder in (Path(os.path.abspath(run)), run.resolve())  # noqa: PTH100 - with and without links followed
    )
    return beside_manifest or not ((run / SPARE_RECORD).exists() or any(run.glob("attempts/*/*/*/progress.json")))


def require_own_run(run: Path, *, trust: bool) -> None:
    """Call this before running a run's agent, loading its competitions, or sending a key to a URL that it names."""
    if not trust and is_from_bundle(run):
        raise UsageError(
            f"{run} comes from a bundle, and this command would run its author's code with your rights and keys.",
            "`medalbench verify` grades a bundle again without that. If you trust the author, add --trust.",
        )
