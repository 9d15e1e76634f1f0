"""Listing and preparing competitions."""

from collections.abc import Sequence
from pathlib import Path

from medalbench.api.arguments import AnyPath, Names, Paths, as_names, as_path, catalog_of, selection_of
from medalbench.catalog.listing import Listing, list_selected
from medalbench.core.errors import MedalbenchError
from medalbench.core.records import DEFAULT_EDITION, Edition, parse_edition
from medalbench.data.layout import DataDir


def list_competitions(
    competitions: Names | None = None,
    *,
    suite: str | None = None,
    edition: Edition = DEFAULT_EDITION,
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> list[Listing]:
    """The selected competitions, or all, with the fields that `medalbench list --json` prints."""
    data = DataDir.at(as_path(data_dir))
    return list_selected(
        catalog_of(competitions_dir),
        selection_of(competitions, suite),
        parse_edition(edition),
        is_prepared=lambda competition: data.locate(competition).has_answers(),
    )


def prepare(
    competitions: Names | None = None,
    *,
    suite: str | None = None,
    source: AnyPath | None = None,
    reference_dir: AnyPath | None = None,
    offline: bool = False,
    skip_verification: bool = False,
    keep_raw: bool = False,
    answers_only: bool = False,
    split_key: str | None = None,
    skip_resource_check: bool = False,
    workers: int = 2,
    edition: Edition | Sequence[Edition] = DEFAULT_EDITION,
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> dict[str, Path]:
    """Prepare what is not prepared yet, and return each competition's public folder.

    Two editions are made from one download, and the folder is then the corrected one's.
    If any competition fails, the others are still prepared before MedalbenchError is raised.
    """
    from medalbench.data.batch import PrepareOptions, prepare_all

    catalog, data = catalog_of(competitions_dir), DataDir.at(as_path(data_dir))
    selected = catalog.get_all(catalog.select(selection_of(competitions, suite)), as_names(edition))
    options = PrepareOptions(
        source=as_path(source),
        reference_dir=as_path(reference_dir),
        offline=offline,
        verify=not skip_verification,
        keep_raw=keep_raw,
        answers_only=answers_only,
        split_key=split_key,
        check_resources=not skip_resource_check,
        workers=workers,
    )
    outcomes = prepare_all(selected, data, options)
    if failures := [f"{outcome.competition_id}: {outcome.error}" for outcome in outcomes if outcome.error]:
        raise MedalbenchError("\n".join(failures))
    return {competition.id: data.locate(competition).public for competition in selected}
