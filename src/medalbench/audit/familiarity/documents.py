"""The texts by which a model might know a competition."""

from dataclasses import dataclass, replace
from pathlib import Path

from medalbench.competitions.competition import Competition
from medalbench.core.errors import UsageError
from medalbench.core.text import decode
from medalbench.data.descriptions import DescriptionKind, describe
from medalbench.data.layout import DataDir

_POST_SUFFIXES = (".txt", ".md")


@dataclass(frozen=True)
class Documents:
    description: DescriptionKind
    texts: dict[str, str]


def documents_of(competition: Competition, data_dir: DataDir, posts: Path | None) -> Documents:
    """The description as it was published, so without our errata, and the posts in `posts/ID`."""
    # Without the official text, the brief is made from the public files.
    has_official = (data_dir.locate(competition).texts / "description.md").is_file()
    description = describe(replace(competition, errata=()), data_dir.require(competition, public=not has_official))
    texts = {"description": description.text}
    if posts and not posts.is_dir():
        raise UsageError(f"--posts {posts} is not a folder.", "Lay the posts out as DIR/ID/*.txt or DIR/ID/*.md.")
    for path in sorted((posts / competition.id).glob("*")) if posts else ():
        if path.suffix.lower() in _POST_SUFFIXES and path.is_file() and (text := _read_post(path)).strip():
            texts[path.name] = text
    return Documents(description.kind, texts)


def _read_post(path: Path) -> str:
    try:
        return decode(path.read_bytes())[0].replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise UsageError(f"The post {path} is not text ({error.reason}).", "Save it as UTF-8.") from error
