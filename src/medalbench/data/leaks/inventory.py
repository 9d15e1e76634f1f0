"""The public files, with those inside archives."""

import os
import random
import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from medalbench.data.leaks import limits
from medalbench.data.leaks.archives import Unpacker, archive_format
from medalbench.data.leaks.files import PublicFile
from medalbench.data.leaks.findings import Ledger


@dataclass(frozen=True)
class Inventory:
    files: list[PublicFile]
    is_whole: bool
    unpacker: Unpacker


@contextmanager
def inventory_of(public: Path, ledger: Ledger) -> Iterator[Inventory]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="medalbench-leaks-")))
        unpacker = Unpacker(scratch, stack, ledger)
        walk = _Walk(unpacker, ledger).folder(public, "", frozenset())
        files = list(islice(walk, limits.FILES))
        is_whole = next(walk, None) is None
        if not is_whole:
            ledger.gap(f"Of the public files, {limits.FILES:,} were sampled from all folders")
        yield Inventory(sorted(files, key=lambda file: file.path), is_whole, unpacker)


@dataclass
class _Walk:
    """Folders and archives take turns, each in a seeded order, so that stopping early leaves a sample of each."""

    unpacker: Unpacker
    ledger: Ledger

    def folder(self, folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[PublicFile]:
        entries: list[os.DirEntry[str]] = []
        with self.ledger.guard(prefix or "."):
            # A link can lead back up.
            if (real := folder.resolve()) not in above:
                above |= {real}
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        random.Random(0).shuffle(entries)
        plain, branches = [], []
        for entry in entries:
            path = prefix + os.fsencode(entry.name).decode(errors="replace")
            with self.ledger.guard(path):
                if entry.is_dir():
                    branches.append(self.folder(Path(entry.path), f"{path}/", above))
                elif _RARE.search(entry.name):
                    branches.append(self._on_disk([(entry, path)]))
                else:
                    plain.append((entry, path))
        yield from _in_turns([self._on_disk(plain), *branches])

    def _on_disk(self, entries: list[tuple[os.DirEntry[str], str]]) -> Iterator[PublicFile]:
        for entry, path in entries:
            file = None
            with self.ledger.guard(path):
                if entry.is_file():
                    file = PublicFile(path, entry.stat().st_size, entry.stat().st_mtime, entry.path)
                else:
                    self.ledger.gap("Not a regular file", path)
            if file:
                yield from self._opened(file, depth=0)

    def _opened(self, file: PublicFile, depth: int) -> Iterator[PublicFile]:
        if not archive_format(file.path):
            yield file
        elif depth == limits.ARCHIVE_DEPTH:
            self.ledger.gap(f"Archives nested more than {depth} deep were not opened", file.path)
        else:
            members = self.unpacker.members(file)
            random.Random(0).shuffle(members)
            for member in sorted(members, key=lambda member: not _RARE.search(member.path)):
                yield from self._opened(member, depth + 1)


# A table or an archive among a million images must not be lost in the sample.
_RARE = re.compile(r"\.(csv|tsv|parquet|xlsx|jsonl|zip|tar|tgz|gz|bz2|xz|7z)$", re.IGNORECASE)


def _in_turns(branches: Iterable[Iterator[PublicFile]]) -> Iterator[PublicFile]:
    waiting = deque(branches)
    while waiting:
        branch = waiting.popleft()
        if file := next(branch, None):
            yield file
            waiting.append(branch)
