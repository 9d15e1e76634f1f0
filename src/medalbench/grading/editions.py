"""Which edition a submission is graded in when none is named: the one that its data was prepared in."""

from collections.abc import Iterable
from contextlib import suppress

from medalbench.catalog import Catalog
from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.records import DEFAULT_EDITION, EDITIONS, Edition, parse_edition
from medalbench.data.layout import DataDir, Prepared


def competition_to_grade(catalog: Catalog, name: str, data_dir: DataDir, edition: str | None) -> Competition:
    chosen = choose_editions(catalog, [name], data_dir)[name] if edition is None else parse_edition(edition)
    return catalog.get(name, chosen)


def choose_editions(catalog: Catalog, names: Iterable[str], data_dir: DataDir) -> dict[str, Edition]:
    """One edition for them all where the data allows it, since a report takes only one. Raises if that is a guess."""
    copies = {name: _copies(catalog, name, data_dir) for name in set(names)}
    asked = {name: [edition for edition, copy in found.items() if copy.was_asked_for] for name, found in copies.items()}
    wanted = {edition for editions in asked.values() for edition in editions}
    common = [edition for edition in wanted if all(edition in found for found in copies.values() if found)]
    if len(common) == 1:
        return dict.fromkeys(copies, common[0])
    for name, found in sorted(copies.items()):
        if (common or len(asked[name]) > 1) and len(found) > 1 and _differ(found["v1"], found["corrected"]):
            raise UsageError(
                f"Both editions of {name} are prepared, and they differ.",
                "Name the one that the submission was made for: --edition corrected or --edition v1.",
            )
    return {
        name: editions[0] if len(editions) == 1 and not common else DEFAULT_EDITION for name, editions in asked.items()
    }


def _copies(catalog: Catalog, name: str, data_dir: DataDir) -> dict[Edition, Prepared]:
    """An unknown or broken competition has none, and is reported when it is graded."""
    with suppress(MedalbenchError):
        places = {edition: data_dir.locate(catalog.get(name, edition)) for edition in EDITIONS}
        return {edition: place for edition, place in places.items() if place.has_answers()}
    return {}


def _differ(v1: Prepared, corrected: Prepared) -> bool:
    if not corrected.competition.same_files or corrected.competition.grading_differs:
        return True
    return v1.folder != corrected.folder and v1.manifest.digest != corrected.manifest.digest
