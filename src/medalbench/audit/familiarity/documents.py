"""The texts by which a model might know a competition."""

from dataclasses import dataclass, replace
from pathlib import Path

from medalbench.competitions.competition import Competition
from medalbench.core.errors import UsageError
from medalbench.core.text import read_text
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
        if path.suffix.lower() in _POST_SUFFIXES and path.is_file() and (text := read_text(path, "post")).strip():
            texts[path.name] = text.replace("\r\n", "\n")
    return Documents(description.kind, texts)
