"""The notebooks that code is compared with, from a folder of the user's or from Kaggle."""

from dataclasses import dataclass
from pathlib import Path

from medalbench.audit.material import PYTHON_SUFFIXES, name_of
from medalbench.audit.plagiarism.scripts import Script, UnreadableScriptError, read_script
from medalbench.core.text import counted


@dataclass(frozen=True)
class Corpus:
    """`remark` says why there are no notebooks, or which were left out."""

    notebooks: tuple[Script, ...] = ()
    remark: str = ""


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
    return Corpus(tuple(notebooks), "" if notebooks else f"no notebooks in a folder named {folder.name}")
