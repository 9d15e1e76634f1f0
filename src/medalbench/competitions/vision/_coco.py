"""Species competitions whose labels come as COCO-style JSON, split one category at a time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath

Entry = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Example:
    annotation: Entry
    image: Entry

    @property
    def category(self) -> int:
        return int(self.annotation["category_id"])


Split = tuple[list[Example], list[Example]]


def read_json(source: RawPath, *keys: str, encoding: str = "utf-8") -> Entry:
    """A JSON object that must have these keys."""
    try:
        content = json.loads(source.read_text(encoding))
    except ValueError as error:
        raise DamagedDownloadError(f"{source.path} is not JSON: {error}.") from error
    if missing := [key for key in keys if not isinstance(content, dict) or key not in content]:
        raise DamagedDownloadError(f"{source.path} has no {missing[0]!r}.")
    return dict(content)


def by_category(metadata: Entry, image_key: str = "id") -> list[list[Example]]:
    """The examples of each category, all in order of appearance."""
    annotations, images = metadata["annotations"], metadata["images"]
    if [annotation["image_id"] for annotation in annotations] != [image[image_key] for image in images]:
        raise DamagedDownloadError("The download's annotations and images are not in the same order.")
    groups: dict[int, list[Example]] = {}
    for example in map(Example, annotations, images):
        groups.setdefault(example.category, []).append(example)
    return list(groups.values())


def split_long_tail(ctx: Context, group: list[Example], share: float) -> Split:
    """A category with under five examples gives one to the test set, unless that is its only one."""
    if len(group) == 1:
        return group, []
    return (group[:-1], group[-1:]) if len(group) < 5 else ctx.split(group, share)


def joined(ctx: Context, splits: Sequence[Split]) -> Split:
    """The categories' parts end to end, with the test examples shuffled."""
    test = [example for _, part in splits for example in part]
    ctx.python_random().shuffle(test)
    return [example for part, _ in splits for example in part], test


def labelled(metadata: Entry, examples: Sequence[Example]) -> Entry:
    annotations, images = [example.annotation for example in examples], [example.image for example in examples]
    return metadata | {"annotations": annotations, "images": images}


def without_labels(metadata: Entry, images: list[Entry]) -> Entry:
    return {"info": metadata["info"], "licenses": metadata["licenses"], "images": images}


def write_metadata(ctx: Context, name: str, metadata: Entry | list[Entry]) -> None:
    if ctx.public.kept:
        with ctx.public.open_text(name) as file:
            json.dump(metadata, file, indent=4, sort_keys=True)
