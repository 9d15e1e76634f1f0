"""Python from scripts and notebooks, and the public notebooks that an attempt's code is compared with."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from medalbench.audit.evidence import PYTHON_SUFFIXES, basis_of
from medalbench.audit.plagiarism.fingerprints import Fingerprints, fingerprint, python_grammar
from medalbench.catalog import Catalog
from medalbench.competitions.facts import recorded_facts
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import file_digest, write_atomically
from medalbench.core.progress import tell
from medalbench.core.quantities import format_size
from medalbench.core.text import counted, decode_lossy
from medalbench.data.downloads import is_offline
from medalbench.data.layout import DataDir
from medalbench.data.texts import Texts
from medalbench.store.files import name_of

_LARGEST_CODE = 4 * 2**20
# A notebook also holds its plots.
_LARGEST_FILE = 256 * 2**20
_MAGIC = re.compile(r"^[ \t]*(?:%{1,2}[A-Za-z]{2}|![^=\n]).*$", re.MULTILINE)
# The reference's list of each competition's most voted notebooks, one `owner/slug` a line.
_PINNED_LIST = "kernels.txt"
# The notebooks that Kaggle refused. It is written last, so that a download that was cut short goes on the next time.
_ABSENT = "absent.txt"


class UnreadableScriptError(MedalbenchError):
    """A script or notebook that cannot be compared."""


@dataclass(frozen=True)
class Script:
    name: str
    code: bytes
    prints: Fingerprints


def read_script(path: Path, name: str) -> Script:
    if path.stat().st_size > _LARGEST_FILE:
        raise UnreadableScriptError(f"{name} is over {format_size(_LARGEST_FILE)}")
    text = decode_lossy(path.read_bytes())
    if path.suffix.lower() == ".ipynb":
        text = _code_of_notebook(text, name)
    code = text.encode(errors="replace")
    if len(code) > _LARGEST_CODE:
        raise UnreadableScriptError(f"{name} holds over {format_size(_LARGEST_CODE)} of code")
    return Script(name, code, fingerprint(code))


def _code_of_notebook(text: str, name: str) -> str:
    """The code cells without IPython's magics, which a copy that runs as a script cannot have."""
    try:
        notebook = json.loads(text)
        if _language(notebook).lower() not in ("python", "python2", "python3"):
            raise UnreadableScriptError(f"{name} is not in Python")
        sheets = notebook.get("worksheets") or [notebook]
        cells = [cell for sheet in sheets for cell in sheet["cells"] if cell["cell_type"] == "code"]
        code = "\n".join("".join(cell.get("source") or cell.get("input") or "") for cell in cells)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise UnreadableScriptError(f"{name} is not a Jupyter notebook") from error
    return _MAGIC.sub("", code)


def _language(notebook: Any) -> str:
    metadata = notebook.get("metadata", {})
    return str(metadata.get("kernelspec", {}).get("language") or "python")


@dataclass(frozen=True)
class Corpus:
    """`remark` says why there are no notebooks, or which were left out."""

    notebooks: tuple[Script, ...] = ()
    remark: str = ""

    @cached_property
    def basis(self) -> str:
        return basis_of(*(part for notebook in self.notebooks for part in (notebook.name, notebook.code)))


def notebook_source(folder: Path | None, data_dir: DataDir) -> Callable[[str], Corpus]:
    """A function from a competition's id to its notebooks. It keeps the latest competition's."""
    if folder is None:
        return lru_cache(maxsize=1)(_KaggleNotebooks(data_dir).corpus)
    if not folder.is_dir():
        raise UsageError(f"--notebooks {folder} is not a folder.", "Lay it out as DIR/ID/*.py or DIR/ID/*.ipynb.")
    python_grammar()
    return lru_cache(maxsize=1)(lambda competition_id: read_corpus(folder / competition_id))


def read_corpus(folder: Path) -> Corpus:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in PYTHON_SUFFIXES and path.is_file())
    notebooks, unread = [], []
    for path in paths:
        try:
            notebook = read_script(path, name_of(path, folder))
        except UnreadableScriptError as error:
            unread.append(error.cause)
        else:
            notebooks += [notebook] if notebook.code.strip() else []
    if unread:
        return Corpus(tuple(notebooks), f"{counted(len(unread), 'notebook')} left out ({unread[0]})")
    return Corpus(tuple(notebooks), "" if notebooks else f"no Python notebooks in {folder}")


class _KaggleNotebooks:
    """Downloads the listed notebooks into `DATA/ID/pinned-notebooks`, once. It gives up when Kaggle fails."""

    def __init__(self, data_dir: DataDir) -> None:
        self._data_dir = data_dir
        self._failure = "MEDALBENCH_OFFLINE is set, and no --notebooks" if is_offline() else ""

    def corpus(self, competition_id: str) -> Corpus:
        if competition_id not in recorded_facts():
            return Corpus(remark="not a Kaggle competition, and no --notebooks")
        folder = self._data_dir.root / competition_id / "pinned-notebooks"
        try:
            python_grammar()
            if not (folder / _ABSENT).exists():
                if self._failure:
                    return Corpus(remark=self._failure)
                self._download(competition_id, folder)
        except MedalbenchError as error:
            return Corpus(remark=self._failure or str(error))
        corpus, absent = read_corpus(folder), (folder / _ABSENT).read_text().split()
        gone = f"Kaggle did not serve {counted(len(absent), 'listed notebook')}" if absent else ""
        return Corpus(corpus.notebooks, "; ".join(filter(None, [corpus.remark, gone])))

    def _download(self, competition_id: str, folder: Path) -> None:
        from medalbench.data.http import GaveUpError
        from medalbench.data.kaggle import KaggleClient, NoCredentialsError, RejectedCredentialsError

        try:
            client, absent = KaggleClient(), []
        except NoCredentialsError:
            self._failure = "no Kaggle credentials, and no --notebooks"
            raise
        tell(f"Downloading the listed notebooks of {competition_id}")
        for ref in self._pinned_list(competition_id):
            name = re.sub(r"[^\w-]", "_", ref.replace("/", "--"))[:200]
            if any(folder.glob(f"{name}.*")):
                continue
            try:
                notebook = client.notebook_source(ref)
            except (GaveUpError, RejectedCredentialsError) as error:
                self._failure = error.cause
                raise
            except MedalbenchError as error:
                tell(f"Left out {ref}: {error.cause}")
                absent.append(ref)
                continue
            if notebook.language in ("python", ""):
                suffix = "py" if notebook.is_script else "ipynb"
                write_atomically(folder / f"{name}.{suffix}", notebook.source.encode(errors="replace"))
        write_atomically(folder / _ABSENT, "".join(f"{ref}\n" for ref in absent))

    def _pinned_list(self, competition_id: str) -> list[str]:
        prepared = self._data_dir.locate(Catalog().get(competition_id))
        warnings, path = Texts(None, offline=False).fetch(prepared), prepared.texts / _PINNED_LIST
        if not path.is_file() or file_digest(path) != prepared.competition.facts.texts.get(_PINNED_LIST):
            raise MedalbenchError(f"The list of notebooks is not at hand. {' '.join(warnings[:1])}")
        return path.read_text(encoding="utf-8").split()
