"""Keeping data that an edit or a new revision has replaced, for the runs that were made on it."""

import shlex
import shutil

from medalbench.competitions.facts import PRIVATE_DEFINITION
from medalbench.core.files import DamagedFileError
from medalbench.data.layout import Manifest, Prepared


def keep_earlier(prepared: Prepared, new: Manifest) -> list[str]:
    """Move data of another test set into a data directory of its own, and return a warning that says where."""
    try:
        old = prepared.stored_manifest
    except DamagedFileError:
        return []
    if old is None or old.digest == new.digest or not (prepared.competition.source or prepared.is_outdated):
        return []
    root = prepared.folder.parent.parent
    data_dir = root / ".earlier" / old.digest[:12]
    kept = data_dir / prepared.folder.relative_to(root)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(kept, ignore_errors=True)
    shutil.move(prepared.folder, kept)
    flags = ["--data-dir", str(data_dir)]
    if prepared.competition.source:
        flags += ["--competitions-dir", str(kept / "private" / PRIVATE_DEFINITION)]
    elif prepared.texts.is_dir():
        shutil.copytree(prepared.texts, kept.with_name(prepared.texts.name), dirs_exist_ok=True)
    return [
        "Its test set or settings have changed, so new results are not comparable with earlier ones. "
        f"To resume, regrade or verify an earlier run, add: {shlex.join(flags)}"
    ]
