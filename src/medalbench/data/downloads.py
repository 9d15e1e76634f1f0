"""Where each competition's download comes from: the user's folder, an earlier download, or Kaggle."""

import os
from collections.abc import Sequence
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.archives import Archive
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.data.layout import DataDir

if TYPE_CHECKING:
    from medalbench.data.kaggle import KaggleClient
    from medalbench.data.transfer import OnProgress


def is_offline() -> bool:
    return os.environ.get("MEDALBENCH_OFFLINE", "").lower() not in ("", "0", "false", "no")


def rules_to_accept(competition_ids: Sequence[str]) -> str:
    """The page on which to accept each competition's rules."""
    from medalbench.data.kaggle.client import HARD_TO_JOIN, IF_CLOSED, rules_page

    lines = ["Kaggle gives a competition's data only after you accept its rules, in a browser:"]
    lines += [f"  {rules_page(competition_id)}" for competition_id in competition_ids]
    if hard := [competition_id for competition_id in competition_ids if competition_id in HARD_TO_JOIN]:
        lines.append(f"The rules page has no button for {' and '.join(hard)}, so try the Data tab. {IF_CLOSED}")
    return "\n".join(lines)


def _stamp_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


class Downloads:
    def __init__(self, data_dir: DataDir, source: Path | None, *, offline: bool, keep: bool) -> None:
        if source and not source.is_dir():
            raise UsageError(f"--source {source} is not a folder.", "Give the folder that holds the ID.zip files.")
        self._data_dir = data_dir
        self._source = source
        self._offline = offline
        self._keep = keep

    @cached_property
    def kaggle(self) -> "KaggleClient":
        from medalbench.data.kaggle import KaggleClient

        return KaggleClient()

    def path_of(self, competition: Competition) -> Path:
        return (self._source or self._data_dir.root / competition.id) / f"{competition.id}.zip"

    def needs_kaggle(self, competition: Competition) -> bool:
        return competition.from_kaggle and not (self._source or self._offline or self.path_of(competition).is_file())

    def bytes_fetched(self, competition: Competition) -> int:
        """Of a download that was interrupted."""
        partial = Path(f"{self.path_of(competition)}.partial")
        return partial.stat().st_size if partial.exists() else 0

    def fetch(self, competition: Competition, on_progress: "OnProgress") -> Path:
        path = self.path_of(competition)
        if self.needs_kaggle(competition):
            self.kaggle.download(competition.id, path, on_progress)
            self._mark_of(competition).write_text(_stamp_of(path))
        if self._keep:
            self._mark_of(competition).unlink(missing_ok=True)
        return self.require_local(competition)

    def require_local(self, competition: Competition) -> Path:
        path = self.path_of(competition)
        if not path.is_file():
            otherwise = "leave out --source" if self._source else "give its folder as --source, or leave out --offline"
            raise MedalbenchError(
                f"There is no {path}.",
                f"Save it from https://www.kaggle.com/competitions/{competition.id}/data; or {otherwise}.",
            )
        return path

    def release(self, competition: Competition) -> None:
        """Delete a zip that was fetched only to be prepared, whether by this command or by one that failed."""
        path, mark = self.path_of(competition), self._mark_of(competition)
        if not self._source and mark.exists():
            if mark.read_text() == _stamp_of(path):
                path.unlink()
            mark.unlink()

    def _mark_of(self, competition: Competition) -> Path:
        """A zip is the user's unless this file beside it holds its stamp."""
        return self._data_dir.root / competition.id / f"{competition.id}.zip.temporary"

    def ask_about(self, competition_ids: Sequence[str]) -> tuple[list[str], dict[str, MedalbenchError]]:
        """Those whose rules are still to accept, and those that cannot be had at all. It spends no download quota."""
        from medalbench.data.http import GaveUpError
        from medalbench.data.kaggle import NoCredentialsError, RefusedError, RejectedCredentialsError

        unaccepted, failures = [], 0
        for competition_id in competition_ids:
            try:
                if not self.kaggle.competition(competition_id).has_entered:
                    unaccepted.append(competition_id)
                failures = 0
            except (NoCredentialsError, RejectedCredentialsError, UsageError) as error:
                return [], dict.fromkeys(competition_ids, error)
            except RefusedError as error:
                if error.status == HTTPStatus.FORBIDDEN:
                    unaccepted.append(competition_id)
            except GaveUpError as error:
                failures += 1
                # Twice in a row, the fault is the server's or the network's, and the rest would only wait for it.
                if failures == 2:
                    return [], dict.fromkeys(competition_ids, error)
        return unaccepted, {}

    def fetch_extras(self, competition: Competition, download: Archive, on_progress: "OnProgress") -> dict[str, Path]:
        """The extra downloads that `download` does not hold: from beside it, or else fetched."""
        paths = {}
        for name in sorted(name for name in competition.extra_downloads if name not in download.sizes):
            beside = self.path_of(competition).with_name(name)
            paths[name] = beside if beside.is_file() else self._data_dir.root / competition.id / name
            if not paths[name].is_file():
                self._download_extra(competition.extra_downloads[name], paths[name], beside, on_progress)
        return paths

    def _download_extra(self, url: str, path: Path, place_for_a_copy: Path, on_progress: "OnProgress") -> None:
        from medalbench.data.transfer import download_zip

        next_step = f"Save {url} as {place_for_a_copy}."
        if self._offline:
            raise MedalbenchError(f"The recipe also needs {path.name}, which is not on Kaggle.", next_step)
        try:
            download_zip(url, path, on_progress)
        except MedalbenchError as error:
            raise MedalbenchError(error.cause, next_step) from error
